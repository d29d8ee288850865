"""The files that a path, a list, a glob or a directory stands for."""

from __future__ import annotations

import errno
import glob
import os
import re
from typing import TYPE_CHECKING, Any

from tfcodec import _native
from tfcodec._files import paths as _paths

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import TypeAlias

    Sources: TypeAlias = _paths.Source | Iterable[_paths.Source]
    Choice: TypeAlias = Callable[[list[str]], list[str]]

_PART = r"^part-[-\w]+(\.gz)?$"
_SIDE_FILE = (
    r"\.(jsonl?|ndjson|txt|md|[ct]sv|parquet|pq|xlsx|pb|pbtxt|html|png|svg|pdf|ya?ml|log|zip|tar"
    r"|idx|index|crc|md5|sha\d+(sum)?|dvc|lock|tmp)(\.gz)?$"
)


def expand(source: Sources, choose: Choice = list, kind: str = "files") -> list[Any]:
    """The paths, as `str`, and open files that `source` stands for, in order.

    Of a directory's files, at any depth and sorted by path, `choose` picks those of the wanted
    `kind`. A file that is named, or matches a glob, is always taken. A path that does not exist is
    kept, to fail when it is read; a glob or a directory that gives nothing fails here.
    """
    is_one = isinstance(source, str | bytes | bytearray | memoryview | os.PathLike)
    is_several = not is_one and hasattr(source, "__iter__") and not hasattr(source, "read")
    places: Any = source if is_several else [source]
    found: list[Any] = []
    for place in places:
        _paths.check(place, "read")
        found += _files(os.fsdecode(place), choose, kind) if _paths.is_path(place) else [place]
    return found


def record_files(paths: list[str]) -> list[str]:
    """Those that hold records, or by their name should: a damaged one must not go unnoticed."""
    chosen = set(_with_records(paths))
    families = {_family(path) for path in chosen}
    return [path for path in paths if path in chosen or _family(path) in families]


def event_files(paths: list[str]) -> list[str]:
    """Those that TensorBoard would read."""
    names = (path for path in paths if "tfevents" in os.path.basename(path))
    return _with_records([path for path in names if not path.endswith(".profile-empty")])


def is_record_file(path: str) -> bool:
    """Whether a file that was given by itself is to be read as records, and not as one message."""
    return _is_named_as_records(path) or _native.holds_records(path)


def _with_records(paths: list[str]) -> list[str]:
    listed = set(paths)

    def has_records(path: str) -> bool:
        stem, suffix = os.path.splitext(path)
        # An event file's name may end in anything, so only its neighbour shows a side file.
        is_beside = "tfevents." in os.path.basename(stem) and suffix and stem in listed
        if _is_named_as_records(path) and not is_beside:
            return True
        if re.search(_SIDE_FILE, path.lower()):
            return _native.holds_records(path)
        return _native.resembles_records(path)

    return list(filter(has_records, paths))


def _files(path: str, choose: Choice, kind: str) -> list[str]:
    if os.path.isdir(path):
        if not (found := choose(sorted(_walk(path, set())))):
            raise FileNotFoundError(errno.ENOENT, f"No {kind} in the directory", path)
        return _each_once(found)
    if not re.search(r"[*?[]", path) or os.path.lexists(path):
        return [path]
    found = []
    for match in sorted(glob.glob(path, recursive=True)):
        found += choose(sorted(_walk(match, set()))) if os.path.isdir(match) else [match]
    if not found:
        raise FileNotFoundError(errno.ENOENT, f"No {kind} match the pattern", path)
    # `**` matches a directory and also what is in it.
    return _each_once(found)


def _each_once(paths: list[str]) -> list[str]:
    """One path for each file, in order: its own rather than a link's."""
    unique = list(dict.fromkeys(paths))
    kept: dict[str, str] = {}
    for path in sorted(unique, key=os.path.islink):
        kept.setdefault(os.path.realpath(path), path)
    return list(filter(set(kept.values()).__contains__, unique))


def _walk(directory: str, seen: set[str]) -> Iterator[str]:
    """Follows links, each directory once. Leaves out hidden files, and what Spark marks as such."""
    seen.add(os.path.realpath(directory))
    with os.scandir(directory) as listing:
        entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
    for entry in entries:
        if entry.name.startswith(".") or entry.name in ("_SUCCESS", "_temporary"):
            continue
        if not entry.is_dir():
            # A pipe would wait forever. A broken link is kept, to be reported.
            if entry.is_file() or not os.path.exists(entry):
                yield entry.path
        elif os.path.realpath(entry) not in seen:
            yield from _walk(entry.path, seen)


def _is_named_as_records(path: str) -> bool:
    name = os.path.basename(path).lower()
    is_part = bool(re.search(_PART, name))
    return (is_part or _paths.names_records(name)) and not re.search(_SIDE_FILE, name)


def _family(path: str) -> str:
    """What the names of one dataset's files have in common."""
    return re.sub(r"\d+", "0", path)
