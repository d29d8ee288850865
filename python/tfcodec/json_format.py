"""Messages to and from JSON, as in `google.protobuf.json_format`.

Arguments have Google's names and order. `descriptor_pool` is ignored: an `Any` may hold any of
tfcodec's types.
"""

from __future__ import annotations

from tfcodec import _errors, _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypeVar

    from _typeshed import ReadableBuffer

    from tfcodec._native import Message

    _M = TypeVar("_M", bound=Message)

__all__ = [
    "Error",
    "MessageToDict",
    "MessageToJson",
    "Parse",
    "ParseDict",
    "ParseError",
    "SerializeToJsonError",
]


Error = _errors.JsonError
ParseError = _errors.JsonParseError
SerializeToJsonError = _errors.SerializeToJsonError


def MessageToJson(
    message: Message,
    preserving_proto_field_name: bool = False,
    indent: int | str | None = 2,
    sort_keys: bool = False,
    use_integers_for_enums: bool = False,
    descriptor_pool: object = None,
    ensure_ascii: bool = True,
    always_print_fields_with_no_presence: bool = False,
    *,
    unquote_int64_if_possible: bool = False,
) -> str:
    """The JSON text of `message`, laid out as by `json.dumps`. Unknown fields are left out."""
    unit = indent if indent is None or isinstance(indent, str) else " " * indent
    return _native.print_json(
        message,
        print_defaults=always_print_fields_with_no_presence,
        declared_names=preserving_proto_field_name,
        enum_numbers=use_integers_for_enums,
        unquote_int64=unquote_int64_if_possible,
        sort_keys=sort_keys,
        indent=unit,
        ensure_ascii=ensure_ascii,
    )


def MessageToDict(
    message: Message,
    always_print_fields_with_no_presence: bool = False,
    preserving_proto_field_name: bool = False,
    use_integers_for_enums: bool = False,
    descriptor_pool: object = None,
    *,
    unquote_int64_if_possible: bool = False,
) -> Any:
    """What `json.loads` would make of `MessageToJson`: a dict, or a wrapper type's bare value."""
    return _native.to_dict(
        message,
        print_defaults=always_print_fields_with_no_presence,
        declared_names=preserving_proto_field_name,
        enum_numbers=use_integers_for_enums,
        unquote_int64=unquote_int64_if_possible,
    )


def Parse(
    text: str | ReadableBuffer,
    message: _M,
    ignore_unknown_fields: bool = False,
    descriptor_pool: object = None,
    max_recursion_depth: int | None = None,
    *,
    max_depth: int = _native.DEFAULT_DEPTH,
) -> _M:
    """Set the fields in `text` on `message`, and return it. On an error it is unchanged.

    Submessages are merged, lists and maps are replaced, and `null` clears a field.
    """
    _native.parse_json(text, message, ignore_unknown_fields, max_depth, max_recursion_depth)
    return message


def ParseDict(
    js_dict: object,
    message: _M,
    ignore_unknown_fields: bool = False,
    descriptor_pool: object = None,
    max_recursion_depth: int | None = None,
    *,
    max_depth: int = _native.DEFAULT_DEPTH,
) -> _M:
    """As `Parse`, for what `json.loads` returns."""
    _native.parse_dict(js_dict, message, ignore_unknown_fields, max_depth, max_recursion_depth)
    return message
