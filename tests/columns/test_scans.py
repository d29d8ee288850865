"""What scans of every kind share, and scans of cost graphs."""

import contextlib
import functools
import gzip
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import tfcodec
from isolation import isolated, resident_bytes
from record_files import frame
from tfcodec import CostGraph, CostGraphDef, scan_cost_graphs, scan_examples, scan_scalars

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "mlp_2dev.CostGraphDef.pb"
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, pipes and /proc")


def contents(kind, number):
    """A file that gives one row, in which `number` is the id or the step."""
    if kind == "graphs":
        return CostGraphDef(
            node=[{"name": "a", "id": number, "compute_cost": 1}]
        ).SerializeToString()
    record = {
        "examples": tfcodec.Example(
            features={"feature": {"id": {"int64_list": {"value": [number]}}}}
        ),
        "scalars": tfcodec.Event(step=number, summary={"value": [{"simple_value": 1}]}),
    }[kind]
    return frame(record.SerializeToString())


SCANS = {
    "graphs": scan_cost_graphs,
    "examples": functools.partial(scan_examples, features={"id": int}),
    "scalars": functools.partial(scan_scalars, keep_overwritten=True),
}


class Dataset:
    def __init__(self, kind, folder):
        self.kind, self.scan = kind, SCANS[kind]
        self.paths = [folder / f"{number:03}.tfevents" for number in range(150)]
        for number, path in enumerate(self.paths):
            data = contents(kind, number)
            path.write_bytes(gzip.compress(data) if number % 2 else data)

    def numbers(self, tables):
        column = "step" if self.kind == "scalars" else "id"
        return [number for table in tables for number in table.to_list(column)]


@pytest.fixture(params=SCANS)
def dataset(request, tmp_path):
    return Dataset(request.param, tmp_path)


def test_there_is_one_kind_of_scan(dataset):
    assert type(dataset.scan([])) is tfcodec.Scan is tfcodec.CostGraphScan
    assert pa.table(dataset.scan([])).column_names == dataset.scan(dataset.paths).columns


def test_every_pass_and_every_consumer_gets_the_rows_in_order(dataset):
    for threads in (None, 1, 7):
        scan = dataset.scan(iter(dataset.paths), threads=threads)
        assert dataset.numbers(scan) == list(range(150))
    rows = pa.table(scan).to_pylist()
    assert pl.DataFrame(scan).to_dicts() == rows
    assert duckdb.sql("select * from scan").fetchall() == [tuple(row.values()) for row in rows]
    assert pa.table(pickle.loads(pickle.dumps(scan))).to_pylist() == rows


def test_batches_have_the_rows_asked_for(dataset):
    for rows in (1, 7, 64, 100, 150, 1000):
        tables = list(dataset.scan(dataset.paths).batches(rows))
        assert [len(table) for table in tables] == [min(rows, 150 - n) for n in range(0, 150, rows)]
        assert dataset.numbers(tables) == list(range(150))
        assert dataset.numbers([pickle.loads(pickle.dumps(tables[-1]))])[-1] == 149


def test_a_bad_file_is_named_after_the_rows_before_it_and_no_clean_end_follows(dataset):
    dataset.paths[3].write_text("<html><body>Not found</body></html>")
    scan, seen = dataset.scan(dataset.paths), []
    tables = iter(scan)
    with pytest.raises(tfcodec.DecodeError, match=r"003\.tfevents: .*HTML"):
        seen.extend(tables)
    assert dataset.numbers(seen) == [0, 1, 2]
    with pytest.raises(RuntimeError, match="has failed"):
        next(tables)
    for consume in (pa.table, pl.DataFrame):
        with pytest.raises(Exception, match=r"003\.tfevents: .*HTML"):
            consume(scan)
    with pytest.raises(pa.ArrowInvalid, match=r"a\\x00b"):
        pa.table(dataset.scan(["a\0b"]))


def test_skipped_lists_the_bad_files_of_the_latest_pass(dataset):
    dataset.paths[3].write_text("<html><body>Not found</body></html>")
    dataset.paths[9].unlink()
    scan = dataset.scan(dataset.paths, skip_bad=True)
    assert pa.table(scan).num_rows == 148
    assert list(scan.skipped) == [str(dataset.paths[3]), str(dataset.paths[9])]
    assert "HTML" in scan.skipped[str(dataset.paths[3])]
    assert "HTML" in repr(scan)
    dataset.paths[3].write_bytes(contents(dataset.kind, 3))
    assert len(dataset.numbers(scan)) == 149
    assert list(scan.skipped) == [str(dataset.paths[9])]


def test_limits_are_kept_and_checked(dataset):
    with pytest.raises(tfcodec.DecodeError, match="max_size"):
        list(dataset.scan(dataset.paths, max_size=2))
    for wrong in ({"threads": 0}, {"max_size": -1}):
        with pytest.raises(ValueError):
            dataset.scan(dataset.paths, **wrong)


