"""Made-up profiles, each with one trait of a real producer and an answer worked out by hand."""

import io
import random

import pytest

import profile_cases as cases
import tfcodec
import upb
from profile_cases import Plane, embed, path_names, program, totals
from tfcodec import CostGraph, CostGraphError

CHAIN = program(["x parameter", "a dot x", "b fusion a"])


def on_cpu(plane, line, name, start, duration, **stats):
    stats = {"hlo_op": name, "program_id": 1, "device_ordinal": 0} | stats
    plane.event(line, name, start, duration, **stats)


def steps_of(graph):
    names = graph.nodes.to_list("name")
    runs = sorted(cases.rows(graph.executions), key=lambda run: (run["step"], run["start"]))
    return [(names[run["node"]], run["step"]) for run in runs]


def test_self_time_leaves_out_only_the_ops_nested_directly_on_the_same_line():
    space, plane = cases.host()
    events = [("a:A", 0, 100), ("note", 5, 90), ("b:B", 10, 50), ("c:C", 20, 10), ("c:C", 60, 40)]
    random.Random(0).shuffle(events)
    for event in events:
        plane.event("one", *event)
    plane.event("two", "d:D", 10, 7)
    assert totals(CostGraph.load(space)) == {"a": 10, "b": 40, "c": 50, "d": 7}


def test_a_long_line_may_end_with_the_op_that_contains_it_all():
    space, plane = cases.host()
    for start in range(0, 100_000, 10):
        plane.event("one", "a:A", start, 5)
        plane.event("one", "b:B", start + 1, 3)
    assert totals(CostGraph.load(space)) == {"a": 20_000, "b": 30_000}
    plane.event("one", "all:A", 0, 100_000)
    assert totals(CostGraph.load(space)) == {"a": 20_000, "b": 30_000, "all": 50_000}


@pytest.mark.parametrize("own", [1, 99])
def test_an_op_on_a_cpu_lasts_until_its_end_event_on_any_thread(own):
    space, plane = cases.host()
    embed(space, f=CHAIN)
    on_cpu(plane, "one", "a", 0, own, _p=7)
    plane.event("two", "end: a", 29, 1, _c=7)
    on_cpu(plane, "two", "b", 30, 5, _p=8)
    plane.event("two", "end: b", 34, 0.5, _c=8)
    graph = CostGraph.load(space)
    assert (totals(graph), path_names(graph)) == ({"a": 30, "b": 5}, ["a", "b"])


def test_the_ops_that_run_just_before_its_end_event_are_not_part_of_an_op():
    space, plane = cases.host()
    embed(space, f=program(["x parameter", "other dot x", "a dot x", "b fusion a"]))
    on_cpu(plane, "one", "a", 0, 1, _p=7)
    on_cpu(plane, "two", "other", 2, 5)
    plane.event("two", "ThreadpoolListener::StartRegion", 10)
    on_cpu(plane, "two", "b", 30, 50)
    plane.event("two", "end: a", 80, _c=7)
    graph = CostGraph.load(space)
    assert (totals(graph), path_names(graph)) == ({"other": 5, "a": 30, "b": 50}, ["a", "b"])


def test_a_while_has_only_the_time_in_which_none_of_its_body_ran():
    space, plane = cases.host()
    entry = ["x parameter", "a dot x", "loop while a @1 @2", "z dot loop"]
    body = ["p parameter", "left dot p", "right dot p", "both tuple left right"]
    embed(space, f=program(entry, body, ["q parameter", "less compare q"]))
    on_cpu(plane, "one", "a", 0, 10)
    on_cpu(plane, "one", "loop", 10, 1, _p=1)
    for start in (20, 50):
        on_cpu(plane, "two", "less", start - 1, 1)
        on_cpu(plane, "two", "left", start, 20)
        on_cpu(plane, "three", "right", start + 5, 10)
    plane.event("two", "end: loop", 80, _c=1)
    on_cpu(plane, "two", "z", 80, 3)
    graph = CostGraph.load(space)
    assert totals(graph)["loop"] == 70 - 2 * 21
    assert path_names(graph) == ["a", "less", "left", "less", "left", "z"]
    assert not graph.check()


