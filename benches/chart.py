"""The README's chart: a bar for each job, as long as its ratio to upb."""

from html import escape

import table

WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 940, 460, 190, 62, 25, 16
OURS, RULE = "#d9590b", "#57606a"
TITLE = "Whole programs, parse included, on one thread: times as fast as google.protobuf (upb)"


def text(x, y, words, extra=""):
    return f'<text x="{x:.0f}" y="{y}"{extra and " " + extra}>{escape(words)}</text>'


def lines(rows):
    bottom = TOP + ROW * len(rows)
    scale = (WIDTH - LEFT - RIGHT) / max(1, *(row["ratio"] for row in rows))
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 10}" role="img"'
        ' font-family="sans-serif" font-size="12" fill="#1f2328">'
    )
    yield f"<title>{TITLE}</title>"
    yield f'<rect width="{WIDTH}" height="{bottom + 10}" rx="6" fill="white"/>'
    yield text(16, 26, TITLE, 'font-size="14" font-weight="bold"')
    for index, row in enumerate(sorted(rows, key=lambda row: -row["ratio"])):
        y, length = TOP + ROW * index, row["ratio"] * scale
        ours, theirs = table.figure(row["ours"]), table.figure(row["theirs"])
        yield text(LEFT - 10, y + BAR - 4, row["job"], 'text-anchor="end"')
        yield f'<rect x="{LEFT}" y="{y}" width="{length:.1f}" height="{BAR}" fill="{OURS}"/>'
        label = f"{table.times(row['ratio'])}: {ours}, not {theirs}"
        yield text(LEFT + max(length, scale) + 6, y + BAR - 4, label)
    even = LEFT + scale
    yield f'<path d="M{even:.1f} {TOP - 6}V{bottom}" stroke="{RULE}" stroke-dasharray="3"/>'
    yield text(even, TOP - 11, "upb", f'text-anchor="middle" fill="{RULE}"')
    yield "</svg>"


def draw(rows):
    return "\n".join(lines(rows)) + "\n"
