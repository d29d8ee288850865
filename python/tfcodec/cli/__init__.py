"""The `tfcodec` command.

Each subcommand is a module whose docstring is its help, with `add_arguments(parser)` and a
`run(arguments)` that returns the exit status. All are imported at every start, so each leaves
heavy imports to `run`.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import tfcodec
from tfcodec._display import printable
from tfcodec.cli import convert, cost, diff, show, signatures

COMMANDS = (cost, diff, show, convert, signatures)

BAD_INPUT = 2
# What a shell reports for a process that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
CLOSED_PIPE = 141
_OPTIONS = {
    "give the type": "give --type",
    "drop_unknown=True": "--drop-unknown",
    "(graph=)": "(--graph)",
    "(max_size=)": "(max_size= raises it, in Python)",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {printable(message)} (see {self.prog} --help)\n")


class _Version(argparse.Action):
    """Looks the version up only when it is asked for."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"tfcodec {tfcodec.__version__}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="tfcodec", description="Read, convert and analyse TensorFlow's files.")
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in COMMANDS:
        name = module.__name__.rpartition(".")[2]
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    _fill_closed_streams()
    arguments = _parser().parse_args(argv)
    try:
        status: int = arguments.run(arguments)
    except BrokenPipeError:
        _drop_output()
        return CLOSED_PIPE
    except KeyboardInterrupt:
        return INTERRUPTED
    except (tfcodec.Error, OSError, MemoryError, ValueError) as error:
        print(f"tfcodec: {printable(_reason(error))}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        return BAD_INPUT
    return status


def _fill_closed_streams() -> None:
    """Python has None for a closed stream. These fail as a closed one does, except for errors."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")


def _drop_output() -> None:
    """Python flushes standard output once more as it exits, and would complain again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _reason(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    # The library's advice names keywords, where the command has options.
    reason = str(error)
    for keyword, option in _OPTIONS.items():
        reason = reason.replace(keyword, option)
    return reason or "out of memory"
