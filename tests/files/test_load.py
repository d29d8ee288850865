"""`load`: every form of a file, its type, and what it says about a bad one."""

import bz2
import gzip
import io
import lzma
import pickle
import re
import tarfile
import zipfile
import zlib

import pytest

import corpus
import tfcodec
import upb
import wire
from record_files import frame
from tfcodec import CostGraphDef, DecodeError, GraphDef, MessageTypeError, SavedModel

MODEL = corpus.parse(upb, "structured_bounded.SavedModel.pb")
GRAPH = MODEL.meta_graphs[0].graph_def
COSTS = corpus.parse(upb, "mlp.CostGraphDef.pb")
REWRITER = corpus.parse(upb, "full.RewriterConfig.pb")
FORMATS = {
    "binary": lambda message: message.SerializeToString(),
    "text": lambda message: upb.text_format.MessageToString(message).encode(),
    "json": lambda message: upb.json_format.MessageToJson(message, ensure_ascii=False).encode(),
}
each_format = pytest.mark.parametrize("format", FORMATS)


def load(data, cls=None, **options):
    return tfcodec.load(io.BytesIO(data), cls, **options)


def refusal(data, cls=None, **options):
    with pytest.raises(DecodeError) as caught:
        load(data, cls, **options)
    return caught.value


@each_format
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", ["a.pb", "a.pbtxt", "a.json.gz"])
def test_the_contents_decide_whatever_the_name(tmp_path, format, pack, name):
    (tmp_path / name).write_bytes(pack(FORMATS[format](COSTS)))
    assert tfcodec.load(tmp_path / name) == tfcodec.from_google(COSTS)
    assert tfcodec.load(str(tmp_path / name), CostGraphDef) == tfcodec.from_google(COSTS)


@pytest.mark.parametrize("name", corpus.names("*.pb", "*.pb.xz", "*.pbtxt"))
def test_a_real_file_gives_its_type(name):
    assert load(corpus.read(name)).DESCRIPTOR.full_name == corpus.type_name(name)


