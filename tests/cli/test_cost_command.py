"""`tfcodec cost` and `tfcodec diff`."""

import itertools
import json
import os
import re

import pytest

import corpus
import tfcodec
from command import failure, on_terminal, output, run, screen
from cost_cases import EXAMPLE, HOSTILE, WARM, hostile, message, node, ran, stats, write_events
from tfcodec.cli import main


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
    assert report["top_scopes"] == [
        scope._asdict() for scope in graph.top(3, group="scope", depth=2)
    ]
    peaks = {device["device"]: device["peak"] for device in report["peak_memory"]["devices"]}
    assert peaks == {name: device.peak for name, device in graph.peak_memory().items()}


def test_cost_of_a_traced_loop_has_every_iteration_and_by_compute_cost_one():
    path = corpus.path("while_v1.RunMetadata.pb")
    text = output("cost", path).decode()
    assert "traced" in text.splitlines()[1] and "Critical path: 53.51 ms" in text
    assert "slack" in text and "waiting" in text and "(measured)" in text
    text = output("cost", path, "--by", "compute_cost").decode()
    assert "maximum" in text.splitlines()[1] and "Critical path: at least 45.65 ms" in text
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
    paths = [saved(message(node("n", cost)), f"{cost}.pb") for cost in (before, after)]
    process = run("diff", *paths, "--fail-over", limit)
    assert (process.returncode, len(process.stderr.splitlines())) == (status, status)
    assert b"Time changed" in process.stdout
    assert b"Infinity" not in output("diff", *paths, "--json")


def test_a_trace_without_edges_is_ranked_and_says_what_the_path_needs(saved):
    trace = saved(stats(ran("slow", 1, 900), ran("quick", 901, 5)))
    text = output("cost", trace).decode()
    assert "slow" in text and "(--graph)" in text and "Peak memory: unknown" in text
    graph = saved(
        tfcodec.GraphDef(node=[{"name": "slow"}, {"name": "quick", "input": ["slow"]}]), "g.pbtxt"
    )
    assert b"Critical path: 905" in output("cost", trace, "--graph", graph)


@pytest.mark.parametrize("option", ["--html", "--trace", "--save"])
def test_an_output_never_replaces_the_input(saved, option):
    path = saved(tfcodec.load(WARM))
    assert "replace the graph" in failure("cost", path, option, path)
    assert path.read_bytes() == WARM.read_bytes()


def test_several_files_are_steps(saved):
    paths = [saved(stats(ran("a", 1, length)), f"{length}.pb") for length in (5, 9, 70)]
    report = json.loads(output("cost", *paths, "--json"))
    assert (report["timing"], report["step_time"], report["time"]) == ("traced", 9, 9)


def test_a_chrome_trace_has_every_execution_and_no_overlap_on_a_thread(tmp_path):
    assert (
        output("cost", WARM, "--trace", tmp_path / "t.json", "--save", tmp_path / "c.pbtxt") == b""
    )
    graph = tfcodec.CostGraph.load(WARM)
    assert tfcodec.load(tmp_path / "c.pbtxt") == graph.to_message()
    events = json.loads((tmp_path / "t.json").read_bytes())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert sorted(event["dur"] for event in slices) == sorted(graph.executions.to_list("duration"))
    critical = sum(event["dur"] for event in slices if event["cat"] == "critical_path")
    assert critical == pytest.approx(graph.critical_path().cost)
    slices.sort(key=lambda event: (event["tid"], event["ts"]))
    for first, second in itertools.pairwise(slices):
        assert first["tid"] != second["tid"] or first["ts"] + first["dur"] <= second["ts"] + 1e-6


def test_a_chrome_trace_keeps_names_whole(saved):
    path = saved(stats(*(ran(name, start, 1) for start, name in enumerate(HOSTILE))))
    events = json.loads(output("cost", path, "--trace", "-"))["traceEvents"]
    assert [event["name"] for event in events if event["ph"] == "X"] == HOSTILE


def test_the_gate_passes_the_same_code_and_fails_a_slower_model(capsys):
    runs = os.path.join(os.environ.get("TFCODEC_SHARED") or pytest.skip("no corpus"), "corpus/runs")
    same, slower = [f"same_{letter}" for letter in "abcd"], ["slower_a", "slower_b"]
    for before, after in itertools.product(same, same + slower):
        for gate in ("--fail-over=10", "--fail-memory-over=0"):
            assert main(["diff", f"{runs}/{before}", f"{runs}/{after}", gate]) == (after in slower)
    assert "Before: 6 steps, of " in capsys.readouterr().out
    steps = [f"{runs}/convnet_step{step}.RunMetadata.pb.gz" for step in (0, 29)]
    assert main(["diff", *steps, "--fail-over=0"]) == 0
    assert main(["diff", *steps, "--fail-over=10", "--by=compute_cost"]) == 1


def test_the_memory_gate_refuses_to_pass_what_it_cannot_see(saved):
    trace = saved(stats(ran("a", 1, 5)))
    assert "sizes" in failure("diff", trace, trace, "--fail-memory-over", 5)


def test_without_sizes_the_memory_gate_compares_recorded_peaks(saved):
    used = [[{"allocation_records": [{"alloc_bytes": size}]}] for size in (100, 120)]
    paths = [
        saved(stats(ran("a", 1, 5, memory=own)), f"{index}.pb") for index, own in enumerate(used)
    ]
    assert [run("diff", *paths, "--fail-memory-over", limit).returncode for limit in (19, 20)] == [
        1,
        0,
    ]


def test_a_long_name_with_many_faults_is_written_whole_once(saved):
    path = saved(message(node("x" * 4000, 1, after=range(7, 1007))))
    written = run("cost", path, "--json").stdout
    assert len(json.loads(written)["faults"]) == 1000 and len(written) < 1e6


@pytest.mark.parametrize(
    ("arguments", "stdin", "reason"),
    [
        (["cost", "missing\n\x1b.pb"], b"", "No such file"),
        (["cost", "-"], b"", "empty"),
        (["cost", "-"], EXAMPLE.read_bytes()[:5000], "truncated"),
        (["cost", "-"], b"step_stats { dev_stats {} }", "FULL_TRACE"),
        (["cost", corpus.DATA / "full.ConfigProto.pb"], b"", "ConfigProto"),
        (["cost", EXAMPLE, "--tag", "a"], b"", "no event file"),
        (["cost", EXAMPLE, "--top", "0"], b"", "--top"),
        (["cost", EXAMPLE, "--step", "9" * 30], b"", "--step"),
        (["cost", EXAMPLE, "--html", "missing/page.html"], b"", "missing/page.html"),
        (["cost", EXAMPLE, "--trace", "-"], b"", "needs a profile or a trace"),
        (["cost", WARM, "--trace", "-", "--json"], b"", "same place"),
        (["diff", "-", "-"], b"", "standard input"),
        (["diff", EXAMPLE, EXAMPLE, "--fail-over", "nan"], b"", "percentage"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line(arguments, stdin, reason):
    assert reason in failure(*arguments, stdin=stdin)


@pytest.mark.parametrize("command", ["cost", "diff"])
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
    assert [stop["name"] for stop in report["critical_path"]["nodes"]] == HOSTILE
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
