"""Times, the critical path and slack of the step that ran."""

import functools
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpus
import tfcodec
from cost_cases import CPU, WARM, graph, message, names, node, ran, rows, stats, times, traced
from isolation import isolated
from tfcodec import CostGraph, CostGraphError

# The step, its chain and its recorded peak, from an independent implementation.
REFERENCE = {
    "generated/mlp.RunMetadata.pb": (76_683, 73_770, 4_010_064),
    "generated/mlp_2dev.RunMetadata.pb": (45_836, 44_854, 2_957_392),
    "generated/transformer.RunMetadata.pb": (115_740, 76_605, 6_342_464),
    "generated/while_v1.RunMetadata.pb": (74_470, 53_506, 356_092),
    "runs/convnet_step0.RunMetadata.pb.gz": (95_724, 91_080, 67_125_656),
    "runs/convnet_step29.RunMetadata.pb.gz": (39_027, 35_178, 59_908_640),
}


def shared(name):
    return Path(os.environ.get("TFCODEC_SHARED") or pytest.skip("no corpus"), "corpus", name)


@pytest.mark.parametrize("name", REFERENCE)
def test_real_steps_give_the_reference_values(name):
    loaded = CostGraph.load(shared(name))
    path, memory = loaded.critical_path(), loaded.peak_memory()[CPU]
    found = (loaded.step_time, path.cost, memory.peak - memory.persistent)
    assert found == pytest.approx(REFERENCE[name], abs=1)
    assert (loaded.timing, path.is_lower_bound) == ("traced", False)
    assert path.cost + path.waiting == pytest.approx(loaded.step_time)
    assert sum(stop.time for stop in path.nodes) == pytest.approx(path.cost)
    assert {path.slack[stop.name] for stop in path.nodes} == {0}


@pytest.mark.parametrize(
    ("name", "least"), [("same_a", 39_440), ("same_d", 38_304), ("slower_b", 71_320)]
)
def test_the_least_times_of_real_steps_add_up_to_the_reference(name, least):
    assert CostGraph.load(shared(f"runs/{name}")).top(by="min_time").total == pytest.approx(
        least, abs=1
    )


@pytest.mark.parametrize("name", ["mlp", "while_v1"])
def test_every_source_of_edges_gives_nearly_the_path_of_the_cost_graph(name):
    run = corpus.parse(tfcodec, f"{name}.RunMetadata.pb")
    whole, definition = CostGraph.load(run), corpus.path(f"{name}.GraphDef.pb")
    run.ClearField("cost_graph")
    for loaded in (
        CostGraph.load(run),
        CostGraph.load(run.step_stats),
        CostGraph.load(run.step_stats, graph=run),
        CostGraph.load(run.step_stats, graph=definition),
    ):
        assert (times(loaded), loaded.matched, loaded.total_cost) == (times(whole), 1, None)
        assert loaded.critical_path().cost == pytest.approx(whole.critical_path().cost, rel=0.01)


def test_time_is_the_ops_own_in_nanoseconds_and_sums_a_loops_executions():
    fine = {"all_start_nanos": 7_900, "op_start_rel_nanos": 250, "op_end_rel_nanos": 1_750}
    entries = [
        ran("a", 1, 5, op_start_rel_micros=2),
        ran("a", 7, 2, all_end_rel_nanos=2_000, **fine),
    ]
    loaded = traced([node("a", 99), node("idle", 50)], *entries)
    assert loaded.nodes.to_list("time") == loaded.nodes.to_list("total_time") == [4.5, None]
    assert (loaded.step_time, times(loaded, "executions")) == (8.9, {"a": 2})
    assert (loaded.top(1), loaded.top(1, "compute_cost")) == ([("a", 4.5, 1)], [("a", 99, 1)])
    assert [tuple(row.values()) for row in rows(loaded.executions)] == [
        (0, 0, CPU, 2, 3),
        (0, 0, CPU, 7.15, 1.5),
    ]


