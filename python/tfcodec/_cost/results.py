"""What the analyses return, and how it prints. Times are in microseconds and sizes in bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tfcodec._cost.records import (
    CostGroup,
    CostNode,
    GraphFault,
    LiveTensor,
    MemoryPoint,
    NodeChange,
    NodeMove,
    Rows,
)
from tfcodec._cost.words import NO_DEVICE, TIMINGS, Timing, duration, share, table
from tfcodec._display import Displayed, Section, counted, more, size

_DEVICES = 32

# The fields that have defaults are those that a pickle of release 0.1.0 lacks.


class Ranking(Rows[CostGroup]):
    """Nodes or groups, largest first. `total` is the sum of `by` over the whole graph."""

    __slots__ = ("by", "group", "timing", "total")

    def __init__(
        self,
        items: Sequence[tuple[Any, ...]],
        by: str,
        group: str,
        total: float,
        timing: Timing | None = None,
    ) -> None:
        super().__init__(CostGroup, items)
        self.by, self.group, self.total, self.timing = by, group, total, timing

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self._items), self.by, self.group, self.total, self.timing)

    def _sections(self, limit: int = 50, slack: Mapping[str, float] | None = None) -> list[Section]:
        def amount(value: float) -> str:
            if self.by.endswith(("_size", "_bytes")):
                return size(int(value))
            return f"{value:,}" if self.by == "executions" else duration(value)

        is_group = self.group != "node"
        rows = (
            [
                amount(group.value),
                share(group.value, self.total),
                f"{group.nodes:,}" if is_group else None,
                duration(slack[group.name]) if slack and group.name in slack else None,
                group.op,
                group.name or f"(no {self.group if is_group else 'name'})",
                group.scope,
            ]
            for group in self[:limit]
        )
        timing = f" ({TIMINGS[self.timing]})" if self.timing else ""
        columns = [f">{self.by}", ">share", ">nodes", ">slack", "op", self.group, "scope"]
        title = f"Top {self.group}s by {self.by}{timing}"
        return [table(title, columns, rows, more(len(self), limit))]


class Faults(Rows[GraphFault]):
    """What is wrong with a graph. Empty, and so false, for a sound one."""

    __slots__ = ()

    def _sections(self, limit: int = 10) -> list[Section]:
        rows = ((fault.kind, fault.message) for fault in self[:limit])
        title = counted(len(self), "fault") if self else "No faults"
        return [Section(title, ("kind", "what"), rows, more(len(self), limit))]


@dataclass(frozen=True, repr=False)
class CriticalPath(Displayed):
    """The heaviest chain of dependencies: no number of devices runs the step in less time."""

    cost: float
    """The sum of `time` over `nodes`."""
    nodes: Rows[CostNode]
    """In the order in which they run. With a trace, a node in a loop is there for each pass."""
    costliest: Rows[CostNode]
    """Each of those nodes once, by falling time on the path."""
    crosses_loop: bool
    """Whether it passes through a loop."""
    is_lower_bound: bool
    """Whether the graph has a loop and no trace, so that only one iteration can be counted."""
    timing: Timing = "maximum"
    step: int | None = None
    """The position of the step whose executions it is made of, if there is a trace."""
    step_time: float | None = None
    """The wall time of that step."""
    _slack: Callable[[], dict[str, float]] | dict[str, float] = field(default=dict, compare=False)

    @property
    def waiting(self) -> float | None:
        """The rest of the step, during which nothing on the path ran."""
        return None if self.step_time is None else round(self.step_time - self.cost, 6)

    @property
    def slack(self) -> Mapping[str, float]:
        """By name, how much longer each node that ran could take before the path would."""
        slack = self._slack() if callable(self._slack) else self._slack
        vars(self)["_slack"] = slack
        return slack

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_slack": self.slack}

    def _notes(self) -> list[str]:
        if self.step_time is not None and self.waiting is not None:
            return [
                f"That is {share(self.cost, self.step_time)} of the step's "
                f"{duration(self.step_time)}. The other {duration(self.waiting)} is waiting, "
                "for a free thread or device or for the executor."
            ]
        if self.crosses_loop:
            return ["A lower bound: the path crosses a loop, and covers one iteration of it."]
        if self.is_lower_bound:
            return ["A lower bound: the graph has a loop, which may take longer than this path."]
        return []

    def _sections(self, limit: int = 10) -> list[Section]:
        rows = (
            (duration(_time(node)), share(_time(node), self.cost), node.op, node.name, node.scope)
            for node in self.costliest[:limit]
        )
        title = (
            f"Critical path: {'at least ' * self.is_lower_bound}{duration(self.cost)} over "
            f"{counted(len(self.costliest), 'node')} ({TIMINGS[self.timing]})"
        )
        notes = more(len(self.costliest), limit) + self._notes()
        return [table(title, (">time", ">share", "op", "node", "scope"), rows, notes)]


def _time(node: CostNode) -> float:
    return (node.compute_cost or 0) if node.time is None else node.time


@dataclass(frozen=True, repr=False)
class DevicePeak(Displayed):
    """The peak of one device's memory."""

    device: str
    peak: int | None
    """The bytes in use while `node` runs, or None if no size is known."""
    persistent: int
    """The part of `peak` that the step does not allocate, such as constants and variables."""
    temporary: int
    """The scratch memory of `node`, in an estimate."""
    node: str | None
    row: int | None
    step: int
    """The position of `node` in the schedule."""
    unknown_sizes: int
    """How many buffers count as empty because their size was not recorded."""
    hidden_variables: int
    """How many resources count as empty because no node reads them whole."""
    tensors: Rows[LiveTensor]
    """What is alive at the peak, largest first."""
    timeline: Rows[MemoryPoint]
    """The bytes in use after each allocation and free; in an estimate, while each node runs."""
    measured: bool = False

    def _sections(self, limit: int = 10) -> list[Section]:
        device = self.device or NO_DEVICE
        if self.peak is None:
            note = (
                "No allocations were recorded, and an estimate needs sizes and edges. (In a "
                "profile, TensorFlow's on CPU take TF_CPU_ALLOCATOR_USE_BFC=true.)"
            )
            return [Section(f"Peak memory: unknown on {device}", notes=[note])]
        rows = (
            (
                size(live.bytes),
                "persistent" if live.persistent else "step",
                live.node if live.port is None else f"{live.node}:{live.port}",
            )
            for live in self.tensors[:limit]
        )
        notes = more(len(self.tensors), limit)
        if self.node is not None:
            scratch = f", which has {size(self.temporary)} of scratch memory"
            notes.append(f"The peak is at {self.node}{scratch if self.temporary else ''}.")
        if self.measured and self.timeline:
            notes.append(f"Recorded allocations hold {size(self.peak - self.persistent)} of it.")
        elif self.persistent and not self.measured:
            notes.append(f"What outlives a step, such as variables, takes {size(self.persistent)}.")
        uncounted = [
            f"{counted(count, noun)} of unknown size"
            for count, noun in [(self.unknown_sizes, "tensor"), (self.hidden_variables, "variable")]
            if count
        ]
        if uncounted:
            notes.append(f"Not counted: {' and '.join(uncounted)}.")
        kind = "measured" if self.measured else "estimate"
        title = f"Peak memory ({kind}): {size(self.peak)} on {device}"
        return [Section(title, (">size", "lifetime", "tensor"), rows, notes)]


