"""`cost_graph.proto`"""

import corpus
import oracle
import tfcodec
import upb

FILE = "mlp.CostGraphDef.pb"


def test_the_costliest_node_of_a_real_graph_is_found(pb):
    graph = corpus.parse(pb, FILE)
    assert (len(graph.node), sum(node.compute_cost for node in graph.node)) == (144, 82776)
    node = max(graph.node, key=lambda node: node.compute_cost)
    assert (node.name, node.id) == ("gradients/logits/MatMul_grad/MatMul_1", 136)
    assert [info.preceding_node for info in node.input_info] == [133, 98]
    assert node.control_input == [100]
    (output,) = node.output_info
    assert (output.size, output.alias_input_port, output.dtype) == (10240, -1, pb.DT_FLOAT)
    assert [dim.size for dim in output.shape.dim] == [256, 10]


def test_deprecated_fields_are_read_and_written(pb):
    data = pb.CostGraphDef.Node(
        host_temp_memory_size=1, device_temp_memory_size=2, device_persistent_memory_size=3
    ).SerializeToString()
    assert data == b"\x50\x01\x58\x02\x80\x01\x03"
    assert pb.CostGraphDef.Node.FromString(data).device_persistent_memory_size == 3


def test_an_edited_graph_has_the_bytes_that_upb_writes():
    def edited(pb):
        graph = corpus.parse(pb, FILE)
        graph.node[136].output_info[0].shape.dim[0].size = 2**40
        graph.node[7].name += "x" * 200
        del graph.node[3]
        graph.node.add(name="new", is_final=True).control_input.extend([1, -1])
        graph.cost.add(cost=0.5, dimension="flops")
        return graph.SerializeToString()

    assert edited(tfcodec) == edited(upb)


def test_a_graph_moves_into_and_out_of_run_metadata(pb):
    metadata = pb.RunMetadata(cost_graph=corpus.parse(pb, FILE))
    again = pb.RunMetadata.FromString(metadata.SerializeToString())
    assert again.cost_graph.SerializeToString() == corpus.read(FILE)


def test_concatenated_graphs_read_as_one():
    data = corpus.read(FILE) * 3
    oracle.assert_same(tfcodec.CostGraphDef.FromString(data), upb.CostGraphDef.FromString(data))
