"""All that `tfcodec cost` says about a graph, for its text, its JSON and its page."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from tfcodec._cost.graph import Clock, CostGraph
from tfcodec._cost.results import CriticalPath, PeakMemory
from tfcodec._display import Section, shortened
from tfcodec._errors import CostGraphError

T = TypeVar("T")

UNITS = {"time": "microseconds", "memory": "bytes"}
# A name this long is given whole only in the first of its faults.
_LONG_NAME = 256
_DEPTH = 6


class Summary:
    def __init__(self, graph: CostGraph, by: Clock, limit: int, depth: int | None) -> None:
        self.graph, self.by, self.limit = graph, by, limit
        self.missing: dict[str, CostGraphError] = {}
        """Why each analysis that is missing is."""
        self.devices = graph.top(None, by, "device")
        self.nodes = graph.top(limit, by)
        self.scopes = graph.top(limit, by, "scope", depth=depth or self._telling_depth())
        self.ops = graph.top(limit, by, "op") if graph.has_ops else None
        self.faults = graph.check()
        self.path = self._attempt("Critical path", lambda: graph.critical_path(by))
        self.memory = self._attempt("Peak memory", graph.peak_memory)
        most = graph.top(1, "executions") if graph.has_executions else ()
        repeats = any(node.value > len(graph.step_times) for node in most)
        self.repeated = graph.top(limit, "total_time") if repeats else None

    def _telling_depth(self) -> int:
        """The scopes of a compiled program all start with its own name, which says nothing."""
        for depth in range(1, _DEPTH) if any(node.scope for node in self.nodes) else ():
            scopes = self.graph.top(1, self.by, "scope", depth=depth)
            if scopes[0].value < 0.9 * scopes.total:
                return depth
        return 1

    def _attempt(self, name: str, analysis: Callable[[], T]) -> T | None:
        try:
            return analysis()
        except CostGraphError as error:
            self.missing[name] = error
            return None

    @property
    def refusal(self) -> CostGraphError | None:
        """The first error that a fault caused. A source without edges is not at fault."""
        has_edges = self.graph._graph.edge_count() is not None
        return next(iter(self.missing.values()), None) if has_edges else None

    def reason(self, name: str) -> str:
        return str(self.missing[name]).replace("(graph=)", "(--graph)")

    def heading(self) -> list[Section]:
        return self.graph._sections(by=self.by)

    def rankings(self) -> list[Section]:
        # `compute_cost` is one execution, which says little of a node in a loop.
        repeated = self.repeated if self.by == "compute_cost" else None
        parts = (part for part in (repeated, self.scopes, self.ops) if part)
        return [
            *self.devices._sections(len(self.devices)),
            *self.nodes._sections(self.limit, self.path.slack if self.path else None),
            *(section for part in parts for section in part._sections(self.limit)),
        ]

    def sections(self) -> list[Section]:
        # What a fault stopped is explained by the list of faults.
        unknown = () if self.refusal else self.missing
        return [
            *self.heading(),
            *self.rankings(),
            *(self.path._sections(self.limit) if self.path else ()),
            *(self.memory._sections(min(self.limit, 5)) if self.memory else ()),
            *(Section(f"{name}: unknown", notes=[self.reason(name)]) for name in unknown),
            *(self.faults._sections(self.limit) if self.faults else ()),
        ]

    def json(self) -> dict[str, Any]:
        graph = self.graph
        return {
            "units": UNITS,
            "timing": self.nodes.timing,
            "by": self.by,
            "notes": graph._graph.notes,
            "tag": graph.tag,
            "step": graph.step,
            "step_time": graph.step_time,
            "step_times": graph.step_times,
            "matched": graph.matched,
            "nodes": len(graph),
            "edges": graph._graph.edge_count(),
            "time": self.nodes.total,
            "total_cost": graph.total_cost,
            "devices": dicts(self.devices),
            "top_nodes": dicts(self.nodes),
            "top_nodes_by_total_time": None if self.repeated is None else dicts(self.repeated),
            "top_scopes": dicts(self.scopes),
            "top_ops": None if self.ops is None else dicts(self.ops),
            "critical_path": self.path and self._path(self.path),
            "peak_memory": None if self.memory is None else self._memory(self.memory),
            "missing": [self.reason(name) for name in self.missing],
            "faults": list(self._faults()),
        }

    def _path(self, path: CriticalPath) -> dict[str, Any]:
        return {
            "cost": path.cost,
            "waiting": path.waiting,
            "crosses_loop": path.crosses_loop,
            "is_lower_bound": path.is_lower_bound,
            "slack": {node.name: path.slack.get(node.name) for node in self.nodes},
            "nodes": dicts(path.nodes),
        }

    def _memory(self, memory: PeakMemory) -> dict[str, Any]:
        return {
            "is_estimate": not memory.measured,
            "measured": memory.measured,
            "aliases_ignored": memory.aliases_ignored,
            "has_loops": memory.has_loops,
            "devices": [
                {key: value for key, value in vars(device).items() if key != "timeline"}
                | {"tensors": dicts(device.tensors[: self.limit])}
                for device in memory.devices
            ],
        }

    def _faults(self) -> Iterable[dict[str, Any]]:
        given: set[int] = set()
        for fault in self.faults:
            names = [
                shortened(name) if row in given and len(name) > _LONG_NAME else name
                for name, row in zip(fault.nodes, fault.rows, strict=True)
            ]
            given.update(fault.rows)
            yield fault._asdict() | {"nodes": names}


def dicts(records: Iterable[Any]) -> list[dict[str, Any]]:
    return [record._asdict() for record in records]
