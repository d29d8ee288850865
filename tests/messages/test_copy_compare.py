"""Parsing into a message, merging, copying, pickling and equality."""

import array
import copy
import math
import mmap
import pickle

import numpy as np
import pytest

import oracle
import tfcodec
import wire

DATA = b"\x0a\x02ab"


def strided(data):
    return memoryview(bytes(byte for byte in data for _ in range(2)))[::2]


def mapped(data):
    memory = mmap.mmap(-1, len(data))
    memory.write(data)
    return memory


@pytest.mark.parametrize("wrap", [bytes, bytearray, memoryview, strided])
def test_parsing_replaces_the_contents_and_returns_the_byte_count(pb, wrap):
    node = pb.NodeDef(op="Add")
    assert node.ParseFromString(wrap(DATA)) == 4
    assert node == pb.NodeDef(name="ab") == pb.NodeDef.FromString(wrap(DATA))
    assert node.MergeFromString(wrap(b"\x12\x01x")) == 3
    assert node == pb.NodeDef(name="ab", op="x")


@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: np.frombuffer(data, np.uint8),
        lambda data: np.frombuffer(data, np.int8),
        lambda data: np.frombuffer(data, np.uint8).repeat(2)[::2],
        lambda data: array.array("B", data),
        np.bytes_,
        mapped,
    ],
)
def test_parsing_takes_any_buffer_of_bytes(wrap):
    node = tfcodec.NodeDef()
    assert node.ParseFromString(wrap(DATA)) == 4
    assert node.name == "ab"


@pytest.mark.parametrize("wrong", ["text", None, 4, [10, 0]])
@pytest.mark.parametrize("method", ["ParseFromString", "MergeFromString", "FromString"])
def test_parsing_what_is_not_bytes_is_refused_and_changes_nothing(method, wrong):
    node = tfcodec.NodeDef(op="Add")
    with pytest.raises(TypeError):
        getattr(node, method)(wrong)
    assert node.op == "Add"


def test_merging_overwrites_scalars_appends_lists_and_recurses(pb):
    graph = pb.GraphDef(version=1, node=[{"name": "a"}], versions={"producer": 1})
    graph.MergeFrom(pb.GraphDef(version=2, node=[{"name": "b"}], versions={"min_consumer": 2}))
    graph.MergeFrom(pb.GraphDef(version=0))
    assert graph == pb.GraphDef(
        version=2, node=[{"name": "a"}, {"name": "b"}], versions={"producer": 1, "min_consumer": 2}
    )


def test_a_zero_overwrites_when_merged_from_bytes_but_not_from_a_message(pb):
    zero, graph = b"\x18\x00", pb.GraphDef(version=1)
    graph.MergeFrom(pb.GraphDef.FromString(zero))
    assert graph.version == 1
    graph.MergeFromString(zero)
    assert graph.version == 0


def test_a_nested_zero_does_not_overwrite_when_merged_from_a_message(pb):
    graph = pb.GraphDef.FromString(wire.delimited(4, wire.integer(1, 7)))
    graph.MergeFrom(pb.GraphDef.FromString(wire.delimited(4, wire.integer(1, 0))))
    assert graph.versions.producer == 7


def test_a_oneof_member_that_the_source_overwrote_is_not_merged(pb):
    value = pb.AttrValue(list={"i": [1]})
    value.MergeFrom(pb.AttrValue.FromString(wire.integer(5, 1) + wire.nested([1, 3], b"\x02")))
    assert value.list.i == [1, 2]


def test_a_message_is_copied_and_merged_into_itself(pb):
    node = pb.NodeDef(name="n", input=["a"])
    node.CopyFrom(node)
    assert node.input == ["a"]
    node.MergeFrom(node)
    assert node == pb.NodeDef(name="n", input=["a", "a"])


def test_a_message_is_copied_from_its_descendant(pb):
    root = pb.FullTypeDef(s="root", args=[{"s": "child", "args": [{"i": 1}]}])
    root.CopyFrom(root.args[0])
    assert root == pb.FullTypeDef(s="child", args=[{"i": 1}])


def test_a_message_is_copied_merged_and_appended_into_its_descendant():
    before = {"s": "root", "args": [{"i": 1}]}
    copied, merged, appended = (tfcodec.FullTypeDef(**before) for _ in range(3))
    copied.args[0].CopyFrom(copied)
    merged.args[0].MergeFrom(merged)
    appended.args[0].args.append(appended)
    assert copied == merged == tfcodec.FullTypeDef(s="root", args=[before])
    assert appended == tfcodec.FullTypeDef(s="root", args=[{"i": 1, "args": [before]}])


