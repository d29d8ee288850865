"""Print any message, or the records of a file, as text."""

from __future__ import annotations

import argparse
import itertools
import re

import tfcodec
from tfcodec.cli import _contents, _input, _output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help=_contents.HELP)
    _input.add_type(parser)
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--head", type=_input.count, metavar="N", help="only the first N records")
    amount.add_argument(
        "--summary",
        action="store_true",
        help="the count, checksums and features or tags of records; "
        "the inputs, outputs, ops and parameters of a graph or a model",
    )
    _contents.add_skip_bad(parser)


def run(arguments: argparse.Namespace) -> int:
    with _output.Progress(None) as progress:
        progress.step(f"Reading {arguments.files[0]}")
        contents = _contents.Contents(arguments.files, arguments.skip_bad)
        if arguments.summary:
            from tfcodec.cli import _overview

            sections, fault = _overview.of(contents, arguments.type, progress)
        elif contents.has_records:
            _show_records(contents, arguments, progress)
            return 0
        else:
            message = contents.message(arguments.type)
            progress.step("Printing")
            text = _text(message)
    if not arguments.summary:
        _output.write(f"# proto-message: {message.DESCRIPTOR.full_name}\n")
        _output.write(text)
        return 0
    _output.write_sections(sections)
    if fault:
        raise _input.CommandError(fault)
    return 0


def _show_records(
    contents: _contents.Contents, arguments: argparse.Namespace, progress: _output.Progress
) -> None:
    progress.give_way_to_output()
    with contents.records(arguments.type, arguments.skip_bad) as records:
        for index, record in enumerate(itertools.islice(records, arguments.head)):
            start = "\n" if index else f"# proto-message: {record.DESCRIPTOR.full_name}\n"
            _output.write(f"{start}# record {index + len(records.skipped)}\n{_text(record)}")
            progress.count(index + 1, "record")
    _contents.report_skipped(records.skipped)


def _text(message: tfcodec.Message) -> str:
    from tfcodec import text_format

    return without_invisibles(text_format.MessageToString(message, print_unknown_fields=True))


def without_invisibles(text: str) -> str:
    """Text format that means the same, with no character that a terminal would act on.

    The format escapes only ASCII's control characters. Any others are inside quotes.
    """
    if text.isascii():
        return text
    return re.sub(r"[^\0-~]", lambda found: _escaped(found[0]), text)


def _escaped(char: str) -> str:
    return char if char.isprintable() else "".join(f"\\{byte:03o}" for byte in char.encode())
