"""Messages as tables, and back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol, TypeVar

from tfcodec import _native
from tfcodec._columns.tables import Table
from tfcodec._messages.google import from_google, is_google

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from tfcodec._messages.google import GoogleMessage

M = TypeVar("M", bound=_native.Message)


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


def to_table(
    messages: Iterable[_native.Message | GoogleMessage],
    fields: str | Iterable[str] | None = None,
    *,
    type: type[_native.Message] | None = None,
) -> Table:
    """A row for each message, and a column for each field.

    `messages` is a repeated field, the result of `read_records`, or any iterable. `fields` picks
    paths, such as `"output_info.size"`, and only those are decoded. `type` gives an iterable that
    may be empty its columns.

    Submessages are structs, repeated fields lists, maps maps and enums numbers. A field with
    presence is null when unset. Where a type contains itself, the inner one stays encoded.
    """
    paths = None if fields is None else [fields] if isinstance(fields, str) else list(fields)
    name, table = _native.to_table(messages, paths, type, _ours)
    return Table(name or "messages", table)


def from_table(table: ArrowStream | ArrowArray, type: type[M]) -> Sequence[M]:
    """A message for each row of a data frame or another Arrow table, whose columns name fields.

    `extend`, constructors and `write_records` take the result in bulk. A null leaves its field
    unset. An unknown column, or a value that does not fit, raises ConversionError.
    """
    return _native.from_table(table, type)


def _ours(item: object) -> _native.Message:
    if not is_google(item):
        raise TypeError(f"a row must be a message, not {type(item).__name__}")
    ours: _native.Message = from_google(item)
    return ours