def test_a_foreign_object_is_refused(pb):
    class Spoof:
        __class__ = pb.NodeDef
        DESCRIPTOR = pb.NodeDef.DESCRIPTOR

        def SerializeToString(self):
            return b""

    graph = pb.GraphDef(node=[{}])
    uses = [graph.node[0].CopyFrom, graph.node[0].MergeFrom, graph.node.append]
    for use in [*uses, lambda node: pb.GraphDef(node=[node])]:
        for foreign in (Spoof(), pb.VersionDef(), b"", None):
            with pytest.raises(TypeError):
                use(foreign)


def test_a_message_subclass_with_the_same_descriptor_is_refused(pb):
    with pytest.raises(TypeError):
        imitation = type("NodeDef", (pb.Message,), {"DESCRIPTOR": pb.NodeDef.DESCRIPTOR})
        pb.NodeDef().CopyFrom(imitation())


def test_past_depth_100_a_message_is_still_copied_merged_and_unpickled():
    pb = tfcodec  # upb writes such a pickle and cannot read it back
    root = leaf = pb.FullTypeDef()
    for _ in range(101):
        leaf = leaf.args.add()
    target = pb.FullTypeDef()
    target.CopyFrom(root)
    assert (
        oracle.canonical(target) == oracle.canonical(copy.deepcopy(root)) == wire.nested([2] * 101)
    )
    merged = pb.FullTypeDef()
    merged.MergeFrom(root)
    assert pickle.loads(pickle.dumps(root)) == merged == root


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_shares_nothing_with_its_source(pb, duplicate):
    source = pb.GraphDef.FromString(wire.nested([1], DATA))
    source.node.add(name="built")
    result = duplicate(source)
    assert type(result) is type(source) and result == source
    result.node[0].name = "x"
    source.node[1].name = "y"
    assert [node.name for node in (*source.node, *result.node)] == ["ab", "y", "x", "built"]


def test_pickled_state_is_the_serialized_message(pb):
    assert pb.NodeDef(name="ab").__getstate__() == {"serialized": DATA}
    node = pb.NodeDef()
    node.__setstate__({"serialized": DATA})
    assert node.name == "ab"


def test_a_pickle_that_version_0_1_wrote_opens():
    stored = (
        b"\x80\x04\x95a\x00\x00\x00\x00\x00\x00\x00\x8c\x0ftfcodec._native\x94"
        b"\x8c\rempty_message\x94\x93\x94\x8c\x1ctensorflow.CostGraphDef.Node\x94\x85\x94R\x94"
        b"}\x94\x8c\nserialized\x94C\x05\n\x01a\x18\x03\x94sb."
    )
    assert pickle.loads(stored) == tfcodec.CostGraphDef.Node(name="a", id=3)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_type_survives_pickling(protocol):
    messages = [tfcodec.message_type(name)() for name in oracle.MESSAGE_NAMES]
    messages.append(tfcodec.CostGraphDef(node=[{"input_info": [{"preceding_node": 1}]}]).node[0])
    assert pickle.loads(pickle.dumps(messages, protocol)) == messages


def test_messages_compare_floats_by_bits_and_containers_by_value(pb):
    def tensor(value):
        return pb.TensorProto(float_val=[value])

    assert tensor(math.nan) == tensor(math.nan)
    assert tensor(0.0) != tensor(-0.0)
    assert pb.AttrValue(f=math.nan) == pb.AttrValue(f=math.nan)
    assert tensor(math.nan).float_val != tensor(math.nan).float_val
    assert tensor(0.0).float_val == tensor(-0.0).float_val


def test_equality_counts_presence_and_type(pb):
    assert pb.GraphDef(versions={}) != pb.GraphDef()
    assert pb.AttrValue(i=0) != pb.AttrValue(b=False)
    assert pb.GraphDef() != pb.NodeDef()
    assert pb.GraphDef().versions == pb.VersionDef()
    assert pb.GraphDef().__eq__(b"") is NotImplemented


def test_equality_ignores_how_the_fields_were_encoded(pb):
    plain = wire.nested([4], wire.integer(1, 5) + wire.delimited(3, b"\x01\x02"))
    split = wire.nested([4], wire.integer(3, 1) + wire.integer(1, 9))
    split += wire.integer(3, 0) + wire.nested([4], wire.integer(1, 5) + wire.integer(3, 2))
    assert pb.GraphDef.FromString(plain) == pb.GraphDef.FromString(split)