def test_over_several_steps_time_is_the_median_and_an_absent_node_took_none():
    lengths = [(10, 4), (90, 4), (30, 4), (20, None)]
    steps = [
        stats(ran("a", 5, a, "a = A()"), *[ran("b", 5, b, "b = B()")][: bool(b)])
        for a, b in lengths
    ]
    loaded = CostGraph.load(steps)
    columns = ("time", "min_time", "max_time", "total_time", "executions")
    assert [loaded.nodes.to_list(column) for column in columns] == [
        [25, 4],
        [10, 0],
        [90, 4],
        [150, 12],
        [4, 3],
    ]
    assert (loaded.step_time, loaded.critical_path().cost, loaded.critical_path().step) == (
        20,
        20,
        3,
    )
    assert loaded.critical_path(step=1).cost == 90
    with pytest.raises(CostGraphError, match="no step 4"):
        loaded.critical_path(step=4)


def test_several_cost_graphs_give_a_median_too():
    loaded = CostGraph.load([message(node("a", cost)) for cost in (5, 70, 9)])
    assert (times(loaded), times(loaded, "min_time")) == ({"a": 9}, {"a": 5})
    assert (loaded.timing, loaded.step_time) == ("maximum", None)


def test_a_recv_only_waits():
    loaded = CostGraph.load(
        stats(ran("r", 1, 500, "r = _Recv(edge_1_x @/cpu:1)"), ran("a", 501, 5, "a = A(r)"))
    )
    assert (times(loaded), times(loaded, "executions")) == ({"a": 5}, {"r": 1, "a": 1})
    assert (loaded.critical_path().cost, loaded.critical_path().waiting) == (5, 500)


def test_a_tensors_way_between_workers_is_on_the_path():
    run = corpus.parse(tfcodec, "two_workers.RunMetadata.pb")
    unpartitioned = tfcodec.RunMetadata(cost_graph=run.cost_graph, step_stats=run.step_stats)
    for source in (run, unpartitioned, run.step_stats):
        stops = CostGraph.load(source).critical_path().nodes
        assert [stop.time for stop in stops if stop.op == "_Send" or stop.op is None] == [954, 239]


def test_without_edges_rankings_work_and_the_path_says_what_to_give():
    loaded = CostGraph.load(stats(ran("slow", 1, 900), ran("quick", 1, 5)))
    assert names(loaded.top()) == ["slow", "quick"] and "edges unknown" in repr(loaded)
    assert loaded.nodes.to_list("compute_cost") == [None, None] and not loaded.check()
    with pytest.raises(CostGraphError, match="graph="):
        loaded.critical_path()
    with pytest.raises(CostGraphError, match="cost graph"):
        loaded.top(by="compute_cost")


def test_the_graph_of_another_program_is_a_fault_and_gives_no_path():
    other = tfcodec.GraphDef(node=[{"name": "quick"}])
    loaded = CostGraph.load(stats(ran("slow", 1, 75), ran("quick", 1, 25)), graph=other)
    assert (loaded.matched, [fault.kind for fault in loaded.check()]) == (0.25, ["unmatched_time"])
    with pytest.raises(CostGraphError, match=r'25\.0% .* "slow"'):
        loaded.critical_path()


def test_labels_do_not_hide_that_a_graph_is_another_programs():
    loaded = CostGraph.load(
        tfcodec.load(WARM).step_stats, graph=tfcodec.GraphDef(node=[{"name": "x"}])
    )
    assert (loaded.matched, [fault.kind for fault in loaded.check()]) == (0, ["unmatched_time"])
    with pytest.raises(CostGraphError, match="graph="):
        loaded.to_message()


def test_a_cost_graph_that_lacks_the_traced_nodes_gives_only_its_own_path():
    loaded = traced([node("a", 7)], ran("a", 1, 1), ran("other", 2, 99))
    with pytest.raises(CostGraphError, match=r"1\.0% of the traced time"):
        loaded.critical_path()
    assert loaded.critical_path("compute_cost").cost == 7


def test_a_function_that_was_not_inlined_counts_once():
    entries = [
        ran("x", 1, 2, "x = Const()"),
        ran("arg", 11, 1, "arg = _Arg()"),
        ran("product", 12, 80, "product = MatMul(arg, arg)"),
        ran("beside", 20, 5, "beside = Relu(x)"),
        ran("call", 10, 90, "call = StatefulPartitionedCall(x)"),
    ]
    for loaded in (
        CostGraph.load(stats(*entries)),
        traced([node("x"), node("beside", after=["x"]), node("call", after=["x"])], *entries),
    ):
        assert times(loaded) == {"x": 2, "beside": 5, "call": 90}
        assert loaded.critical_path().cost == 92
    assert times(CostGraph.load(stats(*entries)), "total_time")["product"] == 80


