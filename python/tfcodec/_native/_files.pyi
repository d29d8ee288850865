from collections.abc import (
    Callable,
    Iterable,
    Iterator,
    Sequence,
)
from typing import Any, Self, final

from _typeshed import ReadableBuffer, SupportsWrite

from ._messages import Message

@final
class RecordReader(Iterator[Any]):
    def __new__(
        cls, file: object, name: str, type: type | None, max_size: int, max_depth: int, /
    ) -> Self: ...
    def __next__(self) -> Any: ...

def write_records(
    file: SupportsWrite[bytes],
    items: Iterable[object],
    compression: str,
    convert: Callable[[object], ReadableBuffer],
    /,
) -> int: ...
def load(
    data: bytes,
    name: str,
    types: Sequence[object],
    format: str | None,
    max_size: int,
    max_depth: int,
    threads: int | None,
    /,
) -> tuple[Message, str]: ...
def save(
    file: SupportsWrite[bytes],
    message: Message,
    format: str,
    compression: str,
    drop_unknown: bool,
    /,
) -> None: ...
