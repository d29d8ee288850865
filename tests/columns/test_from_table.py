"""Tables as messages."""

import decimal
import pickle
from collections.abc import Sequence

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tfcodec
from tfcodec import AttrValue, ConversionError, CostGraphDef, NodeDef, from_table, to_table

Node = CostGraphDef.Node
NODES = [
    Node(name="a", id=-1, output_info=[{"size": 8, "shape": {"dim": [{"size": 2}]}}, {}]),
    Node(name="a name that is too long for a view", control_input=[0, 1], is_final=True),
    Node(),
]
OPS = [NodeDef(name="a", attr={"T": {"type": 1}, "n": {"i": 0}}), NodeDef(input=["a", ""])]


def one(cls, **columns):
    return list(from_table(pa.table(columns), cls))


@pytest.mark.parametrize("messages", [NODES, OPS])
@pytest.mark.parametrize(
    "library", [lambda table: table, pa.table, pl.DataFrame, duckdb.from_arrow]
)
def test_any_arrow_source_is_read(messages, library):
    assert from_table(library(to_table(messages)), type(messages[0])) == messages


def test_slices_chunks_and_arrays_of_structs_are_read():
    table = pa.table(to_table(NODES))
    assert from_table(table.slice(1), Node) == NODES[1:]
    assert from_table(pa.concat_tables([table.slice(2), table]), Node) == NODES[2:] + NODES
    assert from_table(table.to_batches()[0].to_struct_array().slice(1), Node) == NODES[1:]
    assert from_table(table.to_struct_array().slice(1), Node) == NODES[1:]
    assert from_table(pl.DataFrame(table)[1:], Node) == NODES[1:]


def test_a_filtered_pandas_frame_with_missing_integers_is_read():
    frame = pd.DataFrame({"name": list("abcd"), "id": [1, 2, None, 4]})
    assert from_table(frame[frame.name != "b"], Node) == [
        Node(name="a", id=1),
        Node(name="c"),
        Node(name="d", id=4),
    ]


@pytest.mark.parametrize("kind", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
def test_any_width_of_number_fits(kind):
    values = np.array([0, 100], kind)
    assert one(Node, id=values) == [Node(), Node(id=100)]
    assert one(AttrValue, f=values) == [AttrValue(f=0), AttrValue(f=100)]


def test_decimals_fit():
    assert from_table(duckdb.sql("select sum(3) as id"), Node) == [Node(id=3)]
    assert one(tfcodec.Event, wall_time=[decimal.Decimal("0.1")]) == [tfcodec.Event(wall_time=0.1)]


@pytest.mark.parametrize(
    "kind",
    [
        *(pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())),
        *(pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2)),
    ],
    ids=str,
)
def test_any_layout_of_string_fits(kind):
    values = pa.array(["zz", "é", None, "ab"], kind).slice(1)
    assert one(Node, name=values) == [Node(name="é"), Node(), Node(name="ab")]
    assert one(AttrValue, s=values)[:2] == [AttrValue(s="é".encode()), AttrValue()]


@pytest.mark.parametrize(
    "layout", [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda x: pa.list_(x, 2)]
)
def test_any_layout_of_list_fits(layout):
    values = pa.array([[7, 7], [0, 1], None, [2, 3]], layout(pa.int64())).slice(1)
    assert [node.control_input for node in one(Node, control_input=values)] == [[0, 1], [], [2, 3]]


def test_a_column_of_nulls_of_any_library_sets_nothing():
    for table in (
        pa.table({"name": [None]}),
        pl.DataFrame({"name": [None], "control_input": [[]]}),
    ):
        assert from_table(table, Node) == [Node()]


def test_dicts_make_maps_and_names_make_enums():
    table = pa.Table.from_pylist([{"attr": {"T": {"type": "DT_FLOAT"}}}, {"attr": {"n": {"i": 0}}}])
    assert from_table(table, NodeDef) == [
        NodeDef(attr={"T": {"type": 1}}),
        NodeDef(attr={"n": {"i": 0}}),
    ]


def test_the_bytes_are_those_of_any_other_writer():
    table = pa.table(to_table(NODES))
    rows = from_table(table.select(table.column_names[::-1]), Node)
    assert [row.SerializeToString() for row in rows] == [row.SerializeToString() for row in NODES]


