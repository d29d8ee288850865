"""Running out of memory raises MemoryError, and the process goes on."""

import copy
import gzip
import io
import itertools
import os
import resource
import sys
import traceback
from pathlib import Path

import pytest

import tfcodec
import wire
from isolation import isolated
from tfcodec import json_format, text_format

ROOM = 48 << 20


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


def jobs():
    tensor = tfcodec.TensorProto(dtype=1, tensor_content=bytes(10**7))
    floats = tfcodec.TensorProto.FromString(wire.delimited(5, b"\1" * 10**7))
    numbers = list(range(10**5))
    nodes = b"\x0a\x00" * 10**7
    graph = tfcodec.GraphDef(node=[{"name": "n" * 2000, "input": ["a" * 2000]}] * 500)
    text, json = str(graph), json_format.MessageToJson(graph)
    as_dict = json_format.MessageToDict(graph)
    zeros = gzip.compress(b"\x0a\x00" * 2**20) * 64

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
        "load": lambda: tfcodec.load(io.BytesIO(zeros), tfcodec.GraphDef),
        "cost graph": lambda: tfcodec.CostGraph.load(b"\x0a\x04\x48\x05\x18\x01" + nodes),
    }


def unlimit():
    resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)


def outcome(job):
    """The exit status of a child that runs `job` with little room: 0 after a MemoryError."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + ROOM, resource.RLIM_INFINITY))
        with pytest.raises(MemoryError):
            job()
        unlimit()
        os._exit(tfcodec.NodeDef.FromString(b"\x0a\x01a").name != "a")
    except BaseException:
        unlimit()
        traceback.print_exc(file=sys.stderr)
        os._exit(1)


@isolated(seconds=120, megabytes=2000)
def test_each_way_to_run_out_raises_memory_error():
    failed = {name: status for name, job in jobs().items() if (status := outcome(job))}
    assert not failed, failed
