"""A graph's executions in Chrome's trace format, which Perfetto opens."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice

from tfcodec._columns.tables import Table
from tfcodec._cost.graph import CostGraph

_EVENTS_PER_PART = 20_000


def trace(graph: CostGraph) -> Iterator[bytes]:
    """The file, in parts. A lane is a process, with as many threads as keep its events apart."""
    yield b'{"displayTimeUnit":"ms","traceEvents":['
    events, separator = _events(graph), "\n"
    while part := list(islice(events, _EVENTS_PER_PART)):
        yield (separator + ",\n".join(part)).encode()
        separator = ",\n"
    yield b"\n]}\n"


def _events(graph: CostGraph) -> Iterator[str]:
    lanes = graph._graph.lanes
    for number, lane in enumerate(lanes, 1):
        yield json.dumps({"ph": "M", "name": "process_name", "pid": number, "args": {"name": lane}})
    nodes = zip(*map(graph.nodes.to_list, ("name", "op")), strict=True)
    heads = [
        f'{{"ph":"X","name":{json.dumps(name)},"args":{{"op":{json.dumps(op)}}},"cat":'
        for name, op in nodes
    ]
    timeline = Table("timeline", graph._graph.timeline(whole=True))
    columns = map(timeline.to_list, ("node", "lane", "level", "start", "duration", "critical"))
    # Perfetto takes a thread's number to be unique across processes.
    threads: dict[tuple[int, int], int] = {}
    for node, lane, level, start, duration, is_critical in zip(*columns, strict=True):
        thread = threads.setdefault((lane, level), len(lanes) + len(threads) + 1)
        yield (
            f'{heads[node]}"{"critical_path" if is_critical else "op"}",'
            f'"pid":{lane + 1},"tid":{thread},"ts":{start},"dur":{duration}}}'
        )
