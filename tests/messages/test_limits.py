"""Past a limit comes a quick refusal, and up to it everything works."""

import contextlib
import copy
import io
import sys

import pytest

import oracle
import tfcodec
import wire
from isolation import isolated, on_small_stack

MAX_DEPTH = 10_000
ARGS = 2  # FullTypeDef.args


def build_chain(depth):
    root = leaf = tfcodec.FullTypeDef()
    for _ in range(depth):
        leaf = leaf.args.add()
    return root, leaf


def test_the_depth_error_names_the_limit_and_the_way_past_it():
    root = leaf = tfcodec.StructuredValue()
    for _ in range(34):
        leaf = leaf.dict_value.fields["k"]
    data = root.SerializeToString()
    with pytest.raises(tfcodec.DecodeError, match="100") as caught:
        tfcodec.StructuredValue.FromString(data)
    assert "max_depth" in str(caught.value)
    assert tfcodec.StructuredValue.FromString(data, max_depth=102) == root


@pytest.mark.parametrize("method", ["FromString", "ParseFromString", "MergeFromString"])
@pytest.mark.parametrize("limit", [1, 5, 500])
def test_max_depth_is_exact(method, limit):
    parse = getattr(tfcodec.FullTypeDef(), method)
    parse(wire.nested([ARGS] * limit), max_depth=limit)
    with pytest.raises(tfcodec.DecodeError, match=str(limit)):
        parse(wire.nested([ARGS] * (limit + 1)), max_depth=limit)


def test_max_depth_has_a_bound():
    with pytest.raises(ValueError, match=str(MAX_DEPTH)):
        tfcodec.FullTypeDef.FromString(b"", max_depth=MAX_DEPTH + 1)


