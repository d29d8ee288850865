"""From the bytes of a cost graph to tables and answers, and the command as a whole process."""

import functools
import os
import sys

import polars as pl
import ptars
import pyarrow as pa
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool

import cost_reference
import upb
from harness import Apart, command
from inputs import COST_GRAPHS
from tfcodec import CostGraph, scan_cost_graphs

SIZES = pytest.mark.parametrize(
    "size", ["750 KB", "1.4 MB", "21 MB"], ids=lambda size: size.replace(" ", "")
)
THREADS = {"tfcodec": 2}
"""The analyses run two passes at once on a large graph."""


def cost_graph(size):
    return COST_GRAPHS[size].data


def parse(data):
    return upb.CostGraphDef.FromString(data)


def scalars_only():
    """The descriptor of a cost graph without the nested fields, which our table leaves out."""
    file = descriptor_pb2.FileDescriptorProto(name="scalars.proto", syntax="proto3")
    graph, node = file.message_type.add(name="Graph"), file.message_type.add(name="Node")
    graph.field.add(
        name="node", number=1, label="LABEL_REPEATED", type="TYPE_MESSAGE", type_name=".Node"
    )
    for name in cost_reference.SCALARS:
        field = upb.CostGraphDef.Node.DESCRIPTOR.fields_by_name[name]
        node.field.add(name=name, number=field.number, label="LABEL_OPTIONAL", type=field.type)
    pool = descriptor_pool.DescriptorPool()
    return pool.AddSerializedFile(file.SerializeToString()).message_types_by_name["Graph"]


def ptars_nodes():
    """ptars gives one row of nested columns for each message, which pyarrow views as the nodes."""
    descriptor = scalars_only()
    handler = ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)

    def nodes(*contents):
        batch = handler.list_to_record_batch(list(contents))
        return pa.RecordBatch.from_struct_array(batch["node"].flatten())

    return nodes


def scalars(table):
    return pa.table(table).select(cost_reference.SCALARS).to_pydict()


@SIZES
def test_nodes(race, size):
    data, theirs = cost_graph(size), ptars_nodes()
    sides = {"tfcodec": lambda: pa.table(CostGraph.load(data).nodes), "ptars": lambda: theirs(data)}
    race(f"nodes table, {size}", sides, goal=2, key=scalars, threads=THREADS)


@SIZES
def test_tables_into_polars(race, size):
    data = cost_graph(size)
    columns = [list(table) for table in cost_reference.tables(parse(cost_graph("16 KB")))]

    def ours():
        graph = CostGraph.load(data)
        return [pl.DataFrame(table) for table in (graph.nodes, graph.edges, graph.outputs)]

    def key(frames):
        return [
            frame[own].to_dict(as_series=False) for frame, own in zip(frames, columns, strict=True)
        ]

    sides = {
        "tfcodec": ours,
        "upb + Python": lambda: list(map(pl.DataFrame, cost_reference.tables(parse(data)))),
    }
    race(f"three tables into polars, {size}", sides, goal=40, key=key, threads=THREADS)


@SIZES
def test_critical_path(race, size):
    data = cost_graph(size)
    sides = {
        "tfcodec": lambda: CostGraph.load(data).critical_path().cost,
        "upb + Python": lambda: cost_reference.critical_cost(parse(data)),
    }
    race(f"critical path, {size}", sides, goal=15, threads=THREADS)


@SIZES
def test_peak_memory(race, size):
    data = cost_graph(size)

    def ours():
        devices = CostGraph.load(data).peak_memory().devices
        return {usage.device: (usage.peak, usage.node) for usage in devices}

    sides = {"tfcodec": ours, "upb + Python": lambda: cost_reference.peaks(parse(data))}
    race(f"peak memory, {size}", sides, goal=15, threads=THREADS)


@pytest.mark.parametrize(
    ("size", "count"), [("16 KB", 1000), ("750 KB", 50)], ids=["small", "large"]
)
def test_scan(race, size, count, tmp_path):
    paths, theirs = [tmp_path / f"{index}.pb" for index in range(count)], ptars_nodes()
    for path in paths:
        path.write_bytes(cost_graph(size))
    sides = {
        "tfcodec": lambda: pa.table(scan_cost_graphs(paths)),
        "ptars": lambda: theirs(*(path.read_bytes() for path in paths)),
    }
    race(
        f"scan {count:,} files of {size}",
        sides,
        goal=2,
        key=scalars,
        threads={"tfcodec": os.cpu_count()},
    )


def tfcodec_command(*arguments):
    return command(sys.executable, "-m", "tfcodec", *arguments, output=False)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    @functools.cache
    def file(size):
        path = tmp_path_factory.mktemp("graphs") / "graph.pb"
        path.write_bytes(cost_graph(size))
        return path

    return file


def test_cost_command_beside_importing_tensorflow(race, files):
    statement = "import tensorflow.core.framework.cost_graph_pb2"
    sides = {
        "tfcodec": tfcodec_command("cost", files("21 MB")),
        "import cost_graph_pb2": command(sys.executable, "-c", statement, output=False),
    }
    race("tfcodec cost, 21 MB, beside TensorFlow's import alone", sides, goal=10, threads=THREADS)


@pytest.mark.parametrize("size", ["16 KB", "21 MB"], ids=["16KB", "21MB"])
@pytest.mark.parametrize(
    "line",
    [
        "cost FILE",
        "cost FILE --json",
        "cost FILE --html -",
        "diff FILE FILE",
        "show FILE",
        "convert FILE - --to json",
    ],
    ids=lambda line: line.replace(" FILE", "").replace(" ", ""),
)
def test_whole_command(race, files, line, size):
    arguments = [files(size) if word == "FILE" else word for word in line.split()]
    race(f"tfcodec {line}, {size}", {"tfcodec": tfcodec_command(*arguments)}, threads=THREADS)


def side_by_side(copies):
    """One well-formed graph of several copies of the largest, each in a scope of its own."""
    parts = []
    for copy in range(copies):
        graph = parse(cost_graph("21 MB"))
        offset = copy * len(graph.node)
        for node in graph.node:
            node.name, node.id = f"{copy}/{node.name}", node.id + offset
            node.control_input[:] = [source + offset for source in node.control_input]
            for source in node.input_info:
                source.preceding_node += offset
        parts.append(graph.SerializeToString())
    return parts


EVERYTHING = """
from tfcodec import CostGraph

def everything(path):
    graph = CostGraph.load(path)
    graph.nodes, graph.edges, graph.outputs, graph.critical_path(), graph.peak_memory()
    assert not graph.check()
"""


def test_ten_times_the_size(race, tmp_path):
    """Time and memory are to grow about as the graph does: by 12x at most."""
    parts, large, small = side_by_side(10), tmp_path / "large.pb", tmp_path / "small.pb"
    large.write_bytes(b"".join(parts))
    small.write_bytes(parts[0])
    sides = {
        "tfcodec": Apart(EVERYTHING, "everything(path)", path=large),
        "a tenth of it": Apart(EVERYTHING, "everything(path)", path=small),
    }
    job = "load, all tables and all analyses, 210 MB"
    race(job, sides, goal=1 / 12, memory_goal=1 / 12, threads=2)
    large.unlink()
