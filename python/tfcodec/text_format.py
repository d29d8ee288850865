"""Messages to and from the protobuf text format, as in `google.protobuf.text_format`.

Arguments have Google's names and order. `descriptor_pool` is ignored: an `Any` is expanded if it
holds one of tfcodec's types.
"""

from __future__ import annotations

from tfcodec import _errors, _native
from tfcodec._messages.literals import ParseBool, ParseEnum, ParseFloat, ParseInteger, TextWriter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TypeAlias, TypeVar

    from _typeshed import ReadableBuffer, SupportsWrite

    from tfcodec._native import Message
    from tfcodec.descriptor import FieldDescriptor

    _M = TypeVar("_M", bound=Message)
    _Formatter: TypeAlias = Callable[[Message, int, bool], str | None]

__all__ = [
    "Error",
    "Merge",
    "MergeLines",
    "MessageToBytes",
    "MessageToString",
    "Parse",
    "ParseBool",
    "ParseEnum",
    "ParseError",
    "ParseFloat",
    "ParseInteger",
    "ParseLines",
    "PrintField",
    "PrintFieldValue",
    "PrintMessage",
    "TextWriter",
]


Error = _errors.TextError
ParseError = _errors.TextParseError


def Parse(
    text: str | ReadableBuffer,
    message: _M,
    allow_unknown_extension: bool = False,
    allow_field_number: bool = False,
    descriptor_pool: object = None,
    allow_unknown_field: bool = False,
    max_recursion_depth: int | None = None,
    *,
    max_depth: int = _native.DEFAULT_DEPTH,
) -> _M:
    """Add the fields in `text` to `message`, and return it. On an error it is unchanged.

    A singular field that is given twice, or that `message` already has, is an error.
    """
    _native.parse_text(
        text,
        message,
        max_depth,
        max_recursion_depth,
        merge=False,
        skip_extensions=allow_unknown_extension,
        field_numbers=allow_field_number,
        skip_unknown=allow_unknown_field,
    )
    return message


def Merge(
    text: str | ReadableBuffer,
    message: _M,
    allow_unknown_extension: bool = False,
    allow_field_number: bool = False,
    descriptor_pool: object = None,
    allow_unknown_field: bool = False,
    max_recursion_depth: int | None = None,
    *,
    max_depth: int = _native.DEFAULT_DEPTH,
) -> _M:
    """As `Parse`, but a later value of a singular field replaces or merges into the earlier."""
    _native.parse_text(
        text,
        message,
        max_depth,
        max_recursion_depth,
        merge=True,
        skip_extensions=allow_unknown_extension,
        field_numbers=allow_field_number,
        skip_unknown=allow_unknown_field,
    )
    return message


def ParseLines(
    lines: Iterable[str | bytes],
    message: _M,
    allow_unknown_extension: bool = False,
    allow_field_number: bool = False,
    descriptor_pool: object = None,
    allow_unknown_field: bool = False,
    max_recursion_depth: int | None = None,
    *,
    max_depth: int = _native.DEFAULT_DEPTH,
) -> _M:
    """As `Parse`, for lines with or without their ends, such as an open file."""
    _native.parse_text(
        _joined(lines),
        message,
        max_depth,
        max_recursion_depth,
        merge=False,
        skip_extensions=allow_unknown_extension,
        field_numbers=allow_field_number,
        skip_unknown=allow_unknown_field,
    )
    return message


def MergeLines(
    lines: Iterable[str | bytes],
    message: _M,
    allow_unknown_extension: bool = False,
    allow_field_number: bool = False,
    descriptor_pool: object = None,
    allow_unknown_field: bool = False,
    max_recursion_depth: int | None = None,
    *,
    max_depth: int = _native.DEFAULT_DEPTH,
) -> _M:
    """As `Merge`, for lines with or without their ends, such as an open file."""
    _native.parse_text(
        _joined(lines),
        message,
        max_depth,
        max_recursion_depth,
        merge=True,
        skip_extensions=allow_unknown_extension,
        field_numbers=allow_field_number,
        skip_unknown=allow_unknown_field,
    )
    return message


def _joined(lines: Iterable[str | bytes]) -> bytes:
    encoded = (
        line.encode(errors="surrogatepass") if isinstance(line, str) else line for line in lines
    )
    return b"\n".join([line.removesuffix(b"\n") for line in encoded])


