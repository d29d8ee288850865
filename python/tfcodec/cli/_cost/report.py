"""The page of `tfcodec cost --html`. The scripts beside this file draw it from the data here."""

from __future__ import annotations

import heapq
import json
import os
from array import array
from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from itertools import accumulate
from operator import itemgetter
from sys import byteorder
from typing import Any

from tfcodec._columns.tables import Table
from tfcodec._cost.graph import CostGraph
from tfcodec._cost.results import CriticalPath, DevicePeak, PeakMemory
from tfcodec._cost.words import NO_DEVICE, TIMINGS, duration, share
from tfcodec._display import Section, printable, shortened, size
from tfcodec.cli._cost.summary import Summary
from tfcodec.cli._input import CommandError

# A chart is drawn from no more marks than a screen can tell apart.
MARKS = 1500
LINES = 16

# The page loads nothing from anywhere.
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"

TIMELINE = """<h2>Timeline of the median step</h2>
<p>Scroll to zoom, drag to move, double-click to see it all. The critical path is red.</p>
<div id="timeline"><canvas role="img" aria-label="Executions by lane"></canvas></div>
<p id="pointed">&nbsp;</p>"""


def render(summary: Summary, sources: Sequence[str]) -> str:
    try:
        library = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    except ModuleNotFoundError:
        raise CommandError("--html needs plotly: pip install plotly") from None
    graph, path, memory = summary.graph, summary.path, summary.memory
    is_traced = graph.has_executions and summary.by == "time"
    data = {
        "names": [printable(name) for name in graph.nodes.to_list("name")],
        "scopes": _texts(graph.nodes.to_list("scope")),
        "ops": _texts(graph.nodes.to_list("op")),
        "costs": graph.nodes.to_list(summary.by),
        "path": path and _path(path),
        "timeline": _timeline(graph) if is_traced else None,
        "memory": None if memory is None else _memory(memory),
    }
    # With no `<` in it, no name can end the script element or open a comment.
    encoded = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    name = "standard input" if sources[0] == "-" else os.path.basename(os.path.abspath(sources[0]))
    title = escape(printable(name)) + f" and {len(sources) - 1} more" * (len(sources) > 1)
    own = files("tfcodec.cli._cost")
    scripts = "".join((own / name).read_text("utf-8") for name in ("timeline.js", "report.js"))

    def tables(sections: Iterable[Section]) -> str:
        return f'<div class="tables">{"".join(section.html() for section in sections)}</div>'

    def analysis(name: str, result: CriticalPath | PeakMemory | None, chart: str | None) -> str:
        if result is None:
            return (
                f'<h2>{name}</h2><p class="warning">{escape(printable(summary.reason(name)))}</p>'
            )
        drawing = f'<div id="{chart}"></div>' if chart else ""
        return f"<h2>{name}</h2>{drawing}{tables(result._sections(summary.limit))}"

    figures = (f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in _figures(summary))
    notes = (f"<p>{escape(note)}</p>" for section in summary.heading() for note in section.notes)
    has_lines = memory is not None and any(device.timeline for device in memory.devices)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}: cost graph</title>
