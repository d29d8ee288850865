"""The critical path, rankings, comparisons and faults, on real graphs and their traps."""

import itertools
import pickle
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpus
import cost_reference
import tfcodec
import upb
from cost_cases import HOSTILE, WARM, contents, graph, hostile, message, names, node, real, rows
from isolation import isolated, on_small_stack

REFERENCE = {
    "mlp": (144, 82_776, 73_789),
    "mlp_2dev": (196, 54_863, 44_869),
    "mlp_2dev_tf115": (189, 40_367, 39_142),
    "mlp_analytical": (192, 598, 391),
    "while_v1": (365, 69_052, 45_649),
    "transformer": (4_172, 152_258, 76_761),
    "resnet50": (5_195, 1_641_606, 842_880),
    "resnet50_analytical": (9_624, 671_089, 402_525),
}
MAX = 2**63 - 1


def kinds(loaded):
    return Counter(loaded.edges.to_list("kind"))


@pytest.mark.parametrize("name", REFERENCE)
def test_real_graphs_give_the_reference_values(name):
    loaded = real(name)
    path = loaded.critical_path()
    assert (len(loaded), loaded.total_cost, path.cost) == REFERENCE[name]
    assert path.crosses_loop == path.is_lower_bound == (name == "while_v1")
    assert not loaded.check()
    assert sum(stop.compute_cost for stop in path.nodes) == path.cost
    assert path.costliest == sorted(path.nodes, key=lambda stop: -stop.compute_cost)
    edges = {
        (edge["source"], edge["target"]) for edge in rows(loaded.edges) if edge["kind"] != "loop"
    }
    assert all((a.row, b.row) in edges for a, b in itertools.pairwise(path.nodes))


@pytest.mark.parametrize("name", ["mlp", "mlp_2dev", "while_v1", "transformer"])
def test_op_types_and_names_lead_to_the_same_edges(name):
    run = upb.RunMetadata.FromString(contents(name, "RunMetadata"))
    by_ops, by_names = tfcodec.CostGraph.load(run), tfcodec.CostGraph.load(run.cost_graph)
    assert by_ops.has_ops and not by_names.has_ops
    assert rows(by_ops.edges) == rows(by_names.edges)
    assert by_ops.critical_path("compute_cost").cost == REFERENCE[name][2]


def test_repeated_ids_resolve_within_their_partition():
    loaded = real("mlp_2dev_tf115")
    assert len(set(loaded.nodes.to_list("id"))) < len(loaded)
    devices = loaded.nodes.to_list("device")
    for edge in rows(loaded.edges):
        ends = {devices[edge["source"]], devices[edge["target"]]} - {""}
        assert (len(ends) == 2) == (edge["kind"] == "transfer")


def test_unique_ids_resolve_across_partitions_and_may_have_gaps():
    loaded = graph(
        node("_SOURCE", id=0),
        node("a", 5, outputs=[1], id=2**31 - 1),
        node("_SOURCE", id=-7),
        node("b", 6, [2**31 - 1], id=1000),
    )
    assert names(loaded.critical_path().nodes) == ["a", "b"]


def transfer(send="x/_4", recv="x/_5", device="B"):
    return [
        node(recv, outputs=[-1], device=device),
        node("y", 7, [recv], device=device),
        node("x", 5, outputs=[64], device="A"),
        node(send, 0, ["x"], is_final=True, device="A"),
    ]


def test_a_send_joins_its_recv_and_gives_it_a_size():
    assert kinds(real("mlp_2dev"))["transfer"] == 18
    loaded = graph(*transfer())
    assert names(loaded.critical_path().nodes) == ["x", "x/_4", "x/_5", "y"]
    assert loaded.edges.to_list("bytes") == [64, 64, 64]
    assert loaded.peak_memory()["B"].peak == 64


def test_only_a_copy_to_host_memory_pairs_on_one_device():
    assert graph(*transfer("n/_4", "n/_5", device="A")).critical_path().cost == 12
    assert [fault.kind for fault in graph(*transfer(device="A")).check()] == ["unpaired_send"]


