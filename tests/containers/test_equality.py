"""`==`, `in` and `remove`, whether each side is still encoded, decoded or changed."""

import contextlib
import itertools
import random

import pytest

import corpus
import tfcodec
import upb

GRAPH = upb.GraphDef.FromString(corpus.read("mlp.GraphDef.pb"))
del GRAPH.node[12:]


def parsed(message):
    return tfcodec.GraphDef.FromString(message.SerializeToString())


def read(message):
    graph = parsed(message)
    for _ in range(5):
        assert all(node.attr is not None for node in graph.node[::2])
    return graph


def changed(message):
    graph = parsed(message)
    for node in graph.node:
        node.op = node.op
        for value in node.attr.values():
            value.SetInParent()
    return graph


def shortened(message):
    longer = upb.GraphDef(node=[{"name": "first"}])
    longer.MergeFrom(message)
    graph = parsed(longer)
    del graph.node[0]
    return graph


STATES = [parsed, read, changed, shortened]
EDITS = [
    lambda node: None,
    lambda node: setattr(node, "device", "other"),
    lambda node: node.input.append(""),
    lambda node: node.attr["new"],
    lambda node: node.attr[min(node.attr)].Clear(),
    lambda node: node.attr[min(node.attr)].list.f.append(-0.0),
    lambda node: node.experimental_debug_info.SetInParent(),
    lambda node: node.MergeFromString(b"\xf8\x07\x01"),
]


@pytest.mark.parametrize(("left", "right"), list(itertools.product(STATES, repeat=2)))
def test_one_difference_anywhere_is_seen_as_upb_sees_it(left, right):
    for edit, position in itertools.product(EDITS, [0, 5, 11]):
        other = upb.GraphDef.FromString(GRAPH.SerializeToString())
        edit(other.node[position])
        ours, theirs = left(GRAPH), right(other)
        assert (ours == theirs) == (other == GRAPH)
        assert (theirs.node[position] in ours.node) == (other.node[position] in GRAPH.node)


def test_what_lies_after_a_difference_is_not_looked_at():
    graph = tfcodec.GraphDef()
    node = graph.node.add(name="a")
    leaf = node.experimental_type
    for _ in range(10_001):
        leaf = leaf.args.add()
    with pytest.raises(tfcodec.EncodeError):
        graph.SerializeToString()
    assert graph != tfcodec.GraphDef()
    assert tfcodec.NodeDef(name="b") not in graph.node
    graph.node.add(name="b")
    graph.node.remove(tfcodec.NodeDef(name="b"))
    assert len(graph.node) == 1


@pytest.mark.parametrize("state", STATES)
def test_count_and_index_go_on_from_a_match(state):
    rng = random.Random(0)
    names = [rng.choice("abc") for _ in range(200)]
    nodes = state(upb.GraphDef(node=[{"name": name} for name in names])).node
    assert nodes.count(tfcodec.NodeDef(name="a")) == names.count("a")
    assert nodes.index(nodes[150], 100) == names.index(names[150], 100)


def test_a_message_is_compared_with_its_own_descendant():
    root = tfcodec.FullTypeDef(args=[{"args": [{}]}])
    assert root != root.args[0]
    assert root not in root.args
    assert root.args[0] in root.args


@pytest.mark.parametrize("field", ["int_val", "uint32_val", "int64_val", "uint64_val", "bool_val"])
def test_integers_are_found_as_in_a_list(field):
    candidates = [0, 1, -1, 2**31 - 1, -(2**31), 2**32 - 1, 2**63 - 1, -(2**63), 2**64 - 1]
    values = getattr(tfcodec.TensorProto(), field)
    for value in candidates * 2:
        with contextlib.suppress(ValueError):
            values.append(value)
    for value in [*candidates, 2**32 + 1, 1.0, True]:
        assert values.count(value) == list(values).count(value)
