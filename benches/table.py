"""The rows of a run as text, with each goal met or missed."""

import math
from collections import defaultdict
from statistics import geometric_mean, median

MEAN_GOALS = {("programs", "upb"): 3, ("operations", "upb"): 2.5}
"""Goals for the geometric mean of a group over a peer."""

_SCALES = {
    "s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")],
    "B": [(1e9, "GB"), (1e6, "MB"), (1e3, "KB"), (1, "B")],
}


def figure(value, unit="s"):
    if value is None:
        return ""
    scales = _SCALES[unit]
    scale, name = next((pair for pair in scales if value >= pair[0] * 0.9995), scales[-1])
    return f"{value / scale:.3g} {name}"


def times(ratio):
    """A ratio in few digits, rounded down so that a goal just missed does not look met."""
    digits = 0 if ratio >= 10 else 1 if ratio >= 1 else 2
    return f"{math.floor(ratio * 10**digits) / 10**digits:,.{digits}f}x"


def has_goal(row):
    return bool(row["goal"] or row["limit"])


def is_missed(row):
    too_slow = row["goal"] and row["ratio"] < row["goal"]
    return bool(too_slow or (row["limit"] and row["ours"] > row["limit"]))


def ratios(rows):
    """The time ratios of each group, by group and peer."""
    found = defaultdict(list)
    for row in rows:
        if row["unit"] == "s" and row["peer"]:
            found[row["group"], row["peer"]].append(row["ratio"])
    return found


def _verdict(missed):
    return "MISSED" if missed else "met"


def _cells(row):
    goals = [row["goal"] and f"{row['goal']:.3g}x", figure(row["limit"], row["unit"])]
    return [
        row["job"],
        figure(row["ours"], row["unit"]),
        row["peer"] or "",
        figure(row["theirs"], row["unit"]),
        ", ".join(str(count) for count in (row["threads"], row["peer_threads"]) if count),
        f"{row['ratio']:.2f}x" if row["ratio"] else "",
        ", ".join(filter(None, goals)),
        _verdict(is_missed(row)) if has_goal(row) else "",
    ]


def _aligned(rows):
    table = [["job", "tfcodec", "peer", "peer's", "threads", "ratio", "goal", ""]]
    table += map(_cells, rows)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in table:
        columns = zip(cells, "<><>>>><", widths, strict=True)
        yield "  ".join(f"{cell:{side}{width}}" for cell, side, width in columns).rstrip()


def lines(rows):
    """Each group, worst ratio first; then the groups' medians, and the goals that were missed."""
    for group in dict.fromkeys(row["group"] for row in rows):
        own = [row for row in rows if row["group"] == group]
        yield f"{group}:"
        yield from _aligned(sorted(own, key=lambda row: row["ratio"] or 0))
        yield ""
    missed, goals = [row for row in rows if is_missed(row)], sum(map(has_goal, rows))
    if missed:
        yield "missed:"
        yield from _aligned(missed)
        yield ""
    misses = len(missed)
    for (group, peer), values in ratios(rows).items():
        mean = geometric_mean(values)
        line = f"{group}, {len(values)} jobs beside {peer}: median {median(values):.2f}x"
        line += f", least {min(values):.2f}x, geometric mean {mean:.2f}x"
        if goal := MEAN_GOALS.get((group, peer)):
            goals, misses = goals + 1, misses + (mean < goal)
            line += f" (goal {goal}x: {_verdict(mean < goal)})"
        yield line
    yield f"goals met: {goals - misses} of {goals}"
