"""TFRecord files and TensorBoard's event files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from tfcodec import _native
from tfcodec._files import paths as _paths
from tfcodec._messages.google import is_google
from tfcodec._native import Message

if TYPE_CHECKING:
    from collections.abc import Generator, Iterable

    from tfcodec._messages.google import GoogleMessage

R = TypeVar("R", bound=Message | bytes)

MAX_SIZE = 2**31 - 2


@overload
def read_records(
    source: _paths.Source, type: type[R], *, max_size: int = ..., max_depth: int = 100
) -> Generator[R, None, None]: ...
@overload
def read_records(
    source: _paths.Source, type: None = None, *, max_size: int = ..., max_depth: int = 100
) -> Generator[Any, None, None]: ...
def read_records(
    source: _paths.Source,
    type: type[R] | None = None,
    *,
    max_size: int = MAX_SIZE,
    max_depth: int = 100,
) -> Generator[Any, None, None]:
    """Yield the records of a file, which may be plain, gzip or zlib, one at a time.

    `type` is a message class, or `bytes` to leave records unparsed. By default the first record
    chooses among Example, SequenceExample and Event. `max_size` limits the length of one record.

    A damaged or cut-off record raises RecordError, after all those before it were yielded.
    """
    _paths.check(source, "read")
    yield from _native.RecordReader(source, type, max_size, max_depth)


def write_records(
    target: _paths.Target,
    messages: Iterable[Message | GoogleMessage | bytes],
    *,
    compression: Literal["gzip", "zlib", "none"] | None = None,
) -> int:
    """Write messages, or `bytes`, as a TFRecord file, and return their number.

    By default a name that ends in `.gz` or `.zlib` compresses. A file at a path is replaced only
    once all is written, so `messages` may be read from that same file.
    """
    packing = compression or _paths.suffixes(target)[0]
    return _native.write_records(target, messages, packing, _encode)


def _encode(item: object) -> bytes | bytearray | memoryview:
    if is_google(item):
        return item.SerializePartialToString()
    if isinstance(item, bytearray | memoryview):
        return item
    raise TypeError(f"a record must be a message or bytes, not {type(item).__name__}")
