"""What `CostGraph.load` takes, and what a graph is saved as."""

import gzip
import io
import multiprocessing
import os
import signal
import threading

import pytest

import corpus
import tfcodec
from cost_cases import EXAMPLE, WARM, message, node, ran, real, rows, stats, times, write_events
from isolation import isolated
from tfcodec import CostGraph, CostGraphError


def costing(cost):
    return message(node("a", cost))


@pytest.mark.parametrize("name", ["g.pb", "g.pbtxt", "g.json", "g.pb.gz", "g.pbtxt.gz"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_every_format_loads_from_a_path_a_file_and_bytes(tmp_path, name, wrapped):
    parsed, path = tfcodec.load(EXAMPLE), tmp_path / name
    tfcodec.save(tfcodec.RunMetadata(cost_graph=parsed) if wrapped else parsed, path)
    with path.open("rb") as file:
        for source in (path, str(path), file, path.read_bytes()):
            assert rows(CostGraph.load(source).edges) == rows(real("mlp_2dev").edges)


def test_a_message_of_either_library_loads_as_a_copy(pb):
    parsed = pb.CostGraphDef.FromString(EXAMPLE.read_bytes())
    parsed.node[5].compute_cost += 1000
    loaded = [CostGraph.load(parsed), CostGraph.load(pb.RunMetadata(cost_graph=parsed))]
    parsed.Clear()
    assert [(one.total_cost, one.tag, one.step) for one in loaded] == [(55_863, None, None)] * 2


def test_a_binary_file_in_text_mode_says_how_to_open_it():
    with EXAMPLE.open(encoding="utf-8") as file, pytest.raises(TypeError, match="binary mode"):
        CostGraph.load(file)


def test_a_file_in_text_mode_loads():
    assert CostGraph.load(io.StringIO("node { compute_cost: 3 }")).total_cost == 3


@pytest.mark.parametrize(
    ("source", "advice", "misfit"),
    [
        (tfcodec.RunMetadata(step_stats={"dev_stats": [{}]}), "FULL_TRACE", "profile"),
        (tfcodec.RunMetadata(function_graphs=[{}]), "tf.profiler", "RunOptions"),
        (tfcodec.SavedModel(), "tf.profiler", "RunOptions"),
    ],
)
def test_a_source_without_times_gets_advice_that_fits_it(source, advice, misfit):
    with pytest.raises(CostGraphError, match=advice) as raised:
        CostGraph.load(source)
    assert misfit not in str(raised.value) and "ConfigProto" not in str(raised.value)


def test_max_size_refuses_a_file_that_unpacks_to_more():
    with pytest.raises(tfcodec.DecodeError, match="max_size"):
        CostGraph.load(gzip.compress(EXAMPLE.read_bytes()), max_size=10_000)


def test_another_message_type_is_named(tmp_path):
    other = tfcodec.GraphDef(node=[{"name": "a", "op": "Add", "input": ["b", "c"]}])
    tfcodec.save(other, tmp_path / "g.pb")
    with pytest.raises(tfcodec.DecodeError, match=r"g\.pb: .*a GraphDef"):
        CostGraph.load(tmp_path / "g.pb")
    with pytest.raises(CostGraphError, match=r"not a tensorflow\.GraphDef"):
        CostGraph.load(other)
    with pytest.raises(FileNotFoundError, match=r"missing\.pb"):
        CostGraph.load(tmp_path / "missing.pb")


@pytest.fixture(params=["events", "events.gz"])
def events(tmp_path, request):
    runs = [("a", 1, costing(10)), ("b", 1, costing(20)), ("a", 2, costing(30)), ("c", 3, None)]
    return write_events(tmp_path / request.param, runs)


@pytest.mark.parametrize(
    ("which", "expected"),
    [
        ({}, ("a", 2, 30)),
        ({"tag": "b"}, ("b", 1, 20)),
        ({"step": 1}, ("b", 1, 20)),
        ({"tag": "a", "step": 1}, ("a", 1, 10)),
    ],
)
def test_an_event_file_gives_its_last_matching_cost_graph_and_says_which(events, which, expected):
    for source in (events, events.read_bytes()):
        loaded = CostGraph.load(source, **which)
        assert (loaded.tag, loaded.step, loaded.total_cost) == expected
        assert f"{expected[0]!r} at step {expected[1]}" in repr(loaded)


@pytest.mark.parametrize("which", [{"tag": "c"}, {"step": 0}])
def test_a_missing_run_lists_those_there_are(events, which):
    with pytest.raises(CostGraphError, match='"a" at step 2, "b" at step 1'):
        CostGraph.load(events, **which)


@pytest.mark.parametrize("runs", [[], [("a", 1, None)]])
def test_an_event_file_without_cost_graphs_explains_build_cost_model(tmp_path, runs):
    with pytest.raises(CostGraphError, match="build_cost_model"):
        CostGraph.load(write_events(tmp_path / "events", runs))


def test_a_cut_off_event_file_has_no_last_run_but_keeps_its_named_ones(tmp_path):
    data = write_events(tmp_path / "e", [("a", 1, costing(1)), ("b", 2, costing(2))]).read_bytes()
    with pytest.raises(tfcodec.RecordError):
        CostGraph.load(data[:-30])
    assert CostGraph.load(data[:-30], tag="a").total_cost == 1


def test_tensorflows_own_event_file_loads():
    loaded = CostGraph.load(corpus.path("convnet.Event.tfevents"))
    assert (loaded.tag, loaded.step, len(loaded)) == ("step4", 4, 57)


@pytest.mark.parametrize("source", [EXAMPLE, costing(1)])
def test_a_step_is_refused_where_it_would_pick_nothing(source):
    with pytest.raises(CostGraphError, match="no event file"):
        CostGraph.load(source, step=0)


def test_a_run_is_read_from_a_summary_as_tensorflow_2_writes_it(tmp_path):
    def value(tag, plugin, cost):
        data = tfcodec.RunMetadata(cost_graph={"node": [{"name": "a", "compute_cost": cost}]})
        tensor = {"dtype": "DT_STRING", "string_val": [data.SerializeToString()]}
        return {"tag": tag, "tensor": tensor, "metadata": {"plugin_data": {"plugin_name": plugin}}}

    values = [value("run", "graph_run_metadata", 7), value("note", "text", 9)]
    # Only a tag's first value names its plugin.
    later = [value("run", "", 8), value("note", "", 9)]
    events = [
        tfcodec.Event(step=3, summary={"value": values}),
        tfcodec.Event(step=4, summary={"value": later}),
    ]
    path = tmp_path / "events.out.tfevents.1.host"
    tfcodec.write_records(path, events)
    for source in (path, tmp_path):
        loaded = CostGraph.load(source)
        assert (loaded.tag, loaded.step, loaded.total_cost) == ("run", 4, 8)
    assert CostGraph.load(path, step=3).total_cost == 7
    tfcodec.write_records(path, [tfcodec.Event(summary={"value": values[1:]})])
    with pytest.raises(CostGraphError, match="profile_batch"):
        CostGraph.load(path)


def test_an_event_file_with_only_traces_gives_its_last(tmp_path):
    def event(step):
        run = tfcodec.RunMetadata(step_stats=stats(ran("a", 1, step)))
        tagged = {"tag": "t", "run_metadata": run.SerializeToString()}
        return tfcodec.Event(step=step, tagged_run_metadata=tagged)

    tfcodec.write_records(tmp_path / "events", [event(5), event(9)])
    assert times(CostGraph.load(tmp_path / "events")) == {"a": 9}


def test_a_directory_a_glob_and_a_list_are_steps_in_the_order_of_their_numbers(tmp_path):
    steps = [stats(ran("a", 1, length)) for length in range(1, 12)]
    for number, step in enumerate(steps):
        tfcodec.save(step, tmp_path / f"step{number}.pb.gz")
    (tmp_path / "README.md").write_text("Eleven steps.")
    for source in (tmp_path, steps, iter(steps), [step.SerializeToString() for step in steps]):
        assert CostGraph.load(source).step_times == list(range(1, 12))
    assert CostGraph.load(str(tmp_path / "step*.gz")).step_time == 6


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([], "empty"),
        ([stats(ran("a", 1, 1)), stats(ran("b", 1, 1))], "no step of their program"),
        ([message(node("a")), message(node("b"))], "no step of their program"),
        ([stats(ran("a", 1, 1)), message(node("a"))], "no trace"),
        ([WARM, tfcodec.load(WARM).cost_graph], "no trace"),
    ],
)
def test_runs_that_are_not_steps_of_one_program_are_refused(steps, reason):
    with pytest.raises(CostGraphError, match=reason):
        CostGraph.load(steps)