@dataclass(frozen=True, repr=False, eq=False)
class PeakMemory(Displayed, Mapping[str, DevicePeak]):
    """Peak memory, by device name."""

    devices: tuple[DevicePeak, ...]
    schedule: Rows[CostNode]
    """The order in which the nodes first ran, or were taken to run."""
    aliases_ignored: bool
    """Whether the graph shows false aliases, so that every output was given its own buffer."""
    has_loops: bool
    """Whether an estimate met loops, each of which counts as one iteration."""

    @property
    def measured(self) -> bool:
        """Whether allocations were recorded. A device that recorded none has an estimate."""
        return any(device.measured for device in self.devices)

    @property
    def unknown_sizes(self) -> int:
        """How many buffers, on all devices, count as empty for want of a size."""
        return sum(device.unknown_sizes for device in self.devices)

    def __getitem__(self, device: str) -> DevicePeak:
        if "_by_name" not in vars(self):
            vars(self)["_by_name"] = {peak.device: peak for peak in self.devices}
        peak: DevicePeak = vars(self)["_by_name"][device]
        return peak

    def __iter__(self) -> Iterator[str]:
        return (peak.device for peak in self.devices)

    def __len__(self) -> int:
        return len(self.devices)

    def _notes(self) -> list[str]:
        notes = {
            "The graph shows false aliases, so all were ignored.": self.aliases_ignored,
            "Each loop counts as one iteration.": self.has_loops,
        }
        return [note for note, applies in notes.items() if applies]

    def _sections(self, limit: int = 5) -> list[Section]:
        shown, sections = list(self.devices), []
        if len(shown) > 2:
            shown.sort(key=lambda device: -(device.peak or 0))
            rows = (
                (
                    "unknown" if device.peak is None else size(device.peak),
                    "measured" if device.measured else "estimate",
                    device.device or NO_DEVICE,
                )
                for device in shown[:_DEVICES]
            )
            notes = more(len(shown), _DEVICES)
            sections.append(Section("Peak memory", (">peak", "kind", "device"), rows, notes))
            del shown[1:]
        sections += [section for device in shown for section in device._sections(limit)]
        sections = sections or [Section("Peak memory: no devices")]
        sections[-1].notes += self._notes()
        return sections


