"""`save`: formats, unknown fields, and what happens to the old file."""

import gzip
import io
import os
import stat
import threading

import pytest

import corpus
import tfcodec
import upb
import wire
from isolation import isolated
from tfcodec import EncodeError, GraphDef, load, save

COSTS = corpus.parse(tfcodec, "mlp.CostGraphDef.pb")
THEIRS = corpus.parse(upb, "mlp.CostGraphDef.pb")
BINARY = corpus.read("mlp.CostGraphDef.pb")
TEXT = upb.text_format.MessageToString(THEIRS).encode()
JSON = upb.json_format.MessageToJson(THEIRS).encode() + b"\n"
NEWER = wire.delimited(1, wire.delimited(1, b"a") + wire.integer(99, 1))
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and pipes")


@pytest.mark.parametrize("name", ["a.pb", "a.meta", "a", "a.pbtxt", "a.TXTPB", "a.json"])
def test_the_name_chooses_the_format_and_the_compression(tmp_path, name):
    expected = {"a.pbtxt": TEXT, "a.TXTPB": TEXT, "a.json": JSON}.get(name, BINARY)
    save(COSTS, tmp_path / name)
    save(THEIRS, f"{tmp_path / name}.gz")
    assert (tmp_path / name).read_bytes() == expected
    assert load(tmp_path / f"{name}.gz") == COSTS
    assert len(gzip.decompress((tmp_path / f"{name}.gz").read_bytes())) == len(expected)
    assert len(os.listdir(tmp_path)) == 2


def test_keywords_override_the_name_and_an_open_file_stays_open(tmp_path):
    save(COSTS, tmp_path / "a.json.gz", format="text", compression="none")
    file = io.BytesIO()
    save(COSTS, file, format="json", compression="gzip")
    assert (tmp_path / "a.json.gz").read_bytes() == TEXT
    assert gzip.decompress(file.getvalue()) == JSON


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.xz", {}), ("a.zlib", {}), ("a.tfrecord", {}), ("a", {"format": "yaml"})],
)
def test_a_form_that_cannot_be_written_is_refused(tmp_path, name, options):
    with pytest.raises(ValueError, match=r"xz|zlib|write_records|yaml"):
        save(COSTS, tmp_path / name, **options)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("name", ["a.pbtxt", "a.json"])
def test_unknown_fields_are_not_lost_unasked(tmp_path, name):
    (tmp_path / name).write_bytes(b"old")
    with pytest.raises(
        EncodeError, match=r"number 99 in tensorflow.GraphDef.node\[0\].*drop_unknown"
    ):
        save(GraphDef.FromString(NEWER), tmp_path / name)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize("format", ["text", "json"])
def test_unknown_fields_inside_an_any_are_not_lost_unasked(format):
    model = tfcodec.SavedModel(meta_graphs=[{}])
    held = model.meta_graphs[0].collection_def["key"].any_list.value.add()
    held.Pack(GraphDef(version=1))
    save(model, io.BytesIO(), format=format)
    held.Pack(GraphDef.FromString(NEWER))
    with pytest.raises(EncodeError, match="number 99"):
        save(model, io.BytesIO(), format=format)


@pytest.mark.parametrize("name", ["a.pb", "a.pbtxt", "a.json"])
def test_unknown_fields_are_dropped_from_the_file_alone_when_asked(tmp_path, name):
    graph = GraphDef.FromString(NEWER)
    save(graph, tmp_path / name, drop_unknown=True)
    assert load(tmp_path / name, GraphDef) == GraphDef(node=[{"name": "a"}])
    save(graph, tmp_path / "kept.pb")
    assert (tmp_path / "kept.pb").read_bytes() == NEWER


def test_a_saved_model_goes_back_into_its_directory(tmp_path):
    save(tfcodec.SavedModel(saved_model_schema_version=1), tmp_path, format="text")
    save(tfcodec.SavedModel(saved_model_schema_version=2), tmp_path)
    assert (tmp_path / "saved_model.pbtxt").read_text() == "saved_model_schema_version: 2\n"
    with pytest.raises(OSError, match=tmp_path.name):
        save(COSTS, tmp_path)


@isolated()
def test_a_write_that_fails_half_way_leaves_the_old_file_whole(tmp_path):
    import resource

    (tmp_path / "a.pb").write_bytes(b"old")
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(BINARY) // 2,) * 2)
    with pytest.raises(OSError, match="too large"):
        save(COSTS, tmp_path / "a.pb")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_missing_folder_is_reported_under_the_given_name(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        save(COSTS, tmp_path / "no" / "a.pb")
    assert caught.value.filename == str(tmp_path / "no" / "a.pb")


@posix
def test_a_link_is_followed_and_the_mode_is_kept(tmp_path):
    real, link, plain = (tmp_path / name for name in ("real", "link", "plain"))
    real.touch(0o600)
    link.symlink_to(real)
    save(COSTS, link)
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (BINARY, 0o600)
    plain.touch()
    save(COSTS, tmp_path / "new")
    assert (tmp_path / "new").stat().st_mode == plain.stat().st_mode


@posix
def test_a_pipe_is_written_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=save, args=(COSTS, tmp_path / "pipe"))
    writer.start()
    assert load(tmp_path / "pipe") == COSTS
    writer.join()
    assert (tmp_path / "pipe").is_fifo()


def test_a_file_that_compresses_by_itself_is_not_compressed_twice(tmp_path):
    with gzip.open(tmp_path / "g.pbtxt.gz", "wb") as file:
        save(COSTS, file)
    assert gzip.decompress((tmp_path / "g.pbtxt.gz").read_bytes()).decode() == str(COSTS)
    with gzip.open(tmp_path / "r.gz", "wb") as file:
        tfcodec.write_records(file, [b"a"])
    assert list(tfcodec.read_records(tmp_path / "r.gz", bytes)) == [b"a"]


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_path_to_an_open_file_writes_there_and_replaces_nothing(tmp_path):
    with open(tmp_path / "log", "wb", buffering=0) as file:
        file.write(b"before")
        save(COSTS, f"/dev/fd/{file.fileno()}")
        file.write(b"after")
    assert (tmp_path / "log").read_bytes() == b"before" + BINARY + b"after"


def test_a_missing_directory_does_not_become_a_file(tmp_path):
    with pytest.raises(FileNotFoundError):
        save(tfcodec.SavedModel(), f"{tmp_path}/new/")
    assert not list(tmp_path.iterdir())
