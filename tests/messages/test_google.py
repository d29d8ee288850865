"""Messages pass between tfcodec and google.protobuf."""

import pytest
from google.protobuf import field_mask_pb2, wrappers_pb2

import corpus
import oracle
import tfcodec
import upb
import wire
from tfcodec import from_google, to_google


def test_a_round_trip_keeps_every_field_even_unknown_ones():
    data = corpus.read("mlp.CostGraphDef.pb") + wire.integer(99, 1)
    ours = tfcodec.CostGraphDef.FromString(data)
    theirs = to_google(ours, upb.CostGraphDef)
    assert theirs == upb.CostGraphDef.FromString(data)
    assert from_google(theirs) == ours


def test_the_default_class_is_the_registered_one():
    ours = from_google(wrappers_pb2.Int32Value(value=3))
    assert isinstance(ours, tfcodec.Message)
    assert to_google(ours) == wrappers_pb2.Int32Value(value=3)


def test_a_type_that_the_other_side_lacks_is_named():
    with pytest.raises(
        tfcodec.ConversionError, match=r"import tensorflow\.core\.framework\.remote_"
    ):
        to_google(tfcodec.RemoteFusedGraphExecuteInfo())
    with pytest.raises(tfcodec.ConversionError, match=r"google\.protobuf\.FieldMask"):
        from_google(field_mask_pb2.FieldMask())


@pytest.mark.parametrize(
    "call",
    [
        lambda: to_google(tfcodec.GraphDef(), upb.CostGraphDef),
        lambda: to_google(tfcodec.GraphDef(), tfcodec.GraphDef),
        lambda: to_google(upb.GraphDef()),
        lambda: from_google(tfcodec.GraphDef()),
        lambda: from_google(upb.GraphDef),
        lambda: tfcodec.GraphDef().CopyFrom(upb.CostGraphDef()),
        lambda: tfcodec.GraphDef().node.append(upb.CostGraphDef.Node()),
    ],
)
def test_a_wrong_type_is_refused(call):
    with pytest.raises(TypeError):
        call()


@pytest.mark.parametrize(
    "take",
    [
        lambda graph, node: graph.node.add().CopyFrom(node),
        lambda graph, node: graph.node.add().MergeFrom(node),
        lambda graph, node: graph.node.append(node),
        lambda graph, node: graph.node.insert(0, node),
        lambda graph, node: graph.node.extend([node]),
        lambda graph, node: graph.node.extend(upb.GraphDef(node=[node]).node),
        lambda graph, node: graph.CopyFrom(tfcodec.GraphDef(node=[node])),
        lambda graph, node: graph.node.add(name=node.name, attr=node.attr),
    ],
)
def test_a_google_message_is_copied_in(take):
    graph, node = tfcodec.GraphDef(), upb.NodeDef(name="a", attr={"T": upb.AttrValue(i=1)})
    expected = upb.GraphDef(node=[node])
    take(graph, node)
    node.Clear()
    assert oracle.to_upb(graph) == expected


def test_a_google_copy_is_equal_wherever_messages_are_compared():
    fields = {"name": "a", "input": ["b"], "attr": {"T": {"i": 1}}}
    ours = tfcodec.GraphDef(node=[fields])
    theirs = to_google(ours, upb.GraphDef)
    node, their_node = ours.node[0], theirs.node[0]
    assert ours == theirs and theirs == ours and not ours != theirs  # noqa: SIM202
    assert ours.node == theirs.node and ours.node == list(theirs.node)
    assert node.input == their_node.input and node.attr == their_node.attr
    assert their_node in ours.node and their_node.attr["T"] in node.attr.values()
    assert (ours.node.index(their_node), ours.node.count(their_node)) == (0, 1)
    ours.node.remove(their_node)
    assert ours != theirs and theirs != ours and ours.node != theirs.node
    assert tfcodec.GraphDef() != upb.CostGraphDef()


def test_a_constructor_takes_a_google_submessage():
    assert tfcodec.GraphDef(versions=upb.VersionDef(producer=7)).versions.producer == 7


def test_functions_over_models_take_googles_messages_and_name_a_wrong_type():
    model = corpus.parse(upb, "structured_bounded.SavedModel.pb")
    assert tfcodec.signatures(model).tags == tfcodec.signatures(tfcodec.from_google(model)).tags
    assert not tfcodec.control_flow_contexts(model.meta_graphs[0])
    with pytest.raises(TypeError, match="expected a MetaGraphDef, not SavedModel"):
        tfcodec.control_flow_contexts(model)
    with pytest.raises(TypeError, match="expected a GraphDef, not MetaGraphDef"):
        list(tfcodec.fused_graphs(model.meta_graphs[0]))
