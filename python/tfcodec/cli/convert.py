"""Convert a message between binary, text, JSON and hex; records to JSON Lines, Parquet or CSV."""

from __future__ import annotations

import argparse
import io
import os
import sys
from typing import TYPE_CHECKING

import tfcodec
from tfcodec import _native
from tfcodec._files import expansion
from tfcodec._files import paths as _paths
from tfcodec.cli import _contents, _input, _output
from tfcodec.cli._input import CommandError
from tfcodec.cli.show import without_invisibles

if TYPE_CHECKING:
    from typing import Any

_OF_MESSAGES = ("binary", "text", "json", "hex")
_OF_RECORDS = ("jsonl", "csv", "parquet")
_BY_SUFFIX = {
    ".hex": "hex",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", metavar="IN", nargs="+", help=_contents.HELP)
    parser.add_argument("output", metavar="OUT", help="a file, or -")
    _input.add_type(parser)
    parser.add_argument(
        "--to",
        choices=_OF_MESSAGES + _OF_RECORDS,
        help="the format to write (default: by OUT's extension, or else binary; jsonl for records)",
    )
    parser.add_argument(
        "--drop-unknown",
        action="store_true",
        help="write text or JSON even if that loses unknown fields",
    )
    _contents.add_skip_bad(parser)


def run(arguments: argparse.Namespace) -> int:
    with _output.Progress(None) as progress:
        progress.step(f"Reading {arguments.inputs[0]}")
        packing, suffix = _paths.suffixes(arguments.output)
        to = arguments.to or _BY_SUFFIX.get(suffix)
        contents = _contents.Contents(arguments.inputs, arguments.skip_bad)
        # A folder can hold both a model and the log of its training.
        if contents.has_records or (to in _OF_RECORDS and os.path.isdir(contents.name)):
            _convert_records(contents, to, packing, arguments, progress)
        else:
            _convert_message(contents, to, packing, arguments, progress)
    return 0


def _convert_message(
    contents: _contents.Contents,
    to: Any,
    packing: str,
    arguments: argparse.Namespace,
    progress: _output.Progress,
) -> None:
    output: str = arguments.output
    to_terminal = output == "-" and sys.stdout.isatty()
    if to_terminal and to in (None, "binary"):
        raise CommandError("a terminal cannot show binary: give --to text, json or hex")
    message = contents.message(arguments.type)
    if to in _OF_RECORDS:
        found = message.DESCRIPTOR.name
        raise CommandError(f"{contents.name}: {to} is for records, and this is one {found}")
    progress.step(f"Writing {output}")
    piped = io.BytesIO()
    target = piped if output == "-" else output
    if to != "hex":
        tfcodec.save(message, target, format=to, drop_unknown=arguments.drop_unknown)
    elif packing != "none":
        raise CommandError(f"{_paths.label(target)}hex is not written compressed")
    else:
        with _paths.writing(target) as file:
            file.write(f"{message.SerializeToString().hex()}\n".encode())
    if output == "-":
        progress.give_way_to_output()
        data = piped.getvalue()
        _output.write(without_invisibles(data.decode()) if to_terminal and to == "text" else data)


def _convert_records(
    contents: _contents.Contents,
    to: str | None,
    packing: str,
    arguments: argparse.Namespace,
    progress: _output.Progress,
) -> None:
    output: str = arguments.output
    to = to or ("jsonl" if output == "-" else None)
    if to not in _OF_RECORDS:
        raise CommandError(
            f"{contents.name}: records convert to .jsonl, .csv or .parquet: "
            "give OUT such an extension, or --to"
        )
    # As when a shell expands a pattern and OUT is forgotten.
    if os.path.isfile(output) and expansion.record_files([output]):
        raise CommandError(f"{output}: this would replace a record file")
    to_terminal = output == "-" and sys.stdout.isatty()
    if to == "parquet" and (to_terminal or packing != "none"):
        raise CommandError("Parquet is binary and compressed already: write it to a .parquet file")
    if output == "-":
        progress.give_way_to_output()
    target = _output.StandardOutput() if output == "-" else output
    with _paths.writing(target, packing) as file:
        if to == "jsonl":
            skipped = _write_lines(contents, file, arguments, progress)
        else:
            from tfcodec.cli import _tabular

            with contents.paths() as paths:
                scan = _tabular.scan(paths, arguments.type, arguments.skip_bad)
                if to == "csv":
                    _tabular.write_csv(scan, file, progress, to_terminal=to_terminal)
                else:
                    _tabular.write_parquet(scan, file, progress)
                skipped = [f"{path}: {reason}" for path, reason in scan.skipped.items()]
    _contents.report_skipped(skipped)


def _write_lines(
    contents: _contents.Contents,
    file: _native.Output,
    arguments: argparse.Namespace,
    progress: _output.Progress,
) -> list[str]:
    count = 0
    with contents.records(arguments.type, arguments.skip_bad) as records:
        while lines := _native.json_lines(records, drop_unknown=arguments.drop_unknown):
            file.write(lines)
            progress.count(count := count + lines.count(b"\n"), "record")
    return [str(error) for error in records.skipped]
