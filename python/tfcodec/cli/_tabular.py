"""Examples, or the scalars of a log, as Parquet or CSV."""

from __future__ import annotations

import base64
import json
import os
from typing import TYPE_CHECKING, Any

import tfcodec
from tfcodec._display import printable
from tfcodec._files import expansion
from tfcodec.cli._input import CommandError

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv
    import pyarrow.parquet
except ImportError as error:
    raise CommandError('Parquet and CSV need pyarrow: pip install "tfcodec[tables]"') from error

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tfcodec._native import Output
    from tfcodec.cli._output import Progress

_ROW_GROUP_BYTES = 32 << 20
_MONTH = (
    "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_GAP = r"[-/.,\s]*"
_DATE = "(" + "|".join((
    r"\d{1,4}([-/.]\d{1,4}){1,2}",
    rf"(\d{{1,4}}{_GAP})?{_MONTH}{_GAP}\d{{1,4}}({_GAP}\d{{2,4}})?",
    rf"\d{{1,4}}{_GAP}{_MONTH}",
)) + ")"  # fmt: skip
_TIME = r"(\d{1,4}(:\d\d?){1,2}(\.\d+)?(\s*[ap]m?)?|\d\d?(\s*[ap]m|\s+[ap]))"
# Text that a spreadsheet would run as a formula, or turn into a number, a date, a time, a boolean
# or an error. A leading apostrophe is among it so that the marking can be undone.
_NOT_KEPT_AS_TEXT = "(?is)^(" + "|".join((
    r"[\t\r\n'].*",
    r"\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}].*",
    r"\s*\(?[$€£¥]?\s*[+-]?[\d,]*\.?\d+\.?(e[+-]?\d+)?\s*[%$€£¥]?\)?\s*",
    r"\s*\d+\s+\d+/\d+\s*",
    rf"\s*({_DATE}([,\sT]+{_TIME})?|{_TIME})\s*",
    r"\s*#(n/a|(div/0|null|num|ref|value|spill|calc)!|name\?)\s*",
    r"\s*(true|false)\s*",
)) + ")$"  # fmt: skip


def scan(paths: list[str], type: type[tfcodec.Message] | None, skip_bad: bool) -> tfcodec.Scan:
    """The table that record files stand for."""
    files = expansion.expand(paths, expansion.record_files, "record files")
    is_log = type is None and bool(expansion.event_files(files))
    if type is None and not is_log:
        with tfcodec.read_records(files, skip_bad=skip_bad) as records:
            type = next(records, tfcodec.Example()).__class__
    if type in (tfcodec.Example, tfcodec.SequenceExample):
        return tfcodec.scan_examples(files, skip_bad=skip_bad)
    if is_log or type is tfcodec.Event:
        # One directory or file names its runs relative to itself.
        logdir = paths[0] if len(paths) == 1 and os.path.exists(paths[0]) else paths
        return tfcodec.scan_scalars(logdir, skip_bad=skip_bad)
    name = type.DESCRIPTOR.name if type else ""
    raise CommandError(f"only Examples and scalars make a table, not {name} records: use .jsonl")


def write_parquet(scan: tfcodec.Scan, file: Output, progress: Progress) -> None:
    schema = _schema(scan)
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        group, size = [], 0
        for table in _tables(scan, progress):
            group.append(table)
            if (size := size + table.nbytes) >= _ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.concat_tables(group))


def write_csv(scan: tfcodec.Scan, file: Output, progress: Progress, *, to_terminal: bool) -> None:
    """A column has one form throughout, so a first pass looks at all of its values."""
    schema = _schema(scan)
    columns = [_Column(to_terminal) for _ in schema]
    if any(pa.types.is_large_list(field.type) for field in schema):
        for table in _tables(scan, progress):
            for column, values in zip(columns, table.columns, strict=True):
                column.look_at(values.combine_chunks())
    names = _as_text(pa.array(schema.names, pa.large_string()), to_terminal).to_pylist()

    def write(table: Any, header: bool) -> None:
        parts = zip(columns, table.columns, strict=True)
        cells = pa.table([column.cells(values.combine_chunks()) for column, values in parts], names)
        sink = pa.BufferOutputStream()
        pyarrow.csv.write_csv(cells, sink, pyarrow.csv.WriteOptions(include_header=header))
        file.write(sink.getvalue())

    write(schema.empty_table(), header=True)
    for table in _tables(scan, progress):
        write(table, header=False)


