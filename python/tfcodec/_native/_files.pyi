from collections.abc import (
    Callable,
    Iterable,
    Iterator,
    Sequence,
)
from typing import Self, TypedDict, TypeVar, final, type_check_only

from _typeshed import ReadableBuffer

from tfcodec._errors import RecordError

from ._messages import Message

_R = TypeVar("_R", covariant=True)

@final
class RecordReader(Iterator[_R]):
    def __new__(
        cls,
        places: Sequence[object],
        type: type | None,
        /,
        *,
        max_size: int,
        max_depth: int,
        skip_bad: bool,
    ) -> Self: ...
    def __next__(self) -> _R: ...
    @property
    def skipped(self) -> list[RecordError]: ...
    def close(self) -> None: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, raised: object, value: object, traceback: object, /) -> None: ...

@final
class Output:
    def __new__(cls, place: object, compression: str) -> Self: ...
    def write(self, data: ReadableBuffer) -> int: ...
    def flush(self) -> None: ...
    @property
    def closed(self) -> bool: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, raised: object, value: object, traceback: object, /) -> None: ...

@type_check_only
class CensusTotals(TypedDict):
    type_name: str | None
    records: int
    bytes: int
    invalid: int

@type_check_only
class CensusEntry(TypedDict):
    name: str
    kinds: list[str]
    records: int
    least: int
    most: int

@final
class Census:
    def __new__(cls, type: type | None, /) -> Self: ...
    def add(self, records: RecordReader[object]) -> bool: ...
    def totals(self) -> CensusTotals: ...
    def features(self) -> list[CensusEntry]: ...
    def feature_lists(self) -> list[CensusEntry]: ...
    def tags(self) -> list[CensusEntry]: ...

def json_lines(records: RecordReader[object], *, drop_unknown: bool) -> bytes: ...
def label(place: object) -> str: ...
def holds_records(place: object) -> bool: ...
def resembles_records(place: object) -> bool: ...
def write_records(
    file: object,
    items: Iterable[object],
    compression: str,
    convert: Callable[[object], ReadableBuffer],
) -> int: ...
def load(
    place: object,
    classes: Sequence[object],
    *,
    format: str | None,
    max_size: int,
    max_depth: int,
    threads: int | None,
) -> tuple[Message, str]: ...
def save(
    message: Message, place: object, *, format: str, compression: str, drop_unknown: bool
) -> None: ...
