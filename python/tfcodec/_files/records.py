"""TFRecord files and TensorBoard's event files."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from tfcodec import _native
from tfcodec._files import paths as _paths
from tfcodec._files.expansion import expand, record_files
from tfcodec._messages.google import is_google
from tfcodec._native import Message, RecordReader

if TYPE_CHECKING:
    from collections.abc import Iterable

    from tfcodec._files.expansion import Sources
    from tfcodec._messages.google import GoogleMessage

R = TypeVar("R", bound=Message | bytes)

MAX_SIZE = 2**31 - 2


@overload
def read_records(
    source: Sources,
    type: type[R],
    *,
    skip_bad: bool = False,
    max_size: int = ...,
    max_depth: int = ...,
) -> RecordReader[R]: ...
@overload
def read_records(
    source: Sources,
    type: None = None,
    *,
    skip_bad: bool = False,
    max_size: int = ...,
    max_depth: int = ...,
) -> RecordReader[Any]: ...
def read_records(
    source: Sources,
    type: type[R] | None = None,
    *,
    skip_bad: bool = False,
    max_size: int = MAX_SIZE,
    max_depth: int = _native.DEFAULT_DEPTH,
) -> RecordReader[Any]:
    """Yield the records of a path, an open file, a glob, a directory or a list of those.

    A file may be plain, gzip, zlib or Snappy. `type` is a message class, or `bytes` to leave
    records unparsed; by default, the first record shows it. `max_size` limits one record's length.

    A damaged or cut-off record raises RecordError, after all those before it were yielded. With
    `skip_bad`, reading goes on, and the error is added to the result's `skipped`.
    """
    files = expand(source, record_files, "record files")
    return RecordReader(files, type, max_size=max_size, max_depth=max_depth, skip_bad=skip_bad)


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