def test_a_loops_ops_follow_only_the_variables_that_they_read():
    space, plane = cases.host()
    body = ["p parameter", "u get-tuple-element p 0", "v get-tuple-element p 1"]
    body += ["left dot u", "right dot v", "both tuple left right"]
    embed(space, f=program(["x parameter", "loop while x @1 @2"], body, ["q parameter"]))
    for start in (0, 30):
        on_cpu(plane, "one", "left", start, 10)
        on_cpu(plane, "one", "right", start + 10, 20)
    assert path_names(CostGraph.load(space)) == ["right", "right"]


def test_the_runs_of_programs_on_a_device_follow_each_other():
    space, plane = cases.host()
    fork = program(["x parameter", "side dot x", "main dot x", "both tuple side main"])
    embed(space, f=CHAIN, g=fork)
    for index, name in enumerate(["a", "b", "side", "main", "side", "main"]):
        on_cpu(plane, "one", name, index * 10, 5 + index, program_id=1 + (index > 1))
    graph = CostGraph.load(space)
    assert (path_names(graph), list(graph.check())) == (["a", "b", *["side", "main"] * 2], [])


def test_the_input_pipeline_is_no_part_of_the_graph_or_the_path():
    space, plane = cases.host()
    plane.event("python", "Iterator::Root", 0, 500)
    plane.event("data", "InstantiatedCapturedFunction::RunAsync", 0, 1, id=-7)
    for name, call, start, duration in [("Gather", -7, 10, 400), ("a", 8, 500, 5)]:
        plane.event("pool", "ExecutorState::Process", start, duration + 2, id=call)
        plane.event("pool", f"{name}:Op", start + 1, duration)
    graph = CostGraph.load(space, graph=upb.GraphDef(node=[{"name": "a"}]))
    assert (graph.matched, path_names(graph)) == (1, ["a"])
    assert totals(graph) == {"Iterator::Root": 500, "Gather": 400, "a": 5}


def test_an_op_on_a_gpu_is_its_kernels_in_the_step_that_launched_them():
    space, host = cases.host()
    embed(space, f=CHAIN)
    gpu = Plane(space, "/device:GPU:0")
    for step in range(2):
        host.event("python", "train", step * 10, 9, step_num=step)
        for index, op in enumerate(["a", "a", "command_buffer::b"]):
            stats = {"hlo_op": op, "program_id": 1, "correlation_id": step * 3 + index}
            host.event("python", "launch", step * 10 + index, 1, tf_op="XlaModule:", **stats)
            gpu.event("Stream #1", "kernel", 15 + step * 100 + index * 30, 20, **stats)
    gpu.event("Stream #2", "MemcpyH2D", 0, 5, correlation_id=99)
    gpu.event("XLA Ops", "a", 15, 50, hlo_op="a", program_id=1)
    gpu.line("XLA Ops").id = 0xDEADBEEF + 4
    graph = CostGraph.load(space)
    assert totals(graph) == {"a": 80, "b": 40}
    assert steps_of(graph) == [("a", 0), ("b", 0), ("a", 1), ("b", 1)]
    assert (graph.step_times, graph.critical_path().cost) == ([95, 100], 60)


def test_tensorflows_launch_counts_in_the_total_as_in_xprof_but_not_as_work():
    space, host = cases.host()
    gpu = Plane(space, "/device:GPU:0")
    for index, name in enumerate(["a", "b"]):
        host.event("executor", f"{name}:MatMul", index * 3, 2)
        gpu.event("Stream #1", "gemm", 10 + index * 50, 40, tf_op=f"{name}:MatMul")
    given = upb.GraphDef(node=[{"name": "a"}, {"name": "b", "input": ["a"]}])
    graph = CostGraph.load(space, graph=given)
    assert (totals(graph), totals(graph, "time")) == ({"a": 42, "b": 42}, {"a": 40, "b": 40})
    assert (graph.matched, graph.critical_path().cost) == (1, 80)


