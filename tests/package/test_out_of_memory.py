"""Running out of memory raises MemoryError, and the process goes on."""

import copy
import gzip
import io
import itertools
import os
import resource
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import pytest

import tfcodec
import wire
from isolation import isolated
from tfcodec import json_format, text_format


def keep(make):
    """Calls `make` for ever, holding on to all that it returns."""
    return lambda: list(iter(make, object()))


def grow(make, step):
    """Adds to one message for ever. What it has by then must still be a message."""

    def job():
        message = make()
        try:
            for count in itertools.count():
                step(message, count)
        finally:
            unlimit()
            data = message.SerializeToString()
            assert message.FromString(data).ByteSize() == len(data)

    return job


def message_jobs(folder):
    tensor = tfcodec.TensorProto(dtype=1, tensor_content=bytes(10**7))
    floats = tfcodec.TensorProto.FromString(wire.delimited(5, b"\1" * 10**7))
    numbers = list(range(10**5))
    nodes = b"\x0a\x00" * 10**7
    graph = tfcodec.GraphDef(node=[{"name": "n" * 2000, "input": ["a" * 2000]}] * 500)
    text, json = str(graph), json_format.MessageToJson(graph)
    as_dict = json_format.MessageToDict(graph)

    def edit_each():
        for node in tfcodec.GraphDef.FromString(nodes[: 10**6]).node:
            node.experimental_type.type_id = 1

    return {
        "extend": grow(tfcodec.TensorProto, lambda tensor, _: tensor.int64_val.extend(numbers)),
        "add": grow(tfcodec.GraphDef, lambda graph, _: graph.node.add(name="n" * 400)),
        "append": grow(tfcodec.NodeDef, lambda node, _: node.input.append("n" * 400)),
        "map": grow(tfcodec.NodeDef, lambda node, key: node.attr[f"{key:400}"].list.i.append(1)),
        "merge": grow(tfcodec.GraphDef, lambda whole, _: whole.MergeFrom(graph)),
        "edit": edit_each,
        "endless iterable": lambda: tfcodec.NodeDef(input=itertools.repeat("n" * 400)),
        "deepcopy": keep(lambda: copy.deepcopy(tensor)),
        "serialize": keep(tensor.SerializeToString),
        "index after a parse": lambda: tfcodec.GraphDef.FromString(nodes).node[-1],
        "handles": keep(lambda: list(tfcodec.GraphDef.FromString(nodes[: 10**5]).node)),
        "slice": keep(lambda: floats.float_val[:]),
        "print text": lambda: str(tfcodec.TensorProto(string_val=[bytes(10**7)] * 2)),
        "print JSON": keep(lambda: json_format.MessageToJson(graph)),
        "to dict": keep(lambda: json_format.MessageToDict(floats)),
        "parse text": keep(lambda: text_format.Parse(text, tfcodec.GraphDef())),
        "parse JSON": keep(lambda: json_format.Parse(json, tfcodec.GraphDef())),
        "parse dict": keep(lambda: json_format.ParseDict(as_dict, tfcodec.GraphDef())),
    }


def reader_jobs(folder):
    zeros = gzip.compress(b"\x0a\x00" * 2**20) * 256
    name = "n" * 2000
    graph = tfcodec.CostGraphDef(node=[{"name": f"{name}{id}", "id": id} for id in range(1000)])
    graph_file, examples, events = (str(folder / file) for file in ("a.pb", "b", "c.tfevents.1"))
    tfcodec.save(graph, graph_file)
    features = {"feature": {"x": {"bytes_list": {"value": [name.encode()]}}}}
    tfcodec.write_records(examples, [tfcodec.Example(features=features)] * 1000)
    values = [{"tag": name + str(index), "simple_value": 1} for index in range(1000)]
    tfcodec.write_records(events, [tfcodec.Event(summary={"value": values})])
    lines = [{"events": [{"duration_ps": 1}] * 20_000}]
    profile = tfcodec.XSpace(planes=[{"name": "/host:CPU", "lines": lines}])
    table, rows = tfcodec.to_table(graph.node), tfcodec.to_table(graph.node, "name")
    analysed = tfcodec.CostGraph.load(graph)

    def written(write, what):
        file = io.BytesIO()
        write(file, what)
        return file

    return {
        "load": lambda: tfcodec.load(io.BytesIO(zeros), tfcodec.GraphDef),
        "load a path": keep(lambda: tfcodec.load(graph_file, tfcodec.CostGraphDef)),
        "save": keep(lambda: written(lambda file, graph: tfcodec.save(graph, file), graph)),
        "read records": keep(lambda: list(tfcodec.read_records(examples, tfcodec.Example))),
        "write records": keep(lambda: written(tfcodec.write_records, graph.node)),
        "tiny nodes": lambda: tfcodec.CostGraph.load(
            b"\x0a\x04\x48\x05\x18\x01" + b"\x0a\x00" * 10**7
        ),
        "cost graph": keep(lambda: tfcodec.CostGraph.load(graph_file)),
        "cost message": keep(analysed.to_message),
        "cost scan": keep(lambda: list(tfcodec.scan_cost_graphs([graph_file] * 4))),
        "to table": keep(lambda: tfcodec.to_table(graph.node)),
        "from table": keep(lambda: tfcodec.from_table(table, tfcodec.CostGraphDef.Node)),
        "column": keep(lambda: table.to_list("name")),
        "read examples": keep(lambda: list(tfcodec.scan_examples([examples] * 4))),
        "write examples": keep(lambda: written(tfcodec.write_examples, rows)),
        "scalars": keep(lambda: list(tfcodec.scan_scalars(events))),
        "profile": keep(lambda: tfcodec.read_profile(profile)),
    }


def unlimit():
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)


def outcome(job, room):
    """The exit status of a child that runs `job` with little room: 0 after a MemoryError."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        signal.alarm(100)
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + room, resource.RLIM_INFINITY))
        with pytest.raises(MemoryError):
            job()
        unlimit()
        os._exit(tfcodec.NodeDef.FromString(b"\x0a\x01a").name != "a")
    except BaseException:
        unlimit()
        traceback.print_exc(file=sys.stderr)
        os._exit(1)


def failures(jobs, megabytes):
    with tempfile.TemporaryDirectory() as folder:
        return {
            (name, room): status
            for name, job in jobs(Path(folder)).items()
            for room in megabytes
            if (status := outcome(job, room << 20))
        }


@pytest.mark.parametrize("jobs", ["message_jobs", "reader_jobs"])
@isolated(seconds=120, megabytes=2000)
def test_each_way_to_run_out_raises_memory_error(jobs):
    assert not (failed := failures(globals()[jobs], [24])), failed


@pytest.mark.long
@pytest.mark.parametrize("jobs", ["message_jobs", "reader_jobs"])
@isolated(seconds=300, megabytes=2000)
def test_it_does_wherever_the_limit_falls(jobs):
    assert not (failed := failures(globals()[jobs], range(4, 60, 13))), failed
