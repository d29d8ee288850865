import json
import shutil

import pytest

import command
import corpus
import tfcodec
import value_cases as cases

MODEL = cases.EXAMPLES / "structured_nests.SavedModel.pb"


def test_a_directory_is_listed_with_its_signatures_and_functions(tmp_path):
    shutil.copy(MODEL, tmp_path / "saved_model.pb")
    text = command.output("signatures", tmp_path).decode()
    rows = [" ".join(line.split()) for line in text.splitlines()]
    assert "input x float32 (None, 2) serving_default_x:0" in rows
    assert rows[rows.index("Function serve") + 1].startswith("(x=TensorSpec((None, 2), 'float32'")
    assert command.output("signatures", "-", stdin=MODEL.read_bytes()).decode() == text
    assert tfcodec.signatures(tmp_path).keys() == tfcodec.signatures(str(MODEL)).keys()


@pytest.mark.parametrize("name", corpus.names("*.SavedModel.pb", "*.MetaGraphDef.pb"))
def test_json_has_what_the_library_finds(name):
    (listed,) = json.loads(command.output("signatures", corpus.path(name), "--json"))
    found = tfcodec.signatures(corpus.parse(tfcodec, name))
    assert list(listed["functions"]) == list(found.functions)
    assert {key: list(s["inputs"]) for key, s in listed["signatures"].items()} == {
        key: list(signature.inputs) for key, signature in found.items()
    }


def test_all_meta_graphs_are_listed_unless_tags_pick_one():
    model = tfcodec.load(MODEL)
    model.meta_graphs.add(meta_info_def={"tags": ["train"]})
    data = model.SerializeToString()
    assert command.output("signatures", "-", stdin=data).count(b"Meta graph") == 2
    picked = command.output("signatures", "-", "--tags", "train", stdin=data)
    assert picked == b"Meta graph tagged train: 0 signatures, 0 functions\n"
    assert "['serve'] and ['train']" in command.failure(
        "signatures", "-", "--tags", "x", stdin=data
    )


def test_names_from_the_model_stay_text(tmp_path):
    name = "[red]\x1b]0;x\x07"
    model = tfcodec.load(MODEL)
    model.meta_graphs[0].signature_def[name].inputs[name].name = name
    model.meta_graphs[0].object_graph_def.nodes[0].children[0].local_name = name
    tfcodec.save(model, tmp_path / "saved_model.pb")
    for text in (
        command.output("signatures", tmp_path).decode(),
        command.screen("signatures", tmp_path),
    ):
        assert r"Signature [red]\x1b]0;x\x07" in text and "\x07" not in text


def test_another_kind_of_file_is_named():
    assert "CostGraphDef" in command.failure("signatures", corpus.path("mlp.CostGraphDef.pb"))