def test_a_tpus_ops_nest_and_have_the_devices_times_though_its_clock_drifts():
    space, host = cases.host()
    embed(space, f=program(["x parameter", "loop call x @1"], ["p parameter", "a dot p"]))
    tpu = Plane(space, "/device:TPU:0")
    for name in ("loop", "a"):
        tpu.kind(f"%{name} = f32[] text", name, program_id=1)
    for step, drift in enumerate([0, -900]):
        start = 1000 + step * 100
        host.event("python", "train", start - 5, 60, step_num=step)
        tpu.event("XLA Modules", "f(1)", start, 55)
        for name, offset, duration in [("loop", 0, 50), ("a", 10, 30)]:
            times = {"device_offset_ps": start + offset + drift, "device_duration_ps": duration}
            times = {key: value * cases.MICROSECOND for key, value in times.items()}
            for line in ("XLA Ops", "Async XLA Ops"):
                tpu.event(line, f"%{name} = f32[] text", start + offset, duration + 1, **times)
    graph = CostGraph.load(space)
    assert (totals(graph), graph.step_times) == ({"loop": 40, "a": 60}, [60, 60])


def test_what_runs_between_steps_counts_only_in_totals():
    space, plane = cases.host()
    plane.event("python", "epoch", 0, 100, step_num=0)
    for number, start in [(1, 10), (2, 30), (1, 50), (9, 70)]:
        plane.event("python", "train", start, 10, step_num=number)
        plane.event("python", "Profiled batch", start + 1, 8, step_num=number)
    for start, duration in [(0, 5), (12, 1), (25, 4), (32, 2), (52, 3), (90, 9)]:
        plane.event("pool", "a:A", start, duration)
    graph = CostGraph.load(space)
    assert graph.step_times == [10, 10, 10]
    assert (totals(graph), totals(graph, "time")) == ({"a": 24}, {"a": 2})


def test_without_markers_around_its_ops_a_profile_is_one_step():
    space, plane = cases.host()
    plane.event("pool", "a:A", 10, 5)
    plane.event("pool", "a:A", 30, 5)
    assert CostGraph.load(space).step_times == [25]
    plane.event("python", "elsewhere", 50, 5, step_num=1)
    assert CostGraph.load(space).step_times == [25]


def test_the_hosts_of_a_profile_share_its_steps_and_later_profiles_add_more(tmp_path):
    for folder, name, began in [
        ("1", "w0", 0),
        ("1", "w1", 2000),
        ("2", "w0", 10**15),
        ("2", "w1", 10**15),
    ]:
        space, plane = cases.host(name, 10**18 + began)
        embed(space, f=CHAIN)
        plane.event("python", "train", 0, 10, step_num=5)
        on_cpu(plane, "pool", "a", 1, 4)
        cases.write(space, tmp_path / folder / f"{name}.xplane.pb")
    one, both = CostGraph.load(tmp_path / "1"), CostGraph.load([tmp_path / "1", tmp_path / "2"])
    assert (one.step_times, both.step_times) == ([12], [12, 10])
    assert totals(one, "time") == totals(both, "time") == {"a": 8}
    assert {group.name for group in one.top(group="device")} == {"w0/host:CPU", "w1/host:CPU"}


