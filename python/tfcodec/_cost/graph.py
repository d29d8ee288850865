"""A cost graph, ready for questions."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

import tfcodec
from tfcodec import _native
from tfcodec._columns.tables import Table
from tfcodec._cost import records
from tfcodec._cost.records import CostNode, NodeChange, Rows
from tfcodec._cost.results import CostDiff, CriticalPath, DevicePeak, Faults, PeakMemory, Ranking
from tfcodec._display import Displayed, Section, counted, duration
from tfcodec._errors import CostGraphError
from tfcodec._files import paths as _paths
from tfcodec._messages.google import from_google, is_google

if TYPE_CHECKING:
    from _typeshed import SupportsRead

    from tfcodec._messages.google import GoogleMessage

    Contents = bytes | bytearray | memoryview
    Source = _paths.Source | SupportsRead[str] | Contents | tfcodec.Message | GoogleMessage

Measure = Literal[
    "compute_cost",
    "compute_time",
    "memory_time",
    "total_time",
    "executions",
    "temporary_memory_size",
    "persistent_memory_size",
    "output_bytes",
]


class CostGraph(Displayed):
    """The tables and analyses of one cost graph. Make one with `CostGraph.load`.

    It is a copy that never changes, and threads may share it. Times are in microseconds and sizes
    in bytes. An analysis that a fault of the graph would make wrong raises CostGraphError.
    """

    __module__ = "tfcodec"

    def __init__(self, analysis: _native.CostAnalysis) -> None:
        if not isinstance(analysis, _native.CostAnalysis):
            raise TypeError("use CostGraph.load(source) to make a CostGraph")
        self._graph = analysis
        run = analysis.run()
        self.tag: str | None = run[0] if run else None
        """The tag of the run, if it came from an event file."""
        self.step: int | None = run[1] if run else None
        """The step of the run, if it came from an event file."""

    @classmethod
    def load(cls, source: Source, *, tag: str | None = None, step: int | None = None) -> Self:
        """Read a `CostGraphDef`, a `RunMetadata`, or one run of a TensorBoard event file.

        `source` is a path, an open file, a file's contents, or a message, ours or Google's. Of an
        event file's runs that match `tag` and `step`, the last with a cost graph is read.
        """
        analysis, label = _native.CostAnalysis, _paths.label(source)
        if _paths.is_path(source):
            if os.path.isdir(source):
                reason = "Is a directory; for a TensorBoard log, give one of its event files"
                raise IsADirectoryError(errno.EISDIR, reason, os.fspath(source))
            return cls(analysis.of_path(source, label, tag, step))
        if isinstance(source, bytes | bytearray | memoryview):
            return cls(analysis.of_contents(source, label, tag, step))
        if hasattr(source, "read") and not isinstance(source, io.TextIOBase):
            data = source.read()
            data = data.encode() if isinstance(data, str) else data
            return cls(analysis.of_contents(data, label, tag, step))
        if isinstance(source, tfcodec.Message):
            message = source
        elif is_google(source):
            message = from_google(source)
        else:
            types = (tfcodec.CostGraphDef, tfcodec.RunMetadata)
            message = tfcodec.load(source, types)  # type: ignore[arg-type]
        if tag is not None or step is not None:
            raise CostGraphError("a tag or a step picks a run, but this is no event file")
        return cls(analysis.of_message(message))

    def __len__(self) -> int:
        """The number of nodes."""
        return len(self._graph)

    @property
    def edge_count(self) -> int:
        """The length of `edges`, without building that table."""
        return self._graph.edge_count()

    @property
    def total_cost(self) -> int:
        """The sum of `compute_cost`, which counts a node in a loop once."""
        return self._graph.total_cost()

    @property
    def has_ops(self) -> bool:
        """Whether a `RunMetadata` supplied op types."""
        return self._graph.recorded()[0]

    @property
    def has_executions(self) -> bool:
        """Whether a `RunMetadata` supplied execution counts and total times."""
        return self._graph.recorded()[1]

    @cached_property
    def nodes(self) -> Table:
        """A row for each node, in the order of the file."""
        return Table("nodes", self._graph.nodes())

    @cached_property
    def edges(self) -> Table:
        """A row for each edge. `source` and `target` are rows of `nodes`."""
        return Table("edges", self._graph.edges())

    @cached_property
    def outputs(self) -> Table:
        """A row for each output. `node` is a row of `nodes`."""
        return Table("outputs", self._graph.outputs())

    def top(
        self,
        n: int | None = 10,
        by: Measure = "compute_cost",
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
        items, total = self._graph.top(count, by, group, min(depth or 1, sys.maxsize))
        return Ranking(items, by, group, total)

    def critical_path(self) -> CriticalPath:
        """The heaviest path by `compute_cost` over data, control and transfer edges."""
        cost, orders, crosses_loop, is_lower_bound = self._graph.critical_path()
        nodes, costliest = (Rows(CostNode, items) for items in orders)
        return CriticalPath(cost, nodes, costliest, crosses_loop, is_lower_bound)

    def peak_memory(
        self, order: Iterable[str] | Iterable[int] | Iterable[CostNode] | None = None
    ) -> PeakMemory:
        """Estimate each device's peak memory, with one node running at a time.

        By default, the next to run is the first node in the file whose inputs have all run.
        `order` lists every node instead, by name or by row; it may omit `_SOURCE` and `_SINK`.
        """
        given = (
            None if order is None else [it.row if isinstance(it, CostNode) else it for it in order]
        )
        devices, schedule, aliases_ignored, has_loops = self._graph.peak_memory(given)
        peaks = tuple(
            DevicePeak(
                device,
                *figures,
                *unknown,
                Rows(records.LiveTensor, tensors),
                Rows(records.MemoryPoint, timeline),
            )
            for device, figures, unknown, tensors, timeline in devices
        )
        return PeakMemory(peaks, Rows(CostNode, schedule), aliases_ignored, has_loops)

    def diff(self, other: CostGraph | Source) -> CostDiff:
        """What changed from this graph to `other`, comparing nodes by name."""
        later = other if isinstance(other, CostGraph) else CostGraph.load(other)
        (added, removed, moved, time, memory), (before, after) = self._graph.diff(later._graph)
        return CostDiff(
            cost_before=self.total_cost,
            cost_after=later.total_cost,
            memory_before=before,
            memory_after=after,
            added=Rows(CostNode, added),
            removed=Rows(CostNode, removed),
            moved=Rows(records.NodeMove, moved),
            time=Rows(NodeChange, time),
            memory=Rows(NodeChange, memory),
        )

    def check(self) -> Faults:
        """Everything that is wrong with the graph."""
        return Faults(records.GraphFault, self._graph.check())

    def _sections(self, limit: int = 10) -> list[Section]:
        sizes = f"{counted(len(self), 'node')}, {counted(self.edge_count, 'edge')}"
        title = f"Cost graph: {sizes}, {duration(self.total_cost)} of compute_cost"
        notes = [] if self.tag is None else [f"From the run {self.tag!r} at step {self.step}."]
        if self.has_executions:
            runs, time = (self.top(0, by).total for by in ("executions", "total_time"))
            notes.append(f"The trace has {counted(runs, 'execution')}, of {duration(time)} in all.")
        return [Section(title, notes=notes)]