@pytest.mark.parametrize("mark", ["_G", "_S"])
def test_a_servers_names_pair_too(mark):
    assert graph(*transfer(f"x{mark}9", f"x{mark}10")).critical_path().cost == 12
    run = corpus.parse(tfcodec, "two_workers.RunMetadata.pb")
    whole, bare = map(tfcodec.CostGraph.load, (run, run.cost_graph))
    assert rows(bare.edges) == rows(whole.edges) and kinds(bare)["transfer"] == 4


def test_grapplers_channels_are_no_fault_and_hold_no_memory():
    run = corpus.parse(tfcodec, "grappler_2dev.RunMetadata.pb")
    for loaded in map(tfcodec.CostGraph.load, (run, run.cost_graph)):
        assert (loaded.timing, loaded.critical_path().cost) == ("predicted", 125_467)
        assert not loaded.check() and "predicted" in repr(loaded).splitlines()[1]
        assert [device.peak for device in loaded.peak_memory().devices][1:] == [2_000_000]
    assert tfcodec.CostGraph.load(run.step_stats).timing == "predicted"


def test_slack_is_how_much_longer_a_node_could_take():
    nodes = [node("a", 10), node("long", 30, after=["a"]), node("short", 5, after=["a"])]
    path = graph(*nodes, node("end", 1, after=["long", "short"]), node("apart", 2)).critical_path()
    assert path.slack == {"a": 0, "long": 0, "short": 25, "end": 0, "apart": 39}
    assert (path.step_time, path.waiting, path.timing) == (None, None, "maximum")


def test_is_final_alone_makes_no_send():
    loaded = graph(node("a", 1, outputs=[1]), node("loss", 2, ["a"], is_final=True))
    assert not loaded.check() and loaded.critical_path().cost == 3


def with_partitions(nodes, **ops):
    definitions = [{"name": name, "op": op, "attr": attr} for name, (op, attr) in ops.items()]
    run = tfcodec.RunMetadata(cost_graph=message(*nodes), partition_graphs=[{"node": definitions}])
    return tfcodec.CostGraph.load(run)


def test_partition_graphs_pair_transfers_whatever_their_names():
    key, other = {"tensor_name": {"s": b"t"}}, {"tensor_name": {"s": b"u"}}
    nodes = transfer("out", "into")
    assert (
        with_partitions(nodes, out=("_Send", key), into=("_Recv", key)).critical_path().cost == 12
    )
    faults = with_partitions(nodes, out=("_Send", key), into=("_Recv", other)).check()
    assert [fault.kind for fault in faults] == ["unpaired_send", "unpaired_recv"]
    client = {"client_terminated": {"b": True}}
    assert not with_partitions(nodes, out=("_Send", key | client), into=("_Recv", client)).check()


def loop(back="while/NextIteration_1"):
    return [
        node("enter", 1, outputs=[4]),
        node("merge", 2, ["enter", back], [4]),
        node("body", 4, ["merge"], [4]),
        node(back, 8, ["body"], [4]),
    ]


def test_a_path_through_a_loop_covers_one_iteration_and_says_so():
    assert kinds(real("while_v1"))["loop"] == 18
    path = graph(*loop()).critical_path()
    assert (path.cost, path.crosses_loop) == (15, True)
    assert "at least 15 µs" in str(path) and "one iteration" in str(path)


def test_a_path_beside_a_loop_is_still_a_lower_bound():
    path = graph(*loop(), node("heavy", 99)).critical_path()
    assert (path.cost, path.crosses_loop, path.is_lower_bound) == (99, False, True)


def test_op_types_outrank_names_in_finding_loops():
    assert with_partitions(loop("again"), again=("RefNextIteration", {})).critical_path().cost == 15
    misnamed = with_partitions(loop("NextIteration"), NextIteration=("Identity", {}))
    assert [fault.kind for fault in misnamed.check()] == ["cycle"]


def test_file_order_does_not_matter():
    parsed = upb.CostGraphDef.FromString(contents("mlp_2dev"))
    parsed.node.reverse()
    assert tfcodec.CostGraph.load(parsed).critical_path().cost == REFERENCE["mlp_2dev"][2]


