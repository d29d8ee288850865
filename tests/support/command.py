"""Runs the `tfcodec` command in a process of its own, as a user does."""

import contextlib
import os
import subprocess
import sys

import pytest

COMMAND = [sys.executable, "-m", "tfcodec"]


def run(*arguments, stdin=b"", **environment):
    """The finished process, whose output is bytes."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env={**os.environ, **environment},
        check=False,
    )


def output(*arguments, **options):
    """The standard output of a run that must succeed in silence."""
    process = run(*arguments, **options)
    assert (process.returncode, process.stderr) == (0, b"")
    return process.stdout


def failure(*arguments, **options):
    """The one line of a run that must fail on its input."""
    process = run(*arguments, **options)
    (line,) = process.stderr.decode().splitlines()
    assert process.returncode == 2 and line.isprintable()
    return line


@contextlib.contextmanager
def on_terminal(*arguments):
    """A running process, whose input is a pipe, and a function that reads its screen so far."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    screen = bytearray()

    def read(until=None):
        with contextlib.suppress(OSError):  # Linux's way of saying that the process has ended.
            while not (until and until in screen) and (data := os.read(ours, 1 << 16)):
                screen.extend(data)
        return screen.decode(errors="replace")

    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "200", "PYTHONUTF8": "1"}
    streams = {"stdin": subprocess.PIPE, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment, **streams) as process:
        os.close(theirs)
        yield process, read
    os.close(ours)


def screen(*arguments):
    """All that a run writes to a terminal."""
    with on_terminal(*arguments) as (_, read):
        return read()
