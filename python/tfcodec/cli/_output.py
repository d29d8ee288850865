"""What the command writes. Only a terminal gets rich's tables and progress bar, or its import."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from tfcodec._display import Section, counted, printable

if TYPE_CHECKING:
    import rich.progress

PATIENCE_SECONDS = 0.5
"""Work that ends sooner shows no progress bar."""


def write(data: str | bytes) -> None:
    """Write to standard output. Text is UTF-8, whatever the locale."""
    rest = memoryview(data.encode() if isinstance(data, str) else data)
    # Under `python -u` the stream is raw, and may take only a part.
    while rest:
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


class StandardOutput:
    """Standard output as a file that keeps nothing back."""

    def write(self, data: bytes) -> int:
        write(data)
        return len(data)


def write_json(value: object) -> None:
    import json

    write(json.dumps(value, indent=2) + "\n")


def write_sections(sections: Iterable[Section]) -> None:
    if not sys.stdout.isatty():
        write("\n\n".join(section.text() for section in sections) + "\n")
        return
    from rich import box
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table

    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        for index, section in enumerate(sections):
            console.print("\n" * (index > 0) + section.title, style="bold")
            table = Table(box=box.SIMPLE_HEAD, show_edge=False, header_style="dim")
            for name, numeric in zip(section.columns, section.numeric, strict=True):
                if numeric:
                    table.add_column(name, justify="right", no_wrap=True, style="cyan")
                else:
                    table.add_column(name, overflow="fold")
            for row in section.rows:
                table.add_row(*row)
            if section.rows:
                console.print(Padding(table, (0, 0, 0, 1), expand=False))
            for note in section.notes:
                console.print(Padding(note, (0, 0, 0, 2), expand=False))
    write(capture.get())


class Progress:
    """A bar of `steps` steps on standard error, if that is a terminal and the work goes on.

    With no number of steps, it shows what was counted so far.
    """

    def __init__(self, steps: int | None) -> None:
        self._steps, self._done, self._doing = steps, -1, ""
        self._count, self._noun = 0, ""
        self._bar: rich.progress.Progress | None = None
        self._timer = threading.Timer(PATIENCE_SECONDS, self._show)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._bar:
            self._bar.stop()

    def give_way_to_output(self) -> None:
        """End the bar if output is about to go to the terminal, which shows progress by itself."""
        if sys.stdout.isatty():
            self.__exit__()

    def count(self, count: int, noun: str) -> None:
        """Say how many things are done. It is cheap enough to call for each."""
        self._count, self._noun = count, noun

    def step(self, doing: str) -> None:
        """Begin the next step."""
        self._done, self._doing = self._done + 1, printable(doing)
        self._update()

    def _update(self) -> None:
        if bar := self._bar:
            bar.update(bar.task_ids[0], completed=self._done, description=self._doing)

    def _show(self) -> None:
        from rich import progress
        from rich.console import Console

        def amount() -> str:
            return counted(self._count, self._noun) if self._noun else ""

        class Amount(progress.ProgressColumn):
            def render(self, task: progress.Task) -> str:
                return amount()

        bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            Amount() if self._steps is None else progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task("", total=self._steps)
        self._bar = bar
        self._update()
        bar.start()