def test_files_that_were_not_recorded_at_the_same_time_are_further_steps(tmp_path):
    for name, began in [("a", 2 * 10**18), ("b", 10**18)]:
        space, plane = cases.host()
        Plane(space, "Task Environment", profile_start_time=began, profile_stop_time=began + 10**9)
        plane.event("pool", "a:A", 0, began // 10**18)
        cases.write(space, tmp_path / f"{name}.xplane.pb")
    graph = CostGraph.load(tmp_path)
    assert (graph.step_times, len(graph)) == ([1, 2], 1)


def test_programs_of_one_name_are_told_apart_by_their_ids():
    space, plane = cases.host()
    for number in (1, 2**64 - 1):
        on_cpu(plane, "pool", "a", number % 7, 1, program_id=number, hlo_module="f")
    graph = CostGraph.load(space)
    assert set(totals(graph)) == {"f(1)/a", f"f({2**64 - 1})/a"}
    with pytest.raises(CostGraphError, match="enable_hlo_proto"):
        graph.critical_path()


def test_a_peak_is_the_allocators_own_total_and_its_tensors_have_their_nodes():
    space, plane = cases.host()
    plane.event("pool", "a:A", 0, 2)
    plane.event("pool", "b:B", 2, 2)
    for time, kind, node, address, in_use in [
        (1, "Allocation", "a", 1, 1100),
        (2, "Allocation", "b", 2, 1200),
        (3, "Deallocation", "", 1, 1100),
        (4, "Allocation", "b", 1, 1400),
    ]:
        stats = {"bytes_reserved": 7, "bytes_allocated": in_use, "allocation_bytes": 100}
        stats |= {"allocator_name": "cpu", "tf_op": node, "addr": address}
        plane.event(f"thread {time % 2}", f"Memory{kind}", time, **stats)
    (device,) = CostGraph.load(space).peak_memory().devices
    assert (device.peak, device.persistent, device.node) == (1407, 1007, "b")
    assert [tensor.bytes for tensor in device.tensors] == [400]


def test_functions_that_call_themselves_or_double_are_inlined_only_as_far_as_they_ran():
    def call(name, source, function):
        return {
            "name": name,
            "op": "PartitionedCall",
            "input": [source],
            "attr": {"f": {"func": {"name": function}}},
        }

    given = upb.GraphDef(node=[{"name": "x"}, call("f", "x", "twice")])
    given.library.function.add(
        signature={"name": "twice", "input_arg": [{"name": "x"}], "output_arg": [{"name": "y"}]},
        node_def=[
            {"name": "op", "input": ["x"]},
            call("f", "op:z:0", "twice"),
            call("g", "f:output:0", "twice"),
        ],
        ret={"y": "g:output:0"},
    )
    space, plane = cases.host()
    names = ["f/op", "f/" * 40 + "op", "f/g/op"]
    for start, name in enumerate(names):
        plane.event("pool", f"{name}:Add", start, 1)
    assert path_names(CostGraph.load(space, graph=given)) == names


def test_advice_fits_a_profile(tmp_path):
    space, plane = cases.host()
    plane.event("python", "EagerExecute", 0, 1)
    with pytest.raises(CostGraphError, match=r"no ops.*tf\.function"):
        CostGraph.load(space)
    with pytest.raises(CostGraphError, match="no profile, and cannot be read together"):
        CostGraph.load([space, upb.CostGraphDef(node=[{"name": "a"}])])
    (tmp_path / "vm.xplane.pb").touch()
    with pytest.raises(tfcodec.DecodeError, match=r"vm\.xplane\.pb: .*2 GB"):
        CostGraph.load(tmp_path)


@pytest.mark.parametrize("name", ["jax_loops", "tf_mixed"])
def test_any_numbers_and_any_damage_give_an_answer_or_an_error(name):
    whole, rng = tfcodec.load(cases.recorded(name)).SerializeToString(), random.Random(name)
    extremes = [0, 1, -1, 2**63 - 1, -(2**63)]
    for _ in range(40):
        space = upb.XSpace.FromString(whole)
        lines = [line for plane in space.planes for line in plane.lines]
        rng.choice(lines).timestamp_ns = rng.choice(extremes)
        for event in rng.sample([event for line in lines for event in line.events], 20):
            setattr(event, rng.choice(["offset_ps", "duration_ps"]), rng.choice(extremes))
            for stat in event.stats[: rng.randrange(4)]:
                stat.int64_value = rng.choice(extremes)
        data = bytearray(space.SerializeToString())
        for _ in range(rng.randrange(3)):
            data[rng.randrange(len(data))] = rng.randrange(128)
        try:
            graph = CostGraph.load(io.BytesIO(data))
            graph.peak_memory()
            path = graph.critical_path()
        except (CostGraphError, tfcodec.DecodeError):
            continue
        assert path.cost <= path.step_time
