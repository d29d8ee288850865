"""`show` and `convert` on record files."""

import csv
import gzip
import io
import json
import math

import pyarrow.parquet
import pytest

import tfcodec
import upb
from command import failure, on_terminal, output, run
from tfcodec import Event, Example, write_records

RISKY = [
    "=1+1",
    "+1",
    "-2+3",
    "@SUM(A1)",
    "\t=1",
    " =1",
    "007",
    "1e5",
    "1/2",
    "TRUE",
    "'a",
    "SEPT2",
    *("April 5", "5 Jan", "Jan 5, 2020", "5-January-2020", "December 2020", "Jan 5, 2020 3:04 PM"),
    *("3 PM", "3pm", "1/2/2020 3 PM", "1 1/2", "#N/A", "#DIV/0!", "#NAME?", "($5)", "5 %"),
]
PLAIN = ["plain", 'a,"b"\nc', "naïve 節", "run-1", "", "May", "5 Janitors", "#tag", "3 PMs"]


def example(**features):
    kinds = {int: "int64_list", float: "float_list", bytes: "bytes_list"}
    listed = {name: {kinds[type(all[0])]: {"value": all}} for name, all in features.items()}
    return Example(features={"feature": listed})


EXAMPLES = [
    example(id=[-1], scores=[0.5, math.inf], words=[b"a", b'"'], image=[b"\xff\0"]),
    example(id=[2], scores=[0.1], image=[b"ok"]),
]


@pytest.fixture
def shards(tmp_path):
    paths = [tmp_path / f"data.tfrecord.gz-0000{index}-of-00002" for index in range(2)]
    for path, record in zip(paths, EXAMPLES, strict=True):
        write_records(path, [record])
    return paths


@pytest.fixture
def log(tmp_path):
    for name in ("train", "=cmd"):
        (tmp_path / name).mkdir()
        summary = {"value": [{"tag": "loss", "simple_value": -0.5}]}
        events = [Event(wall_time=9, step=step, summary=summary) for step in (1, 2)]
        write_records(tmp_path / name / "events.out.tfevents.1.host", events)
    return tmp_path


def rows(data):
    return list(csv.reader(io.StringIO(data.decode(), newline="")))


def test_show_prints_the_records_of_files_globs_directories_and_pipes(shards):
    text = output("show", *shards).decode()
    parts = text.split("# record ")[1:]
    assert [tfcodec.text_format.Parse(part[1:], Example()) for part in parts] == EXAMPLES
    assert output("show", shards[0].parent).decode() == text
    assert output("show", f"{shards[0].parent}/*-of-*").decode() == text
    piped = b"".join(path.read_bytes() for path in shards)
    assert output("show", "-", "--head", 1, stdin=piped) == output("show", shards[0])


def test_damage_ends_the_output_unless_it_is_to_be_skipped(tmp_path):
    write_records(file := io.BytesIO(), [EXAMPLES[0], EXAMPLES[1], EXAMPLES[1]])
    data = file.getvalue().replace(b"ok", b"ko", 1)
    stopped, skipped = (
        run("convert", "-", "-", *more, stdin=data) for more in ([], ["--skip-bad"])
    )
    assert (stopped.returncode, stopped.stdout.count(b"\n")) == (2, 1)
    assert (skipped.returncode, skipped.stdout.count(b"\n")) == (0, 2)
    assert b"record 1" in stopped.stderr and b"record 1" in skipped.stderr
    assert "checksum" in failure("convert", "-", tmp_path / "out.jsonl", stdin=data)
    assert not list(tmp_path.iterdir())
    summary = run("show", "--summary", "-", stdin=data)
    assert summary.returncode == 2
    assert b"2 records (Example)" in summary.stdout and b"fails the checksum" in summary.stdout


def test_json_lines_are_googles_json(shards, tmp_path):
    output("convert", *shards, tmp_path / "out.jsonl.gz")
    lines = gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()).splitlines()
    assert [
        tfcodec.from_google(upb.json_format.Parse(line, upb.Example())) for line in lines
    ] == EXAMPLES


