"""A failed parse names the cause that `load` would."""

import gzip
import pickle

import pytest

import corpus
import tfcodec
from tfcodec import GraphDef, json_format, text_format

MODEL = corpus.parse(tfcodec, "structured_bounded.SavedModel.pb")
GRAPH = MODEL.meta_graphs[0].graph_def
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"ab" * 32 + b"\nsize 59\n"
PARSERS = {
    "binary": [
        GraphDef.FromString,
        GraphDef().ParseFromString,
        GraphDef().MergeFromString,
    ],
    "text": [
        lambda data: text_format.Parse(data, GraphDef()),
        lambda data: text_format.Merge(data, GraphDef()),
        lambda data: text_format.ParseLines(data.split(b"\n"), GraphDef()),
    ],
    "JSON": [lambda data: json_format.Parse(data, GraphDef())],
}
WRITERS = {
    "binary": tfcodec.Message.SerializeToString,
    "text": text_format.MessageToBytes,
    "JSON": lambda message: json_format.MessageToJson(message).encode(),
}


def errors(form, data):
    for parse in PARSERS[form]:
        with pytest.raises(tfcodec.Error) as caught:
            parse(data)
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
        yield caught.value


@pytest.mark.parametrize("form", PARSERS)
def test_another_type_format_or_kind_of_file_is_named(form):
    inputs = {name: write(GRAPH) for name, write in WRITERS.items() if name != form}
    inputs["SavedModel"] = WRITERS[form](MODEL)
    inputs["LFS"] = POINTER
    inputs["gzip"] = gzip.compress(WRITERS[form](GRAPH))
    for word, data in inputs.items():
        for error in errors(form, data):
            assert word in str(error).partition("; ")[2]


def test_damage_gets_no_other_cause_and_keeps_its_place():
    data = GRAPH.SerializeToString()
    for error in errors("binary", data[:-1]):
        assert "; " not in str(error) and error.offset is not None
    for error in errors("text", b"node { name: 1 }"):
        assert "; " not in str(error) and (error.line, error.column) == (1, 14)
