import re

import pytest

import tfcodec
import value_cases as cases
from tfcodec import ConversionError, SavedModel, TensorSpec

MODEL = cases.EXAMPLES / "structured_nests.SavedModel.pb"


@pytest.fixture
def model():
    return SavedModel.FromString(MODEL.read_bytes())


def test_signatures_are_those_that_saved_model_cli_shows(model):
    assert (
        cases.cli_view(tfcodec.signatures(model))
        == cases.answers()["saved_model_cli"]["signatures"]
    )


def test_functions_are_those_that_saved_model_cli_shows(model):
    functions = tfcodec.signatures(model).functions
    names = {
        path: sorted(sorted(re.findall(r"name='(.*?)'", repr(t.args))) for t in traces)
        for path, traces in functions.items()
        if "." not in path
    }
    assert names == cases.answers()["saved_model_cli"]["functions"]


def test_a_trace_has_named_arguments_and_outputs(model):
    found = tfcodec.signatures(model)
    (trace,) = found.functions["serve"]
    assert dict(zip(trace.arg_names, trace.args, strict=True)) == {
        "x": TensorSpec([None, 2], "float32", "x"),
        "ids": TensorSpec(None, "int64", "ids"),
    }
    (wrapper,) = found.functions["signatures.serving_default"]
    assert set(wrapper.kwargs) == set(found["serving_default"].inputs)
    assert set(wrapper.outputs) == set(found["serving_default"].outputs)


def test_sparse_and_composite_tensors_list_their_components():
    spec = tfcodec.RaggedTensorSpec([2, None], "int32", 1, "int64")
    composite = {
        "type_spec": tfcodec.StructuredValue.from_python(spec).type_spec_value,
        "components": [{"name": "values:0"}, {"name": "splits:0"}],
    }
    coo = {"indices_tensor_name": "i", "values_tensor_name": "v", "dense_shape_tensor_name": "d"}
    inputs = {"r": {"composite_tensor": composite}, "s": {"coo_sparse": coo, "dtype": "DT_BOOL"}}
    graph = tfcodec.MetaGraphDef(signature_def={"f": {"inputs": inputs}})
    assert tfcodec.signatures(graph)["f"].inputs == {
        "r": tfcodec.SignatureTensor(
            tfcodec.DT_INT32, (2, None), None, ("values:0", "splits:0"), spec
        ),
        "s": tfcodec.SignatureTensor(tfcodec.DT_BOOL, None, None, ("i", "v", "d")),
    }


def test_tags_pick_among_meta_graphs(model):
    model.meta_graphs.add(meta_info_def={"tags": ["serve", "gpu"]})
    assert "serving_default" in tfcodec.signatures(model, "serve")
    assert tfcodec.signatures(model, "gpu,serve") == tfcodec.signatures(model, ["serve", "gpu"])
    for tags in (None, "train"):
        with pytest.raises(ConversionError, match=r"has \['serve'\] and \['serve', 'gpu'\]"):
            tfcodec.signatures(model, tags)


def test_objects_that_refer_to_each_other_are_listed_once(model):
    before = tfcodec.signatures(model).functions
    nodes = model.meta_graphs[0].object_graph_def.nodes
    nodes[0].children.add(local_name="cycle", node_id=len(nodes))
    nodes.add(children=[{"node_id": 0}, {"node_id": len(nodes)}])
    assert tfcodec.signatures(model).functions.keys() == before.keys()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda graph: graph.nodes[0].children.add(node_id=-1), "refers to node -1"),
        (lambda graph: graph.concrete_functions.clear(), "lacks the concrete function"),
    ],
)
def test_a_broken_object_graph_is_explained(model, damage, cause):
    damage(model.meta_graphs[0].object_graph_def)
    with pytest.raises(ConversionError, match=cause):
        tfcodec.signatures(model)


def test_what_is_no_model_is_refused():
    with pytest.raises(ConversionError, match="no meta graph"):
        tfcodec.signatures(SavedModel())
    with pytest.raises(TypeError, match="not GraphDef"):
        tfcodec.signatures(tfcodec.GraphDef())
