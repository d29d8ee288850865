"""`struct.proto`"""

import math

import pytest

import corpus
import oracle
import tfcodec
import upb

SHAPE = {"dim": [{"size": -1}, {"size": 3}]}
TENSOR = {"dtype": "DT_FLOAT", "float_val": [1.5]}
KINDS = {
    "none_value": {},
    "float64_value": -0.0,
    "int64_value": -(2**63),
    "string_value": "",
    "bool_value": False,
    "tensor_shape_value": SHAPE,
    "tensor_dtype_value": "DT_INVALID",
    "tensor_spec_value": {"name": "x", "shape": SHAPE, "dtype": "DT_HALF"},
    "type_spec_value": {"type_spec_class": "OPTIONAL_SPEC", "type_state": {"none_value": {}}},
    "bounded_tensor_spec_value": {"shape": SHAPE, "minimum": TENSOR, "maximum": TENSOR},
    "list_value": {"values": [{"int64_value": 1}, {}]},
    "tuple_value": {},
    "dict_value": {"fields": {"k": {"bool_value": True}}},
    "named_tuple_value": {"name": "P", "values": [{"key": "x", "value": {"int64_value": 0}}]},
    "tensor_value": TENSOR,
    "numpy_value": TENSOR,
}


def first_argument(pb, name):
    return corpus.parse(pb, name).tuple_value.values[0].tuple_value.values[0]


@pytest.mark.parametrize("kind", upb.StructuredValue.DESCRIPTOR.fields_by_name)
def test_each_kind_is_written_and_read_as_in_upb(kind):
    theirs = upb.StructuredValue(**{kind: KINDS[kind]})
    data = tfcodec.StructuredValue(**{kind: KINDS[kind]}).SerializeToString()
    assert data == theirs.SerializeToString()
    ours = tfcodec.StructuredValue.FromString(data)
    assert ours.WhichOneof("kind") == kind
    oracle.assert_same(ours, theirs)


def test_the_scalars_of_a_real_signature_are_read(pb):
    values = first_argument(pb, "sig_scalars.StructuredValue.pb").tuple_value.values
    none, *rest = [getattr(value, value.WhichOneof("kind")) for value in values]
    assert none == pb.NoneValue()
    integers = [0, -1, 2**63 - 1, -(2**63)]
    expected = [True, False, *integers, 0.0, -0.0, 1.5, math.inf, "", "héllo 世界"]
    assert repr(rest) == repr(expected)


def test_a_nested_signature_is_edited_in_place():
    def edited(pb):
        argument = first_argument(pb, "sig_nested.StructuredValue.pb")
        fields = argument.dict_value.fields
        assert fields["a"].named_tuple_value.name == "Point"
        fields["b"].list_value.values[0].tensor_spec_value.shape.dim[0].size = 32
        fields["empty"].none_value.SetInParent()
        return argument

    assert oracle.to_upb(edited(tfcodec)) == edited(upb)
