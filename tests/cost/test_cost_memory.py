"""Peak memory: the estimate, and the measurement."""

import itertools
from pathlib import Path

import pytest

import corpus
import cost_reference
import tfcodec
import upb
from cost_cases import CPU, GPU, WARM, contents, graph, names, node, ran, real, stats, traced

RESOURCE, FLOAT_REF = 20, 101


def peak(*nodes, order=None):
    return graph(*nodes).peak_memory(order)[""]


@pytest.mark.parametrize(
    "name",
    [
        *("mlp", "mlp_2dev", "mlp_2dev_tf115", "mlp_analytical", "false_aliases"),
        *("transformer", "resnet50", "resnet50_analytical"),
    ],
)
def test_real_graphs_agree_with_plain_python(name):
    memory, false = real(name).peak_memory(), name == "false_aliases"
    expected = cost_reference.peaks(upb.CostGraphDef.FromString(contents(name)), not false)
    assert {device: (usage.peak, usage.node) for device, usage in memory.items()} == expected
    assert memory.aliases_ignored == false
    for device in memory.values():
        assert sum(live.bytes for live in device.tensors) + device.temporary == device.peak
        assert max(point.bytes for point in device.timeline) == device.peak
        assert memory.schedule[device.step].name == device.node


def test_a_tensor_lives_from_its_producer_to_its_last_reader():
    result = peak(
        node("a", outputs=[100]),
        node("b", 0, ["a"], [10, 5], temporary_memory_size=1),
        node("c", 0, ["b"], [20]),
    )
    assert [point.bytes for point in result.timeline] == [100, 116, 30]
    assert (result.peak, result.node, result.temporary) == (116, "b", 1)
    assert [(live.node, live.port, live.bytes) for live in result.tensors] == [
        ("a", 0, 100),
        ("b", 0, 10),
        ("b", 1, 5),
    ]


def test_an_aliased_buffer_counts_once_and_lives_as_long_as_any_alias():
    nodes = [node("a", outputs=[100]), node("b", 0, ["a"], [(60, 0)]), node("c", 0, ["b"], [7])]
    assert [point.bytes for point in peak(*nodes).timeline] == [100, 100, 107]
    assert graph(*nodes).outputs.to_list("own_size") == [100, 0, 7]
    assert graph(*nodes).top(by="output_bytes").total == 107


def test_an_alias_that_was_left_out_means_input_0_if_there_is_one():
    loaded = tfcodec.CostGraph.load(b"""
        node { name: "a" output_info { size: 8 } }
        node { name: "b" id: 1 input_info {} output_info { size: 8 } }
    """)
    assert not loaded.check() and loaded.peak_memory()[""].peak == 8


def test_an_alias_of_a_missing_input_is_a_bad_port():
    with pytest.raises(tfcodec.CostGraphError, match='"b" aliases its input 1'):
        peak(node("a", outputs=[8]), node("b", 0, ["a"], [(8, 1)]))


def test_one_false_alias_discredits_them_all():
    assert {fault.kind for fault in real("false_aliases").check()} == {"false_alias"}
    memory = graph(
        node("a", outputs=[100]), node("b", 0, ["a"], [(100, 0)]), node("c", 0, ["b"], [(101, 0)])
    ).peak_memory()
    assert (memory[""].peak, memory.aliases_ignored) == (201, True)
    assert "false aliases" in str(memory)


def allocating(name, start, *ids):
    outputs = [
        {"tensor_description": {"allocation_description": {"allocation_id": id}}} for id in ids
    ]
    return ran(name, start, 1, output=outputs)


@pytest.mark.parametrize(("ids", "size", "ignored"), [((1, 1), 100, True), ((7, 7), 101, False)])
def test_the_traces_allocation_ids_outrank_sizes_in_judging_aliases(ids, size, ignored):
    nodes = [node("a", outputs=[100]), node("b", 0, ["a"], [(size, 0)])]
    loaded = traced(nodes, allocating("a", 1, ids[0]), allocating("b", 2, ids[1]))
    memory = loaded.peak_memory()
    assert (memory.aliases_ignored, memory[""].peak) == (ignored, size + 100 * ignored)
    assert [fault.kind for fault in loaded.check()] == ["false_alias"] * ignored


