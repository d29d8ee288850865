"""Tables that are streamed from files."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from tfcodec import _native
from tfcodec._columns.tables import Table
from tfcodec._display import Displayed, Section, counted, more
from tfcodec._files import expansion, records, whole

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, TypeAlias

    from _typeshed import StrPath

    Paths: TypeAlias = StrPath | Iterable[StrPath]


class Reading(NamedTuple):
    """The arguments that every scan has."""

    paths: list[str]
    threads: int | None
    skip_bad: bool
    max_size: int


class Scan(Displayed):
    """A table in files. Each pass over it, in Python or through Arrow, reads them anew."""

    __module__ = "tfcodec"
    __slots__ = ("_name", "_open", "_opened", "_process", "_reading")

    def __init__(
        self, name: str, open: Callable[[Reading], _native.ArrowScan], reading: Reading
    ) -> None:
        if reading.threads is not None and reading.threads < 1:
            raise ValueError("threads must be at least 1")
        if reading.max_size < 0:
            raise ValueError("max_size must not be negative")
        self._name, self._open, self._reading = name, open, reading
        self._opened, self._process = open(reading), os.getpid()

    def __reduce__(self) -> tuple[Any, ...]:
        return Scan, (self._name, self._open, self._reading)

    @property
    def _scan(self) -> _native.ArrowScan:
        # A thread that a fork left behind may hold one of its locks.
        if self._process != os.getpid():
            self._opened, self._process = self._open(self._reading), os.getpid()
        return self._opened

    @property
    def columns(self) -> list[str]:
        return self._scan.columns()

    def __iter__(self) -> Iterator[Table]:
        """Tables of whatever size is fastest, in order."""
        return map(partial(Table, self._name), self._scan.tables(None))

    def batches(self, rows: int) -> Iterator[Table]:
        """Tables of `rows` rows each, in order. The last may have fewer."""
        if rows < 1:
            raise ValueError("rows must be at least 1")
        return map(partial(Table, self._name), self._scan.tables(rows))

    def __arrow_c_schema__(self) -> object:
        return self._scan.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._scan.stream(requested_schema)

    @property
    def skipped(self) -> dict[str, str]:
        """The files of which the latest pass has left out some or all, each with the reason."""
        return {
            self._reading.paths[file]: omission["first_reason"]
            + (f" (and {omission['count'] - 1:,} more)" if omission["count"] > 1 else "")
            for file, omission in self._scan.skipped().items()
        }

    def _sections(self, limit: int = 10) -> list[Section]:
        skipped = list(self.skipped.items())
        title = f"Scan of {counted(len(self._reading.paths), 'file')}"
        return [Section(title, ("skipped", "reason"), skipped[:limit], more(len(skipped), limit))]


CostGraphScan = Scan


def paths_of(source: Paths, choose: expansion.Choice = list, kind: str = "files") -> list[str]:
    paths = expansion.expand(source, choose, kind)
    if not all(isinstance(path, str) for path in paths):
        raise TypeError("a scan reads its files anew on each pass: give paths, not open files")
    return paths


def scan_cost_graphs(
    paths: Paths,
    *,
    threads: int | None = None,
    skip_bad: bool = False,
    max_size: int = whole.MAX_SIZE,
) -> Scan:
    """Stream the nodes of many files, with a `file` column.

    A file is anything that `CostGraph.load` reads. `threads` of them are read at once, by default
    one for each core, and each thread works at most two batches ahead of the consumer.

    A bad file raises an error that names it, after the batches of those before it. With `skip_bad`
    it is left out instead, and listed in the result's `skipped`.
    """
    reading = Reading(paths_of(paths), threads, skip_bad, max_size)
    return Scan("nodes", _native.scan_cost_graphs, reading)


def scan_scalars(
    logdir: Paths,
    tags: str | Iterable[str] | None = None,
    *,
    keep_overwritten: bool = False,
    threads: int | None = None,
    skip_bad: bool = False,
    max_size: int = records.MAX_SIZE,
) -> Scan:
    """Stream the scalars of a TensorBoard directory: run, tag, step, wall_time and value.

    Nothing is sampled away. As in TensorBoard, a value drops the earlier ones of its run and tag
    whose step is not smaller, unless `keep_overwritten`. A file may end inside a record.

    A run is named by its folder: relative to `logdir` if that is one directory, or else as given.
    """
    paths = paths_of(logdir, expansion.event_files, "event files")
    root = os.fsdecode(logdir) if isinstance(logdir, str | os.PathLike) else ""
    is_relative = os.path.exists(root)

    def run_of(path: str) -> str:
        inner = path.removeprefix(root).lstrip(os.sep) if is_relative else path
        return os.fsencode(os.path.normpath(os.path.dirname(inner))).decode(errors="replace")

    files = sorted((run_of(path), path) for path in paths)
    scan = partial(
        _native.scan_scalars,
        runs=[run for run, _ in files],
        tags=None if tags is None else [tags] if isinstance(tags, str) else list(tags),
        keep_overwritten=keep_overwritten,
    )
    return Scan("scalars", scan, Reading([path for _, path in files], threads, skip_bad, max_size))
