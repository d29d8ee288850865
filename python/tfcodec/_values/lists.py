"""Python's values as arrays. NumPy would guess a dtype first, and wrap or overflow in silence."""

from __future__ import annotations

import math
import numbers
from typing import TYPE_CHECKING, Any

from tfcodec._errors import ConversionError
from tfcodec._values.layouts import SUB_BYTE_INTS, Layout, np

if TYPE_CHECKING:
    from numpy.typing import NDArray


def guessed(values: Any) -> NDArray[Any]:
    """The array that NumPy makes, but with strings left as objects."""
    try:
        array = np.asarray(values)
    except UnicodeDecodeError:
        return np.asarray(values, object)
    # NumPy's fixed-width strings would drop trailing NULs.
    return np.asarray(values, object) if array.dtype.kind in "SU" else array


def fitted(values: Any, layout: Layout) -> NDArray[Any]:
    """Values may be rounded to a float, as in TensorFlow, but change in no other way."""
    if layout.field == "string_val":
        return np.asarray(values, object)
    dtype = layout.listed_as if layout.dtype.names else layout.dtype
    array = guessed(_without_records(values) if layout.dtype.names else values)
    if array.dtype == layout.dtype or not array.size:
        return array
    exact = dtype.kind in "biu" or dtype.name in SUB_BYTE_INTS
    kinds, python_kind = (
        ("biuV", numbers.Integral)
        if exact
        else ("biufVc", numbers.Complex)
        if dtype.kind == "c"
        else ("biufV", numbers.Real)
    )
    if array.dtype.kind not in kinds:
        # To NumPy, integers that share no 64-bit type are floats or objects.
        objects = np.asarray(values, object).reshape(array.shape)
        if not all(isinstance(value, python_kind | np.bool_) for value in objects.flat):
            raise TypeError(f"values of type {array.dtype} cannot become {dtype}")
        array = objects
    try:
        with np.errstate(all="ignore"):
            converted = _exactly(array, dtype) if exact else _rounded(array, dtype)
    except OverflowError:
        raise ConversionError(f"a value is out of range for {dtype}") from None
    return converted


def _without_records(values: Any) -> Any:
    """A quantized value is a tuple of one number, to TensorFlow and to `tolist`."""
    if isinstance(values, tuple) and len(values) == 1 and np.isscalar(values[0]):
        return values[0]
    return list(map(_without_records, values)) if isinstance(values, list | tuple) else values


def _exactly(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    converted = array.astype(dtype)
    if converted.tolist() != array.tolist():
        raise OverflowError
    return converted


def _rounded(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    wide = array.astype(np.complex128 if dtype.kind == "c" else np.float64)
    converted = (wide if array.dtype == object else array).astype(dtype)
    before, after = (part.ravel().view(np.float64) for part in (wide, converted.astype(wide.dtype)))
    rounded = np.isfinite(after) & (abs(before) <= _largest_rounded(dtype))
    if not (rounded | (before == after) | np.isnan(before) & np.isnan(after)).all():
        raise OverflowError
    return converted


def _largest_rounded(dtype: np.dtype[Any]) -> float:
    """Half a step past the largest value. Types with no infinity would clamp what lies beyond."""
    if dtype.isbuiltin == 1:
        return np.finfo(np.float64).max.item()
    from ml_dtypes import finfo

    limits = finfo(dtype)  # type: ignore[no-untyped-call]
    return float(limits.max) + math.ldexp(float(limits.eps), math.frexp(limits.max)[1] - 2)
