"""Input in regular form takes shortcuts. Nothing else may, and all must agree with upb."""

import random

import pytest

import corpus
import samples
import tfcodec
import upb
import wire


def both(name, data, **options):
    ours = tfcodec.message_type(f"tensorflow.{name}").FromString(data, **options)
    return ours, upb.message_type(f"tensorflow.{name}").FromString(data)


def entry(key, value):
    return wire.delimited(5, wire.delimited(1, key) + wire.delimited(2, value))


def padded(number, value):
    return wire.tag(number, wire.VARINT) + wire.varint(value, padding=1)


NAME, OP = wire.delimited(1, b"n" * 40), wire.delimited(2, b"Add")
TYPE, OTHER_TYPE = wire.integer(6, 1), wire.integer(6, 3)
UNSORTED = entry(b"b", TYPE) + entry(b"a", TYPE) + entry(b"ab", TYPE) + entry(b"", b"")
INSIDE = wire.delimited(10, UNSORTED.replace(b"\x2a", b"\x12"))
NODES = {
    "regular": NAME + OP + UNSORTED,
    "out of order": OP + NAME,
    "given twice": NAME + wire.delimited(1, b"later") + OP,
    "given again at the end": NAME + OP + UNSORTED + wire.delimited(2, b"Later"),
    "an explicit empty string": NAME + wire.delimited(2, b""),
    "a padded length": NAME + b"\x12\x83\x00Add",
    "a padded tag": NAME + b"\x92\x00\x03Add",
    "an unknown field": NAME + wire.integer(99, 1) + OP,
    "a mistyped field": NAME + wire.integer(2, 1) + OP,
    "a key twice": NAME + entry(b"b", TYPE) + entry(b"a", TYPE) + entry(b"b", OTHER_TYPE),
    "a key twice in a row": NAME + entry(b"a", TYPE) + entry(b"a", OTHER_TYPE),
    "an entry without a value": NAME + wire.delimited(5, wire.delimited(1, b"a")),
    "an entry without a key": NAME + wire.delimited(5, wire.delimited(2, TYPE)),
    "a map in a map": NAME + entry(b"z", INSIDE) + entry(b"a", INSIDE),
    "two of a oneof": NAME + entry(b"a", wire.integer(3, 7) + TYPE),
    "a padded number": NAME + entry(b"a", padded(3, 7)),
    "a bool of two": NAME + entry(b"a", wire.integer(5, 2)),
    "an enum past 32 bits": NAME + entry(b"a", wire.integer(6, 2**32 + 1)),
    "a short negative enum": NAME + entry(b"a", wire.integer(6, 2**32 - 1)),
    "padding in a packed field": NAME + entry(b"a", wire.nested([1, 3], b"\x01\x81\x00")),
    "an empty packed field": NAME + entry(b"a", wire.nested([1, 3])),
    "a packed field unpacked": NAME + entry(b"a", wire.delimited(1, wire.integer(3, 1))),
}


@pytest.mark.parametrize("case", NODES)
def test_first_reads_and_deterministic_bytes_are_those_of_upb(case):
    data = wire.delimited(1, NAME) + wire.delimited(1, NODES[case])
    looks = [
        lambda node: node.name,
        lambda node: (node.op, node.device),
        lambda node: node.attr["a"].i,
        lambda node: ["a" in node.attr, "b" in node.attr],
        lambda node: node.SerializeToString(deterministic=True),
        lambda node: node.DiscardUnknownFields() or node.SerializeToString(deterministic=True),
    ]
    for look in looks:
        # A run of reads that each need no decoding, so that none is decoded for its forerunners.
        for _ in range(60):
            assert tfcodec.GraphDef.FromString(data[:44]).node[0].name
        ours, theirs = both("GraphDef", data)
        assert look(ours.node[1]) == look(theirs.node[1])
        assert ours.SerializeToString(deterministic=True) == theirs.SerializeToString(
            deterministic=True
        )


@pytest.mark.parametrize("name", ["CostGraphDef.Node", "NodeExecStats", "AttrValue", "GPUOptions"])
def test_each_field_read_alone_is_that_of_upb(name):
    cls, rng = upb.message_type(f"tensorflow.{name}"), random.Random(1)
    fields = [each for each in cls.DESCRIPTOR.fields if not each.is_repeated]
    fields = [each.name for each in fields if not each.message_type]
    for _ in range(10):
        message = cls.FromString(samples.filled(cls.DESCRIPTOR, rng))
        for field in rng.sample(fields, len(fields) // 2):
            message.ClearField(field)
        for field in fields:
            ours, theirs = both(name, message.SerializeToString())
            assert repr(getattr(ours, field)) == repr(getattr(theirs, field))


GRAPH = corpus.read("mlp.GraphDef.pb")
LIST = b"".join(
    wire.delimited(1, node.SerializeToString()) for node in upb.GraphDef.FromString(GRAPH).node
)


@pytest.mark.parametrize("before", [0, 1, 2, 3, 17])
def test_threads_notice_a_field_that_is_out_of_place_at_a_cut(before):
    large = wire.delimited(1, wire.delimited(1, b"x" * 70_000))
    for odd in (wire.integer(3, 1) + large, wire.integer(3, 1)):
        data = LIST * before + odd + LIST * 20 + wire.integer(3, 2)
        ours, theirs = both("GraphDef", data, threads=2)
        assert ours.version == theirs.version == 2


def test_threads_notice_a_large_submessage_that_is_given_twice():
    graph = wire.delimited(2, LIST * 10)
    ours, theirs = both("MetaGraphDef", graph + graph, threads=2)
    assert ours.SerializeToString(deterministic=True) == theirs.SerializeToString(
        deterministic=True
    )


def test_the_form_of_a_message_says_nothing_of_one_in_its_bytes():
    packed = upb.message_type("google.protobuf.Any")(
        type_url="type.googleapis.com/tensorflow.NodeDef", value=NODES["an unknown field"]
    )
    data = upb.MetaGraphDef.MetaInfoDef(any_info=packed).SerializeToString()
    assert "type_url" in str(tfcodec.MetaGraphDef.MetaInfoDef.FromString(data))


@pytest.mark.parametrize("case", ["regular", "a key twice", "an entry without a value"])
@pytest.mark.parametrize("seed", range(5))
def test_keys_are_deleted_from_a_map_that_was_never_read(case, seed):
    ours, theirs = both("NodeDef", NODES[case])
    keys = sorted(theirs.attr)
    random.Random(seed).shuffle(keys)
    for key in keys:
        del ours.attr[key], theirs.attr[key]
        assert upb.NodeDef.FromString(ours.SerializeToString()) == theirs
        with pytest.raises(KeyError):
            del ours.attr[key]
    assert not ours.attr


def test_a_field_too_large_to_write_is_named_with_its_size():
    graph = tfcodec.MetaGraphDef()
    half = bytes(2**30)
    for _ in range(2):
        graph.graph_def.node.add().attr["value"].tensor.tensor_content = half
    with pytest.raises(
        tfcodec.EncodeError, match=r"MetaGraphDef\.graph_def holds 2147483\d+ bytes"
    ):
        graph.ByteSize()
    graph.graph_def.node[1].attr["value"].tensor.tensor_content = bytes(2**31)
    path = r"MetaGraphDef\.graph_def\.node\.attr\.value\.tensor\.tensor_content"
    with pytest.raises(tfcodec.EncodeError, match=f"{path} holds 2147483648 bytes"):
        graph.SerializeToString()
