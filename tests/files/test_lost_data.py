"""No write may report success and leave less than was there, or less than was given."""

import contextlib
import gzip
import io
import os
import subprocess
import sys
import tempfile

import pytest

import corpus
import tfcodec
from record_files import frame
from tfcodec import GraphDef, SavedModel, save, write_records
from tfcodec.cli import main

MODEL = SavedModel(saved_model_schema_version=1)
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, links and pipes")
WRITERS = {
    "save": save,
    "write_records": lambda message, file: write_records(file, [message]),
    "write_delimited": lambda message, file: message.write_delimited(file),
}


@pytest.mark.parametrize("by", ["directory", "path", "link"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("saved_model.pb", {"format": "text"}),
        ("saved_model.pb", {"format": "json"}),
        ("saved_model.pb", {"compression": "gzip"}),
        ("saved_model.pbtxt", {"format": "binary"}),
        ("saved_model.pbtxt", {"format": "json"}),
        ("saved_model.pbtxt", {"compression": "gzip"}),
    ],
)
def test_a_model_is_never_left_in_a_form_that_tensorflow_cannot_load(tmp_path, by, name, options):
    save(MODEL, tmp_path / name)
    before = (tmp_path / name).read_bytes()
    (tmp_path / "link").symlink_to(name)
    target = {"directory": tmp_path, "path": tmp_path / name, "link": tmp_path / "link"}[by]
    with pytest.raises(ValueError, match="TensorFlow loads a model only if"):
        save(MODEL, target, **options)
    assert (tmp_path / name).read_bytes() == before


def test_a_model_is_not_replaced_by_a_part_of_it(tmp_path):
    save(MODEL, tmp_path)
    with pytest.raises(ValueError, match="a SavedModel, not a GraphDef"):
        save(GraphDef(), tmp_path / "saved_model.pb")


def test_a_chunked_model_is_named(tmp_path):
    (tmp_path / "saved_model.cpb").write_bytes(b"chunks")
    with pytest.raises(tfcodec.DecodeError, match=r"saved_model\.cpb: this is a chunked model"):
        tfcodec.load(tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "events.out.tfevents.1700000000.host",
        "events.out.tfevents.1.host.example.txt.7.0.v2",
        "train.tfrecord-00000-of-00002",
        "train.TFRecords.gz-00000-of-00002",
        "coco_train.record-00000-of-00100",
        "train.tfrec.3",
        "train-00000-of-01024",
    ],
)
def test_an_unframed_message_is_not_saved_under_a_record_files_name(tmp_path, name):
    with pytest.raises(ValueError, match="use write_records"):
        save(tfcodec.Event(step=1), tmp_path / name)
    assert not os.listdir(tmp_path)


def test_only_the_last_part_of_a_path_is_its_name(tmp_path):
    (tmp_path / "a.tfrecord.gz").mkdir()
    save(GraphDef(version=3), tmp_path / "a.tfrecord.gz" / "first.tfrecord.pbtxt")
    assert (tmp_path / "a.tfrecord.gz" / "first.tfrecord.pbtxt").read_text() == "version: 3\n"


@pytest.mark.parametrize("shard", ["-00000-of-00002", "_00001_of_00002", "-0003", ".3", "@8"])
def test_a_shards_name_promises_the_compression_before_its_number(tmp_path, shard):
    write_records(tmp_path / f"a.tfrecord.gz{shard}", [b"x"])
    assert gzip.decompress((tmp_path / f"a.tfrecord.gz{shard}").read_bytes()) == frame(b"x")
    with pytest.raises(ValueError, match=r"cannot write \.snappy"):
        write_records(tmp_path / f"a.tfrecord.snappy{shard}", [b"x"])


