"""The short form of messages and their fields, for IPython, which shows every cell's result."""

from __future__ import annotations

import io
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tfcodec import _native, text_format
from tfcodec.descriptor import FieldDescriptor

_LINES = 100
_ITEMS = 10
_CHARACTERS = 120
# A message of up to so many bytes is shown whole.
_SMALL = 1000


def preview(value: Any) -> str:
    """The start of a message, a container or a view of a map."""
    if isinstance(value, _native.Message):
        return _message(value)
    if isinstance(value, Mapping):
        entries = _first(value.items())
        return _listed("{}", [f"{_item(k)}: {_item(v)}" for k, v in entries], len(value))
    items = _listed("[]", list(map(_item, _first(value))), len(value))
    return f"{type(value).__name__}({items})" if isinstance(value, _native.MapView) else items


def _item(item: object) -> str:
    if isinstance(item, tuple):
        return f"({', '.join(map(_item, item))})"
    if isinstance(item, _native.Message):
        return _message(item)
    if isinstance(item, str | bytes) and len(item) > _CHARACTERS:
        return f"{item[:_CHARACTERS]!r}..."
    return repr(item)


def _first(items: Iterable[Any]) -> Iterator[Any]:
    return itertools.islice(items, _ITEMS)


def _listed(brackets: str, items: list[str], count: int) -> str:
    rest = [f"... and {count - _ITEMS:,} more"] if count > _ITEMS else []
    return brackets[0] + ", ".join(items + rest) + brackets[1]


def _message(message: _native.Message) -> str:
    size = message.ByteSize()
    if size <= _SMALL:
        return repr(message)
    note = f"# The start of a {type(message).__qualname__} of {size:,} bytes. print() shows all."
    return "\n".join([*itertools.islice(_fields(message, ""), _LINES), note, ""])


def _fields(message: _native.Message, indent: str) -> Iterator[str]:
    for field, value in message.ListFields():
        if isinstance(value, Mapping):
            key_field, value_field = field.message_type.fields  # type: ignore[union-attr]
            for key, item in _first(value.items()):
                yield f"{indent}{field.name} {{"
                yield from _field(key_field, key, f"{indent}  ")
                yield from _field(value_field, item, f"{indent}  ")
                yield f"{indent}}}"
        else:
            for item in _first(value) if field.is_repeated else [value]:
                yield from _field(field, item, indent)
        if field.is_repeated and len(value) > _ITEMS:
            yield f"{indent}# and {len(value) - _ITEMS:,} more of {field.name}"


def _field(field: FieldDescriptor, value: Any, indent: str) -> Iterator[str]:
    if field.message_type:
        yield f"{indent}{field.name} {{"
        yield from _fields(value, f"{indent}  ")
        yield f"{indent}}}"
        return
    rest = len(value) - _CHARACTERS if isinstance(value, str | bytes) else 0
    line = io.StringIO()
    text_format.PrintField(field, value[:_CHARACTERS] if rest > 0 else value, line)
    yield indent + line.getvalue().rstrip() + (f"  # and {rest:,} more" if rest > 0 else "")