@pytest.mark.parametrize(
    ("name", "size", "ignored"), [("cond/Merge", 9, False), ("MatMul", 4, True)]
)
def test_without_a_trace_a_merge_may_outgrow_its_input_and_a_matmul_never_aliases(
    name, size, ignored
):
    memory = graph(node("a", outputs=[4]), node(name, 0, ["a"], [(size, 0)])).peak_memory()
    assert memory.aliases_ignored == ignored


@pytest.mark.parametrize("fetch", ["_retval_a_0_0", "_send_a_0"])
def test_a_fetched_tensor_lives_to_the_end(fetch):
    assert (
        peak(node("a", outputs=[100]), node(fetch, 0, ["a"]), node("b", outputs=[50])).peak == 150
    )


def test_a_peak_without_any_size_is_unknown_and_not_zero():
    labelled = tfcodec.CostGraph.load(stats(ran("a", 1, 5, "a = Op()")))
    for loaded in (graph(node("a", outputs=[-1])), graph(node("a")), labelled):
        memory = loaded.peak_memory()
        assert [device.peak for device in memory.devices] == [None]
        assert "unknown" in str(memory) and "0 B" not in str(memory)


def test_an_alias_of_a_feed_is_not_false_and_shows_its_size():
    memory = graph(node("feed", outputs=[0]), node("b", 0, ["feed"], [(100, 0)])).peak_memory()
    assert (memory[""].peak, memory.aliases_ignored) == (100, False)


def test_a_constant_is_not_counted_as_both_output_and_persistent_memory():
    result = peak(node("first"), node("c", outputs=[40], persistent_memory_size=40))
    assert [point.bytes for point in result.timeline] == [40, 40]


@pytest.mark.parametrize("persistent", [0, 800])
def test_a_reference_variable_counts_once(persistent):
    result = peak(
        node("v", outputs=[(800, -1, FLOAT_REF)], persistent_memory_size=persistent),
        node("v/read", 0, ["v"], [(800, 0)]),
        node("assign", 0, ["v"], [(800, 0, FLOAT_REF)]),
    )
    assert result.peak == result.persistent == 800


def test_a_resource_variable_has_the_size_of_its_reads_not_of_its_handle():
    result = peak(
        node("v", outputs=[(200, -1, RESOURCE)]),
        node("slot", outputs=[(200, -1, RESOURCE)]),
        node("enter", 0, ["v"], [(200, 0, RESOURCE)]),
        node("a/ReadVariableOp", 0, ["v"], [5000]),
        node("b/ReadVariableOp_1", 0, ["enter"], [5000]),
    )
    assert (result.peak, result.persistent, result.hidden_variables) == (5000, 5000, 1)
    assert "1 variable of unknown size" in str(result)


def test_unknown_sizes_are_counted_and_never_subtracted():
    memory = graph(node("a", outputs=[-1, 10, -5])).peak_memory()
    assert (memory[""].peak, memory.unknown_sizes) == (10, 2)
    assert "estimate" in str(memory) and "2 tensors of unknown size" in str(memory)


def test_an_edge_between_devices_makes_one_copy():
    memory = graph(
        node("a", outputs=[100], device="A"),
        node("b", 0, ["a"], [1], device="B"),
        node("c", 0, ["a", "b"], [2], device="B"),
        node("d", outputs=[50], device="A"),
    ).peak_memory()
    assert {name: device.peak for name, device in memory.items()} == {"A": 100, "B": 103}


def test_what_a_loop_reads_in_every_iteration_lives_through_it():
    memory = graph(
        node("weights", outputs=[1000]),
        node("enter", outputs=[4]),
        node("merge", 0, ["enter", "NextIteration"], [(4, 1)]),
        node("first", 0, ["merge", "weights"], [10]),
        node("second", 0, ["first"], [500]),
        node("NextIteration", 0, ["second"], [(500, 0)]),
    ).peak_memory()
    assert (memory[""].peak, memory[""].node, memory.has_loops) == (1510, "second", True)


BRANCHES = [
    node("_SOURCE"),
    node("_SINK", after=["a2", "b2"]),
    node("a1", outputs=[100], after=["_SOURCE"]),
    node("b1", outputs=[100]),
    node("a2", 0, ["a1"]),
    node("b2", 0, ["b1"]),
]


def test_the_default_schedule_takes_the_first_ready_node_in_the_file():
    memory = graph(*BRANCHES).peak_memory()
    assert names(memory.schedule) == ["_SOURCE", "a1", "b1", "a2", "b2", "_SINK"]
    assert memory[""].peak == 200
    assert graph(*BRANCHES).peak_memory(memory.schedule) == memory


