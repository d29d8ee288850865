"""Real profiles as cost graphs, beside xprof's answers and beside what the programs did."""

import gzip
import json
import pickle
import re

import pytest

import profile_cases as cases
import tfcodec
import upb
from tfcodec import CostGraph, CostGraphError

SHARED = [
    *("jax_transformer", "keras_fit", "tf_memory", "tf_transformer", "tf_xla"),
    *("public/gpu_attention", "public/gpu_conv_8dev", "public/tpu_inference"),
]


def load(name, graph=None, **options):
    graph = graph and cases.recorded(name, f"{graph}.pb.gz")
    return CostGraph.load(cases.recorded(name), graph=graph, **options)


def answers(name):
    return json.loads(cases.recorded(name, "xprof.json").read_text())


def peaks(graph):
    return sorted(device.peak for device in graph.peak_memory().devices if device.peak)


@pytest.mark.parametrize("name", ["tf_loops", "tf_mixed"])
def test_tensorflows_self_times_and_peaks_are_xprofs(name):
    graph, xprof = load(name), answers(name)
    totals = cases.totals(graph)
    listed = {name: time for name, time in xprof["self_us"].items() if time}
    assert {name: totals[name] for name in listed} == pytest.approx(listed)
    assert peaks(graph) == xprof["peaks"]
    assert graph.peak_memory().devices[0].measured


def test_a_programs_peak_is_that_of_xprofs_memory_viewer():
    assert peaks(load("jax_loops")) == [answers("jax_loops")["heaps"]["jit_loops"]]
    assert peaks(load("jax_devices")) == [answers("jax_devices")["heaps"]["jit__fun"]] * 2


@pytest.mark.parametrize("name", SHARED)
def test_the_corpus_gives_xprofs_answers_and_paths_within_their_steps(name):
    path, xprof = cases.shared(name)
    graph = CostGraph.load(path)
    totals, listed = cases.totals(graph), {op["name"]: op["self_us"] for op in xprof["ops"]}
    assert {name: totals[name] for name in listed} == pytest.approx(listed, rel=1e-9)
    heap = [round(xprof["hlo_peak_heap_mib"] * 2**20)] if "hlo_peak_heap_mib" in xprof else []
    assert peaks(graph) == (sorted(xprof.get("peak_bytes_by_allocator", {}).values()) or heap)
    assert not graph.check()
    for step, time in enumerate(graph.step_times if graph.matched else []):
        assert 0 < graph.critical_path(step=step).cost <= time


def test_a_functions_own_graph_finds_nearly_all_of_a_transformers_time():
    path = cases.shared("tf_transformer")[0]
    own = CostGraph.load(path, graph=path.with_name("tf_transformer.GraphDef.pb"))
    optimized = CostGraph.load(path, graph=path.with_name("tf_transformer.RunMetadata.pb.gz"))
    assert (round(own.matched, 3), optimized.matched) == (0.999, 1)
    assert own.critical_path().cost == pytest.approx(optimized.critical_path().cost, rel=0.1)


def test_a_compiled_functions_op_has_xprofs_total_but_does_not_count_twice():
    graph = CostGraph.load(cases.shared("tf_xla")[0])
    name = "__inference_train_step_1525"
    assert cases.totals(graph, "time")[name] < cases.totals(graph)[name] / 3 / 5
    assert name not in cases.path_names(graph)


@pytest.mark.parametrize("graph", ["GraphDef", "RunMetadata"])
def test_the_path_follows_tensorflow_through_calls_loops_and_branches(graph):
    loaded = load("tf_loops", graph)
    iteration = ["outer", "inner", "{}", "deep", "deep"]
    turns = [step.format(turn) for turn in ("even", "odd") * 2 for step in iteration]
    expected = ["inner", "inner", *turns, "chosen", "last"]
    assert (loaded.matched, list(loaded.check())) == (1, [])
    for step, time in enumerate(loaded.step_times):
        names = [name.rpartition("/")[2] for name in cases.path_names(loaded, step)]
        assert [name for name in names if name in expected] == expected
        assert loaded.critical_path(step=step).cost <= time


@pytest.mark.parametrize("graph", ["GraphDef", "RunMetadata"])
def test_the_path_goes_through_a_program_that_a_graph_calls(graph):
    first, *inside, last = cases.path_names(load("tf_mixed", graph))
    assert (first, len(inside), last) == ("first", 3, "last")


