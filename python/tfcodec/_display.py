"""Titled tables, as plain text and as HTML, and the units in them.

Cells hold users' text. It is escaped and cut short here, once, on its way out.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

# The longest title or note that is shown whole.
_SENTENCE = 1000


def printable(text: str) -> str:
    """`text` with control and other invisible characters written as Python escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shortened(text: str, limit: int = 240) -> str:
    """`text` made printable, with its middle left out if it is longer than `limit`."""
    if len(text) <= limit:
        return printable(text)
    start, end = text[: limit // 2], text[-(limit // 4) :]
    left_out = len(text) - len(start) - len(end)
    return printable(f"{start}...({left_out:,} more characters)...{end}")


def size(count: int) -> str:
    for power, unit in ((40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")):
        if abs(count) >> power:
            return f"{count / 2**power:,.2f} {unit}"
    return f"{count} B"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Section:
    """A title, a table and notes under it. A column whose name starts with `>` holds numbers."""

    def __init__(
        self,
        title: str,
        columns: Sequence[str] = (),
        rows: Iterable[Sequence[str]] = (),
        notes: Iterable[str] = (),
    ) -> None:
        self.title = shortened(title, _SENTENCE)
        self.columns = [column.removeprefix(">") for column in columns]
        self.numeric = [column.startswith(">") for column in columns]
        self.rows = [[shortened(cell) for cell in row] for row in rows]
        self.notes = [shortened(note, _SENTENCE) for note in notes]

    def text(self) -> str:
        table = [self.columns, *self.rows] if self.rows else []
        # One very long name must not pad every other row.
        widths = [min(max(map(len, column)), 100) for column in zip(*table, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in self.numeric]
        lines = [
            "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True))
            for row in table
        ]
        return "\n".join([self.title, *(f"  {line.rstrip()}" for line in lines + self.notes)])

    def html(self) -> str:
        from html import escape

        def line(tag: str, row: Sequence[str]) -> str:
            cells = (
                f'<{tag} style="text-align:{"right" if numeric else "left"}">{escape(cell)}</{tag}>'
                for cell, numeric in zip(row, self.numeric, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows)
        table = f"<table><thead>{line('th', self.columns)}</thead><tbody>{body}</tbody></table>"
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        # Notebooks would otherwise typeset what stands between two dollar signs.
        return (
            f'<section class="tex2jax_ignore mathjax_ignore"><h4>{escape(self.title)}</h4>'
            f"{table if self.rows else ''}{notes}</section>"
        )


class Displayed:
    """An object that prints as its sections, in a terminal and in a notebook."""

    __slots__ = ()

    def _sections(self, limit: int = 10) -> list[Section]:
        """Each table has at most `limit` rows."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(section.text() for section in self._sections())

    def _repr_html_(self) -> str:
        return "".join(section.html() for section in self._sections())


def more(count: int, limit: int) -> list[str]:
    """The note under a table that shows `limit` of `count` rows."""
    return [f"and {count - limit:,} more"] if count > limit else []
