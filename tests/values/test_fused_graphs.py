import pytest

import corpus
import tfcodec

ATTRIBUTE = "serialized_remote_fused_graph_execute_info"


@pytest.fixture
def info():
    return corpus.parse(tfcodec, "convnet_tf115.RemoteFusedGraphExecuteInfo.pb")


def fused_node(data):
    return {"name": "fused", "op": "RemoteFusedGraphExecute", "attr": {ATTRIBUTE: {"s": data}}}


def test_names_map_to_dtype_and_shape(info):
    assert info.inputs() == {"input": (tfcodec.DT_FLOAT, (1, 8, 8, 3))}
    assert info.outputs() == {"softmax": (tfcodec.DT_FLOAT, (1, 10))}


def test_a_shape_that_is_left_out_is_unknown(info):
    info.default_graph_input_tensor_shape[0].ClearField("shape")
    assert info.inputs()["input"].shape is None


def test_lists_that_disagree_are_an_error(info):
    info.graph_output_node_name.append("softmax")
    with pytest.raises(tfcodec.ConversionError, match=r"has 2 entries, but default_\w+ has 1"):
        info.outputs()
    info.default_graph_output_tensor_shape.add(dtype="DT_INT8")
    with pytest.raises(tfcodec.ConversionError, match="'softmax' is listed as"):
        info.outputs()


def test_fused_nodes_are_found_in_the_graph_and_its_functions(info):
    graph = tfcodec.GraphDef(
        node=[{"op": "Const"}, fused_node(info.SerializeToString())],
        library={"function": [{"node_def": [fused_node(b"")]}]},
    )
    assert list(tfcodec.fused_graphs(graph)) == [info, tfcodec.RemoteFusedGraphExecuteInfo()]


def test_a_damaged_or_missing_attribute_names_its_node():
    graph = tfcodec.GraphDef(node=[fused_node(b"\x0a\x05")])
    with pytest.raises(tfcodec.DecodeError, match="node 'fused'"):
        list(tfcodec.fused_graphs(graph))
    graph.node[0].attr.clear()
    with pytest.raises(tfcodec.ConversionError, match="node 'fused' has no"):
        list(tfcodec.fused_graphs(graph))
    assert not graph.node[0].attr