def test_a_bare_graph_in_text_needs_no_devices_sink_or_shapes():
    loaded = tfcodec.CostGraph.load(b"""
        node { name: "_SOURCE" }
        node { name: "a" id: 1 output_info { size: 70 alias_input_port: -1 } compute_cost: 5 }
        node { name: "b" id: 2 input_info { preceding_node: 1 } control_input: 0 compute_cost: 6
               output_info { size: 20 alias_input_port: -1 } }
    """)
    assert not loaded.check()
    assert (loaded.critical_path().cost, loaded.peak_memory()[""].peak) == (11, 90)


def test_an_empty_graph_has_empty_answers():
    empty = graph()
    assert (empty.critical_path().cost, empty.critical_path().nodes) == (0, [])
    assert not (empty.top() or empty.peak_memory() or empty.check() or empty.diff(empty).time)
    assert len(empty.nodes) == len(empty.edges) == len(empty.outputs) == 0


def test_sums_beyond_64_bits_are_exact():
    loaded = graph(
        node("s/a", MAX, outputs=[MAX], temporary_memory_size=MAX),
        node("s/b", MAX, ["s/a"], [MAX], temporary_memory_size=MAX, persistent_memory_size=MAX),
    )
    assert loaded.total_cost == loaded.critical_path().cost == 2 * MAX
    assert loaded.top(group="scope") == [("s", 2 * MAX, 2)]
    assert loaded.peak_memory()[""].peak == 4 * MAX
    assert loaded.diff(graph(node("s/a", -MAX - 1))).time[0].delta == -2 * MAX - 1


