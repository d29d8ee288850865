from collections.abc import Sequence

from ._columns import ArrowTable

def read_profile(
    places: Sequence[object], stats: Sequence[str], *, max_size: int, threads: int | None
) -> ArrowTable: ...
