"""Children that are looked up again and again, and lists that lose their front, beside upb."""

import random

import pytest

import tfcodec
import upb

SHAPE = {"shape": {"dim": [{"size": size} for size in range(1, 9)]}}
NODE = upb.NodeDef(attr={"a": SHAPE}, experimental_type={"args": [{"i": 1}, {"i": 2}]})
CHANGES = [
    lambda node: node.MergeFromString(NODE.SerializeToString()),
    lambda node: node.MergeFromString(b"\x32\x03\x0a\x01x"),
    lambda node: node.ClearField("experimental_type"),
    lambda node: node.experimental_type.args.reverse(),
    lambda node: node.experimental_type.args.insert(0, type(node.experimental_type)(i=9)),
    lambda node: node.attr["a"].shape.dim.pop(0),
    lambda node: setattr(node.attr["a"].shape.dim[3], "size", 99),
    lambda node: setattr(node.attr["a"], "i", 1),
    lambda node: node.attr.__delitem__("a"),
    lambda node: node.Clear(),
]


def look(node):
    args, dims = len(node.experimental_type.args), len(node.attr["a"].shape.dim)
    return (
        [node.experimental_type.args[index].i for index in range(args)],
        [node.attr["a"].shape.dim[index].size for index in range(dims)],
        list(node.experimental_debug_info.original_node_names),
    )


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen_after_many_lookups(change):
    ours, theirs = (each.NodeDef.FromString(NODE.SerializeToString()) for each in (tfcodec, upb))
    for _ in range(30):
        assert look(ours) == look(theirs)
    change(ours)
    change(theirs)
    assert look(ours) == look(theirs)
    assert upb.NodeDef.FromString(ours.SerializeToString()) == theirs


def use_as_queue(library, seed):
    data = upb.CostGraphDef(node=[{"id": number} for number in range(1, 120)]).SerializeToString()
    rng, graph, held = random.Random(seed), library.CostGraphDef.FromString(data), []
    nodes = graph.node
    while len(nodes) > 12:
        at, step = rng.randrange(8), rng.randrange(8)
        if step < 3:
            del nodes[at : at + step + 1]
        elif step == 3:
            held.append(nodes[rng.choice([at, -at])])
        elif step == 4:
            nodes.add(id=rng.randrange(1000))
        elif step == 5 and at == 0:
            nodes.insert(3, library.CostGraphDef.Node(id=7))
        elif held:
            rng.choice(held).id += 1000
        yield nodes[at % len(nodes)].id, len(nodes), graph.ByteSize()
    yield [node.id for node in [*nodes, *held]], graph.SerializeToString()


@pytest.mark.parametrize("seed", range(10))
def test_deleting_near_the_front_keeps_handles_and_order(seed):
    assert list(use_as_queue(tfcodec, seed)) == list(use_as_queue(upb, seed))