FAULTS = {
    "dangling_reference": ([node("a", inputs=[9]), node("b")], ["a"], ["path", "memory"]),
    "bad_port": ([node("a", outputs=[1]), node("b", inputs=[("a", 1)])], ["b", "a"], ["memory"]),
    "duplicate_id": ([node("a", id=1), node("b", id=1)], ["b", "a"], ["path", "memory"]),
    "duplicate_name": ([node("a"), node("a")], ["a", "a"], ["diff"]),
    "unpaired_send": (transfer(recv="x/_6"), ["x/_4"], ["path", "memory"]),
    "false_alias": ([node("a", outputs=[1]), node("b", 0, ["a"], [(2, 0)])], ["b", "a"], []),
    "cycle": (
        [node("a", after=["b"]), node("b", after=["a"]), node("later", after=["b"])],
        ["a", "b"],
        ["path", "memory"],
    ),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_is_found_and_stops_only_the_analyses_it_would_spoil(kind):
    nodes, culprits, spoiled = FAULTS[kind]
    loaded = graph(*nodes)
    assert [(fault.kind, fault.nodes) for fault in loaded.check()] == [(kind, culprits)]
    analyses = {
        "path": loaded.critical_path,
        "memory": loaded.peak_memory,
        "diff": lambda: loaded.diff(loaded),
        "others": lambda: (loaded.top(by="output_bytes"), loaded.edges, loaded.outputs),
    }
    for name, analysis in analyses.items():
        if name not in spoiled:
            analysis()
            continue
        with pytest.raises(tfcodec.CostGraphError, match=f'"{culprits[0]}"') as raised:
            analysis()
        assert pickle.loads(pickle.dumps(raised.value)).nodes == tuple(culprits)


def test_a_node_that_depends_on_itself_is_a_cycle():
    assert [fault.kind for fault in graph(node("a", after=["a"])).check()] == ["cycle"]


def test_an_error_about_many_faults_stays_short():
    loaded = graph(*(node(f"n{index}", after=[-1]) for index in range(1000)))
    with pytest.raises(tfcodec.CostGraphError, match="and 995 more") as raised:
        loaded.critical_path()
    assert len(str(raised.value)) < 400 and len(raised.value.nodes) == 1000


@st.composite
def dependencies(draw, acyclic):
    count = draw(st.integers(1, 9))
    sources = [range(index if acyclic else count) for index in range(count)]
    return [draw(st.lists(st.sampled_from(own), max_size=3)) if own else [] for own in sources]


@given(dependencies(acyclic=True), st.randoms())
def test_random_graphs_agree_with_plain_python(sources, random):
    nodes = [
        node(
            f"n{index}",
            random.randrange(50),
            [f"n{source}" for source in own[1:]],
            [(100, random.randrange(-1, len(own[1:])))],
            [f"n{source}" for source in own[:1]],
            device="d",
            temporary_memory_size=random.randrange(200),
            persistent_memory_size=random.choice([0, 0, 30, 100, 150]),
        )
        for index, own in enumerate(sources)
    ]
    random.shuffle(nodes)
    loaded, theirs = graph(*nodes), upb.CostGraphDef.FromString(message(*nodes).SerializeToString())
    assert loaded.critical_path().cost == cost_reference.critical_cost(theirs)
    peak = loaded.peak_memory()["d"]
    assert (peak.peak, peak.node) == cost_reference.peaks(theirs)["d"]


@given(dependencies(acyclic=False))
def test_cycles_are_exactly_the_nodes_that_reach_each_other(sources):
    reach = [set(own) for own in sources]
    for _ in sources:
        reach = [own.union(*(reach[other] for other in own)) for own in reach]
    expected = {frozenset(b for b in own if a in reach[b]) for a, own in enumerate(reach)}
    faults = graph(*(node(f"n{row}", after=own) for row, own in enumerate(sources))).check()
    assert sorted(fault.rows for fault in faults) == sorted(
        sorted(ring) for ring in expected if ring
    )


@pytest.mark.long
@pytest.mark.parametrize("last", ["n", "NextIteration"])
@isolated(seconds=60, megabytes=2000)
def test_a_ring_or_a_loop_of_a_million_nodes_overflows_no_stack(last):
    count, built = 1_000_000, upb.CostGraphDef()
    for index in range(count):
        # Each depends on the next in the file, which is the worst order.
        added = built.node.add(name=f"{index}/{'n' if index else last}", id=index, compute_cost=1)
        added.input_info.add(preceding_node=(index + 1) % count)
        added.output_info.add(size=8, alias_input_port=0)
    loaded = tfcodec.CostGraph.load(built)

    def analyse():
        if last == "n":
            assert [len(fault.rows) for fault in loaded.check()] == [count]
        else:
            assert len(loaded.critical_path().nodes) == loaded.critical_path().cost == count
            assert loaded.peak_memory()[""].peak == 8

    on_small_stack(analyse)


@isolated(seconds=30)
def test_many_false_aliases_of_one_node_and_many_devices_cost_linear_time():
    count = 100_000
    loaded = graph(node("a", outputs=[4]), node("b", 0, ["a"] * count, [(8, 0)] * count))
    assert len(loaded.check()) == count
    spread = graph(*(node(f"n{row}", outputs=[1], device=str(row)) for row in range(count // 2)))
    assert len(dict(spread.peak_memory())) == count // 2


@pytest.mark.long
@isolated(seconds=30)
def test_a_node_with_every_other_as_input_costs_linear_time():
    count = 200_000
    hub = node("hub", 1, range(1, count), [(1, 0)] * count, range(1, count))
    loaded = graph(hub, *(node(f"n{index}", 1, outputs=[1]) for index in range(1, count)))
    assert loaded.critical_path().cost == 2
    assert loaded.peak_memory()[""].peak == count - 1


def test_top_ranks_nodes_devices_and_scopes():
    loaded = graph(
        node("_SOURCE"),
        node("a/x/1", 1, device="A"),
        node("a/x/2", 2, device="B"),
        node("a/y", 4, device="B"),
        node("b", 4, device="A", temporary_memory_size=9),
    )
    assert loaded.top(2) == [("a/y", 4, 1), ("b", 4, 1)]
    assert loaded.top(group="device") == [("B", 6, 2), ("A", 5, 2)]
    assert loaded.top(2, group="scope") == [("a", 7, 3), ("b", 4, 1)]
    assert names(loaded.top(None, group="scope", depth=2)) == ["a/y", "b", "a/x", "_SOURCE"]
    assert loaded.top(1, "temporary_memory_size") == [("b", 9, 1)]
    assert (loaded.top(0), loaded.top(0).total) == ([], 11)


def test_top_by_op_and_total_time_agrees_with_the_trace():
    run = upb.RunMetadata.FromString(contents("while_v1", "RunMetadata"))
    ops, expected = (
        {defined.name: defined.op for defined in run.partition_graphs[0].node},
        Counter(),
    )
    for entry in run.step_stats.dev_stats[0].node_stats:
        nanos = entry.op_end_rel_nanos - entry.op_start_rel_nanos
        expected[ops.get(entry.node_name, "NoOp")] += nanos
    loaded = tfcodec.CostGraph.load(run)
    found = {op.name: round(op.value * 1000) for op in loaded.top(None, "total_time", "op")}
    assert found == dict(expected)
    assert loaded.top(1, "executions")[0].value == 81


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"group": "op"}, "output_partition_graphs"),
        ({"by": "total_time"}, "FULL_TRACE"),
        ({"by": "cost"}, "compute_cost"),
        ({"group": "layer"}, "scope"),
        ({"depth": 2}, "scope"),
        ({"group": "scope", "depth": 0}, "at least 1"),
        ({"n": -1}, "negative"),
    ],
)
def test_top_says_what_it_cannot_do(arguments, reason):
    with pytest.raises(ValueError, match=reason):
        real("mlp").top(**arguments)


