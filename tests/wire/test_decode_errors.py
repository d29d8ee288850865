"""A `DecodeError` says what is wrong and where, and leaves the target as it was."""

import pickle

import pytest

import corpus
import tfcodec
import wire

GOOD_NODES = wire.nested([1, 1], b"fine") * 812


def failure(cls, data, **options):
    with pytest.raises(tfcodec.DecodeError) as caught:
        cls.FromString(data, **options)
    return caught.value


@pytest.mark.parametrize(
    ("inside", "bad", "path", "cause"),
    [
        ([1], wire.delimited(1, b"ab\xff"), "node[812].name", "UTF-8"),
        (
            [1, 5, 3, 2],
            wire.delimited(2, b"\xc0"),
            "node[812].output_info[0].shape.dim[0].name",
            "UTF-8",
        ),
        ([1], b"\x18" + b"\x80" * 10 + b"\x01", "node[812].id", "varint"),
        ([1], b"\x12\x05ab", "node[812].device", "truncated"),
        ([1], b"\x1f", "node[812]", "wire type"),
        ([1], b"\x00\x00", "node[812]", "field number"),
        ([1], wire.tag(99, wire.END_GROUP), "node[812]", "group"),
        ([2], b"\x0d\x00", "cost[0].cost", "truncated"),
        ([], b"\x1f", "", "wire type"),
    ],
)
def test_an_error_gives_cause_path_and_offset(inside, bad, path, cause):
    data = GOOD_NODES + wire.nested(inside, bad)
    error = failure(tfcodec.CostGraphDef, data + GOOD_NODES)
    assert error.path == path
    assert len(data) - len(bad) <= error.offset <= len(data)
    for part in (cause, path, str(error.offset)):
        assert part in str(error)


def test_an_index_counts_only_the_elements_of_its_own_field():
    data = (wire.delimited(3, b"a") + wire.delimited(1, b"n")) * 2 + wire.delimited(3, b"\xff")
    assert failure(tfcodec.NodeDef, data).path == "input[2]"


def test_a_path_leads_through_a_map():
    entry = wire.delimited(1, b"k") + wire.nested([2, 9], b"\xff")
    path = failure(tfcodec.GraphDef, wire.nested([1, 5], entry)).path
    assert path.startswith("node[0].attr[") and path.endswith(".placeholder")


def test_every_cut_inside_a_node_is_called_truncation():
    data = corpus.read("mlp.CostGraphDef.pb")
    first = tfcodec.CostGraphDef(node=tfcodec.CostGraphDef.FromString(data).node[:1]).ByteSize()
    for size in range(1, first):
        assert "truncated" in str(failure(tfcodec.CostGraphDef, data[:size]))


@pytest.mark.parametrize("method", ["ParseFromString", "MergeFromString"])
def test_a_failed_parse_leaves_the_target_and_its_children_alone(method):
    graph = tfcodec.CostGraphDef(node=[{"name": "old"}])
    node = graph.node[0]
    with pytest.raises(tfcodec.DecodeError):
        getattr(graph, method)(GOOD_NODES + b"\x0a\x05")
    node.id = 1
    assert graph == tfcodec.CostGraphDef(node=[{"name": "old", "id": 1}])


def test_an_error_crosses_a_process_boundary_whole():
    error = failure(tfcodec.CostGraphDef, wire.nested([1, 1], b"\xff"))
    again = pickle.loads(pickle.dumps(error))
    assert (str(again), again.path, again.offset) == (str(error), error.path, error.offset)
