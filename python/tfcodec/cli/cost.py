"""Show where the time and memory of a cost graph go."""

from __future__ import annotations

import argparse
import os
from typing import TYPE_CHECKING

from tfcodec.cli import _input, _output

if TYPE_CHECKING:
    from tfcodec.cli._summary import Summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a CostGraphDef, a RunMetadata, an event file, or -"
    )
    parser.add_argument("--tag", help="the run of an event file (default: the last)")
    parser.add_argument("--step", type=_input.step, help="the same, by step")
    parser.add_argument(
        "--top", type=_input.count, default=10, metavar="N", help="rows per table (default: 10)"
    )
    parser.add_argument(
        "--depth",
        type=_input.count,
        default=1,
        metavar="N",
        help="how many parts of a name make its scope (default: 1)",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="write JSON, in microseconds and bytes")
    output.add_argument("--html", metavar="OUT", help="write a self-contained page to OUT, or -")


def run(arguments: argparse.Namespace) -> int:
    from tfcodec.cli._summary import Summary

    paths = (arguments.file, arguments.html or "-")
    if "-" not in paths and all(map(os.path.isfile, paths)) and os.path.samefile(*paths):
        raise _input.CommandError(f"{arguments.html}: the page would replace the graph")
    page = None
    with _output.Progress(2 if arguments.html is None else 3) as progress:
        progress.step(f"Reading {arguments.file}")
        graph = _input.cost_graph(arguments.file, arguments.tag, arguments.step)
        progress.step("Analysing")
        summary = Summary(graph, arguments.top, arguments.depth)
        if arguments.html is not None:
            from tfcodec.cli._report import render

            progress.step("Drawing")
            page = render(summary, arguments.file)
    _write(summary, page, arguments)
    # What a fault leaves right has been written. A script must still learn that parts are missing.
    if summary.refusal:
        raise summary.refusal
    return 0


def _write(summary: Summary, page: str | None, arguments: argparse.Namespace) -> None:
    if arguments.json:
        _output.write_json(summary.json())
    elif page is None:
        _output.write_sections(summary.sections())
    elif arguments.html == "-":
        _output.write(page)
    else:
        from tfcodec._files.paths import writing

        with writing(arguments.html) as file:
            file.write(page.encode())
