"""Tensors, structured values and signatures, from bytes to result, beside TensorFlow."""

import hashlib
import re
import sys

import numpy as np
import pytest

import corpus
import inputs
import tfcodec
import value_cases as cases
from harness import command

tf = pytest.importorskip("tensorflow", reason="`make bench` installs TensorFlow")
tensor_pb2 = pytest.importorskip("tensorflow.core.framework.tensor_pb2")
struct_pb2 = pytest.importorskip("tensorflow.core.protobuf.struct_pb2")
coder = pytest.importorskip("tensorflow.python.saved_model.nested_structure_coder")

SIZES = {"small": 256, "1 MB": 10**6, "100 MB": 10**8}
FIELDS = {
    "float32": "float_val",
    "int32": "int_val",
    "int64": "int64_val",
    "float16": "half_val",
    "bool": "bool_val",
}


def sample(dtype, size):
    """An array of about `size` bytes."""
    random = np.random.default_rng(0)
    if dtype == "string":
        return np.array([b"token%015d" % n for n in range(SIZES[size] // 20)], object)
    count = SIZES[size] // np.dtype(dtype).itemsize
    if dtype.startswith("float"):
        return random.standard_normal(count, np.float32).astype(dtype).reshape(-1, 4)
    return (
        random.integers(0, 2 if dtype == "bool" else 50_000, count, np.int32)
        .astype(dtype)
        .reshape(-1, 4)
    )


def digest(result):
    if isinstance(result, bytes):
        return hashlib.sha1(result).digest()
    data = b"|".join(result.ravel()) if result.dtype == object else result.tobytes()
    return result.dtype, result.shape, digest(data)


def race_reading(race, job, proto, goal=2):
    """Each side ends with an array of its own, so a view of the input is copied."""
    data = proto.SerializeToString()

    def ours():
        array = tfcodec.TensorProto.FromString(data, threads=1).to_numpy()
        return array if array.flags.writeable else array.copy()

    sides = {
        "tfcodec": ours,
        "tensorflow": lambda: tf.make_ndarray(tensor_pb2.TensorProto.FromString(data)),
    }
    race(f"to_numpy, {job}", sides, goal=goal, key=digest)


@pytest.mark.parametrize("size", SIZES)
def test_read_content(race, size):
    proto = tfcodec.TensorProto.from_numpy(sample("float32", size))
    race_reading(race, f"tensor_content, copied, {size}", proto)


@pytest.mark.parametrize("size", SIZES)
def test_view_content(race, size):
    """No peer gives a view of the input, so this has no ratio."""
    data = tfcodec.TensorProto.from_numpy(sample("float32", size)).SerializeToString()
    sides = {"tfcodec": lambda: tfcodec.TensorProto.FromString(data, threads=1).to_numpy()}
    race(f"to_numpy, tensor_content, as a view, {size}", sides)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", [*FIELDS, "string"])
def test_read_listed(race, dtype, size):
    array = sample(dtype, size)
    proto = tfcodec.TensorProto.from_numpy(array)
    if proto.tensor_content:
        proto.ClearField("tensor_content")
        getattr(proto, FIELDS[dtype]).extend(
            array.ravel().view("u2" if dtype == "float16" else dtype)
        )
    race_reading(race, f"listed {dtype}, {size}", proto)


@pytest.mark.parametrize("size", SIZES)
def test_read_one_repeated_value(race, size):
    shape = tfcodec.TensorShapeProto.from_python([SIZES[size] // 4])
    proto = tfcodec.TensorProto(dtype="DT_FLOAT", tensor_shape=shape, float_val=[1.5])
    # At size, either side only fills memory once.
    race_reading(race, f"one value repeated, {size}", proto, goal=2 if size == "small" else None)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", ["float32", "uint16", "bool", "string"])
def test_write(race, dtype, size):
    array = sample(dtype, size)
    if size == "100 MB" and dtype in ("uint16", "bool"):  # TensorFlow would take half a minute.
        array, size = array[: len(array) // 20], "5 MB"
    sides = {
        "tfcodec": lambda: tfcodec.TensorProto.from_numpy(array).SerializeToString(),
        "tensorflow": lambda: tf.make_tensor_proto(array).SerializeToString(),
    }
    race(f"from_numpy and serialize, {dtype}, {size}", sides, goal=2, key=digest)


def structures():
    found = {
        name: corpus.read(f"sig_{name}.StructuredValue.pb")
        for name in ("nan", "nested", "ragged", "scalars")
    }
    wide = {f"feature_{n}": tfcodec.TensorSpec([None, n], name=f"f{n}") for n in range(2000)}
    for label, value in {"2,000 specs": wide, "10,000 ints": list(range(10_000))}.items():
        found[label] = tfcodec.StructuredValue.from_python(value).SerializeToString()
    return found


@pytest.mark.parametrize("label", structures())
def test_structured_value(race, label):
    data = structures()[label]
    sides = {
        "tfcodec": lambda: tfcodec.StructuredValue.FromString(data).to_python(),
        "tensorflow": lambda: coder.decode_proto(struct_pb2.StructuredValue.FromString(data)),
    }
    race(f"StructuredValue.to_python, {label}", sides, goal=2, key=cases.plain)


@pytest.mark.parametrize("model", ["structured_nests", "mobilenet"])
def test_signatures_command(race, model, tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(inputs.read(f"{model}.SavedModel"))
    # The peer gets its lightest job, one signature, while tfcodec lists everything.
    one_signature = ["--tag_set", "serve", "--signature_def", "serving_default", "--dir"]
    cli = "tensorflow.python.tools.saved_model_cli"
    sides = {
        "tfcodec": command(sys.executable, "-m", "tfcodec", "signatures", tmp_path),
        "saved_model_cli": command(sys.executable, "-m", cli, "show", *one_signature, tmp_path),
    }
    race(
        f"tfcodec signatures, whole process, {model}",
        sides,
        goal=20,
        key=lambda text: (
            sorted(set(re.findall(r"serving_default_\w+:0", text))) or pytest.fail(text)
        ),
    )
