"""Completes the message classes that the native module makes."""

from __future__ import annotations

from tfcodec import _native
from tfcodec._messages import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _same(*methods: str) -> dict[str, str]:
    return {name: name for name in methods}


def _converters(kind: str) -> dict[str, str]:
    units = [kind, "JsonString", "Seconds", "Milliseconds", "Microseconds", "Nanoseconds"]
    return {
        way + unit: f"{way}_{unit.replace('String', '_string')}".lower()
        for way in ("To", "From")
        for unit in units
    }


# Methods written in Python: message type -> (module, {method: function}). A method whose name
# starts with `from_` is static. scripts/generate_stubs.py reads this table too.
METHODS: dict[str, tuple[str, dict[str, str]]] = {
    "google.protobuf.Any": (
        "_messages.any",
        {"Is": "holds", "Pack": "pack", "TypeName": "type_name", "Unpack": "unpack"},
    ),
    "google.protobuf.Duration": ("_messages.times", _converters("Timedelta")),
    "google.protobuf.Timestamp": (
        "_messages.times",
        {**_converters("Datetime"), "GetCurrentTime": "get_current_time"},
    ),
    "tensorflow.AttrValue": ("_values.attrs", _same("to_python", "from_python")),
    "tensorflow.RemoteFusedGraphExecuteInfo": ("_values.fused", _same("inputs", "outputs")),
    "tensorflow.RewriterConfig": (
        "_values.rewriter",
        _same("set_options", "options", "add_custom_optimizer"),
    ),
    "tensorflow.StructuredValue": ("_values.structured", _same("to_python", "from_python")),
    "tensorflow.TensorProto": ("_values.tensors", _same("to_numpy", "from_numpy")),
    "tensorflow.TensorShapeProto": ("_values.shapes", _same("to_python", "from_python")),
}


class _OnFirstUse:
    """A class attribute that makes its value when first read, and gives up its place to it."""

    def __init__(self, name: str, make: Callable[..., object], *arguments: str) -> None:
        self.name = name
        self.make = make
        self.arguments = arguments

    def __get__(self, instance: object, owner: type) -> object:
        setattr(owner, self.name, self.make(*self.arguments))
        return getattr(owner if instance is None else instance, self.name)


def _descriptor(full_name: str) -> object:
    from tfcodec.descriptor import POOL

    return POOL.FindMessageTypeByName(full_name)


def _method(name: str, module: str, function: str) -> object:
    method = getattr(names.submodule(module), function)
    return staticmethod(method) if name.startswith("from_") else method


def _repr_pretty_(self: object, printer: Any, cycle: bool) -> None:
    """Show IPython a short form."""
    from tfcodec._messages.preview import preview

    printer.text(preview(self))


# IPython takes the first of this and `__repr__` that it finds on its way up the bases.
for _base in (_native.Message, _native.MapView, *_native.Container.__subclasses__()):
    _base._repr_pretty_ = _repr_pretty_  # type: ignore[attr-defined]


def decorate(cls: type[_native.Message], full_name: str) -> None:
    """Add to a new class all that is not a field. The native module calls this once per type."""
    schema = _native.schema_message(full_name)
    attributes = dict(names.members(schema.messages, schema.enums))
    attributes["DESCRIPTOR"] = _OnFirstUse("DESCRIPTOR", _descriptor, full_name)
    for field in schema.fields:
        attributes[f"{field.name.upper()}_FIELD_NUMBER"] = field.number
    module, methods = METHODS.get(full_name, ("", {}))
    for name, function in methods.items():
        attributes[name] = _OnFirstUse(name, _method, name, module, function)
    if full_name != f"tensorflow.{cls.__qualname__}":
        attributes["__module__"] = names.module_name(schema.path)
    for name, value in attributes.items():
        setattr(cls, name, value)
