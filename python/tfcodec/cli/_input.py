"""Arguments that several subcommands take."""

from __future__ import annotations

import argparse
import sys
from typing import BinaryIO

import tfcodec
from tfcodec._display import printable

# A type may be named without these.
_PACKAGES = (
    "tensorflow.",
    "",
    "tensorflow.profiler.",
    "tensorflow.serving.",
    "xla.",
    "third_party.tensorflow.python.keras.protobuf.",
)


class CommandError(tfcodec.Error):
    """Ends the command with one line on standard error."""


def source(name: str) -> str | BinaryIO:
    """What to load for a file argument: `-` is standard input."""
    return sys.stdin.buffer if name == "-" else name


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {text!r}")
    return min(int(text), sys.maxsize)


def add_type(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--type",
        type=_message_class,
        metavar="T",
        help="the message type, such as GraphDef (default: what the contents show)",
    )


def _message_class(name: str) -> type[tfcodec.Message]:
    for full_name in (package + name for package in _PACKAGES):
        try:
            return tfcodec.message_type(printable(full_name))
        except KeyError:
            continue
    from difflib import get_close_matches

    from tfcodec._native import schema_files

    known = [_short(full_name) for file in schema_files() for full_name in file.messages]
    nearest = get_close_matches(_short(name), known, n=1)
    hint = f"; did you mean {nearest[0]}?" if nearest else ""
    raise argparse.ArgumentTypeError(f"no message type is named {name!r}{hint}")


def _short(name: str) -> str:
    return min((name.removeprefix(package) for package in _PACKAGES), key=len)