def test_a_graphs_devices_on_which_nothing_ran_hold_no_memory():
    unplaced = tfcodec.load(WARM).partition_graphs[0]
    unplaced.node.add(name="saver", op="Save", input=["conv0/Relu"], device="/device:CPU:0")
    assert list(CostGraph.load(tfcodec.load(WARM).step_stats, graph=unplaced).peak_memory()) == [
        CPU
    ]


def test_a_branch_that_runs_every_other_step_counts_in_the_least_time():
    def steps(length):
        return CostGraph.load(
            [stats(ran("a", 1, 1), ran("bc"[step % 2], 2, length)) for step in range(6)]
        )

    diff = steps(100).diff(steps(900))
    assert (diff.least_before, diff.least_after) == (101, 901)


def test_the_empty_device_of_source_is_no_device():
    loaded = CostGraph.load(WARM)
    assert loaded.top(group="device") == [(CPU, loaded.top().total, len(loaded) - 2)]
    assert list(loaded.peak_memory()) == [CPU]
    assert graph(node("_SOURCE", 3), node("a", 4, device="A")).top(group="device") == [("A", 7, 1)]


def test_tables_of_nodes_show_the_op_type_and_the_kind_of_time():
    loaded = CostGraph.load(WARM)
    slower = tfcodec.load(WARM)
    for entry in slower.step_stats.dev_stats[0].node_stats:
        entry.op_end_rel_nanos *= 2
    for result in (loaded.top(), loaded.critical_path(), loaded.diff(slower)):
        assert "_FusedConv2D" in repr(result) and "(traced)" in repr(result).splitlines()[0]
    assert "maximum" in repr(loaded.top(by="compute_cost")).splitlines()[0]


def test_a_trace_is_compared_with_a_bare_graph_by_what_both_have():
    run = tfcodec.load(WARM)
    diff = CostGraph.load(run).diff(run.cost_graph)
    assert not diff.time and diff.timing_before == diff.timing_after == "maximum"


def test_a_chain_covers_every_iteration_of_a_loop():
    nodes = [
        node("enter", outputs=[4]),
        node("merge", 0, ["enter", "NextIteration"], [4]),
        node("NextIteration", 0, ["merge"], [4]),
    ]
    laps = [
        ran(name, 10 * lap + start, 3)
        for lap in (1, 2, 3)
        for name, start in (("merge", 0), ("NextIteration", 5))
    ]
    path = traced(nodes, ran("enter", 1, 2), *laps).critical_path()
    assert (path.cost, len(path.nodes), path.crosses_loop, path.is_lower_bound) == (
        20,
        7,
        True,
        False,
    )
    assert [(stop.name, stop.time) for stop in path.costliest] == [
        ("merge", 9),
        ("NextIteration", 9),
        ("enter", 2),
    ]


@st.composite
def steps(draw):
    """Any edges, cycles too, and executions at any times: some nodes have none."""
    count = draw(st.integers(1, 7))
    row = st.integers(0, count - 1)
    sources = [draw(st.lists(row, max_size=3)) for _ in range(count)]
    executions = st.tuples(row, st.integers(1, 12), st.sampled_from([0, 0, 1, 2, 5]))
    return sources, draw(st.lists(executions, min_size=1, max_size=9))


def chains(sources, executions):
    """The weight of the heaviest chain through each node, by trying every chain."""
    active = {row for row, _, _ in executions}
    follows = [set(own) for own in sources]
    for _ in sources:
        follows = [own.union(*(follows[row] for row in own - active)) for own in follows]

    @functools.cache
    def extended(last, used):
        row, start, length = executions[last]
        options = {used}
        for index, (later, begin, _) in enumerate(executions):
            if index not in used and row in follows[later] and begin >= start + length:
                options |= extended(index, used | {index})
        return options

    through = {}
    for first in range(len(executions)):
        for chain in extended(first, frozenset([first])):
            weight = sum(executions[index][2] for index in chain)
            for name in (f"n{executions[index][0]}" for index in chain):
                through[name] = max(through.get(name, 0), weight)
    return through


