"""The items of results, and the sequence that makes them as they are read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar, overload

from tfcodec._display import Displayed, Section, counted, more

T = TypeVar("T", covariant=True)

FaultKind = Literal[
    "dangling_reference",
    "bad_port",
    "duplicate_id",
    "duplicate_name",
    "unpaired_send",
    "unpaired_recv",
    "false_alias",
    "cycle",
    "unmatched_time",
]


class _Extended:
    """Gives a named tuple more attributes, as `os.stat_result` has: it unpacks without those."""

    _fields: ClassVar[tuple[str, ...]]
    _extras: ClassVar[tuple[str, ...]]

    def __new__(cls, *values: Any, **named: Any) -> Self:
        count = len(cls._fields)
        extras = {name: named.pop(name) for name in cls._extras if name in named}
        extras.update(zip(cls._extras, values[count:], strict=False))
        record = super().__new__(cls, *values[:count], **named)
        vars(record).update({name: value for name, value in extras.items() if value is not None})
        return record

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._fields} | vars(self)

    def __repr__(self) -> str:
        fields = self._asdict()
        # Without a trace, a node's time is its `compute_cost` again.
        if "compute_cost" in fields and fields.get("time") == fields["compute_cost"]:
            fields.pop("time", None)
        shown = ", ".join(f"{name}={value!r}" for name, value in fields.items())
        return f"{type(self).__name__}({shown})"


class _CostNode(NamedTuple):
    name: str
    row: int
    """Its position in the `nodes` table."""
    device: str
    op: str | None
    compute_cost: int | None


class CostNode(_Extended, _CostNode):  # type: ignore[misc]
    _extras = ("time", "scope")
    time: float | None = None
    """Its work in a step; in a critical path, its time on the path."""
    scope: str | None = None
    """The framework's name for an op of XLA's."""


class _CostGroup(NamedTuple):
    name: str
    value: float
    nodes: int
    """How many nodes it has."""


class CostGroup(_Extended, _CostGroup):  # type: ignore[misc]
    _extras = ("op", "scope")
    op: str | None = None
    scope: str | None = None
    """Those of the node, in a ranking of nodes."""


class LiveTensor(NamedTuple):
    node: str
    """The node that allocated the buffer. Its aliases are not listed."""
    row: int
    port: int | None
    """None for memory that is not known to be one output."""
    bytes: int
    persistent: bool


class _MemoryPoint(NamedTuple):
    step: int
    """A position in the schedule."""
    bytes: int


class MemoryPoint(_Extended, _MemoryPoint):  # type: ignore[misc]
    _extras = ("time",)
    time: float | None = None
    """When it was, if it was measured."""


class NodeMove(NamedTuple):
    name: str
    before: str
    after: str


class _NodeChange(NamedTuple):
    name: str
    before: float
    after: float


class NodeChange(_Extended, _NodeChange):  # type: ignore[misc]
    _extras = ("op",)
    op: str | None = None

    @property
    def delta(self) -> float:
        return self.after - self.before


class GraphFault(NamedTuple):
    kind: FaultKind
    message: str
    nodes: list[str]
    """The nodes concerned, the one at fault first."""
    rows: list[int]


class Rows(Displayed, Sequence[T], Generic[T]):
    """A read-only list of named tuples, each made when it is read."""

    __slots__ = ("_items", "_make")

    def __init__(self, make: Callable[..., T], items: Sequence[tuple[Any, ...]]) -> None:
        self._make, self._items = make, items

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        positions = range(len(self))
        if isinstance(index, slice):
            return [self._make(*self._items[position]) for position in positions[index]]
        return self._make(*self._items[positions[index]])

    def __iter__(self) -> Iterator[T]:
        return (self._make(*item) for item in self._items)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rows | list | tuple):
            return NotImplemented
        return len(self) == len(other) and list(self) == list(other)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._make, list(self._items))

    def _sections(self, limit: int = 10) -> list[Section]:
        head: list[Any] = self[:limit]
        records = [item._asdict() for item in head]
        fields = {name: value for record in records for name, value in record.items()}
        columns = [
            f">{name}" if type(value) in (int, float) else name for name, value in fields.items()
        ]
        rows = ([str(record.get(name)) for name in fields] for record in records)
        return [Section(counted(len(self), "row"), columns, rows, more(len(self), limit))]
