"""Opens what `load`, `save` and the record functions are given: a path or an open file."""

from __future__ import annotations

import errno
import os
import stat
from contextlib import contextmanager, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import TypeAlias, TypeGuard

    from _typeshed import StrPath, SupportsRead, SupportsWrite

    Target: TypeAlias = StrPath | SupportsWrite[bytes]
    Source: TypeAlias = StrPath | SupportsRead[bytes]


_COMPRESSORS = ("gzip", "bz2", "lzma", "compression")
_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


def is_path(place: object) -> TypeGuard[StrPath]:
    return isinstance(place, str | os.PathLike)


def check(place: object, method: str) -> None:
    if not is_path(place) and not hasattr(place, method):
        hint = "; wrap contents in io.BytesIO" if isinstance(place, bytes | bytearray) else ""
        raise TypeError(f"expected a path or an open file, not {type(place).__name__}{hint}")


def name_of(place: object) -> str:
    """The path, or the name of an open file; empty if it has none."""
    name = place if is_path(place) else getattr(place, "name", None)
    return os.fsdecode(name) if is_path(name) else ""


def label(place: object) -> str:
    """What an error about this file starts with."""
    name = name_of(place)
    return name and f"{name if name.isprintable() else ascii(name)}: "


def suffixes(place: object) -> tuple[str, str]:
    """The compression that a file's name asks for, and the extension before that.

    A file that compresses by itself, as from `gzip.open`, asks for none.
    """
    stem, suffix = os.path.splitext(name_of(place).lower())
    if any(cls.__module__.partition(".")[0] in _COMPRESSORS for cls in type(place).__mro__):
        return "none", os.path.splitext(stem)[1]
    if suffix in (".xz", ".bz2", ".zst", ".zip", ".tar", ".tgz"):
        raise ValueError(f"{label(place)}cannot write {suffix} files; use .gz")
    if suffix in (".gz", ".gzip", ".zlib", ".zz"):
        return "gzip" if suffix.startswith(".gz") else "zlib", os.path.splitext(stem)[1]
    return "none", suffix


@contextmanager
def writing(target: Target) -> Iterator[SupportsWrite[bytes]]:
    """An open file. At a path, it replaces the old one only if the block ends without an error."""
    check(target, "write")
    if not is_path(target):
        yield target  # type: ignore[misc]
        return
    if (descriptor := _descriptor(target)) is not None:
        with open(descriptor, "wb", closefd=False) as file:
            yield file
        return
    try:
        old = os.stat(target)
    except FileNotFoundError:
        if not os.path.basename(target):
            raise
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        # A pipe or a device cannot be replaced.
        with open(target, "wb") as file:
            yield file
        return
    if old and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(target))
    path = os.path.realpath(target)
    draft = os.path.join(os.path.dirname(path), f".tfcodec-{os.urandom(8).hex()}.tmp")
    # A private file's draft is private from the start.
    mode = stat.S_IMODE(old.st_mode) if old else 0o666
    try:
        file = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    except OSError as error:
        error.filename = os.fspath(target)
        raise
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old:
            _inherit(draft, old)
        os.replace(draft, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(draft)
        raise


def _descriptor(path: StrPath) -> int | None:
    """The open file that a path such as /dev/stdout stands for, which may be a redirection."""
    folder, name = os.path.split(os.fspath(path))
    if folder in ("/dev/fd", "/proc/self/fd") and name.isdecimal():
        return int(name)
    return _STREAMS.get(os.fspath(path))


def _inherit(path: str, old: os.stat_result) -> None:
    """Give a file the owner and mode of the one it replaces, as far as the system allows."""
    if hasattr(os, "chown"):
        for owner in (-1, old.st_uid):
            with suppress(OSError):
                os.chown(path, owner, old.st_gid)
    with suppress(OSError):
        os.chmod(path, stat.S_IMODE(old.st_mode))
