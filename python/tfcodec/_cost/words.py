"""How outputs name times and their kinds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal

from tfcodec._display import Section

Timing = Literal["traced", "maximum", "predicted"]

NO_DEVICE = "(no device)"
TIMINGS: dict[Timing, str] = {
    "traced": "traced",
    "maximum": "a session's maximum",
    "predicted": "predicted",
}


def duration(micros: float) -> str:
    if abs(micros) < 1000:
        return f"{micros:.3g} µs" if abs(micros) < 100 else f"{micros:.0f} µs"
    return f"{micros / 1e3:.2f} ms" if abs(micros) < 1e6 else f"{micros / 1e6:,.3f} s"


def share(part: float, whole: float) -> str:
    return f"{part / whole:.1%}" if whole else "-"


def table(
    title: str,
    columns: Sequence[str],
    rows: Iterable[Sequence[str | None]],
    notes: Iterable[str] = (),
) -> Section:
    """A section without the columns in which every cell is None, such as unknown op types."""
    cells = list(rows)
    kept = [index for index in range(len(columns)) if any(row[index] is not None for row in cells)]
    shown = ([row[index] or "" for index in kept] for row in cells)
    return Section(title, [columns[index] for index in kept], shown, notes)