DEEP_INPUTS = {
    "list": ("FullTypeDef", wire.nested([ARGS] * MAX_DEPTH)),
    "singular": ("StructuredValue", wire.nested([34, 2] * (MAX_DEPTH // 2))),
    "map": ("StructuredValue", wire.nested([53, 1, 2] * (MAX_DEPTH // 3))),
    "group": (
        "NodeDef",
        wire.tag(99, wire.START_GROUP) * MAX_DEPTH + wire.tag(99, wire.END_GROUP) * MAX_DEPTH,
    ),
}


@pytest.mark.parametrize(
    "shape", ["list", "singular", "map", pytest.param("group", marks=pytest.mark.long)]
)
@isolated()
def test_the_greatest_depth_works_on_a_small_stack(shape):
    def use():
        name, data = DEEP_INPUTS[shape]
        cls = getattr(tfcodec, name)
        message = cls.FromString(data, max_depth=MAX_DEPTH)
        assert message.SerializeToString() == data
        again = cls.FromString(oracle.canonical(message), max_depth=MAX_DEPTH)
        assert again == message == copy.deepcopy(message)
        again.MergeFromString(data, max_depth=MAX_DEPTH)
        again.DiscardUnknownFields()
        assert again.ByteSize() == len(again.SerializeToString())
        with contextlib.suppress(RecursionError):
            tfcodec.unknown_fields.UnknownFieldSet(message)

    on_small_stack(use)


@isolated()
def test_the_deepest_child_is_edited_and_dropped_on_a_small_stack():
    def use():
        root = leaf = tfcodec.FullTypeDef.FromString(DEEP_INPUTS["list"][1], max_depth=MAX_DEPTH)
        while leaf.args:
            leaf = leaf.args[0]
        leaf.type_id = 1
        assert root.SerializeToString() == wire.nested([ARGS] * MAX_DEPTH, b"\x08\x01")

    on_small_stack(use)


USES = {
    "serialize": lambda m: m.SerializeToString(),
    "deterministic": oracle.canonical,
    "size": lambda m: m.ByteSize(),
    "deepcopy": copy.deepcopy,
    "CopyFrom": lambda m: tfcodec.FullTypeDef().CopyFrom(m),
    "MergeFrom": lambda m: tfcodec.FullTypeDef().MergeFrom(m),
    "append": lambda m: tfcodec.FullTypeDef().args.append(m),
    "compare": lambda m: m == build_chain(60_000)[0],
    "print": str,
    "json": lambda m: tfcodec.json_format.MessageToJson(m, indent=None),
    "dict": lambda m: tfcodec.json_format.MessageToDict(m),
    "discard": lambda m: m.DiscardUnknownFields(),
    "clear": lambda m: m.Clear(),
}


@isolated()
def test_a_message_built_60000_deep_works_or_raises():
    def attempt():
        for name, use in USES.items():
            print(name, file=sys.stderr)  # For the report of a crash.
            root, leaf = build_chain(60_000)
            with contextlib.suppress(tfcodec.EncodeError, tfcodec.DecodeError, RecursionError):
                use(root)
            leaf.i = 1
            assert leaf.SerializeToString() == b"\x20\x01"

    on_small_stack(attempt)


@pytest.mark.parametrize("written", [False, True])
@isolated()
def test_a_chain_of_60000_placeholders_is_written_through_and_dropped(written):
    def use():
        root = leaf = tfcodec.StructuredValue()
        for _ in range(30_000):
            leaf = leaf.type_spec_value.type_state
        if written:
            leaf.bool_value = True
        assert root.HasField("kind") == written

    on_small_stack(use)


@isolated()
def test_constructor_dicts_that_contain_themselves_are_refused():
    fields = {}
    fields["args"] = [fields]
    with pytest.raises((tfcodec.EncodeError, RecursionError)):
        on_small_stack(lambda: tfcodec.FullTypeDef(**fields))


@isolated(seconds=10, megabytes=300)
def test_input_nested_far_too_deep_is_refused_quickly():
    for data in (wire.nested([ARGS] * 100_000), wire.tag(99, wire.START_GROUP) * 10_000_000):
        for max_depth in (100, MAX_DEPTH):
            with pytest.raises(tfcodec.DecodeError, match=f"{max_depth} levels") as caught:
                tfcodec.FullTypeDef.FromString(data, max_depth=max_depth)
            assert len(str(caught.value)) < 2000


@isolated(seconds=10, megabytes=300)
def test_a_huge_claimed_length_is_refused_without_allocating_it():
    for length in (2**31 - 1, 2**31, 2**32 - 1, 2**63):
        for number in (2, 4, 5, 7, 99):
            data = wire.tag(number, wire.DELIMITED) + wire.varint(length) + b"abcd"
            with pytest.raises(tfcodec.DecodeError):
                tfcodec.TensorProto.FromString(data)
        stream = io.BufferedReader(io.BytesIO(wire.varint(length) + b"abcd"))
        with pytest.raises(tfcodec.DecodeError):
            tfcodec.TensorProto.parse_delimited(stream)


@pytest.mark.long
@isolated(seconds=120, megabytes=9000)
def test_a_field_of_2_gib_is_neither_read_nor_written():
    with pytest.raises(tfcodec.DecodeError, match="2 GiB"):
        tfcodec.TensorProto.FromString(wire.delimited(4, bytes(2**31)))
    with pytest.raises((tfcodec.EncodeError, ValueError), match="2 GiB"):
        tfcodec.TensorProto(tensor_content=bytes(2**31)).SerializeToString()
    with pytest.raises(tfcodec.EncodeError, match="2 GiB"):
        tfcodec.AttrValue(tensor={"string_val": [bytes(2**30)] * 2}).SerializeToString()


@pytest.mark.long
@isolated(seconds=120, megabytes=9000)
def test_a_graph_of_more_than_2_gib_parses_and_serializes():
    size = 400_000_000
    entry = wire.delimited(1, b"value") + wire.nested([2, 8, 4], b"x" * size)
    data = wire.delimited(1, wire.delimited(1, b"a") + wire.delimited(5, entry)) * 6
    del entry
    graph = tfcodec.GraphDef.FromString(data)
    assert graph.ByteSize() == len(data) > 2**31
    assert len(graph.node[5].attr["value"].tensor.tensor_content) == size
    assert graph.SerializeToString() == data
    graph.node[5].name = "b"
    data = graph.SerializeToString()
    del graph
    assert [node.name for node in tfcodec.GraphDef.FromString(data).node] == list("aaaaab")
