from collections.abc import (
    Callable,
    Sequence,
)
from typing import Any, TypeAlias

from _typeshed import ReadableBuffer

from ._messages import Message

_Formatter: TypeAlias = Callable[[Message, int, bool], str | None]

def print_text(
    message: Message, style: tuple[int, ...], formatter: _Formatter | None, trim: bool
) -> str: ...
def print_text_field(
    owner: str,
    number: int,
    value: object,
    style: tuple[int, ...],
    formatter: _Formatter | None,
    named: bool,
) -> str: ...
def parse_text(
    text: str | ReadableBuffer,
    message: Message,
    merge: bool,
    allow_unknown_extension: bool,
    allow_field_number: bool,
    allow_unknown_field: bool,
    max_depth: int,
) -> None: ...
def print_json(
    message: Message, flags: tuple[bool, ...], indent: str | None, ensure_ascii: bool
) -> str: ...
def to_dict(message: Message, flags: tuple[bool, ...]) -> Any: ...
def parse_json(
    text: str | ReadableBuffer, message: Message, ignore_unknown_fields: bool, max_depth: int
) -> None: ...
def parse_dict(
    value: object, message: Message, ignore_unknown_fields: bool, max_depth: int
) -> None: ...
def nearest_name(name: str, known: Sequence[str]) -> str | None: ...
