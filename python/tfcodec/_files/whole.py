"""One message from and to a file."""

from __future__ import annotations

import errno
import io
import os
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from tfcodec import _native
from tfcodec._errors import DecodeError
from tfcodec._files import paths as _paths
from tfcodec._messages.google import from_google
from tfcodec._native import Message

if TYPE_CHECKING:
    from collections.abc import Sequence

    from _typeshed import StrPath, SupportsRead

    from tfcodec._messages.google import GoogleMessage

M = TypeVar("M", bound=Message)
Format = Literal["binary", "text", "json"]

MAX_SIZE = 4 << 30
_TEXT_SUFFIXES = (".pbtxt", ".txtpb", ".textproto", ".textpb", ".pbtext", ".prototxt", ".txt")
_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")
_CHUNKED_MODEL = "saved_model.cpb"


@overload
def load(
    source: _paths.Source | SupportsRead[str],
    type: type[M] | Sequence[type[M]],
    *,
    format: Format | None = None,
    max_size: int = ...,
    max_depth: int = _native.DEFAULT_DEPTH,
    threads: int | None = None,
) -> M: ...
@overload
def load(
    source: _paths.Source | SupportsRead[str],
    type: None = None,
    *,
    format: Format | None = None,
    max_size: int = ...,
    max_depth: int = _native.DEFAULT_DEPTH,
    threads: int | None = None,
) -> Any: ...
def load(
    source: _paths.Source | SupportsRead[str],
    type: type[M] | Sequence[type[M]] | None = None,
    *,
    format: Format | None = None,
    max_size: int = MAX_SIZE,
    max_depth: int = _native.DEFAULT_DEPTH,
    threads: int | None = None,
) -> Any:
    """Read the message in a file, a SavedModel directory or an open file.

    The contents, never the name, tell binary from text and JSON, and whether they are gzipped.
    `type` is a message class, or several to choose among; by default, the types that people save
    as files. `max_size` limits the size after decompression. `max_depth` and `threads` are those
    of `FromString`.

    A file that is no such message raises DecodeError, which says what it is instead.
    """
    _paths.check(source, "read")
    place, is_text = readable(source)
    types = () if type is None else type if isinstance(type, list | tuple) else (type,)
    message, found = _native.load(
        place, types, format=format, max_size=max_size, max_depth=max_depth, threads=threads
    )
    # Text mode changes line ends, which leaves a binary message valid but wrong.
    if is_text and found == "binary" and message.ByteSize():
        raise _text_mode(source)
    return message


def save(
    message: Message | GoogleMessage,
    target: _paths.Target,
    *,
    format: Format | None = None,
    compression: Literal["gzip", "none"] | None = None,
    drop_unknown: bool = False,
) -> None:
    """Write a message to a path, an open binary file or, if it is a SavedModel, a directory.

    By default the name decides: `.pbtxt` and its like are text, `.json` is JSON, anything else is
    binary, and a further `.gz` compresses. A failed write to a path leaves the old file whole.

    Text and JSON cannot hold unknown fields: a message with any raises EncodeError, unless
    `drop_unknown` is set.
    """
    if _paths.is_path(message) or hasattr(message, "write"):
        raise TypeError("save takes the message first, then the file")
    ours = message if isinstance(message, Message) else from_google(message)
    is_model = ours.DESCRIPTOR.full_name == "tensorflow.SavedModel"
    if is_model and _paths.is_path(target) and os.path.isdir(target):
        name = "saved_model.pbtxt" if format == "text" else "saved_model.pb"
        target = _model_file(target) or os.path.join(target, name)
    packing, suffix = _paths.suffixes(target)
    if (packing := compression or packing) not in ("gzip", "none"):
        raise ValueError(f"save compresses with 'gzip' or 'none', not {packing!r}")
    named: Format | None
    named = "text" if suffix in _TEXT_SUFFIXES else "json" if suffix == ".json" else None
    if format is None and _paths.names_records(target) and not named and suffix != ".pb":
        raise ValueError(f"{_paths.label(target)}this names a record file: use write_records")
    # TensorFlow and its server read these only as text, under names that do not say so.
    is_config = ours.DESCRIPTOR.name in ("CheckpointState", "ModelServerConfig")
    is_text = is_config and suffix != ".pb" and bool(_paths.name_of(target))
    format = format or named or ("text" if is_text else "binary")
    if drop_unknown and format == "binary":
        ours = ours.__copy__()
        ours.DiscardUnknownFields()
    _native.save(ours, target, format=format, compression=packing, drop_unknown=drop_unknown)


def holds_model(directory: StrPath) -> bool:
    names = (*_MODEL_FILES, _CHUNKED_MODEL)
    return any(os.path.exists(os.path.join(directory, name)) for name in names)


def versions(directory: StrPath) -> list[str]:
    """The subdirectories that hold a model, as in the layout of TensorFlow Serving."""
    return [name for name in os.listdir(directory) if holds_model(os.path.join(directory, name))]


def _model_file(directory: StrPath) -> str | None:
    """The file that TensorFlow would load from a SavedModel directory."""
    paths = (os.path.join(directory, name) for name in _MODEL_FILES)
    return next(filter(os.path.exists, paths), None)


def readable(source: Any) -> tuple[object, bool]:
    """The path or binary file that a source stands for, and whether it was open as text."""
    if _paths.is_path(source):
        if not os.path.isdir(source):
            return source, False
        if not (model := _model_file(source)):
            raise _no_model(source)
        return model, False
    try:
        if not isinstance(source.read(0), str):
            return source, False
        file = io.BytesIO(source.read().encode())
    except UnicodeDecodeError as error:
        raise _text_mode(source) from error
    file.name = _paths.name_of(source)
    return file, True


def _no_model(directory: StrPath) -> Exception:
    if os.path.exists(chunked := os.path.join(directory, _CHUNKED_MODEL)):
        return DecodeError(
            f"{_paths.label(chunked)}this is a chunked model, as TensorFlow writes one over 2 GiB; "
            "tfcodec does not read that format"
        )
    reason = "No saved_model.pb or saved_model.pbtxt in the directory"
    if inner := versions(directory):
        reason += f" (there is one in its subdirectory {max(inner)!r})"
    return FileNotFoundError(errno.ENOENT, reason, os.fspath(directory))


def _text_mode(source: object) -> TypeError:
    return TypeError(f"{_paths.label(source)}open the file in binary mode ('rb')")
