"""Arrow tables, of one graph and of many files."""

from __future__ import annotations

import os
import reprlib
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, overload

from tfcodec import _native
from tfcodec._display import Displayed, Section, counted, more
from tfcodec._files import paths as _paths

if TYPE_CHECKING:
    from _typeshed import StrPath
    from numpy.typing import NDArray

_SHOWN_COLUMNS = 50
_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 100
_brief.maxlevel = 3


class Table(Displayed):
    """Columns that polars, pyarrow, pandas and DuckDB read through Arrow's PyCapsule interface."""

    __module__ = "tfcodec"
    __slots__ = ("_name", "_table")

    def __init__(self, name: str, table: _native.ArrowTable) -> None:
        self._name, self._table = name, table

    def __len__(self) -> int:
        return len(self._table)

    def __reduce__(self) -> tuple[type[Table], tuple[str, _native.ArrowTable]]:
        return Table, (self._name, self._table)

    @property
    def columns(self) -> list[str]:
        return self._table.columns()

    def __arrow_c_schema__(self) -> object:
        return self._table.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # The interface lets a producer keep its own schema, and the consumer cast.
        return self._table.stream()

    def to_list(self, column: str) -> list[Any]:
        """A column's values, with None for null. Structs and maps become dicts."""
        return self._table.values(column, sys.maxsize)

    @overload
    def to_numpy(self, column: str, *, null: float | None = None) -> NDArray[Any]: ...
    @overload
    def to_numpy(self, *, null: float | None = None) -> dict[str, NDArray[Any]]: ...
    def to_numpy(
        self, column: str | None = None, *, null: float | None = None
    ) -> NDArray[Any] | dict[str, NDArray[Any]]:
        """A new array of a numeric column, or a dict of them all.

        Lists of a fixed length give a further dimension, and timestamps `datetime64`.
        A column with nulls gives a masked array, unless `null` is a value to put in their place.
        """
        import numpy

        if column is None:
            return {name: self.to_numpy(name, null=null) for name in self._table.numeric_columns()}
        numbers = self._table.numbers(column)
        values = numpy.frombuffer(numbers["values"], numbers["dtype"]).reshape(numbers["shape"])
        if numbers["nulls"] is None:
            return values
        mask = numpy.frombuffer(numbers["nulls"], bool).reshape(values.shape)
        return (
            numpy.ma.masked_array(values, mask) if null is None else numpy.where(mask, null, values)
        )

    def _sections(self, limit: int = 5) -> list[Section]:
        # Tables are wider than terminals, so each column is shown as a line.
        def sample(name: str) -> str:
            values = self._table.values(name, limit)
            return ", ".join("null" if value is None else _brief.repr(value) for value in values)

        names = self.columns
        rows = ((name[: _brief.maxstring], sample(name)) for name in names[:_SHOWN_COLUMNS])
        title = f"Table of {self._name}: {counted(len(self), 'row')}"
        return [Section(title, ("column", "first values"), rows, more(len(names), _SHOWN_COLUMNS))]


class CostGraphScan(Displayed):
    """The nodes of many files. Each pass over it, in Python or through Arrow, reads them anew."""

    __module__ = "tfcodec"
    __slots__ = ("_paths", "_scan")

    def __init__(self, paths: list[str], scan: _native.ArrowScan) -> None:
        self._paths, self._scan = paths, scan

    def __iter__(self) -> Iterator[Table]:
        """Tables of one or more whole files each, in the order of the paths."""
        return (Table("nodes", table) for table in self._scan)

    def __arrow_c_schema__(self) -> object:
        return self._scan.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._scan.stream()

    @property
    def skipped(self) -> dict[str, str]:
        """The bad files that were skipped so far, each with the reason."""
        return {self._paths[index]: reason for index, reason in self._scan.skipped().items()}

    def _sections(self, limit: int = 10) -> list[Section]:
        skipped = list(self.skipped.items())
        title = f"Scan of {counted(len(self._paths), 'file')}"
        return [Section(title, ("skipped", "reason"), skipped[:limit], more(len(skipped), limit))]


def scan_cost_graphs(
    paths: StrPath | Iterable[StrPath], *, threads: int | None = None, skip_bad: bool = False
) -> CostGraphScan:
    """Stream the nodes of many files as Arrow batches, with a `file` column.

    A file is anything that `CostGraph.load` reads. `threads` of them are read at once, by default
    one for each core, and each thread works at most two batches ahead of the consumer.

    A bad file raises an error that names it, after the batches of those before it. With `skip_bad`
    it is left out instead, and listed in the result's `skipped`.
    """
    if threads is not None and threads < 1:
        raise ValueError("threads must be at least 1")
    several = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
    names = [os.fsdecode(path) for path in several]
    labels = [_paths.label(name) for name in names]
    return CostGraphScan(names, _native.ArrowScan(names, labels, threads, skip_bad))