@pytest.mark.parametrize("order", [["a1", "a2", "b1", "b2"], [2, 4, 3, 5], [0, 2, 4, 3, 5, 1]])
def test_a_callers_order_is_followed(order):
    assert peak(*BRANCHES, order=iter(order)).peak == 100


@pytest.mark.parametrize(
    ("order", "reason"),
    [
        (["a2", "a1", "b1", "b2"], '"a2" before its input "a1"'),
        (["a1", "a2", "b1"], 'leaves out "b2"'),
        (["a1", "a1"], '"a1" twice'),
        (["a3"], 'no node is named "a3"'),
        ([6], "no row 6"),
        ([-1], "no row -1"),
    ],
)
def test_an_order_that_cannot_run_is_refused(order, reason):
    with pytest.raises(tfcodec.CostGraphError, match=reason):
        peak(*BRANCHES, order=order)


def recorded_peak(device):
    """The most that the step's own allocations held at one time."""
    records = sorted(
        (record.alloc_micros, -record.alloc_bytes)
        for execution in device.node_stats
        for allocator in execution.memory
        for record in allocator.allocation_records
    )
    return max(itertools.accumulate(-change for _, change in records))


@pytest.mark.parametrize("name", corpus.names("*.RunMetadata.pb"))
@pytest.mark.parametrize(
    "part", [lambda run: run, lambda run: run.step_stats], ids=["run", "trace"]
)
def test_a_measured_peak_is_the_recorded_one(name, part):
    run = corpus.parse(upb, name)
    memory = tfcodec.CostGraph.load(part(run)).peak_memory()
    for device in run.step_stats.dev_stats:
        if any(used.allocation_records for entry in device.node_stats for used in entry.memory):
            found = memory[device.device]
            assert found.measured and found.peak - found.persistent == recorded_peak(device)
            assert sum(live.bytes for live in found.tensors) == found.peak
            assert max(point.bytes for point in found.timeline) == found.peak
            assert memory.schedule[found.step].name == found.node
            assert memory.measured and "(measured)" in str(memory)


@pytest.mark.parametrize("name", ["mlp", "mlp_2dev", "transformer", "while_v1"])
def test_the_manual_states_the_error_of_the_estimate(name):
    manual = (Path(__file__).parents[2] / "docs" / "cost-graphs.md").read_text("utf-8")
    run = upb.RunMetadata.FromString(contents(name, "RunMetadata"))
    memory = tfcodec.CostGraph.load(run.cost_graph).peak_memory()
    for device in run.step_stats.dev_stats:
        recorded, estimate = recorded_peak(device), memory[device.device]
        estimated = estimate.peak - estimate.persistent
        assert f"| {recorded:,} | {estimated:,} | {estimated / recorded - 1:+.0%} |" in manual


def test_an_order_asks_for_the_estimate():
    loaded = tfcodec.CostGraph.load(WARM)
    measured = loaded.peak_memory()
    estimate = loaded.peak_memory(measured.schedule)
    assert not estimate.measured and estimate[CPU].persistent == measured[CPU].persistent > 0


def using(allocator, in_use, *records):
    changes = [{"alloc_micros": time, "alloc_bytes": count} for time, count in records]
    return {
        "allocator_name": allocator,
        "allocator_bytes_in_use": in_use,
        "allocation_records": changes,
    }


@pytest.mark.parametrize(("scratch", "expected"), [(0, 1350), (900, 2000)])
def test_a_gpus_peak_is_its_allocators_with_scratch_memory_and_without_the_hosts(scratch, expected):
    first = [using("GPU_0_bfc", 1100, (11, 100), (12, scratch), (13, -scratch), (40, -100))]
    second = [using("GPU_0_bfc", 1350, (21, 200)), using("gpu_host_bfc", 9999, (22, 9999))]
    entries = [ran("a", 10, 5, memory=first), ran("b", 20, 5, memory=second)]
    found = tfcodec.CostGraph.load(stats(**{GPU: entries})).peak_memory()[GPU]
    assert (found.peak, found.peak - found.persistent) == (expected, max(300, 100 + scratch))


def test_of_several_steps_the_highest_counts():
    steps = [stats(ran("a", 1, 5, memory=[using("cpu", 0, (2, size))])) for size in (5, 70, 9)]
    assert tfcodec.CostGraph.load(steps).peak_memory()[CPU].peak == 70