def answers(loaded):
    path = loaded.critical_path()
    return loaded.tag, rows(loaded.nodes), path, dict(path.slack), dict(loaded.peak_memory())


def test_a_graph_pickles_with_its_steps_its_edges_and_its_run(tmp_path):
    run = tfcodec.load(WARM)
    graphs = [
        CostGraph.load([WARM, run]),
        CostGraph.load(run.step_stats, graph=run),
        CostGraph.load(write_events(tmp_path / "events", [("a", 1, costing(3))]), tag="a"),
    ]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(answers, graphs) == list(map(answers, graphs))


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
@isolated(seconds=60)
def test_a_child_forked_during_an_analysis_can_make_its_own():
    count = 50_000
    loaded = CostGraph.load(
        message(*(node(f"n{row}", 1, after=[row - 1][:row]) for row in range(count)))
    )
    thread = threading.Thread(target=lambda: (loaded.edges, loaded.critical_path()))
    thread.start()
    if not (child := os.fork()):
        signal.alarm(20)
        os._exit(loaded.critical_path().cost != len(loaded.edges) + 1)
    thread.join()
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("name", ["two_workers", "while_2dev", "while_v2"])
@pytest.mark.parametrize("has_costs", [True, False])
def test_a_saved_graph_is_sound_and_has_the_times_of_the_trace(name, has_costs):
    run = corpus.parse(tfcodec, f"{name}.RunMetadata.pb")
    if not has_costs:
        run.ClearField("cost_graph")
    loaded = CostGraph.load(run)
    saved = CostGraph.load(loaded.to_message())
    assert not saved.check()
    assert saved.nodes.to_list("name") == loaded.nodes.to_list("name")
    rounded = [int((time or 0) + 0.5) for time in loaded.nodes.to_list("time")]
    assert saved.nodes.to_list("compute_cost") == rounded
    if name == "two_workers":
        assert saved.critical_path().cost == pytest.approx(loaded.critical_path().cost, abs=10)


def test_a_bare_graph_is_saved_with_its_edges_and_sizes():
    loaded = real("mlp")
    saved = CostGraph.load(loaded.to_message())
    assert rows(saved.edges) == rows(loaded.edges) and rows(saved.outputs) == rows(loaded.outputs)
    assert saved.peak_memory() == loaded.peak_memory()
