"""A graph and its measured steps, ready for questions."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import tfcodec
from tfcodec import _native
from tfcodec._columns.tables import Table
from tfcodec._cost import records, sources
from tfcodec._cost.records import CostNode, NodeChange, Rows
from tfcodec._cost.results import CostDiff, CriticalPath, DevicePeak, Faults, PeakMemory, Ranking
from tfcodec._cost.words import Timing, duration
from tfcodec._display import Displayed, Section, counted
from tfcodec._files.whole import MAX_SIZE

if TYPE_CHECKING:
    from tfcodec._cost.sources import Source

Clock = Literal["time", "compute_cost"]
Measure = Literal[
    Clock,
    "min_time",
    "max_time",
    "compute_time",
    "memory_time",
    "total_time",
    "executions",
    "temporary_memory_size",
    "persistent_memory_size",
    "output_bytes",
]


class CostGraph(Displayed):
    """The tables and analyses of one program's steps. Make one with `CostGraph.load`.

    It is a copy that never changes, and threads may share it. Times are in microseconds and sizes
    in bytes. An analysis that a fault of the graph would make wrong raises CostGraphError.
    """

    __module__ = "tfcodec"

    def __init__(self, analysis: _native.CostAnalysis) -> None:
        if not isinstance(analysis, _native.CostAnalysis):
            raise TypeError("use CostGraph.load(source) to make a CostGraph")
        self._graph = analysis
        # `cached_property` takes a lock, which a forked child could wait on for ever.
        self._tables: dict[str, Table] = {}
        self.tag: str | None = analysis.tag
        """The tag of the run, if it came from an event file."""
        self.step: int | None = analysis.step
        """The step of that run, or the one that was picked of a profile."""

    @classmethod
    def load(
        cls,
        source: Source | Iterable[Source],
        *,
        graph: Source | None = None,
        tag: str | None = None,
        step: int | None = None,
        max_size: int = MAX_SIZE,
    ) -> Self:
        """Read a profile, a `RunMetadata`, a `StepStats`, a `CostGraphDef` or an event file.

        `source` is a path, an open file, a file's contents, or a message, ours or Google's. A list,
        a glob or a directory of runs is several steps of one program; a log directory is its
        latest profile. `graph` gives the edges that the source lacks: a `GraphDef`, or a
        `RunMetadata` with graphs. `tag` and `step` pick the run of an event file, and `step` that
        of a profile. No file may unpack to more than `max_size` bytes.
        """
        steps = sources.steps(source)
        read = partial(_native.CostAnalysis.load, steps, tag=tag, step=step, max_size=max_size)
        if graph is None and (logged := sources.logged_graph(steps[-1])):
            loaded = cls(read(graph=logged))
            # Nobody vouched for this graph, so if it does not fit, it is only missing.
            if not loaded.check():
                return loaded
            del loaded
        return cls(read(graph=sources.one(graph)))

    def __getstate__(self) -> dict[str, Any]:
        return self._graph.state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        CostGraph.__init__(self, _native.CostAnalysis.restore(state))

    def __len__(self) -> int:
        """The number of nodes."""
        return len(self._graph)

    @property
    def edge_count(self) -> int:
        """The length of `edges`, without building that table."""
        return self._graph.edge_count() or 0

    @property
    def timing(self) -> Timing:
        """Whether `time` was traced, is each node's maximum over a session, or was predicted."""
        return self._graph.timing("time")

    @property
    def step_time(self) -> float | None:
        """The wall time of the median step, or None without a trace."""
        return self._graph.step_time

    @property
    def step_times(self) -> list[float]:
        """The wall time of each step."""
        return self._graph.step_times

    @property
    def matched(self) -> float | None:
        """The share of the traced time that found its node in the graph, from 0 to 1."""
        return self._graph.matched()

    @property
    def total_cost(self) -> int | None:
        """The sum of `compute_cost`, or None if the source has no cost graph."""
        return self._graph.total_cost

    @property
    def has_ops(self) -> bool:
        """Whether the source has op types."""
        return self._graph.has_ops

    @property
    def has_executions(self) -> bool:
        """Whether the source has a trace."""
        return self._graph.has_executions

    @property
    def nodes(self) -> Table:
        """A row for each node, in the order of the file."""
        return self._table("nodes")

    @property
    def edges(self) -> Table:
        """A row for each edge. `source` and `target` are rows of `nodes`."""
        return self._table("edges")

    @property
    def outputs(self) -> Table:
        """A row for each output. `node` is a row of `nodes`."""
        return self._table("outputs")

    @property
    def executions(self) -> Table:
        """A row for each execution in the trace. `node` is a row of `nodes`."""
        return self._table("executions")

    def _table(self, name: Literal["nodes", "edges", "outputs", "executions"]) -> Table:
        if name not in self._tables:
            self._tables[name] = Table(name, self._graph.table(name))
        return self._tables[name]

    def top(
        self,
        n: int | None = 10,
        by: Measure = "time",
        group: Literal["node", "device", "op", "scope"] | None = None,
        *,
        depth: int | None = None,
    ) -> Ranking:
        """The `n` largest nodes, or groups of nodes, or all of them if `n` is None.

        A scope is the first `depth` parts of a name, by default one.
        """
        if n is not None and n < 0:
            raise ValueError("n must not be negative")
        if depth is not None and (group != "scope" or depth < 1):
            raise ValueError('depth must be at least 1, and needs group="scope"')
        count, group = len(self) if n is None else min(n, len(self)), group or "node"
        fields = self._graph.top(count, by, group, min(depth or 1, sys.maxsize))
        timing = None
        if by in ("time", "min_time", "max_time", "compute_cost"):
            timing = self._graph.timing("compute_cost" if by == "compute_cost" else "time")
        return Ranking(by=by, group=group, timing=timing, **fields)

    def critical_path(self, by: Clock = "time", *, step: int | None = None) -> CriticalPath:
        """The heaviest chain of dependencies.

        With a trace, it is a chain of the executions of one step: the median one, or the one at
        position `step`. Otherwise, and with `by="compute_cost"`, it is a path of nodes.
        """
        if step is not None and not 0 <= step <= sys.maxsize:
            raise ValueError("step must be a position in step_times")
        fields = self._graph.critical_path(by, step)
        fields = _with_rows(fields, nodes=CostNode, costliest=CostNode)
        return CriticalPath(**fields, _slack=partial(self._graph.slack, by, step))

    def peak_memory(
        self, order: Iterable[str] | Iterable[int] | Iterable[CostNode] | None = None
    ) -> PeakMemory:
        """Each device's peak memory: measured if allocations were recorded, and else estimated.

        An estimate runs one node at a time: the first in the file whose inputs have all run.
        `order` asks for the estimate of another order, of every node by name or by row. It may
        omit `_SOURCE` and `_SINK`.
        """
        given = None
        if order is not None:
            given = [node.row if isinstance(node, CostNode) else node for node in order]
        fields = _with_rows(self._graph.peak_memory(given), schedule=CostNode)
        devices = tuple(
            DevicePeak(**_with_rows(peak, tensors=records.LiveTensor, timeline=records.MemoryPoint))
            for peak in fields.pop("devices")
        )
        return PeakMemory(devices, **fields)

    def diff(self, other: CostGraph | Source | Iterable[Source], by: Clock = "time") -> CostDiff:
        """What changed from this graph to `other`, comparing nodes by name."""
        later = other if isinstance(other, CostGraph) else CostGraph.load(other)
        fields = self._graph.diff(later._graph, by)
        for side in ("before", "after"):
            fields |= {f"{name}_{side}": value for name, value in fields.pop(side).items()}
        fields = _with_rows(fields, added=CostNode, removed=CostNode, moved=records.NodeMove)
        return CostDiff(**_with_rows(fields, time=NodeChange, memory=NodeChange))

    def check(self) -> Faults:
        """Everything that is wrong with the graph."""
        return Faults(records.GraphFault, self._graph.check())

    def to_message(self) -> tfcodec.CostGraphDef:
        """A `CostGraphDef` whose `compute_cost` is each node's `time`, to the microsecond."""
        return tfcodec.CostGraphDef.FromString(self._graph.to_message())

    def _sections(self, limit: int = 10, by: Clock = "time") -> list[Section]:
        edges, work = self._graph.edge_count(), duration(self.top(0, by).total)
        sizes = f"{counted(len(self), 'node')}, "
        sizes += "edges unknown" if edges is None else counted(edges, "edge")
        timing, notes = self._graph.timing(by), []
        if timing == "traced" and self.step_time is not None:
            title = f"{sizes}, {work} of work in a step of {duration(self.step_time)}"
            notes += [self._traced(), *self._graph.notes]
        else:
            title = f"{sizes}, {work} of {'work' if self.total_cost is None else 'compute_cost'}"
            notes.append(
                "Times are predicted by Grappler, not measured."
                if timing == "predicted"
                else "Times are compute_cost, which TensorFlow writes as each node's maximum over "
                "a whole session, warm-up included."
            )
        if self.tag is not None:
            notes.append(f"From the run {self.tag!r} at step {self.step}.")
        elif self.step is not None:
            notes.append(f"Of the profile, only step {self.step}.")
        if (matched := self.matched) is not None and (matched < 1 or self.total_cost is None):
            notes.append(f"{int(matched * 1000) / 10}% of the time found its node in the graph.")
        return [Section(f"Cost graph: {title}", notes=notes)]

    def _traced(self) -> str:
        runs, times = counted(int(self.top(0, "executions").total), "execution"), self.step_times
        if len(times) == 1:
            return f"Times are traced: {runs} in one step."
        spread = f"{duration(min(times))} to {duration(max(times))}"
        return f"Times are traced: {runs}, and medians over {len(times):,} steps of {spread}."


def _with_rows(fields: dict[str, Any], **makers: type) -> dict[str, Any]:
    """`fields`, with each native list that is named as the named tuples of its maker."""
    return fields | {name: Rows(make, fields[name]) for name, make in makers.items()}