def MessageToString(
    message: Message,
    as_utf8: bool = True,
    as_one_line: bool = False,
    use_short_repeated_primitives: bool = False,
    pointy_brackets: bool = False,
    use_index_order: bool = False,
    use_field_number: bool = False,
    descriptor_pool: object = None,
    indent: int = 0,
    message_formatter: _Formatter | None = None,
    print_unknown_fields: bool = False,
    force_colon: bool = False,
) -> str:
    """The text of `message`. Unknown fields are left out unless `print_unknown_fields` is set.

    `message_formatter(message, indent, as_one_line)` is asked about a copy of each message, and
    may return text to stand for its fields.
    """
    style = _native.text_style(
        as_utf8=as_utf8,
        as_one_line=as_one_line,
        short_lists=use_short_repeated_primitives,
        pointy_brackets=pointy_brackets,
        index_order=use_index_order,
        field_numbers=use_field_number,
        unknown_fields=print_unknown_fields,
        force_colon=force_colon,
        indent=indent,
    )
    return _native.print_text(message, style, message_formatter, trim=True)


def MessageToBytes(message: Message, **options: Any) -> bytes:
    """`MessageToString` in UTF-8."""
    return MessageToString(message, **options).encode()


def PrintMessage(
    message: Message,
    out: SupportsWrite[str],
    indent: int = 0,
    as_utf8: bool = True,
    as_one_line: bool = False,
    use_short_repeated_primitives: bool = False,
    pointy_brackets: bool = False,
    use_index_order: bool = False,
    use_field_number: bool = False,
    descriptor_pool: object = None,
    message_formatter: _Formatter | None = None,
    print_unknown_fields: bool = False,
    force_colon: bool = False,
) -> None:
    """Write the text of `message` to `out`."""
    style = _native.text_style(
        as_utf8=as_utf8,
        as_one_line=as_one_line,
        short_lists=use_short_repeated_primitives,
        pointy_brackets=pointy_brackets,
        index_order=use_index_order,
        field_numbers=use_field_number,
        unknown_fields=print_unknown_fields,
        force_colon=force_colon,
        indent=indent,
    )
    out.write(_native.print_text(message, style, message_formatter, trim=False))


def PrintField(
    field: FieldDescriptor,
    value: object,
    out: SupportsWrite[str],
    indent: int = 0,
    as_utf8: bool = True,
    as_one_line: bool = False,
    use_short_repeated_primitives: bool = False,
    pointy_brackets: bool = False,
    use_index_order: bool = False,
    message_formatter: _Formatter | None = None,
    print_unknown_fields: bool = False,
    force_colon: bool = False,
) -> None:
    """Write a field's name and one value to `out`. For a repeated field, give one element."""
    style = _native.text_style(
        as_utf8=as_utf8,
        as_one_line=as_one_line,
        short_lists=use_short_repeated_primitives,
        pointy_brackets=pointy_brackets,
        index_order=use_index_order,
        field_numbers=False,
        unknown_fields=print_unknown_fields,
        force_colon=force_colon,
        indent=indent,
    )
    owner = field.containing_type.full_name
    out.write(
        _native.print_text_field(owner, field.number, value, style, message_formatter, named=True)
    )


def PrintFieldValue(
    field: FieldDescriptor,
    value: object,
    out: SupportsWrite[str],
    indent: int = 0,
    as_utf8: bool = True,
    as_one_line: bool = False,
    use_short_repeated_primitives: bool = False,
    pointy_brackets: bool = False,
    use_index_order: bool = False,
    message_formatter: _Formatter | None = None,
    print_unknown_fields: bool = False,
    force_colon: bool = False,
) -> None:
    """Write one value of a field to `out`, without the field's name."""
    style = _native.text_style(
        as_utf8=as_utf8,
        as_one_line=as_one_line,
        short_lists=use_short_repeated_primitives,
        pointy_brackets=pointy_brackets,
        index_order=use_index_order,
        field_numbers=False,
        unknown_fields=print_unknown_fields,
        force_colon=force_colon,
        indent=indent,
    )
    owner = field.containing_type.full_name
    out.write(
        _native.print_text_field(owner, field.number, value, style, message_formatter, named=False)
    )
