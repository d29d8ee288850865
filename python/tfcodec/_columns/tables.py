"""Arrow tables in memory."""

from __future__ import annotations

import reprlib
import sys
from typing import TYPE_CHECKING, Any, overload

from tfcodec import _native
from tfcodec._display import Displayed, Section, counted, more

if TYPE_CHECKING:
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
        return self._table.stream(requested_schema)

    def to_list(self, column: str) -> list[Any]:
        """A column's values, with None for null. Structs and maps become dicts.

        A path such as `"output_info.size"` gives one field of a column of structs.
        """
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
