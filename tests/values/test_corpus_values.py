"""The conveniences, on every message of their types in the corpus."""

import numpy as np
import pytest

import corpus
import tfcodec
import value_cases as cases


@pytest.mark.parametrize("name", cases.model_files())
def test_values_survive_a_round_trip(name):
    for message in cases.parts(name, "StructuredValue", "AttrValue", "TensorProto"):
        cls = tfcodec.message_type(message.DESCRIPTOR.full_name)
        ours = cases.as_type(cls, message)
        if cls is tfcodec.TensorProto:
            array = ours.to_numpy()
            assert array.shape == ours.tensor_shape.to_python()
            np.testing.assert_array_equal(cls.from_numpy(array).to_numpy(), array, strict=True)
        elif cls is tfcodec.StructuredValue or not ours.HasField("tensor"):
            assert cls.from_python(ours.to_python()) == ours


@pytest.mark.parametrize("name", corpus.names("*.MetaGraphDef.pb*", "*.SavedModel.pb*"))
def test_every_signature_and_loop_of_a_model_is_found(name):
    (message,) = cases.parts(name, "MetaGraphDef")
    graph = cases.as_type(tfcodec.MetaGraphDef, message)
    found = tfcodec.signatures(graph)
    assert list(found) == sorted(graph.signature_def)
    traces = {trace.name for traces in found.functions.values() for trace in traces}
    assert traces == set(graph.object_graph_def.concrete_functions)
    contexts = tfcodec.control_flow_contexts(graph)
    for node in graph.graph_def.node:
        loop = contexts.loop_of(node.name)
        if node.op == "Enter":
            assert loop.name == node.attr["frame_name"].s.decode()
    assert list(tfcodec.fused_graphs(graph.graph_def)) == []
