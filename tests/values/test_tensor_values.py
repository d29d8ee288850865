import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

import tfcodec
import upb
import value_cases as cases
from oracle import canonical
from tfcodec import ConversionError, DType, TensorProto, TensorShapeProto


def tensor(dtype, shape, **fields):
    dims = [{"size": size} for size in shape]
    return TensorProto(dtype=DType(dtype), tensor_shape={"dim": dims}, **fields)


@pytest.mark.parametrize("name", cases.DTYPES)
def test_from_numpy_writes_tensorflows_bytes(name):
    for label, array in cases.arrays(name).items():
        stored, _ = cases.answers()["tensors"][name][label]
        assert canonical(TensorProto.from_numpy(array)).hex() == stored, label


@pytest.mark.parametrize("name", cases.DTYPES)
def test_to_numpy_reads_tensorflows_array(name):
    for label, (stored, expected) in cases.answers()["tensors"][name].items():
        array = TensorProto.FromString(bytes.fromhex(stored)).to_numpy()
        assert cases.fingerprint(array) == expected, label


def test_every_dtype_of_the_schema_is_covered_or_has_no_array():
    names = {DType(number).base_dtype.name for number in tfcodec.DataType.values()}
    assert names - set(cases.DTYPES) == {"invalid", "resource", "variant"}
    for name, dtype in cases.DTYPES.items():
        assert DType(name).to_numpy() == DType(f"{name}_ref").to_numpy() == dtype
        assert DType(dtype).name == name