@pytest.mark.parametrize("name", ["jax_loops", "jax_unawaited"])
def test_each_step_has_one_run_of_a_scan_whether_or_not_it_waited(name):
    graph = load(name)
    scopes = {node["name"]: node["scope"] for node in cases.rows(graph.nodes)}
    layer = ["layer/dot_general", "layer/tanh"]
    turns = [*layer, "branch_1_fun/dot_general", *layer, "branch_0_fun/sin"] * 2
    expected = ["first/dot_general", "first/tanh", *turns, "last/dot_general"]
    assert len(graph.step_times) == 3
    for step, time in enumerate(graph.step_times):
        ends = ["/".join(scopes[name].split("/")[-2:]) for name in cases.path_names(graph, step)]
        assert [end for end in ends if end in expected] == expected
        assert graph.critical_path(step=step).cost <= time
    events = cases.rows(tfcodec.read_profile(cases.recorded(name)))
    assert sum(graph.step_times) <= max(event["start"] + event["duration"] for event in events)


def test_xlas_nodes_have_their_programs_scopes_and_shapes():
    graph = load("jax_loops")
    nodes = cases.rows(graph.nodes)
    shared = {
        node["name"]: node["program"] for node in nodes if node["name"].endswith("ynn_fusion")
    }
    assert shared == {"jit_loops/ynn_fusion": "jit_loops", "jit_total/ynn_fusion": "jit_total"}
    assert {"jit(loops)/first", "jit(loops)/while"} < {
        group.name for group in graph.top(None, group="scope", depth=2)
    }
    (row,) = (row for row, node in enumerate(nodes) if node["scope"] == "jit(loops)/first/tanh")
    (output,) = (output for output in cases.rows(graph.outputs) if output["node"] == row)
    assert (output["shape"], output["dtype_name"], output["size"]) == (
        [300, 300],
        "DT_FLOAT",
        360_000,
    )
    loop = next(node for node in nodes if node["op"] == "while")
    assert loop["time"] < graph.critical_path().cost / 20


def test_without_the_right_graph_there_is_no_path():
    with pytest.raises(CostGraphError, match=r"needs edges.*get_concrete_function") as raised:
        load("tf_loops").critical_path()
    assert "ConfigProto" not in str(raised.value)
    other = CostGraph.load(
        cases.recorded("tf_loops"), graph=cases.recorded("tf_mixed", "GraphDef.pb.gz")
    )
    assert [fault.kind for fault in other.check()] == ["unmatched_time"]
    with pytest.raises(CostGraphError, match=re.escape(f"only {int(other.matched * 1000) / 10}%")):
        other.critical_path()
    assert other.top(1)[0].name == load("tf_loops").top(1)[0].name


@pytest.mark.parametrize(("logged", "matched"), [("tf_loops", 1), ("tf_mixed", None)])
def test_a_log_directory_gives_the_graph_that_keras_logged_if_it_fits(tmp_path, logged, matched):
    folder = tmp_path / "train" / "plugins" / "profile" / "2024_01_01_00_00_00"
    folder.mkdir(parents=True)
    (folder / "vm.xplane.pb").write_bytes(gzip.decompress(cases.recorded("tf_loops").read_bytes()))
    run = gzip.decompress(cases.recorded(logged, "RunMetadata.pb.gz").read_bytes())
    events = [upb.Event(), upb.Event()]
    for event, data in zip(events, [b"", run], strict=True):
        value = event.summary.value.add(tag="batch_5", tensor={"string_val": [data]})
        value.metadata.plugin_data.plugin_name = "graph_run_metadata_graph"
    tfcodec.write_records(tmp_path / "train" / "events.out.tfevents.1", events)
    (tmp_path / "train" / "events.out.tfevents.2").write_bytes(b"cut off")
    assert CostGraph.load(tmp_path).matched == matched


def test_step_picks_one_by_its_number():
    assert load("jax_loops", step=1).step_times == load("jax_loops").step_times[1:2]
    with pytest.raises(CostGraphError, match="no step 7; it has 0, 1, 2"):
        load("jax_loops", step=7)


@pytest.mark.parametrize(("name", "given"), [("jax_loops", None), ("tf_loops", "GraphDef")])
def test_a_profile_pickles_compares_and_becomes_a_cost_graph(name, given):
    graph = load(name, given)
    assert cases.path_names(pickle.loads(pickle.dumps(graph))) == cases.path_names(graph)
    saved = CostGraph.load(graph.to_message())
    assert not saved.check()
    assert saved.top(1)[0].name == graph.top(1)[0].name
    message = tfcodec.load(cases.recorded(name))
    assert cases.totals(CostGraph.load(message)) == cases.totals(graph)
