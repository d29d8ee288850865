"""What readers and writers are given, a path or an open file, and what its name promises."""

from __future__ import annotations

import os
import re

from tfcodec._native import Output
from tfcodec._native import label as label

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias, TypeGuard

    from _typeshed import StrPath, SupportsRead, SupportsWrite

    Target: TypeAlias = StrPath | SupportsWrite[bytes]
    Source: TypeAlias = StrPath | SupportsRead[bytes]


_COMPRESSORS = ("gzip", "bz2", "lzma", "compression")
_OTHER_PACKINGS = (".xz", ".bz2", ".zst", ".zstd", ".lz4", ".snappy", ".7z", ".zip", ".tar", ".tgz")
# What follows the suffix of one part of a dataset: `-00000-of-00002`, `-0001`, `.3`, `@8`.
_NUMBER = r"[-_.@]\d+(?:[-_]of[-_]\d+)?"
_SHARD = rf"(?:{_NUMBER})+$"
_PACKING = r"\.(?:gz|gzip|zlib|zz|snappy)"
_RECORDS = (
    rf"\.(?:tf_?records?|tfrecs?|tfr|records?|tfevents)(?:{_NUMBER}|{_PACKING})*$"
    r"|(?:^|\.)(?:out\.tfevents\.|tfevents\.\d)"
    r"|(?<!\.data)-\d+-of-\d+(\.gz)?$"
)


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


def names_records(place: object) -> bool:
    """Whether a file's name is one that record files and event files have."""
    return bool(re.search(_RECORDS, os.path.basename(name_of(place)).lower()))


def _split(name: str) -> tuple[str, str]:
    return os.path.splitext(re.sub(_SHARD, "", name))


def suffixes(place: object) -> tuple[str, str]:
    """The compression that a file's name asks for, and the extension before that.

    A file that compresses by itself, as from `gzip.open`, asks for none.
    """
    stem, suffix = _split(os.path.basename(name_of(place)).lower())
    if any(cls.__module__.partition(".")[0] in _COMPRESSORS for cls in type(place).__mro__):
        return "none", _split(stem)[1]
    if suffix in _OTHER_PACKINGS:
        raise ValueError(f"{label(place)}cannot write {suffix} files; use .gz")
    if suffix in (".gz", ".gzip", ".zlib", ".zz"):
        return "gzip" if suffix.startswith(".gz") else "zlib", _split(stem)[1]
    return "none", suffix


def writing(target: Target, compression: str = "none") -> Output:
    """A file for a `with` block. At a path, it replaces the old one only if the block succeeds."""
    return Output(target, compression)
