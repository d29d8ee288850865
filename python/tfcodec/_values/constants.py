"""Tensors inside larger values. NumPy is imported only when an array is asked for."""

from __future__ import annotations

import contextlib
import copy
import sys
from typing import TYPE_CHECKING, Any

from tfcodec._errors import ConversionError
from tfcodec._values.dtypes import DType
from tfcodec._values.shapes import TensorShape
from tfcodec.core.framework.tensor_pb2 import TensorProto

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from tfcodec._values.dtypes import DTypeLike

_SHOWN_BYTES = 128


def is_numpy(value: object, class_name: str) -> bool:
    """Whether `value` is an instance of a NumPy class. If NumPy is not loaded, nothing is."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(value, getattr(numpy, class_name))


class ArrayBudget:
    """Makes the arrays of one conversion, which share one limit on repeated values.

    A limit for each would let a small list of short-form tensors fill any memory.
    """

    def __init__(self) -> None:
        self._spent = 0

    def array(self, tensor: TensorProto) -> NDArray[Any]:
        from tfcodec._values import tensors

        array = tensors.to_numpy(tensor, max_bytes=max(tensors.MAX_BYTES - self._spent, 0))
        self._spent += array.nbytes
        return array


class Tensor:
    """A constant tensor, kept as it was stored. `numpy()` or `np.asarray` gives its values."""

    __slots__ = ("_proto",)
    __module__ = "tfcodec"
    _proto: TensorProto

    def __init__(
        self, values: Tensor | TensorProto | ArrayLike, dtype: DTypeLike | None = None
    ) -> None:
        if isinstance(values, Tensor):
            values = values._proto
        if not isinstance(values, TensorProto):
            self._proto = TensorProto.from_numpy(values, dtype)
        elif dtype is None:
            self._proto = copy.deepcopy(values)
        else:
            self._proto = TensorProto.from_numpy(values.to_numpy(), dtype)

    @property
    def dtype(self) -> DType:
        return DType(self._proto.dtype)

    @property
    def shape(self) -> TensorShape:
        return TensorShape._read(self._proto.tensor_shape)

    def numpy(self) -> NDArray[Any]:
        """The values, as `TensorProto.to_numpy` gives them."""
        return self._proto.to_numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.numpy()
        return array.astype(array.dtype if dtype is None else dtype, copy=bool(copy))

    def __eq__(self, other: object) -> bool:
        """Tensors are equal if they are stored alike."""
        return self._proto == other._proto if isinstance(other, Tensor) else NotImplemented

    def __hash__(self) -> int:
        return hash((self.dtype, self.shape))

    def __repr__(self) -> str:
        """Shows the values if they are few, and NumPy is there to read them."""
        with contextlib.suppress(ImportError, ConversionError):
            if self._proto.ByteSize() <= _SHOWN_BYTES:
                values = self._proto.to_numpy(max_bytes=_SHOWN_BYTES)
                if values.size:
                    return f"Tensor({values.tolist()!r}, {self.dtype.name!r})"
        return f"<Tensor {self.dtype} {self.shape}>"
