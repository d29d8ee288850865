"""The tables of a cost graph."""

import gc
import subprocess
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import cost_reference
import upb
from cost_cases import EXAMPLE, WARM, contents, graph, message, node, real, rows
from tfcodec import CostGraph

TABLES = pytest.mark.parametrize("table", ["nodes", "edges", "outputs", "executions"])


@pytest.mark.parametrize(
    "name", ["mlp_2dev", "mlp_2dev_tf115", "mlp_analytical", "while_v1", "resnet50_analytical"]
)
def test_tables_agree_with_plain_python(name):
    loaded = real(name)
    expected = cost_reference.tables(upb.CostGraphDef.FromString(contents(name)))
    for table, columns in zip((loaded.nodes, loaded.edges, loaded.outputs), expected, strict=True):
        assert {column: table.to_list(column) for column in columns} == columns


def test_nodes_have_every_scalar_field():
    fields = upb.CostGraphDef.Node.DESCRIPTOR.fields
    assert {field.name for field in fields if not field.is_repeated} == set(cost_reference.SCALARS)
    derived = {"op", "scope", "executions", "total_time", "time", "min_time", "max_time"}
    assert {*cost_reference.SCALARS, *derived} == {*graph().nodes.columns} - {"program"}


def test_what_is_unknown_is_null():
    built = message(
        node("a", outputs=[-1, 8, 8], temporary_memory_size=-1),
        node("b", 0, ["a", 99], after=["a", "a"]),
    )
    for size in (2, -1, -7):
        built.node[0].output_info[1].shape.dim.add(size=size)
    built.node[0].output_info[2].shape.unknown_rank = True
    loaded = CostGraph.load(built)
    assert loaded.nodes.to_list("temporary_memory_size") == [None, 0]
    assert loaded.outputs.to_list("size") == [None, 8, 8]
    assert loaded.outputs.to_list("shape") == [None, [2, None, None], None]
    assert [tuple(edge.values()) for edge in rows(loaded.edges)] == [
        (0, 1, 0, 0, None, "data"),
        (None, 1, 0, 1, None, "data"),
        (0, 1, None, None, 0, "control"),
    ]


@TABLES
def test_pyarrow_reads_a_table_that_outlives_its_graph(table):
    ours = getattr(CostGraph.load(WARM), table)
    expected, theirs = rows(ours), pa.table(ours)
    assert pa.schema(ours) == theirs.schema == pa.schema(getattr(graph(), table))
    ours.__arrow_c_stream__()  # A capsule that nobody consumes releases itself.
    del ours
    gc.collect()
    theirs.validate(full=True)
    assert theirs.to_pylist() == expected


def test_the_library_imports_no_table_library_and_no_rich():
    code = f"""if True:
        import sys, tfcodec
        graph = tfcodec.CostGraph.load({str(EXAMPLE)!r})
        graph.nodes.__arrow_c_stream__(), repr(graph.peak_memory())
        assert not {{"numpy", "pyarrow", "polars", "pandas", "rich", "plotly"}} & set(sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_polars_pandas_and_duckdb_read_the_executions():
    executions = CostGraph.load(WARM).executions
    total = pytest.approx(sum(executions.to_list("duration")))
    assert pl.DataFrame(executions)["duration"].sum() == total
    assert pd.DataFrame.from_arrow(executions)["duration"].sum() == total
    assert duckdb.sql("select sum(duration) from executions group by lane").fetchall() == [(total,)]
