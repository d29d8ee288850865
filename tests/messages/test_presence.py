"""Placeholders, oneofs and what counts as set."""

import pytest

import tfcodec


def test_reading_an_unset_submessage_changes_nothing(pb):
    value = pb.AttrValue(i=3)
    assert value.tensor.tensor_shape.unknown_rank is False
    assert list(value.tensor.float_val) == []
    assert len(value.func.attr) == 0
    assert value.WhichOneof("value") == "i"
    assert value.SerializeToString() == b"\x18\x03"


def test_children_keep_their_identity(pb):
    built = pb.GraphDef(node=[{"attr": {"k": {}}}], versions={})
    for graph in (built, pb.GraphDef.FromString(built.SerializeToString())):
        assert graph.library is graph.library
        assert graph.versions is graph.versions
        assert graph.node is graph.node
        assert graph.node[0] is graph.node[-1] is next(iter(graph.node))
        assert graph.node[0].input is graph.node[0].input
        assert graph.node[0].attr is graph.node[0].attr
        assert graph.node[0].attr["k"] is graph.node[0].attr.get("k")


def test_a_write_through_placeholders_sets_every_ancestor(pb):
    value = pb.AttrValue(i=3)
    value.tensor.tensor_shape.dim.add().size = 5
    assert value.WhichOneof("value") == "tensor"
    assert value.tensor.HasField("tensor_shape")
    assert value.i == 0
    assert value == pb.AttrValue(tensor={"tensor_shape": {"dim": [{"size": 5}]}})


@pytest.mark.parametrize(
    "touch",
    [
        lambda m: setattr(m, "name", ""),
        lambda m: m.SetInParent(),
        lambda m: m.Clear(),
        lambda m: m.DiscardUnknownFields(),
        lambda m: m.ClearField("name"),
        lambda m: m.CopyFrom(type(m)()),
        lambda m: m.MergeFrom(type(m)()),
        lambda m: m.MergeFromString(b""),
        lambda m: m.ParseFromString(b""),
        lambda m: m.attr["k"],
    ],
)
def test_a_write_of_nothing_makes_a_placeholder_present(pb, touch):
    value = pb.AttrValue(i=1)
    touch(value.func)
    assert value.WhichOneof("value") == "func"


def test_extending_by_nothing_makes_a_placeholder_present(pb):
    value = pb.AttrValue()
    value.list.i.extend([])
    assert value.HasField("list")


@pytest.mark.parametrize(
    "fail",
    [
        lambda m: setattr(m, "version_number", "x"),
        lambda m: m.int_val.append("x"),
        lambda m: m.int_val.extend([1, "x"]),
        lambda m: m.int_val.remove(1),
        lambda m: m.int_val.pop(),
        lambda m: m.variant_val.add(missing=1),
        lambda m: m.variant_val.append(1),
        lambda m: m.ClearField("missing"),
        lambda m: m.CopyFrom(1),
        lambda m: m.MergeFrom(1),
        lambda m: m.MergeFromString(b"\xff"),
        lambda m: m.ParseFromString(b"\xff"),
    ],
)
def test_a_failed_write_leaves_a_placeholder_absent(fail):
    value = tfcodec.AttrValue(i=1)
    with pytest.raises((TypeError, ValueError, IndexError, tfcodec.DecodeError)):
        fail(value.tensor)
    assert value.WhichOneof("value") == "i"


@pytest.mark.parametrize("name", ["name", "input", "attr", "missing"])
def test_presence_cannot_be_asked_of_a_field_without_it(pb, name):
    node = pb.NodeDef()
    with pytest.raises(ValueError):
        node.HasField(name)
    with pytest.raises(ValueError):
        _ = name in node


def test_presence_is_asked_by_field_or_oneof_name(pb):
    value = pb.AttrValue()
    assert not value.HasField("value")
    assert "i" not in value
    assert value.WhichOneof("value") is None
    value.i = 0
    assert value.HasField("value") and value.HasField("i") and value.HasField(b"i")
    assert "value" in value and "i" in value and "s" not in value


def test_a_proto2_scalar_set_to_zero_is_present(pb):
    frame = pb.GraphDebugInfo.FileLineCol(line=0)
    assert frame.HasField("line") and not frame.HasField("col")
    assert frame.SerializeToString() == b"\x10\x00"
    frame.ClearField("line")
    assert frame.SerializeToString() == b""


def test_clear_field_takes_a_oneof_and_ignores_an_inactive_member(pb):
    value = pb.AttrValue(i=1)
    value.ClearField("s")
    value.ClearField("tensor")
    assert value.i == 1
    value.ClearField("value")
    assert value.WhichOneof("value") is None


def test_clearing_an_inactive_member_whose_placeholder_is_held_keeps_the_active_one():
    value = tfcodec.AttrValue(i=1)
    placeholder = value.tensor
    value.ClearField("tensor")
    placeholder.version_number = 1
    assert value == tfcodec.AttrValue(i=1)


@pytest.mark.parametrize("method", ["ClearField", "WhichOneof"])
def test_an_unknown_name_is_refused(pb, method):
    with pytest.raises(ValueError, match="missing"):
        getattr(pb.AttrValue(), method)("missing")


def test_list_fields_goes_by_number_and_skips_zeros(pb):
    graph = pb.GraphDef(versions={}, version=3, library={}, node=[])
    assert [field.number for field, _ in graph.ListFields()] == [2, 3, 4]
    assert graph.ListFields()[0][1] is graph.library
    node = pb.NodeDef(name="", op="Add", input=[], attr={})
    assert [(field.name, value) for field, value in node.ListFields()] == [("op", "Add")]


def test_negative_zero_counts_as_set(pb):
    cost = pb.CostGraphDef.AggregatedCost(cost=-0.0)
    assert [field.name for field, _ in cost.ListFields()] == ["cost"]
    assert cost.SerializeToString() == b"\x0d\x00\x00\x00\x80"
