"""`AttrValue` to and from Python."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from tfcodec._errors import ConversionError
from tfcodec._values.constants import ArrayBudget, Tensor, is_numpy
from tfcodec._values.dtypes import DType, dtype_of, is_dtype
from tfcodec._values.shapes import TensorShape
from tfcodec._values.shapes import from_python as shape_proto
from tfcodec.core.framework.attr_value_pb2 import AttrValue, NameAttrList
from tfcodec.core.framework.tensor_pb2 import TensorProto
from tfcodec.core.framework.tensor_shape_pb2 import TensorShapeProto
from tfcodec.core.framework.types_pb2 import DT_INVALID, DT_RESOURCE, DT_VARIANT


class FunctionRef(NamedTuple):
    """An attribute that names a function, with values for that function's own attributes."""

    name: str
    attrs: Mapping[str, Any] = MappingProxyType({})


class AttrPlaceholder(NamedTuple):
    """Inside a function, an attribute that stands for the function's attribute `name`."""

    name: str


_LIST_KINDS = ("s", "i", "f", "b", "type", "shape", "tensor", "func")
_MESSAGE_KINDS = {TensorShapeProto: "shape", TensorProto: "tensor", NameAttrList: "func"}


def to_python(self: AttrValue) -> Any:
    """The attribute as bytes, int, float, bool, DType, TensorShape, array or FunctionRef.

    A list attribute gives a list of those, a placeholder an AttrPlaceholder, and an empty one None.
    """
    return _read(self, ArrayBudget())


def _read(attr: AttrValue, arrays: ArrayBudget) -> Any:
    kind = attr.WhichOneof("value")
    if kind != "list":
        return kind and _read_one(kind, getattr(attr, kind), arrays)
    values = attr.list
    used = [name for name in _LIST_KINDS if getattr(values, name)]
    if len(used) > 1:
        raise ConversionError(f"a list attribute holds one kind of value, but this one has {used}")
    return [_read_one(name, item, arrays) for name in used for item in getattr(values, name)]


def _read_one(kind: str, value: Any, arrays: ArrayBudget) -> Any:
    match kind:
        case "type":
            return dtype_of(value)
        case "shape":
            return TensorShape._read(value)
        case "tensor":
            opaque = value.dtype in (DT_INVALID, DT_RESOURCE, DT_VARIANT)
            return Tensor(value) if opaque else arrays.array(value)
        case "func":
            return FunctionRef(value.name, {k: _read(v, arrays) for k, v in value.attr.items()})
        case "placeholder":
            return AttrPlaceholder(value)
    return value


def from_python(value: object) -> AttrValue:
    """Encode what `to_python` gives; also str (as UTF-8), tuples, and NumPy scalars and dtypes.

    A plain int is an `i`: say `DType(tfcodec.DT_FLOAT)` for a `type`. Floats are stored in 32 bits.
    """
    if value is None:
        return AttrValue()
    if isinstance(value, AttrValue):
        attr = AttrValue()
        attr.CopyFrom(value)
        return attr
    if isinstance(value, AttrPlaceholder):
        return AttrValue(placeholder=value.name)
    if not isinstance(value, list | tuple) or isinstance(value, FunctionRef):
        return AttrValue(**dict([_field(value)]))
    fields = [_field(item) for item in value]
    kinds = {kind for kind, _ in fields}
    if kinds == {"i", "f"}:
        kinds = {"f"}
    if len(kinds) > 1:
        types = sorted({type(item).__name__ for item in value})
        raise TypeError(f"a list attribute holds one kind of value, not {' and '.join(types)}")
    return AttrValue(list={kind: [item for _, item in fields] for kind in kinds})


def _field(value: Any) -> tuple[str, Any]:
    """The field that holds one value, in `AttrValue` and its list alike, and what to put there."""
    if is_numpy(value, "generic"):
        value = value.item()
    match value:
        case bool():
            return "b", value
        case DType():
            return "type", value
        case int():
            return "i", value
        case float():
            return "f", value
        case bytes():
            return "s", value
        case str():
            return "s", value.encode()
        case TensorShape():
            return "shape", shape_proto(value)
        case Tensor():
            return "tensor", value._proto
        case FunctionRef(name, attrs):
            return "func", NameAttrList(name=name, attr={k: from_python(attrs[k]) for k in attrs})
    if type(value) in _MESSAGE_KINDS:
        return _MESSAGE_KINDS[type(value)], value
    if is_dtype(value):
        return "type", DType(value)
    if is_numpy(value, "ndarray"):
        return "tensor", TensorProto.from_numpy(value)
    raise TypeError(f"an attribute cannot hold a value of type {type(value).__name__} there")
