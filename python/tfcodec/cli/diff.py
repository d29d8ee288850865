"""Compare the steps of two runs by node name."""

from __future__ import annotations

import argparse
import math
import sys
from typing import TYPE_CHECKING, Any

from tfcodec._display import Section
from tfcodec.cli import _input, _output
from tfcodec.cli._cost import arguments as choice

if TYPE_CHECKING:
    from decimal import Decimal

    from tfcodec import CostDiff, CostGraph

GREW = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "before", metavar="A", help="the earlier run, a directory or glob of its steps, or -"
    )
    parser.add_argument("after", metavar="B", help="the later one")
    parser.add_argument(
        "--fail-over",
        type=_percent,
        metavar="PERCENT",
        help="exit with status 1 if the sum of each node's least time grows by more than this",
    )
    parser.add_argument(
        "--fail-memory-over",
        type=_percent,
        metavar="PERCENT",
        help="the same for the sum of each node's memory",
    )
    choice.add_common(parser)
    parser.add_argument(
        "--tags", nargs=2, default=(None, None), metavar=("A", "B"), help="runs of event files"
    )
    parser.add_argument(
        "--steps",
        nargs=2,
        type=choice.step,
        default=(None, None),
        metavar=("A", "B"),
        help="the same, by step",
    )
    parser.add_argument(
        "--top", type=_input.count, metavar="N", help="rows per list (default: 10, and all in JSON)"
    )
    parser.add_argument("--json", action="store_true", help="write JSON, in microseconds and bytes")


def _percent(text: str) -> Decimal:
    """A decimal, so that growth of exactly the limit passes."""
    from decimal import Decimal

    try:
        percent = float(text.removesuffix("%"))
        if math.isfinite(percent):
            return Decimal(repr(percent)).normalize()
    except (ValueError, ArithmeticError):
        pass
    raise argparse.ArgumentTypeError(f"expected a percentage, such as 5, not {text!r}")


def run(arguments: argparse.Namespace) -> int:
    names = (arguments.before, arguments.after)
    if [*names, *[arguments.graph] * 2].count("-") > 1:
        raise _input.CommandError("only one of A and B, and no graph, can be standard input")
    graphs = []
    with _output.Progress(3) as progress:
        for name, tag, step in zip(names, arguments.tags, arguments.steps, strict=True):
            progress.step(f"Reading {name}")
            graphs.append(choice.load([name], arguments.graph, tag, step))
        progress.step("Comparing")
        diff = graphs[0].diff(graphs[1], arguments.by)
    memory = None if arguments.fail_memory_over is None else _memory(diff, graphs)
    if arguments.json:
        runs = [{"tag": graph.tag, "step": graph.step} for graph in graphs]
        _output.write_json({"runs": runs, **_json(diff, arguments.top)})
    else:
        chosen = [
            Section(f"{side} is the run {graph.tag!r} at step {graph.step}")
            for side, graph in zip("AB", graphs, strict=True)
            if graph.tag is not None
        ]
        notes = dict.fromkeys(note for graph in graphs for note in graph._graph.notes)
        _output.write_sections(
            chosen + [Section(note) for note in notes] + diff._sections(arguments.top or 10)
        )
    verdicts = [
        _grew("the sum of least times", diff.least_before, diff.least_after, arguments.fail_over),
        memory and _grew(*memory, arguments.fail_memory_over),
    ]
    return GREW if any(verdicts) else 0


def _memory(diff: CostDiff, graphs: list[CostGraph]) -> tuple[str, int, int]:
    """What the gate on memory compares: the sums of sizes, or without those the recorded peaks."""
    if diff.memory_before is not None and diff.memory_after is not None:
        return "memory", diff.memory_before, diff.memory_after
    peaks = [graph.peak_memory() for graph in graphs]
    if not all(side.measured for side in peaks):
        raise _input.CommandError("--fail-memory-over needs sizes or allocations on both sides")
    before, after = (sum(device.peak or 0 for device in side.devices) for side in peaks)
    return "peak memory", before, after


def _grew(what: str, before: float | None, after: float | None, limit: Decimal | None) -> bool:
    if limit is None or before is None or after is None:
        return False
    from fractions import Fraction

    from tfcodec._cost.results import growth

    old, new = Fraction(str(before)), Fraction(str(after))
    if 100 * (new - old) <= Fraction(limit) * abs(old):
        return False
    change = f"{what} changed by {growth(before, after):+.2f}%"
    print(f"tfcodec: {change}, over the limit of {limit:f}%", file=sys.stderr)
    return True


def _json(diff: CostDiff, limit: int | None) -> dict[str, Any]:
    from tfcodec._cost.records import Rows
    from tfcodec._cost.results import growth
    from tfcodec.cli._cost.summary import UNITS, dicts

    least = growth(diff.least_before or 0, diff.least_after or 0)
    return {
        "units": UNITS,
        "least_growth_percent": least if math.isfinite(least) else None,
        "growth_percent": diff.growth if math.isfinite(diff.growth) else None,
        **{
            key: dicts(value[:limit]) if isinstance(value, Rows) else value
            for key, value in vars(diff).items()
        },
    }
