import numpy as np
import pytest

import tfcodec
from tfcodec import AttrPlaceholder, AttrValue, DType, FunctionRef, Tensor, TensorShape

RESOURCE = tfcodec.TensorProto(dtype=tfcodec.DT_RESOURCE)
KINDS = [
    (b"\xff", "s", b"\xff"),
    (0, "i", 0),
    (0.5, "f", 0.5),
    (False, "b", False),
    (DType("int32"), "type", tfcodec.DT_INT32),
    (TensorShape(None), "shape", {"unknown_rank": True}),
    (TensorShape([]), "shape", {}),
    (Tensor(RESOURCE), "tensor", RESOURCE),
    (FunctionRef("f", {"T": DType(1)}), "func", {"name": "f", "attr": {"T": {"type": 1}}}),
]


@pytest.mark.parametrize(("value", "field", "stored"), KINDS)
def test_each_kind_converts_both_ways_alone_and_in_a_list(value, field, stored):
    alone, listed = AttrValue(**{field: stored}), AttrValue(list={field: [stored, stored]})
    assert AttrValue.from_python(value) == alone
    assert AttrValue.from_python((value, value)) == listed
    for read in (alone.to_python(), *listed.to_python()):
        assert (type(read), read) == (type(value), value)


@pytest.mark.parametrize(
    ("value", "attr"),
    [
        (None, AttrValue()),
        ([], AttrValue(list={})),
        (AttrPlaceholder("T"), AttrValue(placeholder="T")),
    ],
)
def test_empty_values_and_placeholders_round_trip(value, attr):
    assert AttrValue.from_python(value) == attr
    assert attr.to_python() == value


def test_tensors_are_arrays():
    read = AttrValue.from_python(np.eye(2)).to_python()
    np.testing.assert_array_equal(read, np.eye(2), strict=True)


@pytest.mark.parametrize(
    ("value", "attr"),
    [
        ("é", AttrValue(s="é".encode())),
        ([1, 2.5], AttrValue(list={"f": [1, 2.5]})),
        (np.int8(3), AttrValue(i=3)),
        (np.True_, AttrValue(b=True)),
        ([np.float32, np.dtype("i8")], AttrValue(list={"type": ["DT_FLOAT", "DT_INT64"]})),
        (tfcodec.TensorShapeProto(), AttrValue(shape={})),
        (AttrValue(i=1), AttrValue(i=1)),
    ],
)
def test_from_python_takes_near_relatives(value, attr):
    assert AttrValue.from_python(value) == attr


@pytest.mark.parametrize("value", [[1, "a"], [True, 1], [[1]], [None], {"a": 1}, 1j, object()])
def test_what_no_attribute_holds_is_a_type_error(value):
    with pytest.raises(TypeError, match="attribute"):
        AttrValue.from_python(value)


def test_a_list_of_two_kinds_is_refused_rather_than_cut():
    with pytest.raises(tfcodec.ConversionError, match="one kind"):
        AttrValue(list={"i": [1], "s": [b"a"]}).to_python()


def test_the_tensors_of_one_attribute_share_the_size_limit():
    zeros = {"dtype": "DT_INT8", "tensor_shape": {"dim": [{"size": 2**30}]}}
    with pytest.raises(tfcodec.ConversionError, match="limit"):
        AttrValue(list={"tensor": [zeros] * 3}).to_python()