@pytest.mark.parametrize("format", ["text", "json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text_as_people_save_it_reads_like_clean_text(format, encoding, newline):
    graph = upb.GraphDef(node=[{"name": "é😀", "op": "NoOp"}])
    text = "\ufeff" * ("16" in encoding) + FORMATS[format](graph).decode().rstrip()
    assert load(text.replace("\n", newline).encode(encoding)) == tfcodec.from_google(graph)


def test_a_control_character_in_a_string_is_still_text():
    assert load(b'node { name: "\x01" op: "a" }').node[0].name == "\x01"


def test_binary_with_only_printable_bytes_is_still_binary():
    graph = CostGraphDef(node=[{"name": "n" * 40}])
    assert graph.SerializeToString().replace(b"\n", b"").decode().isprintable()
    assert load(graph.SerializeToString(), CostGraphDef) == graph


def test_what_is_valid_in_two_formats_needs_the_format():
    comment = tfcodec.BytesList(value=[b"c" * 35])  # a newline, then "#ccc..."
    assert "both as binary and as text" in str(refusal(comment.SerializeToString(), type(comment)))
    assert load(comment.SerializeToString(), type(comment), format="binary") == comment


@pytest.mark.parametrize(
    ("name", "format"), [("saved_model.pb", "binary"), ("saved_model.pbtxt", "text")]
)
def test_a_directory_is_a_saved_model(tmp_path, name, format):
    (tmp_path / "1").mkdir()
    (tmp_path / "1" / name).write_bytes(FORMATS[format](MODEL))
    assert tfcodec.load(tmp_path / "1") == tfcodec.from_google(MODEL)
    with pytest.raises(FileNotFoundError, match=r"saved_model\.pb.*subdirectory '1'"):
        tfcodec.load(tmp_path)


def test_text_mode_serves_for_text_alone(tmp_path):
    assert tfcodec.load(io.StringIO("version: 3"), GraphDef).version == 3
    for graph in (GRAPH, upb.GraphDef(node=[{"name": "a\rb"}])):
        (tmp_path / "g").write_bytes(graph.SerializeToString())
        with (
            (tmp_path / "g").open(encoding="utf-8") as file,
            pytest.raises(TypeError, match="'rb'"),
        ):
            tfcodec.load(file, GraphDef)


def test_contents_are_not_taken_for_a_path():
    with pytest.raises(TypeError, match="BytesIO"):
        tfcodec.load(GRAPH.SerializeToString())


@each_format
@pytest.mark.parametrize(
    ("message", "wanted"),
    [(MODEL, GraphDef), (GRAPH, CostGraphDef), (REWRITER, CostGraphDef), (COSTS, GraphDef)],
    ids=lambda message: message.DESCRIPTOR.name,
)
def test_another_type_is_named(format, message, wanted):
    error = refusal(FORMATS[format](message), wanted)
    assert str(error) == f"this is a {message.DESCRIPTOR.name}, not a {wanted.__name__}"
    assert pickle.loads(pickle.dumps(error)).candidates == (type(tfcodec.from_google(message)),)


def test_a_mistyped_field_is_refused_though_from_string_accepts_it():
    data = wire.tag(1, wire.FIXED32) + bytes(4)
    assert CostGraphDef.FromString(data).SerializeToString() == data
    assert "wrong wire type for field node" in str(refusal(data, CostGraphDef))


@pytest.mark.parametrize("cls", [CostGraphDef, None])
def test_a_newer_schema_loads_and_keeps_its_fields(cls):
    nodes = (
        wire.delimited(1, node.SerializeToString() + wire.integer(99, 1)) for node in COSTS.node
    )
    data = b"".join(nodes) + wire.delimited(50, b"new")
    graph = load(data, cls)
    assert (type(graph), graph.SerializeToString()) == (CostGraphDef, data)


@each_format
def test_several_types_that_fit_are_listed(format):
    data = FORMATS[format](upb.GraphDef(node=[{"name": "a"}]))
    error = refusal(data)
    assert isinstance(error, MessageTypeError)
    assert {GraphDef, CostGraphDef} <= set(error.candidates)
    assert re.fullmatch("this could be .*a GraphDef.*a CostGraphDef.*: give the type", str(error))
    assert type(load(data, [SavedModel, GraphDef])) is GraphDef


def zipped():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("config.json", "{}")
    return file.getvalue()


FOREIGN = {
    "Git LFS pointer.*git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d\n",
    "HTML page": b"\n\n<!DOCTYPE html>\n<html><title>404</title></html>",
    "an HTML": "<HTML><BODY>Sign in</BODY></HTML>".encode("utf-16"),
    "XML": b"<?xml version='1.0'?><Error><Code>AccessDenied</Code></Error>",
    r"zip archive.*\.keras": zipped(),
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(100),
    "TensorFlow Lite": b"\x1c\0\0\0TFL3" + bytes(30),
    "tar archive": gzip.compress(tarfile.TarInfo("saved_model.pb").tobuf() + bytes(1024)),
    "xz": lzma.compress(b"a"),
    "bzip2": bz2.compress(b"a"),
    "zlib": zlib.compress(GRAPH.SerializeToString()),
    "gzipped twice": gzip.compress(gzip.compress(b"a")),
    "pickle": pickle.dumps({"weights": [1.5]}),
    "read_records": frame(b"one", b"two"),
    "saved_model.cpb": bytes.fromhex("83af70d10d884a3f") + bytes(56),
    "all zero bytes": bytes(4096),
    "UTF-16 without": "version: 3".encode("utf-16-le"),
    "UTF-32": "\ufeffversion: 3".encode("utf-32-le"),
}


@pytest.mark.parametrize("cls", [GraphDef, SavedModel, None])
@pytest.mark.parametrize("says", FOREIGN)
def test_another_kind_of_file_is_named(says, cls):
    assert re.match(f"the file is .*{says}", str(refusal(FOREIGN[says], cls)))


@pytest.mark.parametrize("cls", [SavedModel, GraphDef, None])
def test_half_a_download_says_how_much_is_missing(cls):
    data = MODEL.SerializeToString()
    error = refusal(data[:4000], cls)
    assert str(error).startswith("the file is truncated")
    assert f"SavedModel: meta_graphs[0]: truncated: {len(data) - 4000} more bytes" in str(error)


@pytest.mark.parametrize("form", ["text", "json", "gzip"])
@pytest.mark.parametrize("cls", [SavedModel, None])
def test_half_a_download_in_another_form_says_truncated(form, cls):
    data = gzip.compress(MODEL.SerializeToString()) if form == "gzip" else FORMATS[form](MODEL)
    for size in range(len(data) // 2, len(data) // 2 + 300):
        assert "truncated" in str(refusal(data[:size], cls)), data[size - 40 : size]


@pytest.mark.parametrize("data", [b"", gzip.compress(b""), b" \n", b"# nothing\n", b"{}"])
def test_an_empty_file_needs_a_type(data):
    assert str(refusal(data)) == "the file is empty"
    assert load(data, CostGraphDef) == CostGraphDef()


@pytest.mark.parametrize("cls", [CostGraphDef, None])
@pytest.mark.parametrize("index", [2, len(COSTS.node) - 1])
def test_invalid_utf8_in_a_name_gives_its_path_and_offset(cls, index):
    data = bytearray(COSTS.SerializeToString())
    offset = data.index(COSTS.node[index].SerializeToString()) + 2
    data[offset] = 0xFF
    error = refusal(data, cls)
    assert (error.path, error.offset) == (f"node[{index}].name", offset)
    assert f"node[{index}].name: invalid UTF-8 at byte {offset}" in str(error)


def test_text_in_a_legacy_encoding_gives_the_place():
    error = refusal('node {\n  name: "é"\n}\n'.encode("latin-1"))
    assert str(error).startswith("line 2, column 10: the text is not valid UTF-8")


def test_a_mistake_in_text_is_reported_for_the_type_that_got_furthest():
    error = refusal(b'node {\n  op: "Add"\n  inptu: "a"\n}\n')
    assert re.match(r'line 3, column 3: .*NodeDef.*"input"[^;]*$', str(error))


@pytest.mark.parametrize("data", [b"Not Found\n", b'{"error": 404}', wire.integer(999, 1)])
def test_what_resembles_no_type_says_so(data):
    assert "none of the known types" in str(refusal(data))


@each_format
def test_max_depth_reaches_every_format(format):
    deep = upb.FullTypeDef(args=[{"args": [{"args": [{}]}]}])
    assert load(FORMATS[format](deep), tfcodec.FullTypeDef, max_depth=3).args[0].args[0].args
    assert "max_depth" in str(refusal(FORMATS[format](deep), tfcodec.FullTypeDef, max_depth=2))


def test_the_files_name_starts_an_error_and_cannot_steer_a_terminal(tmp_path):
    (tmp_path / "a\x1b[2J").touch()
    with pytest.raises(DecodeError, match=r"a\\x1b\[2J': the file is empty"):
        tfcodec.load(tmp_path / "a\x1b[2J")


def test_overwriting_a_file_after_load_changes_nothing(tmp_path):
    (tmp_path / "g").write_bytes(COSTS.SerializeToString())
    graph = tfcodec.load(tmp_path / "g")
    (tmp_path / "g").write_bytes(bytes(COSTS.ByteSize()))
    assert graph == tfcodec.from_google(COSTS)


def test_a_file_with_only_another_types_fields_is_not_an_empty_message():
    config = tfcodec.RewriterConfig(constant_folding="OFF", remapping="ON", min_graph_nodes=-1)
    with pytest.raises(MessageTypeError, match=r"RewriterConfig.*, not a CostGraphDef"):
        tfcodec.load(io.BytesIO(config.SerializeToString()), CostGraphDef)
    newer = wire.delimited(99, b"x")
    assert tfcodec.load(io.BytesIO(newer), CostGraphDef).SerializeToString() == newer


@pytest.mark.parametrize("name", ["tensorflow.CostGraphDef", "CostGraphDef"])
def test_a_header_comment_chooses_between_types_that_fit(name):
    text = f'# proto-file: x\r\n# proto-message: {name}\r\nnode {{ name: "a" }}'
    assert tfcodec.load(io.BytesIO(text.encode())) == CostGraphDef(node=[{"name": "a"}])
