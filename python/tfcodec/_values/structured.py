"""`StructuredValue` to and from Python."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from tfcodec._errors import ConversionError
from tfcodec._values import specs
from tfcodec._values.constants import ArrayBudget, Tensor, is_numpy
from tfcodec._values.dtypes import DType, dtype_of, is_dtype
from tfcodec._values.named_tuples import NamedTupleBase, named_tuple
from tfcodec._values.shapes import TensorShape
from tfcodec.core.framework.tensor_pb2 import TensorProto
from tfcodec.core.protobuf.struct_pb2 import (
    BoundedTensorSpecProto,
    StructuredValue,
    TensorSpecProto,
    TypeSpecProto,
)


def to_python(self: StructuredValue) -> Any:
    """The value that this message encodes. `from_python` of the result gives the message back."""
    return Reader(ArrayBudget().array).value(self)


def from_python(value: object) -> StructuredValue:
    """Encode what `to_python` gives. Any mapping with str keys and any named tuple will do."""
    message = StructuredValue()
    _write(value, message)
    return message


class Reader:
    """Decodes values. `array` makes the result for a `numpy_value`."""

    def __init__(self, array: Callable[[TensorProto], object]) -> None:
        self._array = array

    def value(self, message: StructuredValue) -> Any:
        # The commonest kinds come first.
        match kind := message.WhichOneof("kind"):
            case "tensor_spec_value":
                spec = message.tensor_spec_value
                shape = TensorShape._read(spec.shape)
                return specs.TensorSpec(shape, dtype_of(spec.dtype), spec.name)
            case "tuple_value":
                return tuple(map(self.value, message.tuple_value.values))
            case "list_value":
                return list(map(self.value, message.list_value.values))
            case "dict_value":
                return {key: self.value(item) for key, item in message.dict_value.fields.items()}
            case "bool_value" | "int64_value" | "float64_value" | "string_value":
                return getattr(message, kind)
            case "none_value":
                return None
            case "tensor_shape_value":
                return TensorShape._read(message.tensor_shape_value)
            case "tensor_dtype_value":
                return dtype_of(message.tensor_dtype_value)
            case "type_spec_value":
                return self.type_spec(message.type_spec_value)
            case "named_tuple_value":
                pairs = list(message.named_tuple_value.values)
                return named_tuple(
                    message.named_tuple_value.name,
                    tuple([pair.key for pair in pairs]),
                    [self.value(pair.value) for pair in pairs],
                )
            case "bounded_tensor_spec_value":
                bounded = message.bounded_tensor_spec_value
                return specs.BoundedTensorSpec(
                    TensorShape._read(bounded.shape),
                    dtype_of(bounded.dtype),
                    Tensor(bounded.minimum),
                    Tensor(bounded.maximum),
                    bounded.name,
                )
            case "tensor_value":
                return Tensor(message.tensor_value)
            case "numpy_value":
                return self._array(message.numpy_value)
        raise ConversionError("a StructuredValue is empty, or of a kind newer than this schema")

    def type_spec(self, proto: TypeSpecProto) -> specs.TypeSpec:
        return specs.type_spec(proto, self.value(proto.type_state))


def _write(value: Any, out: StructuredValue) -> None:
    """Fill `out` in place: building children first would copy them once for each level."""
    if value is None:
        out.none_value.SetInParent()
    elif isinstance(value, specs.BoundedTensorSpec):
        bounded = out.bounded_tensor_spec_value
        _write_spec(value, bounded)
        bounded.minimum.CopyFrom(value._minimum._proto)
        bounded.maximum.CopyFrom(value._maximum._proto)
    elif isinstance(value, specs.TensorSpec):
        _write_spec(value, out.tensor_spec_value)
    elif isinstance(value, bool):
        out.bool_value = value
    elif isinstance(value, DType):
        out.tensor_dtype_value = value
    elif isinstance(value, int):
        out.int64_value = value
    elif isinstance(value, float):
        out.float64_value = value
    elif isinstance(value, str):
        out.string_value = value
    elif isinstance(value, tuple) and hasattr(value, "_fields"):
        named = out.named_tuple_value
        named.name = value._name if isinstance(value, NamedTupleBase) else type(value).__name__
        for key, item in zip(value._fields, value, strict=True):
            _write(item, named.values.add(key=key).value)
    elif isinstance(value, list | tuple):
        sequence = out.list_value if isinstance(value, list) else out.tuple_value
        sequence.SetInParent()
        for item in value:
            _write(item, sequence.values.add())
    elif isinstance(value, Mapping):
        out.dict_value.SetInParent()
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError(f"the keys of a StructuredValue are str, not {key!r}")
            _write(item, out.dict_value.fields[key])
    elif isinstance(value, TensorShape):
        value._write(out.tensor_shape_value)
    elif isinstance(value, specs.TypeSpec):
        spec = out.type_spec_value
        spec.type_spec_class = value.type_spec_class
        spec.type_spec_class_name = value.class_name
        spec.num_flat_components = value.num_flat_components
        _write(value.state, spec.type_state)
    elif isinstance(value, Tensor):
        out.tensor_value.CopyFrom(value._proto)
    elif is_dtype(value):
        out.tensor_dtype_value = DType(value)
    elif is_numpy(value, "ndarray") or is_numpy(value, "generic"):
        out.numpy_value.CopyFrom(TensorProto.from_numpy(value))
    else:
        raise TypeError(f"a StructuredValue cannot hold a value of type {type(value).__name__}")


def _write_spec(spec: specs.TensorSpec, out: TensorSpecProto | BoundedTensorSpecProto) -> None:
    out.name = spec.name or ""
    out.dtype = spec.dtype
    spec.shape._write(out.shape)