def test_diff_goes_by_name_and_puts_the_largest_first():
    before = graph(
        node("gone", 3),
        node("slower", 10, device="/job:a/cpu:0"),
        node("faster", 50, outputs=[8], device="/job:a/cpu:0"),
    )
    after = graph(
        node("faster", 20, outputs=[32], device="/job:a/device:CPU:0"),
        node("small", 1),
        node("large", 9),
        node("slower", 15, device="/job:a/device:CPU:1"),
    )
    diff = before.diff(after)
    assert (names(diff.added), names(diff.removed)) == (["large", "small"], ["gone"])
    assert diff.moved == [("slower", "/job:a/cpu:0", "/job:a/device:CPU:1")]
    assert diff.time == [("faster", 50, 20), ("slower", 10, 15)]
    assert diff.memory == [("faster", 8, 32)]
    assert diff.growth == pytest.approx(100 * (45 - 63) / 63)


def test_a_rerun_with_other_ids_has_the_same_nodes():
    diff = real("transformer").diff(real("transformer_rerun"))
    assert not diff.added and not diff.removed
    assert sum(change.delta for change in diff.time) == pytest.approx(
        diff.cost_after - diff.cost_before, abs=50
    )


def test_false_aliases_on_one_side_are_no_change_of_memory():
    shared = [node("a", outputs=[8]), node("b", 0, ["a"], [(8, 0)])]
    false = graph(*shared, node("c", 0, ["a"], [(99, 0)]))
    assert not graph(*shared, node("c", 0, ["a"], [99])).diff(false).memory


def results(loaded):
    memory = loaded.peak_memory()
    changed = loaded.diff(real("mlp"))
    return [loaded.top(), loaded.critical_path(), memory, memory.schedule, changed, loaded.check()]


def test_records_unpack_as_they_did_before_they_had_a_time_or_an_op():
    loaded = tfcodec.CostGraph.load(WARM)
    top, stop = loaded.top(1)[0], loaded.critical_path().costliest[0]
    assert (len(top), len(stop)) == (3, 5)
    assert (top.op, stop.time) == ("Conv2DBackpropFilter", top.value)
    assert pickle.loads(pickle.dumps(stop))._asdict() == stop._asdict()


def test_results_survive_pickling():
    originals = results(real("mlp_2dev"))
    assert pickle.loads(pickle.dumps(originals)) == originals


def test_names_print_as_text_in_a_terminal_and_a_notebook():
    loaded = tfcodec.CostGraph.load(hostile())
    assert loaded.nodes.to_list("name") == HOSTILE
    for result in [loaded, loaded.nodes, *results(loaded)]:
        assert repr(result).replace("\n", "").isprintable()
        assert not any(tag in result._repr_html_() for tag in ("<script", "<img", "<b>", "<!--"))
    assert "&lt;/script&gt;" in loaded.top()._repr_html_()
    assert "\\x1b[2J" in repr(loaded.top()) and "naïve 節" in repr(loaded.top())


@pytest.mark.parametrize("name", ["while_v2", "while_2dev"])
def test_loops_that_the_runtime_added_are_found_without_op_types(name):
    metadata = corpus.parse(tfcodec, f"{name}.RunMetadata.pb")
    whole, bare = map(tfcodec.CostGraph.load, (metadata, metadata.cost_graph))
    assert not bare.check()
    assert bare.edges.to_list("kind") == whole.edges.to_list("kind")
    assert bare.critical_path().cost == whole.critical_path("compute_cost").cost
