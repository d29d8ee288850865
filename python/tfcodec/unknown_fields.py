"""Reads the fields of a message that its schema does not declare."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tfcodec._native import Message

if TYPE_CHECKING:
    from tfcodec._native import UnknownRecord

__all__ = ["UnknownField", "UnknownFieldSet"]


class UnknownField(NamedTuple):
    """`data` is an int for wire types 0, 1 and 5, bytes for 2, and a set for a group (3)."""

    field_number: int
    wire_type: int
    data: int | bytes | UnknownFieldSet


class UnknownFieldSet:
    """A snapshot of one message's own unknown fields, in wire order."""

    __slots__ = ("_fields",)

    def __init__(self, msg: Message) -> None:
        if not isinstance(msg, Message):
            raise TypeError(f"expected a tfcodec message, not {type(msg).__name__}")
        self._fill(msg._unknown_fields())

    def _fill(self, records: list[UnknownRecord]) -> UnknownFieldSet:
        self._fields: list[UnknownField] = []
        for record in records:
            data = record["data"]
            value = object.__new__(UnknownFieldSet)._fill(data) if isinstance(data, list) else data
            self._fields.append(UnknownField(record["field_number"], record["wire_type"], value))
        return self

    def __len__(self) -> int:
        return len(self._fields)

    def __getitem__(self, index: int) -> UnknownField:
        return self._fields[index]

    def __iter__(self) -> Iterator[UnknownField]:
        return iter(self._fields)

    def __repr__(self) -> str:
        return f"UnknownFieldSet({self._fields})"
