"""`remote_fused_graph_execute_info.proto`, which TensorFlow has dropped."""

import corpus
import oracle
import tfcodec
import upb

FILE = "convnet_tf115.RemoteFusedGraphExecuteInfo.pb"


def test_a_file_from_tensorflow_1_is_read(pb):
    info = corpus.parse(pb, FILE)
    assert info.executor_name == "build_hexagon_remote_fused_graph_executor"
    assert info.serialized_executor_parameters == b"\x00\x01\xff"
    assert (info.graph_input_node_name, info.graph_output_node_name) == (["input"], ["softmax"])
    assert [node.op for node in info.remote_graph.node][-3:] == ["Const", "Mean", "Softmax"]
    (tensor,) = info.default_graph_input_tensor_shape
    assert type(tensor) is pb.RemoteFusedGraphExecuteInfo.TensorShapeTypeProto
    assert (tensor.dtype, [dim.size for dim in tensor.shape.dim]) == (pb.DT_FLOAT, [1, 8, 8, 3])


def test_the_node_type_enum_is_there(pb):
    info = pb.RemoteFusedGraphExecuteInfo
    assert (info.GRAPH_INPUT, info.NodeType.Name(3)) == (1, "FUSED_NODE")


def test_an_edited_info_travels_in_a_node_attribute():
    def packed(pb):
        info = corpus.parse(pb, FILE)
        info.remote_graph.node[0].attr["shape"].shape.dim[0].size = 16
        info.default_graph_output_tensor_shape.add(dtype="DT_INT32").shape.unknown_rank = True
        return pb.NodeDef(
            op="RemoteFusedGraphExecute", attr={"info": {"s": oracle.canonical(info)}}
        )

    assert packed(tfcodec).SerializeToString() == packed(upb).SerializeToString()
