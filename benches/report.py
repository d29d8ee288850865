"""Prints each goal as met or missed, from what `pytest benches --json` wrote.

Of several files, a later one's rows replace an earlier one's.
"""

import argparse
import json
import re
from pathlib import Path
from statistics import geometric_mean, median

import chart
import table

BENCHES = Path(__file__).parent
PAGE = BENCHES.parent / "docs" / "performance.md"
SUMMARIES = {"programs": "whole programs, parse included", "operations": "single operations"}
HEADER = [
    ["job", "tfcodec", "peer", "peer's", "threads", "ratio"],
    ["---", "--:", "---", "--:", "--:", "--:"],
]


def merge(paths):
    rows, unfinished = {}, {}
    for path in paths:
        run = json.loads(path.read_text())
        rows |= {(row["group"], row["job"], row["peer"]): row for row in run["rows"]}
        rerun = {f"test_{row['group']}.py" for row in run["rows"]}
        unfinished = {test: why for test, why in unfinished.items() if file_of(test) not in rerun}
        unfinished |= run["unfinished"]
    return list(rows.values()), unfinished, run["machine"]


def file_of(test):
    return Path(test.partition("::")[0]).name


def markdown(*rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def summary(rows, group):
    ratios = table.ratios(rows)[group, "upb"]
    least, mean = table.times(min(ratios)), table.times(geometric_mean(ratios))
    job = f"{len(ratios)} {SUMMARIES[group]}: the median (least {least}, geometric mean {mean}"
    if slower := sum(ratio < 1 for ratio in ratios):
        job += f"; upb is faster in {slower}"
    return [f"{job})", "", "upb", "", "1, 1", table.times(median(ratios))]


def headlines(rows):
    """The row of each headline job that has its fastest peer, the codec's first."""
    best = {}
    for row in sorted(rows, key=lambda row: -(row["ratio"] or 0)):
        if row["headline"] and row["peer"]:
            best[row["group"], row["job"]] = row
    order = {"codec": 0, "formats": 1, "footprint": 2, "operations": 4}
    for row in sorted(best.values(), key=lambda row: (order.get(row["group"], 3), row["group"])):
        yield cells(row)


def cells(row):
    ours, theirs = (table.figure(row[side], row["unit"]) for side in ("ours", "theirs"))
    threads = f"{row['threads']}, {row['peer_threads']}"
    return [row["job"], ours, row["peer"], theirs, threads, table.times(row["ratio"])]


def fill(path, parts):
    page = path.read_text(encoding="utf-8")
    for name, part in parts.items():
        start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
        before, _, after = re.split(f"(?s)({start}.*{end})", page)
        page = f"{before}{start}\n\n{part}\n\n{end}{after}"
    path.write_text(page, encoding="utf-8")


def write_page(rows, machine):
    results = [*(summary(rows, group) for group in SUMMARIES), *headlines(rows)]
    goals = [row for row in rows if table.has_goal(row)]
    missed = sum(map(table.is_missed, goals))
    parts = {
        "results": markdown(*HEADER, *results)
        + f"\n\nOf the {len(goals)} rows that have a goal, this run missed {missed}.",
        "machine": markdown(["measured with", ""], ["---", "---"], *machine.items()),
    }
    fill(PAGE, parts)
    if speeds := [row for row in rows if row["group"] in ("columns", "datasets") and row["peer"]]:
        # The headline jobs are in the other table, and one job's memory speaks for all.
        shown = [
            row for row in speeds if not row["headline"] and (row["unit"] == "s" or row["limit"])
        ]
        fill(PAGE.with_name("tables.md"), {"speed": markdown(*HEADER, *map(cells, shown))})
    drawing = chart.draw([row for row in rows if row["group"] == "programs"])
    PAGE.with_name("speed.svg").write_text(drawing, encoding="utf-8")
    print(f"wrote speed.svg, and {len(results)} rows in {PAGE.name}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("--write", action="store_true", help="update the manual's table and chart")
    options = parser.parse_args()
    rows, unfinished, machine = merge(options.results)
    print(*table.lines([row for row in rows if table.has_goal(row)]), sep="\n")
    for test, outcome in unfinished.items():
        print(f"not measured ({outcome}): {test}")
    groups = {path.stem.removeprefix("test_") for path in BENCHES.glob("test_*.py")}
    absent = groups - {row["group"] for row in rows}
    if absent:
        print("groups not run:", ", ".join(sorted(absent)))
    if options.write:
        if needed := absent & SUMMARIES.keys():
            parser.error(f"--write needs the results of {' and '.join(sorted(needed))}")
        write_page(rows, machine)


if __name__ == "__main__":
    main()
