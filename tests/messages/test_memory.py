"""Memory follows what is held: replaced data is freed, and no operation leaks."""

import contextlib
import copy
import gc
import io
import pickle
import sys

import pytest

import corpus
import tfcodec
import wire
from isolation import isolated, resident_bytes

MB = 10**6


def assert_flat(step, times, allowance=10 * MB):
    for _ in range(5):
        step()
    before = resident_bytes()
    for _ in range(times):
        step()
    growth = resident_bytes() - before
    assert growth < allowance, f"grew by {growth} bytes"


@isolated()
def test_parsing_into_one_message_again_and_again_keeps_memory_flat():
    data, graph = bytearray(corpus.read("mlp.CostGraphDef.pb") * 64), tfcodec.CostGraphDef()

    def step():
        graph.ParseFromString(data)
        for node in graph.node[::10]:
            node.compute_cost += 1

    assert_flat(step, 100)


@isolated()
def test_replacing_values_again_and_again_keeps_memory_flat():
    value, node, other = tfcodec.AttrValue(), tfcodec.NodeDef(), tfcodec.NodeDef()

    def step():
        value.tensor.tensor_content = b"x" * MB
        value.placeholder = "x" * MB
        node.input[:] = ["x" * MB]
        node.attr["k"].CopyFrom(value)
        other.MergeFromString(wire.delimited(1, b"x" * MB))
        other.attr.MergeFrom(node.attr)
        del node.attr["k"]

    assert_flat(step, 200)


@isolated()
def test_millions_of_empty_nodes_cost_only_what_is_touched():
    data = b"\x0a\x00" * 5_000_000
    before = resident_bytes()
    graph = tfcodec.CostGraphDef.FromString(data)
    assert len(graph.node) == 5_000_000
    assert resident_bytes() - before < 10 * MB, resident_bytes() - before
    assert sum(node.id for node in graph.node) == 0
    assert resident_bytes() - before < 10 * MB, resident_bytes() - before
    graph.node[4_000_000].id = 1
    assert len(graph.SerializeToString()) == len(data) + 2
    assert resident_bytes() - before < 200 * MB, resident_bytes() - before


@isolated()
def test_a_pass_stays_small_after_a_large_element_and_one_that_was_held_for_a_while():
    large = tfcodec.CostGraphDef(node=[{"name": "x" * 2000}]).SerializeToString()
    graph = tfcodec.CostGraphDef.FromString(large + b"\x0a\x00" * 3_000_000)
    before, held = resident_bytes(), None
    for index, node in enumerate(graph.node):
        assert node.id == 0
        if index in (100, 1000):
            held = node if held is None else None
    assert resident_bytes() - before < 10 * MB, resident_bytes() - before


@pytest.mark.parametrize("how", ["append", "CopyFrom", "MergeFrom", "constructor", "deepcopy"])
def test_a_copy_of_a_small_part_does_not_pin_the_input(how):
    data = corpus.read("mlp.CostGraphDef.pb") * 64
    references = sys.getrefcount(data)
    node, target = tfcodec.CostGraphDef.FromString(data).node[136], tfcodec.CostGraphDef()
    if how == "append":
        kept = target.node.append(node)
    elif how == "constructor":
        kept = tfcodec.CostGraphDef(node=[node]).node[0]
    elif how == "deepcopy":
        kept = copy.deepcopy(node)
    else:
        kept = target.node.add()
        getattr(kept, how)(node)
    del node
    assert sys.getrefcount(data) == references
    assert kept.output_info[0].shape.dim[0].size == 256


@pytest.mark.parametrize("edited", [False, True])
def test_the_input_is_released_with_the_last_handle_without_the_collector(edited):
    data = corpus.read("mlp.CostGraphDef.pb") * 64
    references = sys.getrefcount(data)
    gc.disable()
    try:
        graph = tfcodec.CostGraphDef.FromString(data)
        dims = graph.node[136].output_info[0].shape.dim
        if edited:
            dims[0].size = 1
        del graph, dims
        assert sys.getrefcount(data) == references
    finally:
        gc.enable()


