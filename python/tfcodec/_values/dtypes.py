"""Tensor element types."""

from __future__ import annotations

import contextlib
import functools
import operator
import sys
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from tfcodec.core.framework.types_pb2 import DataType

if TYPE_CHECKING:
    import numpy as np

    class TensorFlowDType(Protocol):
        @property
        def as_datatype_enum(self) -> int: ...

    DTypeLike: TypeAlias = int | str | np.dtype[Any] | type[np.generic] | TensorFlowDType

# TensorFlow 1's reference types are numbered this far above their base types.
_REF_OFFSET = 100
_SIZED = {"half": "float16", "float": "float32", "double": "float64"}


def _python_name(enum_name: str) -> str:
    base, ref, _ = enum_name.removeprefix("DT_").lower().partition("_ref")
    return _SIZED.get(base, base) + ref


_NAMES = {number: _python_name(name) for name, number in DataType.items()}
_NUMBERS = {name: number for number, name in _NAMES.items()} | dict(DataType.items())
# TensorFlow's other spellings. Its "float" is left out, since NumPy means float64 by that.
_NUMBERS |= {
    name: _NUMBERS[f"DT_{name.upper()}"]
    for name in ("half", "double", "half_ref", "double_ref", "float_ref")
}


@functools.lru_cache(maxsize=256)
def number_for_numpy(dtype: np.dtype[Any]) -> int:
    """The `DataType` that holds a NumPy dtype's elements."""
    from tfcodec._values.layouts import layout_named, name_of

    name = name_of(dtype)
    native = dtype if dtype.isnative else dtype.newbyteorder("=")
    with contextlib.suppress(KeyError, ValueError):
        number = _NUMBERS[name]
        if (
            dtype.kind in "OSUT"
            or layout_named(_NAMES[number].removesuffix("_ref")).dtype == native
        ):
            return number
    raise TypeError(f"TensorFlow has no dtype for NumPy's {dtype}")


def is_dtype(value: object) -> bool:
    """Whether `value` is such a thing as `np.dtype("f4")`, `np.float32` or `tf.float32`."""
    numpy = sys.modules.get("numpy")
    if numpy is not None and isinstance(value, type):
        return issubclass(value, numpy.generic)
    return hasattr(value, "as_datatype_enum") or (
        numpy is not None and isinstance(value, numpy.dtype)
    )


class DType(int):
    """A `DataType` number that knows it is one: `DType("float32") == tfcodec.DT_FLOAT`.

    Made from a number, a name (`"float32"` or `"DT_FLOAT"`) or a dtype of NumPy or TensorFlow.
    """

    __slots__ = ()
    __module__ = "tfcodec"

    def __new__(cls, value: DTypeLike) -> DType:
        if isinstance(value, str):
            if value == "float":
                raise ValueError("'float' is float32 to TensorFlow and float64 to NumPy: say which")
            if value not in _NUMBERS:
                raise ValueError(f"no dtype is named {value!r}")
            return super().__new__(cls, _NUMBERS[value])
        if value is None or isinstance(value, bool):
            raise TypeError(f"{value} is not a dtype")
        value = getattr(value, "as_datatype_enum", value)
        if hasattr(type(value), "__index__"):
            return super().__new__(cls, operator.index(value))  # type: ignore[arg-type]
        from tfcodec._values.layouts import np

        return super().__new__(cls, number_for_numpy(np.dtype(value)))  # type: ignore[arg-type]

    @property
    def name(self) -> str:
        """TensorFlow's Python name, or the number of a type that is newer than the schema."""
        return _NAMES.get(self) or str(int(self))

    @property
    def base_dtype(self) -> DType:
        """The type that a reference type refers to; any other type itself."""
        return DType(self - _REF_OFFSET) if self.name.endswith("_ref") else self

    def to_numpy(self) -> np.dtype[Any]:
        """The dtype of the arrays that `TensorProto.to_numpy` makes for this type."""
        from tfcodec._values.layouts import layout_named

        return layout_named(self.base_dtype.name).dtype

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"DType({_NAMES.get(self, int(self))!r})"


# For numbers read from messages, where the constructor's checks are wasted.
dtype_of = functools.lru_cache(maxsize=256)(DType)