def test_json_lines_lose_unknown_fields_only_when_told_to():
    write_records(file := io.BytesIO(), [Event(step=1).SerializeToString() + b"\xf8\x07\x01"])
    arguments = ("convert", "-", "-", "--type", "Event")
    assert "--drop-unknown" in failure(*arguments, stdin=file.getvalue())
    assert output(*arguments, "--drop-unknown", stdin=file.getvalue()) == b'{"step": "1"}\n'


def test_examples_become_parquet_and_csv(shards, tmp_path):
    output("convert", *shards, tmp_path / "out.parquet")
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    assert table["words"].to_pylist() == [[b"a", b'"'], None]
    assert table["id"].to_pylist() == [[-1], [2]]
    piped = b"".join(path.read_bytes() for path in shards)
    names, *cells = rows(output("convert", "-", "-", "--to", "csv", stdin=piped))
    first, second = (dict(zip(names, row, strict=True)) for row in cells)
    assert second == {"id": "2", "scores": "[0.1]", "words": "", "image": "b2s="}
    assert (first["id"], json.loads(first["words"])) == ("-1", ["a", '"'])
    assert json.loads(first["scores"]) == [0.5, math.inf]


def test_text_in_a_csv_stays_text(tmp_path):
    write_records(tmp_path / "a", [example(**{"=name": [text.encode()]}) for text in RISKY + PLAIN])
    expected = [f"'{text}" for text in ["=name", *RISKY]] + PLAIN
    assert rows(output("convert", tmp_path / "a", "-", "--to=csv")) == [[text] for text in expected]


def test_a_log_directory_becomes_its_scalars(log):
    header, *cells = rows(output("convert", log, "-", "--to", "csv"))
    assert header == ["run", "tag", "step", "wall_time", "value"]
    assert cells == [
        [run, "loss", step, "9", "-0.5"] for run in ("'=cmd", "train") for step in "12"
    ]


def test_a_summary_of_records_has_count_checksums_and_features_or_tags(shards, log):
    lines = [
        " ".join(line.split())
        for line in output("show", "--summary", *shards).decode().splitlines()
    ]
    assert lines[0].startswith("2 records (Example)")
    assert {"Checksums: all are right.", "scores float 2 1 to 2", "words bytes 1 2"} <= set(lines)
    assert b"loss scalars 2 1 to 2" in b" ".join(output("show", "--summary", log / "train").split())
    write_records(log / "other", [b"\xff not a message"])
    assert b"1 record (of no known type)" in output("show", "--summary", log / "other")


def test_an_output_that_cannot_hold_the_input_or_would_replace_it_is_refused(shards, tmp_path):
    before = shards[1].read_bytes()
    assert ".jsonl" in failure("convert", *shards)
    assert "replace a record file" in failure("convert", *shards, "--to", "jsonl")
    assert shards[1].read_bytes() == before
    assert "one GraphDef" in failure("convert", "-", tmp_path / "a.csv", stdin=b'node { op: "a" }')


def test_a_table_without_pyarrow_names_the_extra(shards, tmp_path):
    (tmp_path / "pyarrow.py").write_text("raise ImportError")
    path = f"{tmp_path}:{tfcodec.__path__[0]}/.."
    assert "tfcodec[tables]" in failure("convert", shards[0], tmp_path / "a.csv", PYTHONPATH=path)


def test_a_long_run_shows_how_far_it_is(tmp_path):
    write_records(file := io.BytesIO(), [example(text=[bytes(1000)])] * 2000)
    with on_terminal("convert", "-", tmp_path / "out.jsonl") as (process, read):
        process.stdin.write(file.getvalue())
        process.stdin.flush()
        assert " records" in read(until=b" records")
        process.stdin.close()
        read()
    assert process.returncode == 0
