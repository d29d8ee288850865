"""The arguments that choose a graph."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

import tfcodec
from tfcodec.cli import _input


def step(text: str) -> int:
    value = int(text)
    if not -(2**63) <= value < 2**63:
        raise ValueError(text)
    return value


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--graph",
        metavar="FILE",
        help="a GraphDef, or a RunMetadata with graphs, for the edges that a trace lacks",
    )
    parser.add_argument(
        "--by",
        choices=("time", "compute_cost"),
        default="time",
        help="go by the best evidence (default), or by the cost graph's own figure",
    )


def load(
    names: Sequence[str], graph: str | None, tag: str | None, step: int | None
) -> tfcodec.CostGraph:
    if [*names, graph].count("-") > 1:
        raise _input.CommandError("only one input can be standard input")
    loaded = tfcodec.CostGraph.load(
        [_input.source(name) for name in names],
        graph=None if graph is None else _input.source(graph),
        # An argument that is not UTF-8 holds surrogates, and matches no tag.
        tag=tag and tag.encode(errors="replace").decode(),
        step=step,
    )
    if not loaded:
        raise _input.CommandError(f"{names[0]}: the cost graph has no nodes")
    return loaded
