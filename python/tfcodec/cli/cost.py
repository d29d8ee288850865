"""Show where the time and memory of a step go."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import tfcodec
from tfcodec.cli import _input, _output
from tfcodec.cli._cost import arguments as choice

if TYPE_CHECKING:
    from tfcodec.cli._cost.summary import Summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        metavar="FILE",
        nargs="+",
        help="a profile or its log directory, a RunMetadata, StepStats, CostGraphDef or event "
        "file, or -; several, or a directory of them, are steps of one program",
    )
    choice.add_common(parser)
    parser.add_argument("--tag", help="the run of an event file (default: the last)")
    parser.add_argument("--step", type=choice.step, help="the same by step, or a profile's step")
    parser.add_argument(
        "--top", type=_input.count, default=10, metavar="N", help="rows per table (default: 10)"
    )
    parser.add_argument(
        "--depth",
        type=_input.count,
        metavar="N",
        help="how many parts of a name make its scope (default: 1, or more for XLA)",
    )
    output = parser.add_argument_group("output, in place of the tables; OUT may be -")
    output.add_argument("--json", action="store_true", help="write JSON, in microseconds and bytes")
    output.add_argument("--html", metavar="OUT", help="write a self-contained page")
    output.add_argument("--trace", metavar="OUT", help="write Chrome's trace format, for Perfetto")
    output.add_argument("--save", metavar="OUT", help="write a CostGraphDef with these times")


def run(arguments: argparse.Namespace) -> int:
    from tfcodec.cli._cost.summary import Summary

    targets = [out for out in (arguments.html, arguments.trace, arguments.save) if out is not None]
    _check_targets(targets, arguments)
    summary, page = None, None
    with _output.Progress(2 if arguments.html is None else 3) as progress:
        progress.step(f"Reading {arguments.files[0]}")
        graph = choice.load(arguments.files, arguments.graph, arguments.tag, arguments.step)
        if arguments.trace is not None and not graph.has_executions:
            raise _input.CommandError("--trace needs a profile or a trace, not only a cost graph")
        progress.step("Analysing")
        if arguments.json or arguments.html is not None or not targets:
            summary = Summary(graph, arguments.by, arguments.top, arguments.depth)
        if summary and arguments.html is not None:
            from tfcodec.cli._cost.report import render

            progress.step("Drawing")
            page = render(summary, arguments.files)
    if page is not None:
        _write(arguments.html, [page.encode()])
    _export(graph, arguments)
    if summary:
        _print(summary, arguments.json, in_tables=not targets)
    return 0


def _check_targets(targets: list[str], arguments: argparse.Namespace) -> None:
    files = [os.path.realpath(target) for target in targets if target != "-"]
    if targets.count("-") + arguments.json > 1 or len(set(files)) < len(files):
        raise _input.CommandError("two outputs would go to the same place")
    if arguments.save == "-" and sys.stdout.isatty():
        raise _input.CommandError("--save writes binary, which is not for a terminal")
    sources = [name for name in (*arguments.files, arguments.graph or "-") if name != "-"]
    for target in filter(os.path.isfile, files):
        if any(os.path.isfile(source) and os.path.samefile(source, target) for source in sources):
            raise _input.CommandError(f"{target}: the output would replace the graph")


def _export(graph: tfcodec.CostGraph, arguments: argparse.Namespace) -> None:
    if arguments.trace is not None:
        from tfcodec.cli._cost.chrome import trace

        _write(arguments.trace, trace(graph))
    if arguments.save == "-":
        _output.write(graph.to_message().SerializeToString())
    elif arguments.save is not None:
        tfcodec.save(graph.to_message(), arguments.save)
        if graph._graph.edge_count() is None and not _uses_stdout(arguments):
            _output.write("The saved graph has times but no edges: give --graph for those.\n")


def _uses_stdout(arguments: argparse.Namespace) -> bool:
    return arguments.json or "-" in (arguments.html, arguments.trace)


def _print(summary: Summary, as_json: bool, in_tables: bool) -> None:
    if as_json:
        _output.write_json(summary.json())
    elif in_tables:
        _output.write_sections(summary.sections())
    # What a fault leaves right has been written. A script must still learn that parts are missing.
    if summary.refusal:
        raise summary.refusal


def _write(target: str, parts: Iterable[bytes]) -> None:
    if target == "-":
        for part in parts:
            _output.write(part)
        return
    from tfcodec._files.paths import suffixes, writing

    with writing(target, suffixes(target)[0]) as file:
        for part in parts:
            file.write(part)