@dataclass(frozen=True, repr=False)
class CostDiff(Displayed):
    """What changed between two graphs. Each list has the largest first."""

    cost_before: float
    cost_after: float
    """The sums of the nodes' times."""
    memory_before: int | None
    memory_after: int | None
    """The sums of every node's outputs, scratch memory and persistent memory; not peaks."""
    added: Rows[CostNode]
    removed: Rows[CostNode]
    moved: Rows[NodeMove]
    """The nodes that changed device."""
    time: Rows[NodeChange]
    memory: Rows[NodeChange]
    least_before: float | None = None
    least_after: float | None = None
    """The sums of each node's least time in any step, which noise hardly moves."""
    spread_before: tuple[float, float] | None = None
    spread_after: tuple[float, float] | None = None
    """The lowest and the highest sum of one step."""
    steps_before: int = 1
    steps_after: int = 1
    timing_before: Timing = "maximum"
    timing_after: Timing = "maximum"

    @property
    def growth(self) -> float:
        """The change of total cost, in percent. Infinite if it changed from nothing."""
        return growth(self.cost_before, self.cost_after)

    def _sections(self, limit: int = 10) -> list[Section]:
        def listing(
            title: str,
            items: Rows[Any],
            columns: Sequence[str],
            row: Callable[[Any], Sequence[str | None]],
        ) -> Section:
            title = f"{title}: {counted(len(items), 'node')}"
            return table(title, columns, map(row, items[:limit]), more(len(items), limit))

        def node(node: CostNode) -> Sequence[str | None]:
            return duration(_time(node)), node.op, node.name

        changes = (">before", ">after", ">change", ">%", "op", "node")
        return [
            self._totals((*changes[:-1], "sum of")),
            listing("Added", self.added, (">time", "op", "node"), node),
            listing("Removed", self.removed, (">time", "op", "node"), node),
            listing("Moved", self.moved, ("node", "from", "to"), tuple),
            listing("Time changed", self.time, changes, partial(_changed, duration)),
            listing("Memory changed", self.memory, changes, partial(_changed, size)),
        ]

    def _totals(self, columns: Sequence[str]) -> Section:
        rows = [_changed(duration, NodeChange("time", self.cost_before, self.cost_after))]
        if max(self.steps_before, self.steps_after) > 1:
            least = NodeChange("least time", self.least_before, self.least_after)
            rows.append(_changed(duration, least))
        notes = [
            f"{side}: {counted(steps, 'step')}, of {duration(spread[0])}"
            + (f" to {duration(spread[1])} of work." if steps > 1 else " of work, and no spread.")
            for side, steps, spread in [
                ("Before", self.steps_before, self.spread_before),
                ("After", self.steps_after, self.spread_after),
            ]
            if spread
        ]
        if min(self.steps_before, self.steps_after) == 1 < max(self.steps_before, self.steps_after):
            notes.append("The least of several steps is below one step's: give both sides as many.")
        if self.memory_before is None or self.memory_after is None:
            notes.append("Memory is unknown, for want of sizes.")
        else:
            memory = NodeChange("memory", self.memory_before, self.memory_after)
            rows.append(_changed(size, memory))
        kinds = dict.fromkeys([TIMINGS[self.timing_before], TIMINGS[self.timing_after]])
        return table(f"Totals ({', against '.join(kinds)})", columns, rows, notes)


def growth(before: float, after: float) -> float:
    """In percent. Infinite for a change from nothing."""
    change = after - before
    return 100 * change / abs(before) if before else change and change * float("inf")


def _changed(unit: Callable[[Any], str], change: NodeChange) -> Sequence[str | None]:
    sign = "+" if change.delta > 0 else ""
    percent = sign + share(change.delta, abs(change.before)) if change.before else "-"
    amounts = unit(change.before), unit(change.after), sign + unit(change.delta)
    return *amounts, percent, change.op, change.name
