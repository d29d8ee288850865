"""Fields from a newer schema are kept, whatever is done to the message around them."""

import copy
import pickle

import pytest

import oracle
import tfcodec
import upb
import wire

UNKNOWN = (
    wire.integer(900, -1)
    + wire.tag(901, wire.FIXED64)
    + b"\x02\0\0\0\0\0\0\x80"
    + wire.delimited(902, b"\xff")
    + wire.tag(903, wire.FIXED32)
    + b"\x03\0\0\x80"
    + wire.group(904, wire.integer(1, 4))
)
SHAPE = UNKNOWN + wire.delimited(2, UNKNOWN + wire.integer(1, 8))
NODE = wire.delimited(1, b"n") + UNKNOWN + wire.delimited(5, UNKNOWN + wire.delimited(3, SHAPE))
GRAPH = wire.delimited(1, NODE) + UNKNOWN + wire.delimited(1, NODE)


def listed(fields):
    return [
        (f.field_number, f.wire_type, listed(f.data) if f.wire_type == wire.START_GROUP else f.data)
        for f in fields
    ]


def test_unknown_fields_are_listed_with_their_values(pb):
    fields = pb.unknown_fields.UnknownFieldSet(pb.CostGraphDef.FromString(GRAPH).node[1])
    assert listed(fields) == [
        (900, wire.VARINT, 2**64 - 1),
        (901, wire.FIXED64, 2**63 + 2),
        (902, wire.DELIMITED, b"\xff"),
        (903, wire.FIXED32, 2**31 + 3),
        (904, wire.START_GROUP, [(1, wire.VARINT, 4)]),
    ]
    assert (len(fields), fields[2].data) == (5, b"\xff")
    assert len(pb.unknown_fields.UnknownFieldSet(pb.CostGraphDef())) == 0


@pytest.mark.parametrize(
    "edit",
    [
        lambda g: g.cost.add(cost=1),
        lambda g: g.node.reverse(),
        lambda g: g.node.append(g.node[0]),
        lambda g: g.node[0].ClearField("name"),
        lambda g: g.node[1].CopyFrom(g.node[0]),
        lambda g: g.node[1].MergeFrom(g.node[0]),
        lambda g: g.MergeFromString(GRAPH),
        lambda g: setattr(g.node[1].output_info[0], "size", 3),
        lambda g: setattr(g.node[1].output_info[0].shape.dim[0], "size", 3),
        lambda g: g.node[0].Clear(),
        lambda g: g.node[0].output_info[0].DiscardUnknownFields(),
    ],
)
def test_an_edited_message_keeps_unknown_fields_at_every_depth(edit):
    ours, theirs = tfcodec.CostGraphDef.FromString(GRAPH), upb.CostGraphDef.FromString(GRAPH)
    edit(ours)
    edit(theirs)
    assert UNKNOWN in ours.SerializeToString()
    assert (
        oracle.canonical(ours) == oracle.canonical(oracle.to_upb(ours)) == oracle.canonical(theirs)
    )


def test_an_edited_map_value_keeps_unknown_fields(pb):
    node = pb.NodeDef.FromString(wire.delimited(5, b"\x0a\x01k" + wire.delimited(2, UNKNOWN)))
    node.attr["k"].i = 1
    value = wire.integer(3, 1) + UNKNOWN
    assert node.SerializeToString() == wire.delimited(5, b"\x0a\x01k" + wire.delimited(2, value))


def test_copies_keep_unknown_fields(pb):
    graph = pb.CostGraphDef.FromString(GRAPH)
    for duplicate in (copy.deepcopy(graph), pickle.loads(pickle.dumps(graph))):
        assert duplicate.SerializeToString().count(UNKNOWN) == 9


def test_discarding_is_recursive(pb):
    graph = pb.CostGraphDef.FromString(GRAPH)
    held = graph.node[1].output_info[0].shape
    graph.DiscardUnknownFields()
    node = {"name": "n", "output_info": [{"shape": {"dim": [{"size": 8}]}}]}
    assert graph.SerializeToString() == pb.CostGraphDef(node=[node, node]).SerializeToString()
    assert held.SerializeToString() == wire.delimited(2, wire.integer(1, 8))


def test_str_hides_unknown_fields(pb):
    assert str(pb.NodeDef.FromString(UNKNOWN)) == ""


@pytest.mark.parametrize(
    ("other", "equal"),
    [
        (wire.integer(91, 3) + wire.integer(90, 1) + wire.integer(90, 2), True),
        (wire.integer(90, 1) + wire.integer(90, 2) + wire.tag(91, 0) + wire.varint(3, 2), True),
        (wire.integer(90, 2) + wire.integer(90, 1) + wire.integer(91, 3), False),
        (wire.integer(90, 1) + wire.integer(90, 2), False),
        (b"", False),
    ],
)
def test_equality_ignores_only_padding_and_order_across_numbers(pb, other, equal):
    node = pb.NodeDef.FromString(wire.integer(90, 1) + wire.integer(90, 2) + wire.integer(91, 3))
    assert (node == pb.NodeDef.FromString(other)) is equal
