from collections.abc import (
    Callable,
    Iterable,
    Iterator,
    Sequence,
)
from typing import Any, Self, final

from _typeshed import ReadableBuffer

from ._messages import Message

@final
class RecordReader(Iterator[Any]):
    def __new__(cls, file: object, type: type | None, max_size: int, max_depth: int, /) -> Self: ...
    def __next__(self) -> Any: ...

@final
class Output:
    def __new__(cls, place: object, compression: str) -> Self: ...
    def write(self, data: ReadableBuffer) -> int: ...
    def flush(self) -> None: ...
    @property
    def closed(self) -> bool: ...
    def __enter__(self) -> Self: ...
    def __exit__(self, raised: object, value: object, traceback: object, /) -> None: ...

def label(place: object) -> str: ...
def holds_records(place: object) -> bool: ...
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
