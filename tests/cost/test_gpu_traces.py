"""A GPU's trace lists the same work several times over, in layouts that differ by release."""

import pytest

import corpus
import tfcodec
from cost_cases import CPU, GPU, message, names, node, ran, stats, times
from tfcodec import CostGraph

NODES = [
    node("x", 0, outputs=[8], device=CPU),
    node("x/_0", 0, ["x"], is_final=True, device=CPU),
    node("x/_1", 0, outputs=[-1], device=GPU),
    node("conv", 0, ["x/_1"], [8], device=GPU),
    node("shape", 0, ["conv"], [8], device=GPU),
    node("relu", 0, ["shape"], [8], device=GPU),
]
KEY = {"tensor_name": {"s": b"edge_5_x"}}
PARTITION = {
    "node": [
        {"name": "x", "op": "_Arg", "device": CPU},
        {"name": "x/_0", "op": "_Send", "input": ["x"], "attr": KEY, "device": CPU},
        {"name": "x/_1", "op": "_Recv", "attr": KEY, "device": GPU},
        {"name": "conv", "op": "Conv2D", "input": ["x/_1"]},
        {"name": "shape", "op": "Reshape", "input": ["conv"]},
        {"name": "relu", "op": "Relu", "input": ["shape"]},
    ]
}
# Every launch is over before the first kernel starts.
LAUNCHES = [
    ran("conv", 111, 20, "conv = Conv2D(x/_1)"),
    ran("shape", 131, 2, "shape = Reshape(conv)"),
    ran("relu", 133, 30, "relu = Relu(shape)"),
]


def kernels(suffix):
    spans = [
        ("conv", "Conv2D", 200, 1000),
        ("conv", "Conv2D", 1200, 4000),
        ("relu", "Relu", 5200, 100),
    ]
    return [ran(name + suffix.format(op=op), start, length) for name, op, start, length in spans]


def old(suffix, copy, label=""):
    copies = [ran(copy, 10, 100, label)]
    gpu = "/device:GPU:0"
    return {
        f"{gpu}/stream:13": kernels(suffix),
        f"{gpu}/stream:14": copies,
        f"{gpu}/memcpy": copies,
        f"{gpu}/stream:all": kernels(suffix),
    }


def new(copy):
    work, copies = kernels(":{op}#id=7,device=/device:GPU:0#::volta_sgemm"), [ran(copy, 10, 100)]
    return {
        "/gpu:0 (Tesla V100)/context#0/stream#1:Kernel": work,
        "/gpu:0 (Tesla V100)/context#0/stream#2:MemcpyHtoD": copies,
        "/device:GPU:0/stream:all": work + copies,
        "/host:CPU": [ran("conv:Conv2D", 111, 20), ran("x/_0:_Send", 5, 1)],
    }


LAYOUTS = {
    "1.2": old("", "MEMCPYHtoD", "x/_0:_Send::edge_5_x::async num_bytes: 8"),
    "1.12": old(":{op}", "edge_5_x:MEMCPYHtoD"),
    "1.13": old(":{op}#id=7#", "edge_5_x:MEMCPYHtoD"),
    "1.15": new("edge_5_x::MemcpyHtoD"),
    "1.15 by Send": new("x/_0:_Send#id=7#::edge_5_x::MemcpyHtoD"),
    "copies twice": new("edge_5_x::MemcpyHtoD")
    | {"/device:GPU:0/memcpy": [ran("edge_5_x::MemcpyHtoD", 10, 100)]},
    "streams only": {
        name: own for name, own in new("edge_5_x::MemcpyHtoD").items() if "all" not in name
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("has_costs", [True, False])
@pytest.mark.parametrize("has_partitions", [True, False])
def test_kernels_and_copies_count_once_and_are_the_path(layout, has_costs, has_partitions):
    run = tfcodec.RunMetadata(
        step_stats=stats(ran("x", 1, 3, "x = _Arg()"), **{GPU: LAUNCHES}, **LAYOUTS[layout]),
        cost_graph=message(*NODES) if has_costs else None,
        partition_graphs=[PARTITION] * has_partitions,
    )
    loaded = CostGraph.load(run)
    found, path = times(loaded), loaded.critical_path()
    assert (found.pop("x"), found.pop("conv"), found.pop("relu")) == (3, 5000, 100)
    assert list(found.values()) == [100] and times(loaded, "executions")["conv"] == 1
    assert names(path.nodes) == ["x", *found, "conv", "relu"]
    assert (path.cost, loaded.step_time, len(loaded.executions)) == (5203, 5299, 5)


def test_a_copy_goes_to_the_send_whose_recv_is_on_its_gpu():
    other = GPU[:-1] + "1"
    sends = [
        node("x/_2", 0, ["x"], is_final=True, device=CPU),
        node("x/_3", outputs=[-1], device=other),
    ]
    lists = {
        "/device:GPU:1/stream:all": [ran("edge_8_x::MemcpyHtoD", 10, 70)],
        "/device:GPU:0/stream:all": [ran("edge_9_x::MemcpyHtoD", 10, 40)],
    }
    run = tfcodec.RunMetadata(cost_graph=message(*NODES, *sends), step_stats=stats(**lists))
    assert times(CostGraph.load(run)) == {"x/_0": 40, "x/_2": 70}


def test_launches_without_kernels_are_called_what_they_are():
    loaded = CostGraph.load(stats(**{GPU: LAUNCHES}))
    assert times(loaded)["conv"] == 20 and "only its launch" in repr(loaded)


def test_a_real_gpus_nodes_have_the_sums_of_their_kernels():
    run = corpus.parse(tfcodec, "tfprof_run_meta.RunMetadata.pb")
    (stream,) = (device for device in run.step_stats.dev_stats if device.device.endswith(":all"))
    loaded = CostGraph.load(run)
    for name in ("Conv2D", "Conv2D_1"):
        own = (entry for entry in stream.node_stats if entry.node_name == name)
        assert times(loaded)[name] == sum(entry.op_end_rel_micros for entry in own)
    assert [stop.op for stop in loaded.critical_path().nodes] == ["Conv2D"] * 2 + [
        "_Send",
        "_Retval",
    ]
    assert [device.peak for device in loaded.peak_memory().devices] == [7936]
