"""What `signatures` and `show --summary` say of a graph."""

import json

import command
import tfcodec
import value_cases as cases

FROZEN = b"""
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 4 } } } } }
node { name: "w" op: "Const" attr { key: "value" value { tensor {
       dtype: DT_FLOAT tensor_shape { dim { size: 4 } dim { size: 300 } } float_val: 0 } } } }
node { name: "unused" op: "Const" }
node { name: "dead_end" op: "Neg" input: "w" attr { key: "T" value { type: DT_FLOAT } } }
node { name: "check" op: "CheckNumerics" input: "x" }
node { name: "logits" op: "MatMul" input: ["x:0", "w", "^check"] }
node { name: "class" op: "ArgMax" input: "logits" attr { key: "T" value { type: DT_FLOAT } }
       attr { key: "output_type" value { type: DT_INT64 } } }
node { name: "odd" op: "Custom" input: "logits" attr { key: "T" value { type: DT_FLOAT } } }
node { name: "init" op: "NoOp" }
versions { producer: 27 }
"""


def lines(*arguments, **options):
    text = command.output(*arguments, **options).decode()
    return [" ".join(line.split()) for line in text.splitlines()]


def test_a_frozen_graph_lists_its_inputs_and_outputs():
    assert lines("signatures", "-", stdin=FROZEN)[2:-1] == [
        "input x:0 float32 (None, 4) Placeholder",
        "output class:0 int64 unknown ArgMax",
        "output odd:0 unknown unknown Custom",
        "output dead_end:0 float32 unknown Neg",
    ]
    (listed,) = json.loads(command.output("signatures", "-", "--json", stdin=FROZEN))
    x = {"name": "x:0", "op": "Placeholder", "dtype": "float32", "shape": [None, 4]}
    assert (listed["inputs"], listed["outputs"][1]["dtype"]) == ([x], None)


def test_a_summary_of_a_graph_counts_its_ops_and_parameters():
    expected = {"Ops: 9 nodes", "Const 2", "constants float32 1 1,200"}
    assert expected <= set(found := lines("show", "--summary", "-", stdin=FROZEN))
    assert "input x:0 float32 (None, 4) Placeholder" in found


def test_a_summary_of_a_model_has_its_signatures_and_variables():
    model = tfcodec.load(cases.EXAMPLES / "structured_nests.SavedModel.pb")
    variable = {"dtype": "DT_HALF", "shape": {"dim": [{"size": 7}] * 2}, "trainable": True}
    model.meta_graphs[0].object_graph_def.nodes.add(variable=variable)
    found = lines("show", "--summary", "-", stdin=model.SerializeToString())
    assert "input x float32 (None, 2) serving_default_x:0" in found
    assert "trainable variables float16 1 49" in found


def test_a_summary_of_any_other_message_lists_its_fields():
    found = lines("show", "--summary", cases.EXAMPLES / "mlp_2dev.CostGraphDef.pb")
    assert found[0].startswith("CostGraphDef of") and "node 196 items" in found
