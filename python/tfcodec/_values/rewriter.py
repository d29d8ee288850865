"""`RewriterConfig` by option name."""

from __future__ import annotations

import copy
from collections.abc import Collection
from typing import Any

from tfcodec._values import attrs
from tfcodec._values.constants import is_numpy
from tfcodec.core.protobuf.rewriter_config_pb2 import RewriterConfig
from tfcodec.descriptor import EnumDescriptor, FieldDescriptor

_TOGGLE = RewriterConfig.Toggle.DESCRIPTOR
_BOOLEANS = {RewriterConfig.ON: True, RewriterConfig.OFF: False}


def set_options(self: RewriterConfig, /, **options: object) -> None:
    """Set fields by name, and leave the others alone. If one is refused, none is set.

    A toggle, and `auto_parallel`, take True or False, as in `tf.config.optimizer`. Any enum takes
    one of its names or numbers. None restores the default. Lists and messages are replaced.
    """
    fields = self.DESCRIPTOR.fields_by_name
    changes = RewriterConfig()
    for name, value in options.items():
        if name not in fields:
            raise ValueError(f"RewriterConfig has no option {name!r}{_nearest(name, fields)}")
        if name == "auto_parallel" and (isinstance(value, bool) or is_numpy(value, "bool_")):
            value = {"enable": value, "num_replicas": self.auto_parallel.num_replicas}
        try:
            changes.MergeFrom(RewriterConfig(**{name: _field_value(fields[name], value)}))
        except TypeError as error:
            raise TypeError(f"option {name}: {error}") from None
        except ValueError as error:
            raise ValueError(f"option {name}: {error}") from None
    for name in options:
        self.ClearField(name)  # type: ignore[arg-type]
    self.MergeFrom(changes)


def _field_value(field: FieldDescriptor, value: Any) -> Any:
    if is_numpy(value, "generic"):
        value = value.item()
    if field.is_repeated and isinstance(value, str | bytes):
        # The message itself would take each character for an element.
        raise TypeError(f"expected a list, such as [{value!r}]")
    if field.type == field.TYPE_BOOL and isinstance(value, int) and value not in (0, 1):
        # The toggle OFF is 2, which a bool field would take for True.
        raise ValueError(f"expected True or False, not {value}")
    return value if value is None or not field.enum_type else _enum_number(field.enum_type, value)


def _enum_number(enum: EnumDescriptor, value: object) -> int:
    names = enum.values_by_name
    if isinstance(value, bool) and enum is _TOGGLE:
        return RewriterConfig.ON if value else RewriterConfig.OFF
    if isinstance(value, bool) or not isinstance(value, int | str):
        raise TypeError(f"expected one of {', '.join(names)}, not {value!r}")
    known = names.get(value) if isinstance(value, str) else enum.values_by_number.get(value)
    if known is None:
        hint = _nearest(value.upper(), names) if isinstance(value, str) else ""
        raise ValueError(f"{value!r} is no {enum.name} ({', '.join(names)}){hint}")
    return known.number


def _nearest(name: str, known: Collection[str]) -> str:
    import difflib

    matches = difflib.get_close_matches(name, known, n=1, cutoff=0.5)
    return f"; did you mean {matches[0]!r}?" if matches else ""


def options(self: RewriterConfig) -> dict[str, Any]:
    """The fields that differ from the default, as `set_options` takes them.

    ON and OFF are True and False, other enum values are names, and messages are copies.
    """
    found: dict[str, Any] = {}
    for field, value in self.ListFields():
        if field.enum_type is _TOGGLE and value in _BOOLEANS:
            value = _BOOLEANS[value]
        elif field.enum_type and value in field.enum_type.values_by_number:
            value = field.enum_type.values_by_number[value].name
        found[field.name] = copy.deepcopy(list(value) if field.is_repeated else value)
    return found


def add_custom_optimizer(
    self: RewriterConfig, name: str, /, **parameters: object
) -> RewriterConfig.CustomGraphOptimizer:
    """Append an optimizer and return it. Parameters are what `AttrValue.from_python` takes."""
    values = {key: attrs.from_python(value) for key, value in parameters.items()}
    return self.custom_optimizers.add(name=name, parameter_map=values)
