from collections.abc import (
    Callable,
    Sequence,
)
from typing import Any, TypeAlias

from _typeshed import ReadableBuffer

from ._messages import Message

_Formatter: TypeAlias = Callable[[Message, int, bool], str | None]

class TextStyle: ...

def text_style(
    *,
    as_utf8: bool,
    as_one_line: bool,
    short_lists: bool,
    pointy_brackets: bool,
    index_order: bool,
    field_numbers: bool,
    unknown_fields: bool,
    force_colon: bool,
    indent: int,
) -> TextStyle: ...
def print_text(
    message: Message, style: TextStyle, formatter: _Formatter | None, trim: bool
) -> str: ...
def print_text_field(
    owner: str,
    number: int,
    value: object,
    style: TextStyle,
    formatter: _Formatter | None,
    named: bool,
) -> str: ...
def parse_text(
    text: str | ReadableBuffer,
    message: Message,
    max_depth: int,
    max_recursion_depth: int | None,
    *,
    merge: bool,
    skip_extensions: bool,
    field_numbers: bool,
    skip_unknown: bool,
) -> None: ...
def print_json(
    message: Message,
    *,
    print_defaults: bool,
    declared_names: bool,
    enum_numbers: bool,
    unquote_int64: bool,
    sort_keys: bool,
    indent: str | None,
    ensure_ascii: bool,
) -> str: ...
def to_dict(
    message: Message,
    *,
    print_defaults: bool,
    declared_names: bool,
    enum_numbers: bool,
    unquote_int64: bool,
) -> Any: ...
def parse_json(
    text: str | ReadableBuffer,
    message: Message,
    ignore_unknown_fields: bool,
    max_depth: int,
    max_recursion_depth: int | None,
) -> None: ...
def parse_dict(
    value: object,
    message: Message,
    ignore_unknown_fields: bool,
    max_depth: int,
    max_recursion_depth: int | None,
) -> None: ...
def nearest_name(name: str, known: Sequence[str]) -> str | None: ...