TEXT, BLOB, NUMBER = "text" * 20, b"blob" * 20, 2**40 + 1
NODE = tfcodec.NodeDef(
    name=TEXT, input=[TEXT, "b"], attr={TEXT: {"list": {"i": [NUMBER, 1], "shape": [{}, {}]}}}
).SerializeToString() + wire.group(99, wire.integer(1, 1))
OPERATIONS = {
    "read": lambda n: (n.name, n.input[0], n.input[:], n.attr[TEXT].list.i[0], n.attr.get("x")),
    "iterate": lambda n: (list(n.input), list(n.attr.items()), list(n.attr[TEXT].list.shape)),
    "abandon iterators": lambda n: (next(iter(n.input)), next(iter(n.attr.values()))),
    "placeholders": lambda n: n.attr["x"].tensor.tensor_shape.dim,
    "assign": lambda n: (setattr(n, "op", TEXT), setattr(n.attr[TEXT], "s", BLOB)),
    "construct": lambda n: tfcodec.GraphDef(node=[n, {"attr": {TEXT: {"i": NUMBER}}}]),
    "grow": lambda n: (n.input.extend([TEXT]), n.experimental_type.args.add(i=NUMBER)),
    "shrink": lambda n: (n.input.pop(), n.attr[TEXT].list.shape.pop(), n.attr.pop(TEXT)),
    "sort": lambda n: (n.input.sort(), n.attr[TEXT].list.shape.sort(key=id)),
    "detach": lambda n: (n.attr[TEXT].list.shape[0], n.input, n.experimental_type, n.Clear()),
    "reflect": lambda n: (n.ListFields(), n.attr[TEXT].WhichOneof("value"), n.DESCRIPTOR.fields),
    "unknown": lambda n: [f.data for f in tfcodec.unknown_fields.UnknownFieldSet(n)],
    "merge": lambda n: (n.attr[TEXT].list, n.MergeFrom(n), n.MergeFromString(NODE)),
    "copy": lambda n: (copy.deepcopy(n), copy.deepcopy(n.input), pickle.loads(pickle.dumps(n))),
    "compare": lambda n: (n == copy.copy(n), n.input == [TEXT], n.attr == {}, TEXT in n.input),
    "print": lambda n: (str(n), repr(n.input), repr(n.attr)),
    "serialize": lambda n: (
        n.SerializeToString(deterministic=True),
        n.write_delimited(io.BytesIO()),
    ),
    "bad value": lambda n: n.input.extend([TEXT, NUMBER]),
    "bad keyword": lambda n: tfcodec.GraphDef(node=[n, {"name": TEXT, TEXT: BLOB}]),
    "bad input": lambda n: n.ParseFromString(BLOB),
}


def perform(operation, times):
    for _ in range(times):
        expected = (TypeError, ValueError, tfcodec.DecodeError) if "bad" in operation else ()
        with contextlib.suppress(*expected):
            OPERATIONS[operation](tfcodec.NodeDef.FromString(NODE))


@pytest.mark.parametrize("operation", OPERATIONS)
def test_an_operation_leaks_no_object_or_reference(operation):
    containers = tfcodec.NodeDef().input, tfcodec.GraphDef().node, tfcodec.NodeDef().attr
    classes = [tfcodec.NodeDef, tfcodec.AttrValue, tfcodec.DecodeError, *map(type, containers)]
    shared = [None, True, False, NotImplemented, "", 0, 1, tfcodec.NodeDef.DESCRIPTOR]

    def counts():
        gc.collect()
        watched = [TEXT, BLOB, NUMBER, NODE, *classes, *shared]
        return [sys.getallocatedblocks(), *map(sys.getrefcount, watched)]

    perform(operation, 200)
    before = counts()
    perform(operation, 1000)
    changes = [after - start for after, start in zip(counts(), before, strict=True)]
    assert max(map(abs, changes)) < 500, changes


@isolated()
def test_no_operation_leaks_native_memory():
    assert_flat(lambda: [perform(operation, 100) for operation in OPERATIONS], 200, MB // 2)
