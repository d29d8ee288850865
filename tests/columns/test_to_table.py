"""Messages as tables, checked against upb's reading of the same bytes."""

import random

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracle
import samples
import strategies
import tfcodec
import upb
import wire
from tfcodec import CostGraphDef, NodeDef, from_table, to_table


def expected(message, outer=()):
    """The row for one of upb's messages. What stays encoded is a message, to be compared parsed."""
    outer = (*outer, message.DESCRIPTOR)

    def value(item):
        if not isinstance(item, upb.Message) or item.DESCRIPTOR in outer:
            return item
        return expected(item, outer)

    row = {}
    for field in message.DESCRIPTOR.fields:
        held = getattr(message, field.name)
        if oracle.is_map(field):
            row[field.name] = {key: value(held[key]) for key in held}
        elif field.is_repeated:
            row[field.name] = list(map(value, held))
        else:
            is_null = field.has_presence and not message.HasField(field.name)
            row[field.name] = None if is_null else value(held)
    return row


def assert_same(ours, theirs):
    if isinstance(theirs, upb.Message):
        assert oracle.canonical(type(theirs).FromString(ours)) == oracle.canonical(theirs)
    elif isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for key in theirs:
            assert_same(ours[key], theirs[key])
    elif isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert repr(ours) == repr(theirs)


def check_there_and_back(name, encodings):
    ours, theirs = tfcodec.message_type(name), upb.message_type(name)
    messages = [ours.FromString(data) for data in encodings]
    table = to_table(messages)
    assert table.columns == [field.name for field in theirs.DESCRIPTOR.fields]
    rows = [expected(theirs.FromString(data)) for data in encodings]
    for column in table.columns:
        assert_same(table.to_list(column), [row[column] for row in rows])
    arrow = pa.table(table)
    arrow.validate(full=True)
    for before, after in zip(messages, from_table(arrow, ours), strict=True):
        before.DiscardUnknownFields()
        after.DiscardUnknownFields()
        assert oracle.canonical(after) == oracle.canonical(before)


def test_every_type_goes_there_and_back():
    rng = random.Random(0)
    for name in oracle.MESSAGE_NAMES:
        descriptor = upb.message_type(name).DESCRIPTOR
        filled = [samples.filled(descriptor, rng, depth) for depth in (1, 0, 1)]
        check_there_and_back(name, [b"", *filled, b""])


def odd_encodings(name):
    return st.lists(strategies.encodings(upb.message_type(name).DESCRIPTOR), min_size=1, max_size=3)


@pytest.mark.parametrize("name", ["NodeDef", "StructuredValue", "SequenceExample", "Event"])
@settings(max_examples=15)
@given(data=st.data())
def test_unusual_encodings_go_there_and_back(name, data):
    check_there_and_back(f"tensorflow.{name}", data.draw(odd_encodings(f"tensorflow.{name}")))


@pytest.mark.long
@pytest.mark.parametrize("name", oracle.MESSAGE_NAMES)
@settings(max_examples=30)
@given(data=st.data())
def test_unusual_encodings_of_every_type_go_there_and_back(name, data):
    check_there_and_back(name, data.draw(odd_encodings(name)))


def test_every_source_gives_the_same_table(tmp_path):
    nodes = [NodeDef(name=f"n{index}", attr={"T": {"i": index}}) for index in range(5)]
    tfcodec.write_records(tmp_path / "nodes", nodes)
    graph = tfcodec.GraphDef(node=nodes, versions={"producer": 1})
    table = pa.table(to_table(nodes))
    assert table["name"].to_pylist() == [node.name for node in nodes]
    for source in (
        graph.node,
        tfcodec.GraphDef.FromString(graph.SerializeToString()).node,
        tfcodec.FunctionDef(node_def=nodes, ret={"a": "b"}).node_def,
        iter(nodes),
        upb.GraphDef.FromString(graph.SerializeToString()).node,
        tfcodec.read_records(tmp_path / "nodes", NodeDef),
        from_table(table, NodeDef),
    ):
        assert pa.table(to_table(source)).equals(table)