@given(
    arrays.arrays(
        arrays.boolean_dtypes()
        | arrays.integer_dtypes()
        | arrays.unsigned_integer_dtypes()
        | arrays.floating_dtypes()
        | arrays.complex_number_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_any_numeric_array_survives_the_wire(array):
    back = TensorProto.FromString(TensorProto.from_numpy(array).SerializeToString()).to_numpy()
    np.testing.assert_array_equal(back, array.astype(array.dtype.newbyteorder("=")), strict=True)


def test_content_is_a_read_only_view_of_the_input():
    data = TensorProto.from_numpy(np.arange(100_000.0)).SerializeToString()
    array = TensorProto.FromString(data).to_numpy()
    assert np.shares_memory(array, np.frombuffer(data, np.uint8))
    with pytest.raises(ValueError, match="WRITEABLE"):
        array.flags.writeable = True


def test_a_view_outlives_changes_to_its_message():
    proto = TensorProto.from_numpy(np.arange(1000))
    array = proto.to_numpy()
    proto.tensor_content = bytes(8000)
    del proto
    np.testing.assert_array_equal(array, np.arange(1000))


def test_listed_values_give_an_array_of_its_own():
    proto = tensor("float32", [2], float_val=[1, 2])
    proto.to_numpy()[0] = 9
    assert proto.float_val == [1, 2]


@pytest.mark.parametrize(
    "field", ["int_val", "int64_val", "uint32_val", "uint64_val", "string_val"]
)
def test_long_lists_read_the_same_parsed_indexed_merged_and_edited(field):
    random = np.random.default_rng(0)
    kind = {"int_val": "int32", "string_val": "uint8"}.get(field, field.removesuffix("_val"))
    numbers = random.integers(-(2**63), 2**63, 1000) >> random.integers(0, 64, 1000)
    values = numbers.astype(kind).tolist()
    values = list(map(bytes, values)) if field == "string_val" else values
    data = upb.TensorProto(**{field: values}).SerializeToString()
    listed = getattr(TensorProto.FromString(data), field)
    assert np.asarray(listed).tolist() == list(listed) == np.asarray(listed).tolist() == values
    del listed[0]
    assert np.asarray(listed).tolist() == values[1:]
    twice = TensorProto.FromString(data + b"\x08\x01" + data)
    assert np.asarray(getattr(twice, field)).tolist() == values * 2


def test_listed_values_cross_with_no_object_per_element():
    source = np.arange(200_000, dtype=np.float32)
    proto = tensor("float32", source.shape)
    tracemalloc.start()
    proto.float_val.extend(source)
    array = proto.to_numpy()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(array, source)
    assert peak < 3 * source.nbytes


@pytest.mark.parametrize(
    "value",
    [["é", "b\0"], [b"\xc3\xa9", b"b\0"], np.array(["é", "b\0"], np.dtypes.StringDType())],
)
def test_text_is_stored_as_utf8_with_its_trailing_nuls(value):
    assert TensorProto.from_numpy(value).string_val == [b"\xc3\xa9", b"b\0"]


def test_strings_without_values_are_empty_bytes():
    assert tensor("string", [2]).to_numpy().tolist() == [b"", b""]


def test_strings_packed_into_content_are_split():
    proto = tensor("string", [3], tensor_content=b"\x01\x00\x82\x01" + b"a" + b"b" * 130)
    assert proto.to_numpy().tolist() == [b"a", b"", b"b" * 130]


@pytest.mark.parametrize("dtype", ["qint8", "float16", tfcodec.DT_INT4, np.uint16])
def test_dtype_argument_converts(dtype):
    proto = TensorProto.from_numpy([1, 2], dtype)
    assert proto.dtype == DType(dtype)
    assert proto.to_numpy().astype(int).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("proto", "cause"),
    [
        (tensor("float32", [3], tensor_content=bytes(8)), "takes 12 bytes, but .* has 8"),
        (tensor("float32", [0], tensor_content=bytes(4)), "takes 0 bytes"),
        (tensor("float32", [1], float_val=[1, 2]), "holds 1 values, but its float_val has 2"),
        (tensor("float32", [2], double_val=[1, 2]), "in double_val, not in float_val"),
        (tensor("float32", [-1, 2], float_val=[1, 2]), "unknown"),
        (tensor("float32", [2**20] * 2, float_val=[1]), "over the max_bytes limit"),
        (tensor("string", [2**62] * 3), "over the max_bytes limit"),
        (tensor("float32", [0, 2**62, 2**62]), "NumPy cannot hold"),
        (tensor("float32", [1] * 65), "65 dimensions"),
        (tensor("complex64", [2], scomplex_val=[1, 2, 3]), "odd number"),
        (tensor("string", [2], tensor_content=b"\x01\x05ab"), "is not 2 strings"),
        (tensor("string", [2**40], tensor_content=b"\xff" * 9), "strings"),
        (tensor("resource", []), "dtype resource"),
        (tensor(77, []), "dtype 77"),
        (TensorProto(), "dtype invalid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_tensor_that_makes_no_array_says_why(proto, cause):
    with pytest.raises(ConversionError, match=cause):
        proto.to_numpy()


def test_max_bytes_limits_only_repetition():
    assert tensor("int8", [4], int_val=[1, 2, 3, 4]).to_numpy(max_bytes=0).size == 4
    assert tensor("int8", [4], int_val=[1]).to_numpy(max_bytes=4).size == 4
    with pytest.raises(ConversionError):
        tensor("int8", [4], int_val=[1]).to_numpy(max_bytes=3)


def test_an_array_too_large_for_a_message_is_refused_before_it_is_copied():
    with pytest.raises(ConversionError, match="2 GiB"):
        TensorProto.from_numpy(np.broadcast_to(1.0, (2**40,)))


@pytest.mark.parametrize(
    "array",
    [np.zeros(2, "M8[s]"), np.zeros(2, "i4,i4"), np.zeros(2, [("qint8", "f4")]), np.array([None])],
)
def test_an_array_with_no_tensorflow_dtype_is_a_type_error(array):
    with pytest.raises(TypeError):
        TensorProto.from_numpy(array)


@pytest.mark.parametrize("shape", [None, (), (0,), (None, 3)])
def test_shapes_round_trip(shape):
    assert TensorShapeProto.from_python(shape).to_python() == shape


def test_every_negative_size_reads_as_unknown():
    assert TensorShapeProto(dim=[{"size": -1}, {"size": -7}]).to_python() == (None, None)
    assert TensorShapeProto.from_python([-1, np.int8(2)]).to_python() == (None, 2)


@pytest.mark.parametrize(
    ("shape", "error"),
    [
        ([-2], ValueError),
        ([1.0], TypeError),
        ([True], TypeError),
        (b"1", TypeError),
        (3, TypeError),
    ],
)
def test_what_is_no_shape_is_refused(shape, error):
    with pytest.raises(error):
        TensorShapeProto.from_python(shape)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [([1.5], "int32"), ([None], "float32"), (["1"], "int32"), ([2j], "float32"), (0.5, "bool")],
)
def test_python_values_of_another_kind_are_refused(values, dtype):
    with pytest.raises(TypeError, match=dtype):
        TensorProto.from_numpy(values, dtype)


@pytest.mark.parametrize("dtype", ["uint8", "qint8", "int4", "uint64"])
def test_python_integers_must_fit(dtype):
    assert TensorProto.from_numpy([1, 7], dtype).to_numpy().shape == (2,)
    with pytest.raises(ConversionError, match="out of range"):
        TensorProto.from_numpy([1, -300], dtype)


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([2**63 + 1, 0], "uint64"),
        ([[np.uint64(2**64 - 1)], [np.int8(1)]], "uint64"),
        ([np.uint64(3), -1], "int8"),
        ([2**70, 0.5], "float64"),
        (2**70, "float32"),
        ([2**70, 1], "bfloat16"),
        ([2**70, 1j], "complex64"),
        ([65504.0, float("-inf")], "float16"),
        ([-448.0, 0.5], "float8_e4m3fn"),
        ([b"\xff", b"\xc3\xa9"], "string"),
        ([(1,), (-2,)], "qint8"),
        ([[(1,)], [(2,)]], "quint16"),
        ((7,), "qint32"),
    ],
)
def test_python_values_that_fit_come_back(values, dtype):
    assert TensorProto.from_numpy(values, dtype).to_numpy().tolist() == values


@pytest.mark.parametrize("dtype", [None, "string"])
def test_text_may_stand_beside_bytes_that_are_not_text(dtype):
    assert TensorProto.from_numpy([b"\xff", "é"], dtype).string_val == [b"\xff", b"\xc3\xa9"]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([2**63, -1], "uint64"),
        ([2**63, -1], "int64"),
        ([2**70], "int4"),
        ([2**70], "bool"),
        ([(128,)], "qint8"),
        ([(2**70,)], "qint8"),
        ([10**400], "float64"),
        ([1e39], "float32"),
        ([1e39], "bfloat16"),
        ([1 + 1e39j], "complex64"),
        ([70000], "float16"),
        (1000.0, "float8_e4m3fn"),
        ([float("inf")], "float8_e4m3fn"),
        ([1e6], "float8_e5m2"),
        ([8.0], "float4_e2m1fn"),
        ([float("nan")], "float4_e2m1fn"),
    ],
)
def test_python_values_that_would_change_are_refused(values, dtype):
    with pytest.raises(ConversionError, match="out of range"):
        TensorProto.from_numpy(values, dtype)


def test_floats_are_rounded_and_nan_is_kept():
    array = TensorProto.from_numpy([460.0, 1e-9, float("nan")], "float8_e4m3fn").to_numpy()
    np.testing.assert_array_equal(array.astype(float), [448, 0, np.nan])


def test_tensorflows_spellings_of_a_dtype_are_taken_where_they_are_clear():
    theirs = SimpleNamespace(as_datatype_enum=tfcodec.DT_BFLOAT16)
    names = [DType(value).name for value in ("half", "double", "double_ref", float, theirs)]
    assert names == ["float16", "float64", "float64_ref", "float64", "bfloat16"]
    assert TensorProto.from_numpy([1], theirs).dtype == tfcodec.DT_BFLOAT16
    assert tfcodec.AttrValue.from_python([theirs]).list.type == [tfcodec.DT_BFLOAT16]
    assert tfcodec.StructuredValue.from_python(theirs).tensor_dtype_value == tfcodec.DT_BFLOAT16
    with pytest.raises(ValueError, match="float32 to TensorFlow and float64 to NumPy"):
        DType("float")
