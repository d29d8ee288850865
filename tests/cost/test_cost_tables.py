"""Loading cost graphs, their Arrow tables, and scans of many files."""

import gc
import gzip
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import corpus
import cost_reference
import tfcodec
import upb
from cost_cases import EXAMPLE, contents, graph, message, node, real, rows, write_events
from isolation import isolated, resident_bytes
from tfcodec import CostGraph, CostGraphError, scan_cost_graphs

TABLES = pytest.mark.parametrize("table", ["nodes", "edges", "outputs"])


def costing(cost):
    return message(node("a", cost))


@pytest.mark.parametrize("name", ["g.pb", "g.pbtxt", "g.json", "g.pb.gz", "g.pbtxt.gz"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_every_format_loads_from_a_path_a_file_and_bytes(tmp_path, name, wrapped):
    parsed, path = tfcodec.load(EXAMPLE), tmp_path / name
    tfcodec.save(tfcodec.RunMetadata(cost_graph=parsed) if wrapped else parsed, path)
    with path.open("rb") as file:
        for source in (path, str(path), file, path.read_bytes()):
            assert rows(CostGraph.load(source).edges) == rows(real("mlp_2dev").edges)


def test_a_message_of_either_library_loads_as_a_copy(pb):
    parsed = pb.CostGraphDef.FromString(EXAMPLE.read_bytes())
    parsed.node[5].compute_cost += 1000
    loaded = [CostGraph.load(parsed), CostGraph.load(pb.RunMetadata(cost_graph=parsed))]
    parsed.Clear()
    assert [(it.total_cost, it.tag, it.step) for it in loaded] == [(55_863, None, None)] * 2


def test_a_file_in_text_mode_loads():
    assert CostGraph.load(io.StringIO("node { compute_cost: 3 }")).total_cost == 3


def test_a_trace_without_a_cost_graph_explains_build_cost_model(pb):
    run = pb.RunMetadata(step_stats={"dev_stats": [{"device": "d", "node_stats": [{}]}]})
    for source in (run, run.SerializeToString()):
        with pytest.raises(CostGraphError, match="build_cost_model"):
            CostGraph.load(source)


def test_another_message_type_is_named(tmp_path):
    other = tfcodec.GraphDef(node=[{"name": "a", "op": "Add", "input": ["b", "c"]}])
    tfcodec.save(other, tmp_path / "g.pb")
    with pytest.raises(tfcodec.DecodeError, match=r"g\.pb: .*a GraphDef"):
        CostGraph.load(tmp_path / "g.pb")
    with pytest.raises(CostGraphError, match=r"not a tensorflow\.GraphDef"):
        CostGraph.load(other)
    with pytest.raises(FileNotFoundError, match=r"missing\.pb"):
        CostGraph.load(tmp_path / "missing.pb")


@pytest.fixture(params=["events", "events.gz"])
def events(tmp_path, request):
    runs = [("a", 1, costing(10)), ("b", 1, costing(20)), ("a", 2, costing(30)), ("c", 3, None)]
    return write_events(tmp_path / request.param, runs)


@pytest.mark.parametrize(
    ("which", "expected"),
    [
        ({}, ("a", 2, 30)),
        ({"tag": "b"}, ("b", 1, 20)),
        ({"step": 1}, ("b", 1, 20)),
        ({"tag": "a", "step": 1}, ("a", 1, 10)),
    ],
)
def test_an_event_file_gives_its_last_matching_cost_graph_and_says_which(events, which, expected):
    for source in (events, events.read_bytes()):
        loaded = CostGraph.load(source, **which)
        assert (loaded.tag, loaded.step, loaded.total_cost) == expected
        assert f"{expected[0]!r} at step {expected[1]}" in repr(loaded)


@pytest.mark.parametrize("which", [{"tag": "c"}, {"step": 0}])
def test_a_missing_run_lists_those_there_are(events, which):
    with pytest.raises(CostGraphError, match='"a" at step 2, "b" at step 1'):
        CostGraph.load(events, **which)


@pytest.mark.parametrize("runs", [[], [("a", 1, None)]])
def test_an_event_file_without_cost_graphs_explains_build_cost_model(tmp_path, runs):
    with pytest.raises(CostGraphError, match="build_cost_model"):
        CostGraph.load(write_events(tmp_path / "events", runs))


def test_a_cut_off_event_file_has_no_last_run_but_keeps_its_named_ones(tmp_path):
    data = write_events(tmp_path / "e", [("a", 1, costing(1)), ("b", 2, costing(2))]).read_bytes()
    with pytest.raises(tfcodec.RecordError):
        CostGraph.load(data[:-30])
    assert CostGraph.load(data[:-30], tag="a").total_cost == 1


def test_tensorflows_own_event_file_loads():
    loaded = CostGraph.load(corpus.path("convnet.Event.tfevents"))
    assert (loaded.tag, loaded.step, len(loaded)) == ("step4", 4, 57)


@pytest.mark.parametrize("source", [EXAMPLE, costing(1)])
def test_a_step_is_refused_where_it_would_pick_nothing(source):
    with pytest.raises(CostGraphError, match="no event file"):
        CostGraph.load(source, step=0)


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
    assert {it.name for it in fields if not it.is_repeated} == set(cost_reference.SCALARS)
    assert {*cost_reference.SCALARS, "op", "executions", "total_time"} == {*graph().nodes.columns}


def test_step_stats_give_executions_and_without_partition_graphs_op_types():
    def ran(micros):
        label = "[cpu 1.0MB] a = MatMul(x, y)"
        return {"node_name": "a", "op_end_rel_micros": micros, "timeline_label": label}

    devices = [
        {"device": "/device:GPU:0", "node_stats": [ran(3), ran(5), {"node_name": "other"}]},
        {"device": "/device:GPU:0/stream:all", "node_stats": [ran(99)]},
    ]
    run = tfcodec.RunMetadata(
        cost_graph=message(node("a", 5), node("b")), step_stats={"dev_stats": devices}
    )
    found = [
        (it["op"], it["executions"], it["total_time"]) for it in rows(CostGraph.load(run).nodes)
    ]
    assert found == [("MatMul", 2, 8), (None, None, None)]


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
    assert [tuple(it.values()) for it in rows(loaded.edges)] == [
        (0, 1, 0, 0, None, "data"),
        (None, 1, 0, 1, None, "data"),
        (0, 1, None, None, 0, "control"),
    ]


@TABLES
def test_pyarrow_reads_a_table_that_outlives_its_graph(table):
    ours = getattr(real("while_v1"), table)
    expected, theirs = rows(ours), pa.table(ours)
    assert pa.schema(ours) == theirs.schema == pa.schema(getattr(graph(), table))
    ours.__arrow_c_stream__()  # A capsule that nobody consumes releases itself.
    del ours
    gc.collect()
    theirs.validate(full=True)
    assert theirs.to_pylist() == expected


@TABLES
def test_polars_reads_a_table(table):
    ours = getattr(real("while_v1"), table)
    assert pl.DataFrame(ours).to_dicts() == rows(ours)


@TABLES
def test_pandas_reads_a_table(table):
    ours = getattr(real("while_v1"), table)
    frame = pd.DataFrame.from_arrow(ours)
    assert list(frame.columns) == ours.columns
    assert pa.table(frame).cast(pa.schema(ours)).to_pylist() == rows(ours)


@TABLES
def test_duckdb_reads_a_table(table):
    ours = getattr(real("while_v1"), table)
    assert duckdb.sql("select * from ours").fetchall() == [tuple(it.values()) for it in rows(ours)]


def test_numeric_columns_come_as_arrays_of_their_own():
    loaded = real("while_v1")
    arrays = loaded.nodes.to_numpy()
    assert set(loaded.nodes.columns) - set(arrays) == {"name", "device", "op"}
    assert all(array.tolist() == loaded.nodes.to_list(name) for name, array in arrays.items())
    assert [arrays[it].dtype for it in ("id", "compute_cost", "is_final")] == ["i4", "i8", "?"]
    arrays["compute_cost"][:] = 0
    assert loaded.nodes.to_numpy("compute_cost").sum() == loaded.total_cost
    assert graph().edges.to_numpy("source").shape == (0,)
    with pytest.raises(ValueError, match="to_list"):
        loaded.nodes.to_numpy("name")
    with pytest.raises(KeyError):
        loaded.nodes.to_numpy("cost")


def test_nulls_are_masked_or_replaced():
    outputs = graph(node("a", outputs=[-1, 8])).outputs
    assert outputs.to_numpy("size").tolist() == [None, 8]
    assert outputs.to_numpy("size", null=0).tolist() == [0, 8]
    assert np.isnan(outputs.to_numpy("size", null=np.nan)).tolist() == [True, False]


def test_the_library_imports_no_table_library_and_no_rich():
    code = f"""if True:
        import sys, tfcodec
        graph = tfcodec.CostGraph.load({str(EXAMPLE)!r})
        graph.nodes.__arrow_c_stream__(), repr(graph.peak_memory())
        assert not {{"numpy", "pyarrow", "polars", "pandas", "rich", "plotly"}} & set(sys.modules)
    """
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.fixture
def paths(tmp_path):
    paths = [tmp_path / f"{index}.pb" for index in range(40)]
    for index, path in enumerate(paths):
        data = message(node("a", index), node("b", 1000)).SerializeToString()
        path.write_bytes(gzip.compress(data) if index % 2 else data)
    write_events(paths[7], [("run", 1, tfcodec.load(paths[7], tfcodec.CostGraphDef))])
    return paths


@pytest.mark.parametrize("threads", [None, 1, 7])
def test_a_scan_keeps_the_order_of_its_paths_on_every_pass(paths, threads):
    scan = scan_cost_graphs(iter(paths), threads=threads)
    expected = [{"file": str(it), **row} for it in paths for row in rows(CostGraph.load(it).nodes)]
    assert [row for table in scan for row in rows(table)] == expected
    assert pa.table(scan).to_pylist() == pl.DataFrame(scan).to_dicts() == expected
    assert duckdb.sql("select sum(compute_cost) from scan").fetchall() == [(40_780,)]


def test_a_scan_takes_one_path_or_none():
    assert pa.table(scan_cost_graphs(EXAMPLE)).num_rows == 196
    assert pa.table(scan_cost_graphs([])).column_names == ["file", *graph().nodes.columns]


def test_a_bad_file_is_named_after_the_good_ones(paths):
    paths[3].write_bytes(EXAMPLE.read_bytes()[:-5])
    seen = []
    with pytest.raises(tfcodec.DecodeError, match=r"3\.pb: .*truncated"):
        seen.extend(scan_cost_graphs(paths))
    assert sum(map(len, seen)) == 2 * 3
    for consume in (pa.table, pl.DataFrame):
        with pytest.raises(Exception, match=r"3\.pb: .*truncated"):
            consume(scan_cost_graphs(paths))
    with pytest.raises(pa.ArrowInvalid, match=r"a\\x00b"):
        pa.table(scan_cost_graphs(["a\0b"]))


def test_bad_files_can_be_skipped_and_are_listed(paths):
    paths[3].write_text("<html>")
    paths[9].unlink()
    scan = scan_cost_graphs(paths, skip_bad=True)
    assert pa.table(scan).num_rows == 2 * 38
    assert list(scan.skipped) == [str(paths[3]), str(paths[9])]
    assert "HTML" in scan.skipped[str(paths[3])]


@isolated(seconds=60)
def test_a_scan_of_12000_graphs_holds_few_at_a_time():
    scan, start = scan_cost_graphs([EXAMPLE] * 12_000, threads=4), resident_bytes()
    highest = max(resident_bytes() for _ in scan)
    assert highest - start < 80e6  # The tables add up to about 700 MB.


def test_the_dask_recipe_of_the_manual_writes_parquet(paths, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "cost-graphs.md").read_text("utf-8")
    (recipe,) = (it for it in re.findall(r"(?s)```python\n(.*?)```", page) if "distributed" in it)
    out = tmp_path / "out"
    script = tmp_path / "recipe.py"
    script.write_text(f"""{recipe}
if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        to_parquet(client, {list(map(os.fspath, paths))!r}, {str(out)!r}, files_per_part=16)
""")
    subprocess.run([sys.executable, script], check=True, timeout=300)
    assert len(list(out.iterdir())) == 3
    assert pl.read_parquet(out / "*.parquet").equals(pl.DataFrame(scan_cost_graphs(paths)))


def test_a_run_is_read_from_a_summary_as_tensorflow_2_writes_it(tmp_path):
    def value(tag, plugin, cost):
        data = tfcodec.RunMetadata(cost_graph={"node": [{"name": "a", "compute_cost": cost}]})
        tensor = {"dtype": "DT_STRING", "string_val": [data.SerializeToString()]}
        return {"tag": tag, "tensor": tensor, "metadata": {"plugin_data": {"plugin_name": plugin}}}

    values = [value("run", "graph_run_metadata", 7), value("note", "text", 9)]
    tfcodec.write_records(tmp_path / "events", [tfcodec.Event(step=3, summary={"value": values})])
    loaded = tfcodec.CostGraph.load(tmp_path / "events")
    assert (loaded.tag, loaded.step, loaded.total_cost) == ("run", 3, 7)
    with pytest.raises(IsADirectoryError, match="event files"):
        tfcodec.CostGraph.load(tmp_path)