@posix
@pytest.mark.parametrize(
    "leads_to", ["/dev/stdout", "/dev/./fd/1", "/proc/self/fd/1", "/proc/thread-self/fd/1", "log"]
)
def test_a_log_that_is_standard_output_is_appended_to_under_any_name(tmp_path, leads_to):
    (tmp_path / "out.pbtxt").symlink_to(leads_to)
    (tmp_path / "log").write_text("earlier\n")
    code = "import tfcodec; tfcodec.save(tfcodec.GraphDef(version=3), 'out.pbtxt'); print('later')"
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, cwd=tmp_path, check=True)
    assert (tmp_path / "log").read_text() == "earlier\nversion: 3\nlater\n"


@posix
def test_a_link_to_any_descriptor_writes_there(tmp_path):
    with open(tmp_path / "log", "wb", buffering=0) as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"before")
        write_records(tmp_path / "link", [b"x"])
        log.write(b"after")
    assert (tmp_path / "log").read_bytes() == b"before" + frame(b"x") + b"after"


@posix
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("kind", ["raw", "buffered", "wrapped"])
def test_a_file_that_would_block_raises(writer, kind):
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    with contextlib.suppress(BlockingIOError), open(theirs, "wb", -(kind == "buffered")) as file:
        target = tempfile._TemporaryFileWrapper(file, "", False) if kind == "wrapped" else file
        with pytest.raises(BlockingIOError):
            WRITERS[writer](tfcodec.TensorProto(tensor_content=bytes(300_000)), target)
    os.close(ours)


@posix
@pytest.mark.parametrize("buffering", [0, -1])
def test_a_file_that_would_block_is_not_taken_to_have_ended(buffering):
    theirs, ours = os.pipe()
    os.set_blocking(theirs, False)
    os.write(ours, GraphDef(version=3).SerializeToString())
    with open(theirs, "rb", buffering) as file, pytest.raises(BlockingIOError):
        tfcodec.load(file, GraphDef)
    os.close(ours)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_whose_write_returns_nothing_gets_everything_once(writer):
    class Quiet(list):
        write = list.append

    message = tfcodec.TensorProto(tensor_content=bytes(3_000_000))
    WRITERS[writer](message, quiet := Quiet())
    WRITERS[writer](message, usual := io.BytesIO())
    assert b"".join(quiet) == usual.getvalue()


@pytest.mark.parametrize("name", ["saved_model.pb", "saved_model.pbtxt"])
@pytest.mark.parametrize("by_link", [False, True])
def test_no_writer_replaces_a_model(tmp_path, capfd, name, by_link):
    save(MODEL, tmp_path / name)
    before = (tmp_path / name).read_bytes()
    (tmp_path / "link").symlink_to(name)
    target = str(tmp_path / ("link" if by_link else name))
    with pytest.raises(ValueError, match="TensorFlow loads a model only if"):
        write_records(target, [MODEL])
    with pytest.raises(ValueError, match="TensorFlow loads a model only if"):
        tfcodec.write_examples(target, pytest.importorskip("pyarrow").table({"a": [1]}))
    graph = str(corpus.DATA / "mlp.CostGraphDef.pb")
    for arguments in (
        ["convert", str(tmp_path), target, "--to", "hex", "--type", "SavedModel"],
        ["cost", graph, "--html", target],
        ["cost", graph, "--save", target],
    ):
        assert main(arguments) == 2
        assert "TensorFlow loads a model only if" in capfd.readouterr().err
    assert (tmp_path / name).read_bytes() == before


def test_a_model_in_text_is_not_hidden_by_another_message(tmp_path):
    save(MODEL, tmp_path, format="text")
    with pytest.raises(ValueError, match="a SavedModel, not a GraphDef"):
        save(GraphDef(), tmp_path / "saved_model.pb")


@pytest.mark.parametrize("name", ["speech.records.meta", "model.record.bin", "tfevents_graph.bin"])
def test_a_name_that_only_mentions_records_is_saved_to(tmp_path, name):
    save(MODEL, tmp_path / name)
    assert (tmp_path / name).read_bytes() == MODEL.SerializeToString()
