"""Whether the files on a command line hold one message or many records."""

from __future__ import annotations

import argparse
import io
import os
import shutil
import sys
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import tfcodec
from tfcodec._display import printable
from tfcodec._files import expansion, whole
from tfcodec.cli._input import CommandError

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from _typeshed import WriteableBuffer

    from tfcodec._native import RecordReader

HELP = "a file, a SavedModel directory or -; for records, also a directory, a glob or several"
_HEAD_BYTES = 8 << 10


def add_skip_bad(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--skip-bad", action="store_true", help="go on after a damaged record, and list it"
    )


class Contents:
    """What file arguments stand for. A pipe among them can be read only once."""

    def __init__(self, names: list[str], skip_bad: bool) -> None:
        self.places: list[Any] = [_rewindable(name) for name in names]
        self.name = names[0] if len(names) == 1 else f"{len(names)} inputs"
        self.has_records = _has_records(self.places[0], skip_bad)
        if len(names) > 1 and not self.has_records:
            raise CommandError(f"{names[0]}: only record files can be given together")

    def message(self, type: type[tfcodec.Message] | None) -> Any:
        (place,) = self.places
        if isinstance(place, str) and not os.path.lexists(place):
            place, *others = expansion.expand(place)
            if others:
                raise CommandError(f"{self.name}: several files match, and they hold no records")
        return tfcodec.load(place, type)

    def records(self, type: Any, skip_bad: bool) -> RecordReader[Any]:
        return tfcodec.read_records(self.places, type, skip_bad=skip_bad)

    @contextmanager
    def paths(self) -> Iterator[list[str]]:
        """Paths that can be read again and again. A pipe is copied to a temporary file."""
        import tempfile

        with tempfile.TemporaryDirectory(prefix="tfcodec-") as folder:
            paths = []
            for index, place in enumerate(self.places):
                path = place if isinstance(place, str) else os.path.join(folder, f"input-{index}")
                if path is not place:
                    with open(path, "wb") as copy:
                        shutil.copyfileobj(place, copy)
                paths.append(path)
            yield paths


def report_skipped(reasons: Iterable[object]) -> None:
    for reason in reasons:
        print(f"tfcodec: {printable(str(reason))}", file=sys.stderr)


class _Pipe(io.RawIOBase):
    """A file whose start was read to look at it, and is read again."""

    def __init__(self, file: Any) -> None:
        self._file, self.name = file, file.name
        self.head = bytearray()
        while len(self.head) < _HEAD_BYTES and (part := file.read1(_HEAD_BYTES)):
            self.head += part
            if tfcodec._native.holds_records(self.head):
                break

    def readinto(self, buffer: WriteableBuffer) -> int:
        room = memoryview(buffer)
        part = self.head[: len(room)] or self._file.read1(len(room))
        del self.head[: len(room)]
        room[: len(part)] = part
        return len(part)


def _rewindable(name: str) -> str | _Pipe:
    if name == "-":
        return _Pipe(sys.stdin.buffer)
    if os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name)):
        return _Pipe(open(name, "rb"))
    return name


def _has_records(place: str | _Pipe, skip_bad: bool) -> bool:
    """Only records can be skipped, so `skip_bad` vouches for a file whose start is damaged."""
    if isinstance(place, _Pipe):
        return skip_bad or tfcodec._native.holds_records(place.head)
    if os.path.isdir(place) and whole.holds_model(place):
        return False
    try:
        files = expansion.expand(place, expansion.record_files, "model or record files")
    except FileNotFoundError:
        if os.path.isdir(place) and whole.versions(place):
            return False
        raise
    return skip_bad or os.path.isdir(place) or expansion.is_record_file(files[0])
