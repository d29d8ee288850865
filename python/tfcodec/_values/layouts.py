"""How each dtype is held in NumPy and in a `TensorProto`. The only module that imports NumPy."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from tfcodec._errors import ConversionError

_INSTALL = "install it, or tfcodec's `numpy` extra"
try:
    import numpy as np
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"tensors need NumPy: {_INSTALL}", name="numpy") from error

__all__ = ["np"]

# The field that lists a type's elements, where that is not `int_val` or `float8_val`.
_FIELDS = {
    "bfloat16": "half_val",
    "bool": "bool_val",
    "complex64": "scomplex_val",
    "complex128": "dcomplex_val",
    "float16": "half_val",
    "float32": "float_val",
    "float64": "double_val",
    "int64": "int64_val",
    "string": "string_val",
    "uint32": "uint32_val",
    "uint64": "uint64_val",
}
# What to view elements as, to get the numbers that a field holds.
_VIEWS = {"half_val": "u2", "float8_val": "u1", "scomplex_val": "f4", "dcomplex_val": "f8"}
SUB_BYTE_INTS = ("int2", "int4", "uint2", "uint4")
# `tf.make_tensor_proto` lists these types' elements however many there are.
_ALWAYS_LISTED = {"bool", "complex64", "complex128", "string", "uint16", *SUB_BYTE_INTS}


class Layout(NamedTuple):
    """How one `DataType` is stored."""

    dtype: np.dtype[Any]
    field: str
    # The same bits as `dtype`, as the numbers that `field` lists.
    listed_as: np.dtype[Any]
    # `dtype` in the byte order of `tensor_content`.
    content: np.dtype[Any]
    always_listed: bool


@functools.cache
def layout_named(name: str) -> Layout:
    if name in ("invalid", "resource", "variant") or not name.isidentifier():
        raise ConversionError(f"NumPy cannot hold a tensor of dtype {name}")
    small_float = name.startswith(("float4_", "float8_"))
    field = "float8_val" if small_float else _FIELDS.get(name, "int_val")
    listed_as: Any = _VIEWS.get(field)
    dtype: np.dtype[Any]
    if name == "string":
        dtype = np.dtype(object)
    elif name.startswith("q"):
        # TensorFlow marks quantized integers as records of one field.
        listed_as = name[1:]
        dtype = np.dtype([(name, listed_as)])
    elif small_float or name in ("bfloat16", *SUB_BYTE_INTS):
        try:
            import ml_dtypes
        except ModuleNotFoundError as error:
            raise ModuleNotFoundError(
                f"{name} tensors need ml_dtypes: {_INSTALL}", name="ml_dtypes"
            ) from error
        dtype = np.dtype(getattr(ml_dtypes, name))
    else:
        dtype = np.dtype(name)
    content = dtype if np.little_endian else dtype.newbyteorder("<")
    return Layout(dtype, field, np.dtype(listed_as or dtype), content, name in _ALWAYS_LISTED)


def name_of(dtype: np.dtype[Any]) -> str:
    """What TensorFlow calls a NumPy dtype, if it has that type."""
    if dtype.kind in "OSUT":
        return "string"
    return dtype.names[0] if dtype.names else dtype.name
