"""What a Table gives to Python, NumPy and the readers of Arrow."""

import copy
import gc
import pickle
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tfcodec
from tfcodec import CostGraphDef, to_table

EXAMPLE = Path(__file__).parents[2] / "examples" / "mlp_2dev.CostGraphDef.pb"


def rows(table):
    columns = [table.to_list(name) for name in table.columns]
    return [dict(zip(table.columns, row, strict=True)) for row in zip(*columns, strict=True)]


@pytest.fixture(params=["messages", "nodes", "edges", "outputs"])
def table(request):
    if request.param == "messages":
        return to_table(tfcodec.load(EXAMPLE).node)
    return getattr(tfcodec.CostGraph.load(EXAMPLE), request.param)


def test_pyarrow_reads_a_table_that_outlives_its_source():
    ours = to_table(tfcodec.load(EXAMPLE).node)
    expected, theirs = rows(ours), pa.table(ours)
    assert pa.schema(ours) == theirs.schema
    ours.__arrow_c_stream__()  # A capsule that nobody consumes releases itself.
    del ours
    gc.collect()
    theirs.validate(full=True)
    assert theirs.to_pylist() == expected


def test_polars_pandas_and_duckdb_read_a_table(table):
    assert pl.DataFrame(table).to_dicts() == rows(table)
    assert pa.table(pd.DataFrame.from_arrow(table)).to_pylist() == rows(table)
    query = duckdb.from_arrow(table).fetchall()
    assert query == [tuple(row.values()) for row in rows(table)]


def test_a_table_pickles(table):
    for twin in (pickle.loads(pickle.dumps(table)), copy.deepcopy(table)):
        assert pa.table(twin).equals(pa.table(table))
        assert repr(twin) == repr(table)


def test_a_damaged_pickle_is_refused():
    data = pickle.dumps(to_table([tfcodec.NodeDef(name="abcdef")], ["name"]))
    with pytest.raises(ValueError, match=r"(?i)utf-?8"):
        pickle.loads(data.replace(b"abcdef", b"abc\xffef"))


def test_numeric_columns_come_as_arrays_of_their_own():
    nodes = to_table(tfcodec.load(EXAMPLE).node)
    arrays = nodes.to_numpy()
    lists = {"input_info", "output_info", "control_input"}
    assert set(nodes.columns) - set(arrays) == {"name", "device", *lists}
    assert all(array.tolist() == nodes.to_list(name) for name, array in arrays.items())
    assert [arrays[name].dtype for name in ("id", "compute_cost", "is_final")] == ["i4", "i8", "?"]
    arrays["compute_cost"][:] = 0
    assert nodes.to_numpy("compute_cost").sum() == 54_863
    assert to_table(CostGraphDef().node).to_numpy("id").shape == (0,)
    for name in ("name", "control_input"):
        with pytest.raises(ValueError, match="to_list"):
            nodes.to_numpy(name)
    for name in ("cost", "name.x", "output_info.cost"):
        with pytest.raises(KeyError):
            nodes.to_numpy(name)


def test_nulls_are_masked_or_replaced():
    values = to_table([tfcodec.AttrValue(), tfcodec.AttrValue(i=8)])
    assert values.to_numpy("i").tolist() == [None, 8]
    assert values.to_numpy("i", null=0).tolist() == [0, 8]
    assert np.isnan(values.to_numpy("i", null=np.nan)).tolist() == [True, False]


def test_a_path_reads_inside_structs_and_lists():
    outputs = [{"size": 4, "shape": {"unknown_rank": True}}, {"size": 8}]
    graph = CostGraphDef(node=[{"output_info": outputs}, {}])
    assert to_table(graph.node).to_list("output_info.size") == [[4, 8], []]
    inner = to_table(graph.node[0].output_info)
    assert inner.to_numpy("shape.unknown_rank").tolist() == [True, None]


def test_several_batches_read_as_one_column():
    graph = CostGraphDef(node=[{"name": "n" * 100, "id": 0}] * 3000)
    for index, node in enumerate(graph.node):
        node.id, node.is_final = index, index % 3 == 0
    nodes = to_table(graph.node)
    assert len(pa.table(nodes).to_batches()) > 1
    assert nodes.to_numpy("id").tolist() == nodes.to_list("id") == list(range(3000))
    assert nodes.to_numpy("is_final").tolist() == [True, False, False] * 1000


def test_every_type_is_shown_and_large_values_briefly():
    tensor = {"tensor_content": bytes(10**6), "float_val": range(10**4), "uint64_val": [2**64 - 1]}
    nodes = [tfcodec.NodeDef(name="\x1b[2J<b>" + "n" * 10**6, attr={"v": {"tensor": tensor}})]
    for shown in (to_table(nodes), to_table([tfcodec.TensorProto(**tensor)])):
        assert len(repr(shown)) < 2000
        assert "\x1b" not in repr(shown)
        assert "<b>" not in shown._repr_html_()
    assert str(2**64 - 1) in repr(shown)


@pytest.mark.parametrize("source", ["table", "scan"])
def test_a_request_for_other_columns_is_refused_and_other_types_are_left_to_the_consumer(source):
    nodes = tfcodec.scan_cost_graphs(EXAMPLE)
    nodes = nodes if source == "scan" else next(iter(nodes))
    own = pa.schema(nodes)
    for other in (own.remove(0), own.append(pa.field("x", "i4")), pa.schema(list(own)[::-1])):
        with pytest.raises(ValueError, match="requested schema"):
            pa.RecordBatchReader.from_stream(nodes, schema=other)
    narrow = own.set(0, pa.field("file", pa.string()))
    assert pa.table(nodes, schema=narrow).schema == narrow


def test_a_request_for_other_fields_of_a_struct_is_refused():
    outputs = to_table(tfcodec.load(EXAMPLE).node, ["output_info.size", "output_info.dtype"])
    other = pa.schema({"output_info": pa.large_list(pa.struct({"size": pa.int64()}))})
    with pytest.raises(ValueError, match="requested schema"):
        pa.RecordBatchReader.from_stream(outputs, schema=other)


def test_tables_import_no_table_library():
    code = f"""if True:
        import sys, tfcodec
        table = tfcodec.to_table(tfcodec.load({str(EXAMPLE)!r}).node)
        tfcodec.from_table(table, tfcodec.CostGraphDef.Node), repr(table)
        assert not {{"numpy", "pyarrow", "polars", "pandas"}} & set(sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
