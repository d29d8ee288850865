import copy
import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfcodec
import value_cases as cases
from oracle import canonical, to_upb
from tfcodec import StructuredValue, TensorShape, TensorSpec, TypeSpecProto

VALUES = cases.structures(tfcodec)


def recorded(label):
    return StructuredValue.FromString(bytes.fromhex(cases.answers()["structures"][label]))


def named(name, keys):
    pairs = [{"key": key, "value": {"int64_value": index}} for index, key in enumerate(keys)]
    return StructuredValue(named_tuple_value={"name": name, "values": pairs})


@pytest.mark.parametrize("label", VALUES)
def test_from_python_writes_tensorflows_bytes(label):
    assert canonical(StructuredValue.from_python(VALUES[label])) == canonical(recorded(label))


@pytest.mark.parametrize("label", VALUES)
def test_to_python_reads_what_tensorflow_wrote(label):
    value = recorded(label).to_python()
    np.testing.assert_equal(value, VALUES[label])
    assert repr(value) == repr(VALUES[label])
    for again in (value, pickle.loads(pickle.dumps(value)), copy.deepcopy(value)):
        assert StructuredValue.from_python(again) == recorded(label)


def test_the_cases_cover_every_kind_and_every_type_spec_class():
    text = " ".join(str(to_upb(recorded(label))) for label in VALUES).replace(":", " ").split()
    assert len(StructuredValue.DESCRIPTOR.fields) == 16
    assert set(StructuredValue.DESCRIPTOR.fields_by_name) <= set(text)
    assert set(TypeSpecProto.TypeSpecClass.keys()) - set(text) == {"UNKNOWN"}


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats() | st.text(),
        lambda inner: (
            st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(st.text(), inner)
        ),
        max_leaves=12,
    )
)
def test_plain_values_keep_their_types_and_order(value):
    data = StructuredValue.from_python(value).SerializeToString()
    assert repr(StructuredValue.FromString(data).to_python()) == repr(value)


def type_spec(kind, state):
    state = StructuredValue.from_python(state)
    spec = TypeSpecProto(type_spec_class=kind, type_state=state, type_spec_class_name="Old")
    return StructuredValue(type_spec_value=spec)


@pytest.mark.parametrize(
    ("message", "cls"),
    [
        (StructuredValue(tensor_shape_value={"dim": [{"size": -3}]}), TensorShape),
        (StructuredValue(tensor_spec_value={"shape": {"dim": [{"name": "batch"}]}}), TensorSpec),
        (StructuredValue(tensor_dtype_value=77), tfcodec.DType),
        (StructuredValue(tensor_value={"dtype": "DT_VARIANT"}), tfcodec.Tensor),
        (type_spec("VARIABLE_SPEC", (TensorShape([1]), tfcodec.DType(1))), tfcodec.VariableSpec),
        (type_spec("SPARSE_TENSOR_SPEC", (1, 2)), tfcodec.UnknownTypeSpec),
        (type_spec("OPTIONAL_SPEC", [None]), tfcodec.UnknownTypeSpec),
        (type_spec(99, "anything"), tfcodec.UnknownTypeSpec),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_unusual_messages_round_trip(message, cls):
    assert type(message.to_python()) is cls
    assert StructuredValue.from_python(message.to_python()) == message


def test_a_named_tuple_behaves_as_one():
    point = named("Point", ["x", "count"]).to_python()
    assert (point.x, point.count, point, repr(point)) == (0, 1, (0, 1), "Point(x=0, count=1)")
    assert point._replace(x=5)._asdict() == {"x": 5, "count": 1}
    assert type(point)(0, count=1) == point
    with pytest.raises(TypeError):
        point._replace(y=1)


@pytest.mark.parametrize(
    "keys", [["x):import os#", ""], ["a", "a"], ["class", "__class__", "__len__", "_fields"]]
)
def test_names_from_a_file_stay_data(keys):
    message = named("exit()\0\x1b", keys)
    value = message.to_python()
    assert (value._fields, len(value)) == (tuple(keys), len(keys))
    assert repr(value).isprintable()
    assert StructuredValue.from_python(value) == message


@pytest.mark.parametrize("label", ["bounded", "sparse", "ragged", "variable", "extension"])
def test_specs_are_frozen_and_hashable(label):
    spec = recorded(label).to_python()
    assert spec in {VALUES[label]}
    with pytest.raises(dataclasses.FrozenInstanceError):
        spec.dtype = 1


def test_a_changed_spec_counts_its_components_anew():
    spec = dataclasses.replace(recorded("ragged").to_python(), ragged_rank=1, dtype="int8")
    assert (spec.num_flat_components, spec.state[1:3]) == (2, (tfcodec.DT_INT8, 1))


def test_specs_and_tensors_give_plain_values():
    bounded, tensor = recorded("bounded").to_python(), recorded("tensor").to_python()
    assert (bounded.shape, bounded.dtype, bounded.name) == ((2,), tfcodec.DT_INT32, "action")
    assert (bounded.minimum, bounded.maximum.tolist()) == (0, [5, 9])
    assert (tensor.shape, tensor.dtype.name) == ((2,), "float32")
    assert np.asarray(tensor).tolist() == tensor.numpy().tolist() == [1.5, 2]


def test_a_value_with_no_kind_is_an_error():
    with pytest.raises(tfcodec.ConversionError, match="empty"):
        StructuredValue(list_value={"values": [{}]}).to_python()


@pytest.mark.parametrize("value", [b"bytes", {1: 2}, {b"a": 2}, {1}, [object()]])
def test_what_has_no_kind_is_a_type_error(value):
    with pytest.raises(TypeError, match="StructuredValue"):
        StructuredValue.from_python(value)


def test_the_arrays_of_one_value_share_the_size_limit():
    zeros = {"numpy_value": {"dtype": "DT_INT8", "tensor_shape": {"dim": [{"size": 2**30}]}}}
    with pytest.raises(tfcodec.ConversionError, match="limit"):
        StructuredValue(list_value={"values": [zeros] * 3}).to_python()
