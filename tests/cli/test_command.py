"""The `tfcodec` command as a whole, and `show` and `convert` on one message."""

import os
import re
import subprocess

import pytest

import corpus
import tfcodec
import upb
from command import COMMAND, failure, output, run, screen
from cost_cases import EXAMPLE, HOSTILE, hostile

CONFIG = corpus.DATA / "full.ConfigProto.pb"


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="graph.pb"):
        tfcodec.save(contents, tmp_path / name)
        return tmp_path / name

    return save


def test_show_prints_text_that_reads_back():
    text = output("show", "-", "--type", "ConfigProto", stdin=CONFIG.read_bytes()).decode()
    assert upb.text_format.Parse(text, upb.ConfigProto()) == corpus.parse(upb, CONFIG.name)
    assert output("show", EXAMPLE).startswith(b"# proto-message: tensorflow.CostGraphDef\nnode {")


@pytest.mark.parametrize("name", ["out.pbtxt", "out.json", "out.pb.gz"])
def test_convert_goes_by_extension_and_back(tmp_path, name):
    assert output("convert", EXAMPLE, tmp_path / name) == b""
    assert output("convert", tmp_path / name, "-") == EXAMPLE.read_bytes()


def test_convert_to_hex_gives_the_bytes_for_the_c_api(tmp_path):
    text, arguments = b"gpu_options { allow_growth: true }", ("--type", "ConfigProto")
    assert output("convert", "-", "-", "--to", "hex", *arguments, stdin=text) == b"32022001\n"
    output("convert", "-", tmp_path / "config.hex", *arguments, stdin=text)
    assert (tmp_path / "config.hex").read_text() == "32022001\n"


def test_convert_loses_unknown_fields_only_when_told_to(tmp_path):
    data, out = EXAMPLE.read_bytes() + b"\xf8\x07\x01", tmp_path / "out.json"
    assert "--drop-unknown" in failure("convert", "-", out, stdin=data)
    assert not out.exists()
    output("convert", "-", out, "--drop-unknown", stdin=data)
    assert tfcodec.load(out) == tfcodec.load(EXAMPLE)


def test_convert_sends_no_binary_to_a_terminal():
    assert "--to text" in screen("convert", EXAMPLE, "-")


@pytest.mark.parametrize(
    ("arguments", "stdin", "reason"),
    [
        (["show", "missing\n\x1b.pb"], b"", "missing\\n\\x1b.pb: No such file"),
        (["show", "-"], b"", "empty"),
        (["show", "-"], EXAMPLE.read_bytes()[:5000], "truncated"),
        (["show", "-"], b"item { id: 1 }", "give --type"),
        (["show", EXAMPLE, "--head", "0"], b"", "--head"),
        (["show", "-"], b"<html>", "HTML"),
        (["show", "-", "--type", "GraphDef"], b"node { nmae: 'a' }", "nmae"),
        (["show", EXAMPLE, "--type", "CostGraf"], b"", "did you mean CostGraphDef?"),
        (["convert", EXAMPLE, "out.xz"], b"", ".gz"),
        ([], b"", "COMMAND"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line(arguments, stdin, reason):
    assert reason in failure(*arguments, stdin=stdin)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGPIPE's errno")
@pytest.mark.parametrize(
    "arguments",
    [["show"], ["show", "--summary"], ["convert", "--to=hex"]],
    ids=str,
)
def test_a_closed_pipe_is_quiet(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, *arguments, EXAMPLE, *["-"] * (arguments[0] == "convert")]
    process = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


def test_names_stay_text_in_a_pipe_and_on_a_terminal(saved):
    arguments = ["show", saved(hostile())]
    # Only the command's own styles may reach the terminal.
    shown = re.sub(r"\x1b\[[0-9;]*m", "", screen(*arguments).rpartition("\x1b[2K")[2])
    for text in (output(*arguments).decode(), shown.replace("\r\n", "\n")):
        assert text.replace("\n", "").isprintable()
        assert HOSTILE[4] in text and "naïve 節" in text


def test_text_keeps_names_whole(saved):
    shown = tfcodec.text_format.Parse(output("show", saved(hostile())), tfcodec.CostGraphDef())
    assert [node.name for node in shown.node] == HOSTILE


def test_a_pipe_does_not_pay_for_rich():
    imports = run("show", EXAMPLE, PYTHONPROFILEIMPORTTIME="1").stderr.decode()
    assert "tfcodec.cli" in imports and not re.search(r"\b(rich|plotly|numpy|pyarrow)\b", imports)


def test_an_output_that_would_mislead_is_refused(tmp_path):
    path = tmp_path / "graph.pb"
    path.write_bytes(EXAMPLE.read_bytes())
    assert "compressed" in failure("convert", path, tmp_path / "out.hex.gz")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [EXAMPLE.read_bytes()]


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@pytest.mark.parametrize(("file", "redirection"), [(EXAMPLE, ">&-"), ("-", "<&-")])
def test_a_closed_stream_is_one_line_of_error(file, redirection):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "show", str(file)]
    process = subprocess.run(command, capture_output=True, check=False)
    assert (process.returncode, process.stderr) == (2, b"tfcodec: Bad file descriptor\n")
