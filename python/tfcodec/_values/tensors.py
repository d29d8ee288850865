"""`TensorProto` to and from NumPy."""

from __future__ import annotations

import functools
import math
from typing import TYPE_CHECKING, Any

from tfcodec._errors import ConversionError
from tfcodec._values import lists
from tfcodec._values.dtypes import DType, number_for_numpy
from tfcodec._values.layouts import Layout, layout_named, np
from tfcodec.core.framework.tensor_pb2 import TensorProto

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from tfcodec._values.dtypes import DTypeLike

# Protobuf's limit on a message, and so the largest tensor that could have been stored in full.
MAX_BYTES = 2**31 - 1
_MAX_RANK = 64


@functools.cache
def layout(number: int) -> Layout:
    return layout_named(DType(number).base_dtype.name)


def to_numpy(self: TensorProto, *, max_bytes: int = MAX_BYTES) -> NDArray[Any]:
    """The tensor's values, as `tf.make_ndarray` gives them.

    `tensor_content` becomes a read-only view of the message's bytes; other forms become a new
    array. A tensor that lists fewer values than its shape holds repeats the last, up to
    `max_bytes`. Contents that do not fit the shape raise ConversionError.
    """
    dtype, field, listed_as, content_dtype, _ = layout(self.dtype)
    shape = [dim.size for dim in self.tensor_shape.dim]
    if len(shape) > _MAX_RANK:
        raise ConversionError(f"NumPy cannot hold a tensor of {len(shape)} dimensions")
    if shape and min(shape) < 0:
        raise ConversionError(f"{_describe(self)} has a size that is unknown")
    count = math.prod(shape)

    values: NDArray[Any]
    if content := self._buffer("tensor_content"):
        if field == "string_val":
            values = np.array(_split_strings(self, content, count), dtype)
        elif len(content) == count * dtype.itemsize:
            values = np.frombuffer(content, content_dtype)
        else:
            raise ConversionError(
                f"{_describe(self)} takes {count * dtype.itemsize:,} bytes,"
                f" but its tensor_content has {len(content):,}"
            )
    elif field == "string_val":
        values = self.string_val.__array__()
    elif field == "float8_val":
        values = np.frombuffer(self._buffer(field), dtype).copy()
    else:
        values = getattr(self, field).__array__().astype(listed_as, copy=False)
        if values.nbytes % dtype.itemsize:
            raise ConversionError(f"{_describe(self)} has an odd number of values in {field}")
        values = values.view(dtype)

    if len(values) != count:
        values = _repeat_last(self, values, count, max_bytes)
    try:
        return values.reshape(shape)
    except ValueError as error:
        raise ConversionError(f"NumPy cannot hold {_describe(self)}: {error}") from None


def _describe(tensor: TensorProto) -> str:
    shape = tuple(dim.size for dim in tensor.tensor_shape.dim)
    return f"the {DType(tensor.dtype)} tensor of shape {shape}"


def _repeat_last(tensor: TensorProto, values: NDArray[Any], count: int, limit: int) -> NDArray[Any]:
    field = layout(tensor.dtype).field
    if len(values) > count:
        raise ConversionError(
            f"{_describe(tensor)} holds {count:,} values, but its {field} has {len(values):,}"
        )
    if count * values.itemsize > limit:
        raise ConversionError(
            f"{_describe(tensor)} would grow from {len(values):,} stored values to"
            f" {count * values.itemsize:,} bytes, over the max_bytes limit of {limit:,}"
        )
    if not len(values):
        for other, _ in tensor.ListFields():
            if other.name.endswith("_val"):
                raise ConversionError(
                    f"{_describe(tensor)} has its values in {other.name}, not in {field}"
                )
        return (
            np.full(count, b"", object) if values.dtype == object else np.zeros(count, values.dtype)
        )
    full = np.empty(count, values.dtype)
    full[: len(values)] = values
    full[len(values) :] = values[-1:]
    return full


def _split_strings(tensor: TensorProto, content: memoryview, count: int) -> list[bytes]:
    """TensorFlow's C++ packs strings as one varint length each, and then all their bytes."""
    lengths: list[int] = []
    length = shift = start = 0
    while len(lengths) < count and start < len(content) and shift < 35:
        length |= (content[start] & 0x7F) << shift
        shift += 7
        if content[start] < 0x80:
            lengths.append(length)
            length = shift = 0
        start += 1
    if len(lengths) < count or start + sum(lengths) != len(content):
        raise ConversionError(f"the tensor_content of {_describe(tensor)} is not {count:,} strings")
    return [bytes(content[start : (start := start + length)]) for length in lengths]


def from_numpy(array: ArrayLike, dtype: DTypeLike | None = None) -> TensorProto:
    """The tensor that `tf.make_tensor_proto` makes of an array, converted to `dtype` if given.

    Anything else is read as by `numpy.asarray`, or must fit `dtype`. Text is stored as UTF-8.
    """
    if isinstance(array, np.ndarray):
        values = np.asarray(array)
    else:
        values = (
            lists.guessed(array) if dtype is None else lists.fitted(array, layout(DType(dtype)))
        )
    number = number_for_numpy(values.dtype) if dtype is None else DType(dtype).base_dtype
    native, field, listed_as, content_dtype, always_listed = layout(number)
    if (nbytes := values.size * native.itemsize) > MAX_BYTES:
        raise ConversionError(f"a TensorProto holds under 2 GiB, not {nbytes:,} bytes")

    tensor = TensorProto(dtype=number)
    shape = tensor.tensor_shape
    shape.SetInParent()
    for size in values.shape:
        shape.dim.add(size=size)
    if values.size > 1 and not always_listed:
        content = values.astype(content_dtype, copy=False).ravel()
        tensor._set_buffer("tensor_content", content.view(np.uint8))
    elif field == "string_val":
        items = values.ravel().tolist()
        try:
            tensor.string_val.extend(items)
        except TypeError:
            tensor.string_val.extend(
                [item.encode() if isinstance(item, str) else item for item in items]
            )
    else:
        listed = values.astype(native, copy=False).ravel().view(listed_as)
        if field == "float8_val":
            tensor.float8_val = listed.tobytes()
        else:
            # The sub-byte integers of ml_dtypes export no buffer.
            getattr(tensor, field).extend(
                listed if listed.dtype.isbuiltin == 1 else listed.astype("i1")
            )
    return tensor