def _schema(scan: tfcodec.Scan) -> Any:
    if not scan.columns:
        raise CommandError("the records have no features, so there is no table to write")
    return pa.schema(scan)


def _tables(scan: tfcodec.Scan, progress: Progress) -> Iterator[Any]:
    rows = 0
    for table in scan:
        yield pa.table(table)
        progress.count(rows := rows + len(table), "row")


class _Column:
    """How a column is written: a list of one value as that value, any other list as JSON, and
    bytes as text or, if some are no text, as base64."""

    def __init__(self, to_terminal: bool) -> None:
        self._is_single, self._is_text, self._to_terminal = True, True, to_terminal

    def look_at(self, values: Any) -> None:
        if pa.types.is_large_list(values.type):
            is_nested = pa.types.is_large_list(values.type.value_type)
            others = pc.any(pc.not_equal(pc.list_value_length(values), 1)).as_py()
            self._is_single &= not (is_nested or others)
        while pa.types.is_large_list(values.type):
            values = values.flatten()
        if pa.types.is_large_binary(values.type) and self._is_text:
            try:
                text = values.cast(pa.large_string())
                self._is_text = not pc.any(pc.match_substring(text, "\0")).as_py()
            except pa.ArrowInvalid:
                self._is_text = False

    def cells(self, values: Any) -> Any:
        if pa.types.is_large_list(values.type):
            if not self._is_single:
                return _shown(self._json(values), self._to_terminal)
            values = pc.list_element(values, 0)
        values = self._decoded(values)
        is_text = pa.types.is_large_string(values.type)
        return _as_text(values, self._to_terminal) if is_text else values

    def _decoded(self, values: Any) -> Any:
        if not pa.types.is_large_binary(values.type):
            return values
        if not self._is_text:
            encoded = [data and base64.b64encode(data) for data in values.to_pylist()]
            values = pa.array(encoded, pa.large_binary())
        return values.cast(pa.large_string())

    def _json(self, values: Any) -> Any:
        def text(literal: str) -> Any:
            return pa.scalar(literal, pa.large_string())

        if pa.types.is_large_list(values.type):
            lengths = pc.list_value_length(values).fill_null(0)
            offsets = pa.concat_arrays([pa.array([0], pa.int64()), pc.cumulative_sum(lengths)])
            items = self._json(values.flatten()).fill_null("null")
            lists = pa.LargeListArray.from_arrays(offsets, items, mask=values.is_null())
            inside = pc.binary_join(lists, text(", "))
            return pc.binary_join_element_wise(text("["), inside, text("]"), text(""))
        if pa.types.is_large_binary(values.type):
            strings = self._decoded(values).to_pylist()
            quote = json.JSONEncoder(ensure_ascii=False).encode
            return pa.array([quote(string) for string in strings], pa.large_string())
        numbers = values.cast(pa.large_string())
        if pa.types.is_floating(values.type) and not pc.all(pc.is_finite(values)).as_py():
            # As Python's `json` spells them.
            numbers = pc.replace_substring_regex(numbers, "-?nan", "NaN")
            numbers = pc.replace_substring(numbers, "inf", "Infinity")
        return numbers


def _as_text(strings: Any, to_terminal: bool) -> Any:
    """With an apostrophe before each that a spreadsheet would not keep as it is."""
    marked = pc.replace_substring_regex(strings, _NOT_KEPT_AS_TEXT, r"'\1", max_replacements=1)
    return _shown(marked, to_terminal)


def _shown(strings: Any, to_terminal: bool) -> Any:
    if not to_terminal:
        return strings
    return pa.array([text and printable(text) for text in strings.to_pylist()], pa.large_string())