def test_edits_are_seen_and_the_table_is_a_copy():
    graph = CostGraphDef.FromString(CostGraphDef(node=[{"id": 1}, {"id": 2}]).SerializeToString())
    graph.node[1].id = 5
    graph.node.add(id=6)
    del graph.node[0]
    table = to_table(graph.node)
    graph.Clear()
    assert table.to_list("id") == [5, 6]


def test_records_of_another_wire_type_are_no_rows():
    data = wire.delimited(1, wire.integer(3, 7)) + wire.integer(1, 9) + wire.group(1, b"")
    assert to_table(CostGraphDef.FromString(data).node).to_list("id") == [7]


def test_a_long_iterable_is_converted_in_parts():
    nodes = (NodeDef(name=str(index), op="x" * 10**5) for index in range(200))
    assert to_table(nodes, "name").to_list("name") == list(map(str, range(200)))


def test_records_that_were_read_are_not_read_again(tmp_path):
    tfcodec.write_records(tmp_path / "log", [tfcodec.Event(step=step) for step in range(4)])
    records = tfcodec.read_records(tmp_path / "log", tfcodec.Event)
    next(records)
    assert to_table(records).to_list("step") == [1, 2, 3]
    assert to_table(records).to_list("step") == []
    (tmp_path / "log").write_bytes((tmp_path / "log").read_bytes()[:-1])
    with pytest.raises(tfcodec.RecordError, match="record 3"):
        to_table(tfcodec.read_records(tmp_path / "log", tfcodec.Event))


def test_no_messages_have_columns_where_their_type_is_known():
    assert to_table([]).columns == []
    for table in (to_table([], type=NodeDef), to_table(tfcodec.GraphDef().node)):
        assert (len(table), pa.schema(table)) == (0, pa.schema(to_table([NodeDef()])))


def test_fields_pick_paths_in_their_order():
    node = CostGraphDef.Node(name="a", id=3, output_info=[{"size": 8, "dtype": 1, "shape": {}}])
    paths = ["output_info.shape.dim", "id", "output_info.size"]
    row = {"output_info": [{"shape": {"dim": []}, "size": 8}], "id": 3}
    assert repr(pa.table(to_table([node], paths)).to_pylist()) == repr([row])
    whole = pa.schema(to_table([node], ["output_info"]))
    for paths in (["output_info.size", "output_info"], ["output_info", "output_info.size"]):
        assert pa.schema(to_table([node], paths)) == whole
    assert (len(to_table([node], [])), to_table([node], []).columns) == (1, [])


def test_a_path_goes_through_a_map_and_into_a_type_that_contains_itself():
    node = NodeDef(attr={"f": {"func": {"attr": {"n": {"i": 4}}}}})
    inner = tfcodec.AttrValue(i=4).SerializeToString()
    assert to_table([node], ["attr.func.attr"]).to_list("attr") == [
        {"f": {"func": {"attr": {"n": inner}}}}
    ]
    assert to_table([node], ["attr.func.attr.i"]).to_list("attr") == [
        {"f": {"func": {"attr": {"n": {"i": 4}}}}}
    ]


def test_a_member_of_a_oneof_that_a_later_one_replaced_is_null_even_if_that_is_not_picked():
    value = tfcodec.AttrValue.FromString(wire.integer(3, 7) + wire.delimited(2, b"later"))
    assert to_table([value], ["i"]).to_list("i") == [None]


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("nmae", "no field .*nmae"),
        ("x" * 10**6, r"^.{,300}$"),
        ("name.x", "holds no messages"),
        ("attr.", "no field"),
        ("attr" + ".func.attr" * 10_000, "deep"),
    ],
    ids=lambda text: text[:10],
)
def test_a_wrong_path_is_refused(path, reason):
    with pytest.raises(ValueError, match=reason):
        to_table([NodeDef()], [path])


@pytest.mark.parametrize(
    "messages",
    [[NodeDef(), tfcodec.GraphDef()], [b""], NodeDef(), NodeDef().input, NodeDef().attr, 3],
)
def test_anything_but_messages_of_one_type_is_refused(messages):
    with pytest.raises(TypeError):
        to_table(messages)


def test_a_proto2_string_that_is_not_utf8_is_named():
    info = tfcodec.GraphDebugInfo.FromString(wire.delimited(1, b"\xff"))
    with pytest.raises(tfcodec.ConversionError, match=r"GraphDebugInfo\.files"):
        to_table([info])
