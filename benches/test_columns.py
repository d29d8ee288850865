"""Messages to columns and back, beside ptars and loops over upb's messages."""

import numpy as np
import pytest

import tfcodec
import upb
from inputs import COST_GRAPHS, TYPICAL

pa = pytest.importorskip("pyarrow", reason="`make bench` installs pyarrow")
ptars = pytest.importorskip("ptars", reason="`make bench` installs ptars")

SIZES = pytest.mark.parametrize("size", ["16 KB", "750 KB", "21 MB"])
THREADS = {"tfcodec": 2}


def handler(descriptor):
    return ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)


@SIZES
def test_nodes(race, size):
    data, graphs = COST_GRAPHS[size].data, handler(upb.CostGraphDef.DESCRIPTOR)
    schema = pa.schema(tfcodec.to_table(tfcodec.CostGraphDef().node))
    sides = {
        "tfcodec": lambda: pa.table(tfcodec.to_table(tfcodec.CostGraphDef.FromString(data).node)),
        # One row holds the graph, and pyarrow views its list as the nodes.
        "ptars": lambda: pa.table(graphs.list_to_record_batch([data])["node"].values),
    }

    def key(table):
        return table.select(schema.names).slice(max(len(table) - 2000, 0)).to_pylist(), len(table)

    race(f"a cost graph's nodes as nested columns, {size}", sides, goal=3, key=key, threads=THREADS)


@SIZES
def test_sum(race, size):
    data = COST_GRAPHS[size].data

    def ours():
        table = tfcodec.to_table(tfcodec.CostGraphDef.FromString(data).node, ["compute_cost"])
        return table.to_numpy("compute_cost").sum()

    def theirs():
        return sum(node.compute_cost for node in upb.CostGraphDef.FromString(data).node)

    race(
        f"parse, sum one column, {size}", {"tfcodec": ours, "upb": theirs}, goal=5, threads=THREADS
    )


def test_two_columns_of_a_graph(race):
    data = TYPICAL["GraphDef"].data

    def ours():
        return pa.table(tfcodec.to_table(tfcodec.GraphDef.FromString(data).node, ["name", "op"]))

    def theirs():
        nodes = upb.GraphDef.FromString(data).node
        return pa.table({"name": [node.name for node in nodes], "op": [node.op for node in nodes]})

    race("names and ops of a GraphDef", {"tfcodec": ours, "upb": theirs}, key=pa.Table.to_pylist)


@pytest.mark.parametrize("count", [100, 10_000, 1_000_000])
def test_build(race, count):
    ids = np.arange(count, dtype="i4")
    columns = {
        "name": [f"model/layer_{index // 10}/op_{index}" for index in range(count)],
        "device": [f"/job:worker/task:0/device:GPU:{index % 4}" for index in range(count)],
        "id": ids.tolist(),
        "compute_cost": np.random.default_rng(0).integers(0, 5000, count).tolist(),
        "temporary_memory_size": np.random.default_rng(1).integers(0, 2**20, count).tolist(),
    }
    table = pa.table({**columns, "id": ids})
    (batch,), nodes = table.to_batches(), handler(upb.CostGraphDef.Node.DESCRIPTOR)

    def ours():
        rows = tfcodec.from_table(table, tfcodec.CostGraphDef.Node)
        return tfcodec.CostGraphDef(node=rows).SerializeToString()

    def loop():
        graph = upb.CostGraphDef()
        add = graph.node.add
        for name, device, number, cost, memory in zip(*columns.values(), strict=True):
            add(
                name=name, device=device, id=number, compute_cost=cost, temporary_memory_size=memory
            )
        return graph.SerializeToString()

    def key(result):
        if isinstance(result, bytes):
            return [node.SerializeToString() for node in upb.CostGraphDef.FromString(result).node]
        return [
            upb.CostGraphDef.Node.FromString(row).SerializeToString() for row in result.to_pylist()
        ]

    # ptars stops at the nodes' bytes, and is not asked to join them.
    sides = {"tfcodec": ours, "upb": loop, "ptars": lambda: nodes.record_batch_to_array(batch)}
    goal = {"upb": 20, "ptars": 2} if count >= 10_000 else None
    race(f"{count:,} nodes from columns, serialize", sides, goal=goal, key=key, threads=THREADS)