<style>{(own / "report.css").read_text("utf-8")}</style>
<h1>{title}</h1>
<dl>{"".join(figures)}</dl>
{"".join(notes)}
{TIMELINE if is_traced else ""}
<h2>Time by name scope</h2>
<nav id="trail" aria-label="Scope"></nav>
<div id="scopes"></div>
<div class="pair">
<div>{analysis("Critical path", path, "path" if path and path.step is None else None)}</div>
<div>{analysis("Peak memory", memory, "memory" if has_lines else None)}</div>
</div>
<h2>Rankings</h2>
{tables(summary.rankings())}
{"<h2>Faults</h2>" + tables(summary.faults._sections(summary.limit)) if summary.faults else ""}
<script id="data" type="application/json">{encoded}</script>
<script>{library}</script>
<script>{scripts}</script>
</html>
"""


def _figures(summary: Summary) -> Iterable[tuple[str, str]]:
    graph, path = summary.graph, summary.path
    yield "nodes", f"{len(graph):,}"
    yield "devices", f"{len(summary.devices):,}"
    if path and path.step_time is not None:
        yield "step", duration(path.step_time)
    elif graph.step_time is not None and summary.by == "time":
        yield "step", duration(graph.step_time)
    timing = TIMINGS[summary.nodes.timing or graph.timing]
    yield f"work of all nodes ({timing})", duration(summary.nodes.total)
    if path:
        part = "" if path.step_time is None else f" ({share(path.cost, path.step_time)})"
        yield "critical path", "at least " * path.is_lower_bound + duration(path.cost) + part
    if summary.memory:
        highest = max(summary.memory.devices, key=_height)
        kind = "measured" if highest.measured else "estimate"
        if highest.peak is None:
            yield "peak memory", "unknown"
        else:
            yield f"highest peak memory ({kind})", size(highest.peak)


def _height(device: DevicePeak) -> int:
    return -1 if device.peak is None else device.peak


def _texts(column: list[str | None]) -> dict[str, Any] | None:
    """Strings that repeat, as a list of them and a position for each row."""
    texts = {text: position for position, text in enumerate(dict.fromkeys(column))}
    shown = [text and shortened(text) for text in texts]
    return {"texts": shown, "rows": [texts[text] for text in column]} if any(texts) else None


def _path(path: CriticalPath) -> dict[str, Any]:
    """The time of each node on it; without a trace, also bars to draw in place of a timeline."""
    on_path = {"cost": path.cost, "times": [(node.row, node.time) for node in path.costliest]}
    if path.step is not None:
        return on_path
    nodes = list(path.nodes)
    starts = accumulate((node.time or 0 for node in nodes), initial=0.0)
    drawn = {node.row for node in path.costliest[:MARKS]}
    bars = [(node.row, start) for node, start in zip(nodes, starts, strict=False)]
    return on_path | {"bars": [bar for bar in bars if bar[0] in drawn]}


def _timeline(graph: CostGraph) -> dict[str, Any]:
    """Columns as little-endian arrays in base64, which a browser reads far faster than JSON."""
    table = Table("timeline", graph._graph.timeline(whole=False))

    def packed(column: str, kind: str) -> str:
        values = array(kind, table.to_list(column))
        if byteorder == "big":
            values.byteswap()
        return b64encode(values).decode()

    kinds = {"node": "I", "lane": "I", "level": "I", "start": "d", "duration": "f", "critical": "B"}
    columns = {column: packed(column, kind) for column, kind in kinds.items()}
    lanes = [shortened(lane) for lane in graph._graph.lanes]
    return columns | {"lanes": lanes, "end": graph.step_time}


def _memory(memory: PeakMemory) -> dict[str, Any]:
    def line(device: DevicePeak) -> dict[str, Any]:
        # Plain tuples of the step, the bytes and the time, since there may be millions.
        points = list(device.timeline._items)
        width = -(-len(points) // MARKS)
        runs = (points[start : start + width] for start in range(0, len(points), width))
        # The highest of each run, so that no spike is lost.
        kept = [max(run, key=itemgetter(1)) for run in runs]
        drawn = [
            (time if memory.measured else step, count, memory.schedule[step].row)
            for step, count, time in kept
        ]
        name = shortened(device.device or NO_DEVICE)
        return {"device": name, "points": drawn, "peak": max(drawn, key=itemgetter(1))}

    # Times and places in the schedule cannot share an axis.
    alike = [peak for peak in memory.devices if peak.timeline and peak.measured == memory.measured]
    lines = [line(device) for device in heapq.nlargest(LINES, alike, key=_height)]
    return {"lines": lines, "devices": len(alike), "measured": memory.measured}