@ON_LINUX
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_refused_an_open_pass_and_can_start_its_own(dataset):
    scan = dataset.scan(dataset.paths * 4)
    tables = scan.batches(1)
    next(tables)
    if not (child := os.fork()):
        signal.alarm(20)
        try:
            with pytest.raises(RuntimeError, match="forked"):
                list(tables)
            del tables
            os._exit(len(dataset.numbers(scan)) != 600)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert len(list(tables)) == 599


@ON_LINUX
def test_a_pass_that_is_dropped_ends_its_threads_even_on_a_pipe(dataset, tmp_path):
    def threads():
        return set(os.listdir("/proc/self/task"))

    os.mkfifo(tmp_path / "zz")
    tables, before = iter(dataset.scan([*dataset.paths, tmp_path / "zz"])), threads()
    with pytest.raises(KeyboardInterrupt), interrupted():
        list(tables)
    del tables
    deadline = time.monotonic() + 20
    while threads() - before:
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def interrupted():
    """Presses Ctrl-C a moment after it is entered."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGINT, handler)


@ON_LINUX
@pytest.mark.parametrize(
    "job",
    [
        "skip",
        "pyarrow",
        *(
            pytest.param(job, marks=pytest.mark.long)
            for job in ("survey", "from_table", "write_examples")
        ),
    ],
)
def test_ctrl_c_stops_a_busy_scan(job, tmp_path):
    # Each would run for minutes.
    tfcodec.write_examples(path := tmp_path / "data", pa.table({"id": range(20_000)}))
    endless = scan_examples([path] * 20_000, {"id": int})
    bad, unknown = scan_cost_graphs([path] * 20_000, skip_bad=True), scan_examples([path] * 20_000)
    jobs = {
        "skip": lambda: list(bad),
        "survey": lambda: unknown.columns,
        "pyarrow": lambda: pa.table(endless),
        "from_table": lambda: tfcodec.from_table(endless, CostGraphDef.Node),
        "write_examples": lambda: tfcodec.write_examples(os.devnull, endless),
    }
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt), interrupted():
        try:
            jobs[job]()
        except pa.ArrowException:
            time.sleep(1)  # pyarrow has an error of its own, and Ctrl-C still arrives.
    assert time.monotonic() - start < 10


def test_a_scan_of_cost_graphs_is_their_nodes_after_their_paths(tmp_path):
    tfcodec.save(tfcodec.RunMetadata(cost_graph={"node": [{"name": "a"}]}), tmp_path / "run.pbtxt")
    paths = [EXAMPLE, tmp_path / "run.pbtxt", EXAMPLE]
    assert pa.table(scan_cost_graphs(paths)).to_pylist() == [
        {"file": str(path), **row}
        for path in paths
        for row in pa.table(CostGraph.load(path).nodes).to_pylist()
    ]
    assert pa.table(scan_cost_graphs(EXAMPLE)).num_rows == 196


@isolated(seconds=60)
def test_a_scan_of_4000_graphs_holds_few_at_a_time():
    scan, start = scan_cost_graphs([EXAMPLE] * 4000, threads=2), resident_bytes()
    highest = max(resident_bytes() for _ in scan)
    assert highest - start < 80e6  # The tables add up to over 200 MB.


@isolated(seconds=60)
def test_a_small_file_that_unpacks_to_much_is_held_a_little_at_a_time(tmp_path):
    image = tfcodec.Example(features={"feature": {"x": {"bytes_list": {"value": [bytes(10**5)]}}}})
    tfcodec.write_records(tmp_path / "data.gz", [image] * 100)
    (tmp_path / "data.gz").write_bytes((tmp_path / "data.gz").read_bytes() * 30)
    scan, start = scan_examples(tmp_path / "data.gz", {"x": bytes}, threads=2), resident_bytes()
    assert max(resident_bytes() for _ in scan) - start < 80e6  # of 300 MB


def test_the_dask_recipe_of_the_manual_writes_parquet(tmp_path):
    page = (ROOT / "docs" / "tables.md").read_text("utf-8")
    blocks = re.findall(r"(?s)```python\n(.*?)```", page)
    (recipe,) = (block for block in blocks if "distributed" in block)
    shares = {}
    for kind in SCANS:
        (tmp_path / kind).mkdir()
        paths = list(map(str, Dataset(kind, tmp_path / kind).paths))
        shares[kind] = [SCANS[kind](paths[start : start + 50]) for start in (0, 50, 100)]
    (tmp_path / "scans").write_bytes(pickle.dumps(shares))
    (tmp_path / "recipe.py").write_text(f"""{recipe}
if __name__ == "__main__":
    import pickle
    with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
        for kind, scans in pickle.load(open("scans", "rb")).items():
            to_parquet(client, scans, kind + ".out")
""")
    subprocess.run([sys.executable, "recipe.py"], cwd=tmp_path, check=True, timeout=300)
    for kind, scans in shares.items():
        written = pl.read_parquet(tmp_path / f"{kind}.out" / "*.parquet")
        assert written.equals(pl.concat(map(pl.DataFrame, scans)))
