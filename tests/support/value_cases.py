"""Inputs that TensorFlow and tfcodec both convert, and TensorFlow's recorded answers.

`python tests/tensorflow/record_answers.py` records the answers again.
"""

import collections
import functools
import json
from pathlib import Path

import ml_dtypes
import numpy as np

import corpus
import oracle
import upb

ANSWERS_FILE = corpus.DATA / "tensorflow_answers.json"
EXAMPLES = Path(__file__).parents[2] / "examples"

_NUMPY = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
_ML = "bfloat16 float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz"
DTYPES = {
    **{name: np.dtype(name) for name in f"{_NUMPY} complex64 complex128".split()},
    **{
        name: np.dtype(getattr(ml_dtypes, name))
        for name in f"{_ML} float4_e2m1fn int4 uint4 int2 uint2".split()
    },
    **{f"q{n}": np.dtype([(f"q{n}", n)]) for n in ("int8", "uint8", "int16", "uint16", "int32")},
    "string": np.dtype(object),
}

Point = collections.namedtuple("Point", "x y")

OPTIMIZER_OPTIONS = [
    *(
        {name: value}
        for name in [
            "layout_optimizer",
            "constant_folding",
            "shape_optimization",
            "remapping",
            "arithmetic_optimization",
            "dependency_optimization",
            "loop_optimization",
            "function_optimization",
            "debug_stripper",
            "disable_model_pruning",
            "scoped_allocator_optimization",
            "pin_to_host_optimization",
            "implementation_selector",
            "auto_mixed_precision",
            "use_plugin_optimizers",
            "disable_meta_optimizer",
            "auto_mixed_precision_onednn_bfloat16",
            "auto_mixed_precision_mkl",
        ]
        for value in (True, False)
    ),
    {"min_graph_nodes": -1, "remapping": None, "constant_folding": False},
]


@functools.cache
def answers():
    return json.loads(ANSWERS_FILE.read_text(encoding="utf-8"))


def six_values(name):
    """Six values of a dtype, its extremes among them."""
    dtype = DTYPES[name]
    if name == "string":
        return np.array([b"a\0", b"", b"\xff", "é".encode(), b"x" * 200, b"z"], object)
    if name == "bool":
        return np.array([1, 0, 0, 1, 1, 0], bool)
    if name.startswith("complex"):
        return np.array([1 - 2j, 0, -0.0, np.inf, 1e-3j, 7], dtype)
    if "int" in name:
        base = dtype[0] if dtype.names else dtype
        info = ml_dtypes.iinfo(base)
        return np.array([info.min, info.max, 0, 1, info.max - 1, info.min + 1], base).view(dtype)
    info = ml_dtypes.finfo(dtype)
    return np.array([info.min, info.max, -0.0, 1.5, info.smallest_subnormal, 1], dtype)


def arrays(name):
    """Arrays of one dtype in each shape and memory layout, by label."""
    six = six_values(name)
    found = {
        "scalar": six[:1].reshape(()),
        "one": six[1:2],
        "matrix": six.reshape(2, 3),
        "empty": six[:0].reshape(2, 0, 3),
        "transposed": six.reshape(2, 3).T,
        "strided": six[::-2],
    }
    if six.dtype.kind in "iufc" and six.dtype.isbuiltin == 1:
        found["big-endian"] = six.astype(six.dtype.newbyteorder(">"))
    return found


def fingerprint(array):
    """An array's dtype, shape and exact contents, as one string."""
    data = repr(array.ravel().tolist()) if array.dtype == object else array.tobytes().hex()
    return f"{array.dtype} {array.shape} {data}"


