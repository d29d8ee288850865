"""The `tfcodec` command: cost, diff, show and convert."""

import json
import os
import re
import subprocess

import pytest

import corpus
import tfcodec
import upb
from command import COMMAND, failure, on_terminal, output, run, screen
from cost_cases import EXAMPLE, HOSTILE, hostile, message, node, write_events

CONFIG = corpus.DATA / "full.ConfigProto.pb"


@pytest.fixture
def saved(tmp_path):
    def save(contents, name="graph.pb"):
        tfcodec.save(contents, tmp_path / name)
        return tmp_path / name

    return save


def test_cost_prints_every_part_with_units_and_no_escapes():
    text = output("cost", EXAMPLE, FORCE_COLOR="1", LC_ALL="C").decode()
    for part in (
        "196 nodes",
        "54.86 ms of compute_cost",
        "Top devices",
        "Top nodes",
        "Top scopes",
        "Critical path: 44.87 ms",
        "Peak memory (estimate)",
        "MiB on /job:localhost/replica:0/task:0/device:CPU:1",
    ):
        assert part in text
    assert text.replace("\n", "").isprintable()
    assert output("cost", "-", stdin=EXAMPLE.read_bytes()).decode() == text


def test_cost_as_json_has_the_librarys_figures():
    report = json.loads(output("cost", EXAMPLE, "--json", "--top", 3, "--depth", 2))
    graph = tfcodec.CostGraph.load(EXAMPLE)
    assert (report["nodes"], report["total_cost"]) == (196, 54_863)
    assert report["critical_path"]["cost"] == 44_869
    assert report["top_scopes"] == [it._asdict() for it in graph.top(3, group="scope", depth=2)]
    peaks = {it["device"]: it["peak"] for it in report["peak_memory"]["devices"]}
    assert peaks == {name: it.peak for name, it in graph.peak_memory().items()}


def test_cost_of_a_traced_loop_shows_a_lower_bound_and_total_times():
    text = output("cost", corpus.path("while_v1.RunMetadata.pb")).decode()
    assert "Critical path: at least 45.65 ms" in text
    assert "Top nodes by total_time" in text and "Top ops" in text


def test_cost_and_diff_pick_runs_of_an_event_file(tmp_path):
    runs = [("a", 1, message(node("n", 10))), ("b", 2, message(node("n", 30)))]
    events = write_events(tmp_path / "events", runs)
    assert b"'b' at step 2" in output("cost", events)
    assert json.loads(output("cost", events, "--step", 1, "--json"))["tag"] == "a"
    report = json.loads(output("diff", events, events, "--tags", "a", "b", "--json"))
    assert report["time"] == [{"name": "n", "before": 10, "after": 30}]
    assert b"A is the run 'a' at step 1" in output("diff", events, events, "--steps", 1, 2)


def test_cost_of_a_faulty_graph_prints_what_is_right_and_fails(saved):
    path = saved(message(node("a", 7, after=["b"]), node("b", after=["a"])))
    assert '"a", "b"' in failure("cost", path)
    report = json.loads(run("cost", path, "--json").stdout)
    assert (report["total_cost"], report["critical_path"], report["peak_memory"]) == (7, None, None)
    assert report["faults"][0]["kind"] == "cycle"