def load(sources, executions):
    nodes = [node(f"n{row}", after=own) for row, own in enumerate(sources)]
    return traced(nodes, *(ran(f"n{row}", start, length) for row, start, length in executions))


@given(steps())
def test_the_path_is_the_heaviest_chain_and_lies_within_the_step(step):
    loaded, through = load(*step), chains(*step)
    path = loaded.critical_path()
    assert path.cost == max(through.values()) <= loaded.step_time
    assert path.slack == {name: path.cost - weight for name, weight in through.items()}


@given(st.integers(1, 12), st.randoms())
def test_without_a_loop_the_path_equals_the_static_one(count, random):
    sources = [random.sample(range(row), min(row, random.randrange(3))) for row in range(count)]
    lengths = [random.choice([0, 0, 1, 4, 30]) for _ in range(count)]
    executions, ends = [], []
    for row, (own, length) in enumerate(zip(sources, lengths, strict=True)):
        start = max((ends[source] for source in own), default=1) + random.choice([0, 0, 3])
        ends.append(start + length)
        if length or not executions or random.random() < 0.5:
            executions.append((row, start, length))
    random.shuffle(executions)
    static = graph(*(node(f"n{row}", lengths[row], after=own) for row, own in enumerate(sources)))
    path, expected = load(sources, executions).critical_path(), static.critical_path()
    assert path.cost == expected.cost and path.slack.items() <= expected.slack.items()


@pytest.mark.parametrize("value", [-(2**63), -1, 2**63 - 1])
@pytest.mark.parametrize(
    "field", ["all_start_nanos", "op_start_rel_micros", "op_end_rel_nanos", "all_end_rel_micros"]
)
def test_times_at_the_limits_keep_the_path_within_the_step(field, value):
    loaded = traced(
        [node("a"), node("b", after=["a"])], ran("a", 5, 5) | {field: value}, ran("b", 20, 2**62)
    )
    assert 0 <= loaded.critical_path().cost <= loaded.step_time
    assert min(loaded.critical_path().slack.values()) == 0


@isolated(seconds=30)
def test_many_nodes_on_both_sides_of_one_that_did_not_run_cost_linear_time():
    count = 30_000
    first = [
        node(f"a{row}", after=["const", f"a{row - 1}"][: 1 + bool(row)]) for row in range(count)
    ]
    second = [node(f"b{row}", after=["hub"]) for row in range(count)]
    nodes = [*first, *second, node("const"), node("hub", after=range(count))]
    entries = [ran(name, start, 1) for start, (name, *_) in enumerate(first + second)]
    assert traced(nodes, *entries).critical_path().cost == count + 1


@isolated(seconds=30)
def test_a_large_part_of_the_graph_that_did_not_run_costs_linear_time():
    count = 30_000
    idle = [node(f"idle{row}", after=[row + 1]) for row in range(count)]
    nodes = [node("last", after=[count + 1]), node("loop", after=["loop"]), *idle]
    laps = [ran("loop", start, 1) for start in range(count)]
    assert traced(nodes, *laps, ran("last", count, 1)).critical_path().cost == count + 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_trace_that_threads_share_gives_what_its_parts_do(order):
    count, used = 30_000, [{"allocation_records": [{"alloc_bytes": 2}]}]
    entries = [
        ran(f"n{lap % 7}", lap, 1, f"n = Op(n{(lap - 1) % 7})", memory=used) for lap in range(count)
    ]
    loaded = CostGraph.load(stats(*entries[::order]))
    assert loaded.top().total == loaded.critical_path().cost == loaded.step_time == count
    assert loaded.peak_memory()[CPU].peak == 2 * count


def test_a_field_of_another_wire_type_is_unknown_in_a_message_and_hides_nothing():
    trace = stats(ran("a", 1, 5))
    trace.dev_stats[0].node_stats[0].MergeFromString(b"\x52\x01x")
    assert times(CostGraph.load(trace)) == {"a": 5}
