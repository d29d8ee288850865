"""Convert any message between binary, text, JSON and hex."""

from __future__ import annotations

import argparse
import io
import sys

import tfcodec
from tfcodec._files import paths as _paths
from tfcodec.cli import _input, _output
from tfcodec.cli.show import without_invisibles


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a file, a SavedModel directory, or -")
    parser.add_argument("output", metavar="OUT", help="a file, or -")
    _input.add_type(parser)
    parser.add_argument(
        "--to",
        choices=("binary", "text", "json", "hex"),
        help="the format to write (default: by OUT's extension, or else binary)",
    )
    parser.add_argument(
        "--drop-unknown",
        action="store_true",
        help="write text or JSON even if that loses unknown fields",
    )


def run(arguments: argparse.Namespace) -> int:
    output: str = arguments.output
    to = arguments.to
    to_terminal = output == "-" and sys.stdout.isatty()
    if to_terminal and to in (None, "binary"):
        raise _input.CommandError("a terminal cannot show binary: give --to text, json or hex")
    piped = io.BytesIO()
    target = piped if output == "-" else output
    with _output.Progress(2) as progress:
        progress.step(f"Reading {arguments.input}")
        message = tfcodec.load(_input.source(arguments.input), arguments.type)
        progress.step(f"Writing {output}")
        try:
            packing, suffix = _paths.suffixes(target)
            if to == "hex" or (to is None and suffix == ".hex"):
                _write_hex(message, target, packing)
            else:
                tfcodec.save(message, target, format=to, drop_unknown=arguments.drop_unknown)
        except ValueError as error:
            raise _input.CommandError(error) from error
    if output == "-":
        data = piped.getvalue()
        _output.write(without_invisibles(data.decode()) if to_terminal and to == "text" else data)
    return 0


def _write_hex(message: tfcodec.Message, target: _paths.Target, packing: str) -> None:
    if packing != "none":
        raise ValueError(f"{_paths.label(target)}hex is not written compressed")
    with _paths.writing(target) as file:
        file.write(f"{message.SerializeToString().hex()}\n".encode())
