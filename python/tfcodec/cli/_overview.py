"""What `show --summary` prints."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import tfcodec
from tfcodec import _native
from tfcodec._display import Section, counted, more, size
from tfcodec._values import graphs
from tfcodec.cli import signatures

if TYPE_CHECKING:
    from collections.abc import Iterator

    from tfcodec.cli._contents import Contents
    from tfcodec.cli._output import Progress

_MOST_FAULTS = 10


def of(
    contents: Contents, type: type[tfcodec.Message] | None, progress: Progress
) -> tuple[list[Section], str | None]:
    """The sections, and what is wrong with the input, if anything is."""
    if contents.has_records:
        return _of_records(contents, type, progress)
    message = contents.message(type)
    progress.step("Counting")
    title = Section(f"{message.DESCRIPTOR.name} of {size(message.ByteSize())}")
    if isinstance(message, tfcodec.GraphDef):
        return [title, signatures.ends_section(message), *_of_graph(message)], None
    if isinstance(message, tfcodec.SavedModel | tfcodec.MetaGraphDef):
        models = message.meta_graphs if isinstance(message, tfcodec.SavedModel) else [message]
        return [title, *(section for model in models for section in _of_model(model))], None
    rows = [(field.name, _amount(value)) for field, value in message.ListFields()]
    return [Section(title.title, ("field", "holds"), rows)], None


def _of_records(
    contents: Contents, type: type[tfcodec.Message] | None, progress: Progress
) -> tuple[list[Section], str | None]:
    census = _native.Census(type)
    with contents.records(bytes, skip_bad=True) as records:
        while census.add(records):
            progress.count(census.totals()["records"], "record")
    totals, skipped = census.totals(), records.skipped
    name = totals["type_name"]
    kind = f" ({name or 'of no known type'})" if totals["records"] else ""
    title = f"{counted(totals['records'], 'record')}{kind}, {size(totals['bytes'])} of data"
    notes, fault = ["Checksums: all are right."], None
    if skipped:
        fault = f"{contents.name}: damaged or cut off in {counted(len(skipped), 'place')}"
        listed = [str(error) for error in skipped[:_MOST_FAULTS]] + more(len(skipped), _MOST_FAULTS)
        notes = [f"Checksums: the input is {fault.rpartition(': ')[2]}, not counted.", *listed]
    if totals["invalid"]:
        invalid = f"{totals['invalid']:,} of the records cannot be read as {name}"
        notes.append(f"{invalid}.")
        fault = fault or f"{contents.name}: {invalid}"
    tables = (
        ("feature", "values", census.features()),
        ("feature list", "steps", census.feature_lists()),
        ("tag", "steps", census.tags()),
    )
    sections = [_entries(noun, span, entries) for noun, span, entries in tables if entries]
    return [Section(title, notes=notes), *sections], fault


def _entries(noun: str, span: str, entries: list[Any]) -> Section:
    def between(least: int, most: int) -> str:
        return f"{least:,}" if least == most else f"{least:,} to {most:,}"

    rows = [
        (
            entry["name"],
            " or ".join(entry["kinds"]) or "unknown",
            f"{entry['records']:,}",
            between(entry["least"], entry["most"]),
        )
        for entry in entries
    ]
    return Section(counted(len(rows), noun), (noun, "kind", ">records", f">{span}"), rows)


def _of_model(model: tfcodec.MetaGraphDef) -> Iterator[Section]:
    yield from signatures.model_sections(model, with_functions=False)
    yield from _of_graph(model.graph_def, model)


def _of_graph(
    graph: tfcodec.GraphDef, model: tfcodec.MetaGraphDef | None = None
) -> Iterator[Section]:
    outer, inner = graphs.op_counts(graph)
    title = f"Ops: {counted(outer.total(), 'node')}"
    columns = ["op", ">nodes"]
    if inner:
        title += f", and {inner.total():,} in {counted(len(graph.library.function), 'function')}"
        columns.append(">in functions")
    ranked = sorted((outer + inner).items(), key=lambda item: (-item[1], item[0]))
    rows = [(op, f"{outer[op]:,}", f"{inner[op]:,}")[: len(columns)] for op, _ in ranked]
    yield Section(title, columns, rows)

    groups = graphs.parameters(graph, model)
    constant = sum(group.values for group in groups if group.kind == "constants")
    variable = sum(group.values for group in groups) - constant
    unsized = sum(group.unsized for group in groups)
    if not variable:
        unsized += sum(end.dtype == tfcodec.DT_RESOURCE for end in graphs.inputs(graph))
    yield Section(
        f"Parameters: {variable:,} in variables, {constant:,} in constants",
        ("kind", "dtype", ">tensors", ">values"),
        [
            (kind, dtype.name, f"{count:,}", f"{values:,}")
            for kind, dtype, count, values, _ in groups
        ],
        [f"Not counted: {counted(unsized, 'tensor')} of unknown shape."] if unsized else [],
    )


def _amount(value: Any) -> str:
    if isinstance(value, tfcodec.Message):
        return f"{value.DESCRIPTOR.name} of {size(value.ByteSize())}"
    if isinstance(value, bytes) or (isinstance(value, str) and len(value) > 80):
        return size(len(value))
    return repr(value) if isinstance(value, str | int | float) else counted(len(value), "item")