def structures(lib):
    """Values by label, made of the spec classes in `lib`: tfcodec's or TensorFlow's."""
    shape, f32, i32, i64 = lib.TensorShape, *map(lib.DType, (1, 3, 9))
    spec = lib.TensorSpec([None, 3], f32, "x")
    sparse = lib.SparseTensorSpec(shape([None, 10]), f32)
    return {
        "scalars": [None, True, False, 0, -(2**63), 2**63 - 1, 1.5, -0.0, "", "héllo"],
        "nests": [{"a": ((), [], {})}, Point(1, [Point(2, None)])],
        "shapes": (shape(None), shape([]), shape([None, 0, 3])),
        "dtypes": [f32, lib.DType(101), lib.DType(20)],
        "numpy": [np.arange(6).reshape(2, 3), np.array([b"a"], object), np.array(True)],
        "tensor": lib.Tensor(np.array([1.5, 2], np.float32)),
        "specs": [spec, lib.TensorSpec(None, i32), lib.TensorSpec([], i64)],
        "bounded": lib.BoundedTensorSpec([2], i32, 0, [5, 9], "action"),
        "sparse": sparse,
        "slices": lib.IndexedSlicesSpec(shape([None, 4]), f32, i64, i64, shape([None])),
        "slices without a shape": lib.IndexedSlicesSpec(shape([9]), f32, i32, None, shape([None])),
        "ragged": lib.RaggedTensorSpec(shape([None, None, None]), i32, 2, i64),
        "ragged of a spec": lib.RaggedTensorSpec(shape([2, None, 3]), f32, 1, i64, spec),
        "tensor array": lib.TensorArraySpec(shape([2]), f32, True, False),
        "dataset": lib.DatasetSpec({"x": (spec, sparse)}),
        "iterator": lib.IteratorSpec((spec, spec)),
        "optional": lib.OptionalSpec(sparse),
        "per replica": lib.PerReplicaSpec((sparse, sparse)),
        "variable": lib.VariableSpec(shape([1, 2]), i32, False, 3),
        "row partition": lib.RowPartitionSpec(shape([2]), shape([None]), shape([None]), i64),
        "registered": lib.RegisteredTypeSpec("tests.Pair", (spec, sparse), 4),
        "extension": lib.ExtensionTypeSpec("tests.Box.Spec", (("value", spec),), 1),
    }


def cli_view(found):
    """A `tfcodec.Signatures` in the terms of `record_answers.saved_model_cli`."""
    import tfcodec

    def tensor(t):
        sizes = ", ".join(str(-1 if size is None else size) for size in t.shape or ())
        shape = "unknown_rank" if t.shape is None else f"({sizes})"
        # The tool shows nothing of a composite tensor but its empty fields.
        plain = [tfcodec.DataType.Name(t.dtype), shape, t.name or ""]
        return ["DT_INVALID", "()", ""] if t.spec else plain

    return {
        key: {
            "inputs": {name: tensor(t) for name, t in signature.inputs.items()},
            "outputs": {name: tensor(t) for name, t in signature.outputs.items()},
            "method": signature.method_name,
        }
        for key, signature in found.items()
    }


def model_files():
    """The corpus files that can hold tensors, attributes or structured values."""
    types = ("GraphDef", "MetaGraphDef", "SavedModel", "StructuredValue", "RewriterConfig")
    return corpus.names(*(f"*.{name}.pb*" for name in types), "*.RemoteFusedGraphExecuteInfo.pb")


def parts(name, *type_names):
    """Each message of these types in a corpus file, at any depth, as one of Google's."""
    message = upb.message_type(corpus.type_name(name))()
    if name.endswith(".pbtxt"):
        upb.text_format.Parse(corpus.read(name).decode(), message)
    else:
        message.ParseFromString(corpus.read(name))
    stack = [message]
    while stack:
        message = stack.pop()
        if message.DESCRIPTOR.name in type_names:
            yield message
        for field, value in message.ListFields():
            if field.message_type:
                children = value.values() if oracle.is_map(field) else value
                stack += filter(_is_message, children if field.is_repeated else [value])


def _is_message(value):
    return isinstance(value, upb.Message)


def as_type(cls, message):
    return cls.FromString(message.SerializeToString())


def plain(value):
    """A decoded value of either library, in built-in types."""
    name = type(value).__name__
    if name == "DType":
        return name, value.name
    if name == "TensorShape":
        return name, None if value.rank is None else list(value)
    if name in ("Tensor", "EagerTensor", "ndarray"):
        return name == "ndarray", fingerprint(np.asarray(value))
    if name in ("TensorSpec", "BoundedTensorSpec"):
        bounds = [getattr(value, side, None) for side in ("minimum", "maximum")]
        return name, plain([value.shape, value.dtype, value.name, *bounds])
    if name.endswith("Spec") and not isinstance(value, tuple):
        return name, plain(value.state if hasattr(value, "state") else value._serialize())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return name, getattr(value, "_fields", None), [plain(item) for item in value]
    return repr(value)