@pytest.mark.parametrize(
    ("before", "after", "limit", "status"),
    [
        (1000, 1073, "7.3", 0),
        (1000, 1074, "7.3%", 1),
        (9, 1, "0", 0),
        (0, 1, "500", 1),
        (0, 0, "0", 0),
    ],
)
def test_diff_fails_only_when_cost_grows_past_the_limit(saved, before, after, limit, status):
    paths = [saved(message(node("n", it)), f"{it}.pb") for it in (before, after)]
    process = run("diff", *paths, "--fail-over", limit)
    assert (process.returncode, len(process.stderr.splitlines())) == (status, status)
    assert b"Time changed" in process.stdout
    assert b"Infinity" not in output("diff", *paths, "--json")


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
        (["cost", "missing\n\x1b.pb"], b"", "missing\\n\\x1b.pb: No such file"),
        (["cost", "-"], b"", "empty"),
        (["cost", "-"], EXAMPLE.read_bytes()[:5000], "truncated"),
        (["cost", "-"], b"step_stats { dev_stats {} }", "build_cost_model"),
        (["cost", CONFIG], b"", "ConfigProto"),
        (["cost", corpus.DATA], b"", "directory"),
        (["cost", EXAMPLE, "--tag", "a"], b"", "no event file"),
        (["cost", EXAMPLE, "--top", "0"], b"", "--top"),
        (["cost", EXAMPLE, "--step", "9" * 30], b"", "--step"),
        (["cost", EXAMPLE, "--html", "missing/page.html"], b"", "missing/page.html"),
        (["diff", "-", "-"], b"", "standard input"),
        (["diff", EXAMPLE, EXAMPLE, "--fail-over", "nan"], b"", "percentage"),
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
    [["cost"], ["cost", "--json"], ["diff", EXAMPLE], ["show"], ["convert", "--to=hex"]],
    ids=str,
)
def test_a_closed_pipe_is_quiet(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, *arguments, EXAMPLE, *["-"] * (arguments[0] == "convert")]
    process = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (process.returncode, process.stderr) == (141, b"")


@pytest.mark.parametrize("command", ["cost", "diff", "show"])
def test_names_stay_text_in_a_pipe_and_on_a_terminal(saved, command):
    arguments = [command, *[EXAMPLE] * (command == "diff"), saved(hostile())]
    # Only the command's own styles may reach the terminal.
    shown = re.sub(r"\x1b\[[0-9;]*m", "", screen(*arguments).rpartition("\x1b[2K")[2])
    for text in (output(*arguments).decode(), shown.replace("\r\n", "\n")):
        assert text.replace("\n", "").isprintable()
        assert HOSTILE[4] in text and "naïve 節" in text


def test_json_and_text_keep_names_whole(saved):
    path = saved(hostile())
    report = json.loads(output("cost", path, "--json"))
    assert [it["name"] for it in report["critical_path"]["nodes"]] == HOSTILE
    assert tfcodec.CostGraph.load(output("show", path)).nodes.to_list("name") == HOSTILE


def test_a_terminal_gets_tables_and_on_long_work_a_progress_bar():
    with on_terminal("cost", "-") as (process, read):
        assert "0/2" in read(until=b"0/2")
        process.stdin.write(EXAMPLE.read_bytes())
        process.stdin.close()
        assert "───" in read()
    assert process.returncode == 0


def test_a_pipe_does_not_pay_for_rich():
    imports = run("cost", EXAMPLE, PYTHONPROFILEIMPORTTIME="1").stderr.decode()
    assert "tfcodec.cli" in imports and not re.search(r"\b(rich|plotly|numpy)\b", imports)


def test_an_output_that_would_mislead_or_replace_the_input_is_refused(tmp_path):
    path = tmp_path / "graph.pb"
    path.write_bytes(EXAMPLE.read_bytes())
    assert "replace the graph" in failure("cost", path, "--html", path)
    assert "compressed" in failure("convert", path, tmp_path / "out.hex.gz")
    assert [it.read_bytes() for it in tmp_path.iterdir()] == [EXAMPLE.read_bytes()]


@pytest.mark.skipif(os.name != "posix", reason="needs sh")
@pytest.mark.parametrize(("file", "redirection"), [(EXAMPLE, ">&-"), ("-", "<&-")])
def test_a_closed_stream_is_one_line_of_error(file, redirection):
    command = ["sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, "show", str(file)]
    process = subprocess.run(command, capture_output=True, check=False)
    assert (process.returncode, process.stderr) == (2, b"tfcodec: Bad file descriptor\n")