@pytest.mark.parametrize(
    ("cls", "column", "values", "reason"),
    [
        (Node, "id", [0, 2**31], "2147483648 does not fit .* int32"),
        (Node, "id", [0, 1.5], "1.5 does not fit"),
        (Node, "compute_cost", [0, float("nan")], "NaN does not fit"),
        (Node, "compute_cost", [0, 2.0**63], "does not fit .* int64"),
        (Node, "id", [None, "1"], '"1" does not fit'),
        (Node, "id", [None, True], "true does not fit"),
        (Node, "id", pa.array([None, 1], pa.date32()), "Date32"),
        (Node, "is_final", [1, 2], "2 does not fit .* bool"),
        (Node, "name", [None, 1], "1 does not fit .* string"),
        (Node, "name", [b"", b"\xff"], "not UTF-8"),
        (Node, "name", pa.array([b"", b"\xff"]).view(pa.string()), "not UTF-8"),
        (Node, "name", [None, ["a"]], "a list does not fit"),
        (Node, "control_input", [None, 1], "takes a list"),
        (Node, "control_input", [[], [1, None]], "null does not fit"),
        (Node, "output_info", [[], [None]], "null does not fit"),
        (tfcodec.FingerprintDef, "checkpoint_hash", [0, -1], "-1 does not fit .* uint64"),
        (AttrValue, "f", [float("inf"), 1e39], "1e39 does not fit .* float"),
        (AttrValue, "type", ["DT_BOOL", "DT_NOPE"], "DT_NOPE.*DataType"),
        (AttrValue, "shape", [b"", b"\x12\x05"], "no tensorflow.TensorShapeProto"),
        (NodeDef, "attr", [None, [1]], "takes a map"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_its_row_and_column(cls, column, values, reason):
    with pytest.raises(ConversionError, match=f'^row 1, column "{column}": .*{reason}'):
        from_table(pa.table({column: values}), cls)


def test_the_first_bad_row_is_named_among_many_batches_and_a_nested_column_by_its_path():
    outputs = [[{"dtype": 2**40 if row in (7001, 9000) else 1}] for row in range(10_000)]
    table = pa.Table.from_batches(pa.table({"output_info": outputs}).to_batches(4500))
    with pytest.raises(ConversionError, match=r'row 7001, column "output_info\.dtype"'):
        from_table(table, Node)


def test_two_members_of_a_oneof_are_refused():
    with pytest.raises(ConversionError, match=r'row 1, column "f": "i" is set too'):
        one(AttrValue, f=[1.0, 1.0], i=[None, 0])


@pytest.mark.parametrize("rows", [0, 1])
def test_an_unknown_or_repeated_column_is_refused_even_without_rows(rows):
    for table, reason in (
        (pa.table({"cost": [1]}), 'column "cost": .*no field'),
        (pa.table({"output_info": [[{"bytes": 1}]]}), 'column "output_info.bytes"'),
        (pa.table([[1], [2]], names=["id", "id"]), 'two columns named "id"'),
    ):
        with pytest.raises(ConversionError, match=reason):
            from_table(pa.Table.from_batches(table.to_batches()[:rows], table.schema), Node)


def test_what_is_no_table_or_fails_midway_is_refused():
    def batches():
        yield pa.record_batch({"id": [1]})
        raise OSError("the disk is gone")

    with pytest.raises(TypeError, match="Arrow table"):
        from_table({"id": [1]}, Node)
    for column in (pa.array([1]), pa.chunked_array([[1]])):
        with pytest.raises(ValueError):
            from_table(column, Node)
    with pytest.raises(ValueError, match="the disk is gone"):
        from_table(pa.RecordBatchReader.from_batches(pa.schema({"id": "i8"}), batches()), Node)


def test_the_result_is_a_sequence():
    rows = from_table(to_table(NODES), Node)
    assert isinstance(rows, Sequence)
    assert (len(rows), rows[-1], rows[::-2]) == (3, NODES[-1], NODES[::-2])
    assert (rows.index(NODES[1]), rows.count(Node()), Node(id=9) in rows) == (1, 1, False)
    assert list(reversed(rows)) == NODES[::-1]
    assert rows == from_table(to_table(NODES), Node) == pickle.loads(pickle.dumps(rows))
    assert rows != NODES[:2]
    for index in (3, -4):
        with pytest.raises(IndexError):
            rows[index]


@pytest.mark.parametrize("is_edited", [False, True])
def test_extend_constructors_and_write_records_take_it(tmp_path, is_edited):
    rows, expected = from_table(to_table(OPS), NodeDef), [*OPS]
    if is_edited:
        rows[1].op = "Add"
        expected[1] = NodeDef(op="Add", input=["a", ""])
    graph = tfcodec.GraphDef(node=rows)
    held = graph.node[0]
    graph.node.extend(rows)
    graph.node.add(name="z")
    graph.node.extend(rows)
    assert graph.node == [*expected, *expected, NodeDef(name="z"), *expected]
    held.name = "changed"
    assert (graph.node[0].name, graph.node[2].name, rows[0].name) == ("changed", "a", "a")
    assert tfcodec.FunctionDef(node_def=rows).node_def == expected
    assert tfcodec.write_records(tmp_path / "nodes", rows) == 2
    assert list(tfcodec.read_records(tmp_path / "nodes", NodeDef)) == expected
    with pytest.raises(TypeError):
        CostGraphDef(node=rows)
