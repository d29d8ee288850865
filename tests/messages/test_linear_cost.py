"""Cost grows no faster than the job.

Each test takes about a second, and at least minutes if any step of it is quadratic.
"""

import copy

import corpus
import oracle
import tfcodec
import wire
from isolation import isolated

COUNT = 300_000
capped = isolated(seconds=30, megabytes=1500)


@capped
def test_a_graph_of_ten_times_the_usual_size():
    graph = tfcodec.CostGraphDef.FromString(corpus.read("mlp.CostGraphDef.pb") * 2000)
    for node in graph.node:
        node.compute_cost += 1
    again = tfcodec.CostGraphDef.FromString(oracle.canonical(graph))
    assert sum(node.compute_cost for node in again.node) == (82776 + 144) * 2000
    assert again == graph


@capped
def test_indexing_through_a_fresh_container_each_time():
    graph = tfcodec.GraphDef.FromString(wire.nested([1, 1], b"n") * COUNT)
    assert all(graph.node[i * 7919 % len(graph.node)].name == "n" for i in range(COUNT))
    node = tfcodec.NodeDef.FromString(wire.delimited(3, b"n") * COUNT)
    assert all(node.input[-i] == "n" for i in range(COUNT))


@capped
def test_indexing_through_a_fresh_parent_each_time():
    metadata = tfcodec.RunMetadata.FromString(wire.delimited(2, wire.nested([1, 1], b"n") * COUNT))
    assert all(metadata.cost_graph.node[i].name == "n" for i in range(COUNT))
    model = tfcodec.SavedModel.FromString(wire.nested([2, 2], wire.nested([1, 1], b"n") * COUNT))
    assert all(model.meta_graphs[0].graph_def.node[i].name == "n" for i in range(COUNT))
    entry = wire.delimited(1, b"value") + wire.nested([2, 8, 7], b"\x01" * COUNT)
    node = tfcodec.NodeDef.FromString(wire.delimited(5, entry))
    assert all(node.attr["value"].tensor.int_val[i] == 1 for i in range(COUNT))


@capped
def test_holding_editing_and_dropping_every_element():
    graph = tfcodec.CostGraphDef.FromString(b"\x0a\x00" * COUNT)
    nodes = list(graph.node)
    for index, node in enumerate(reversed(nodes)):
        node.id = index
    graph.node.sort(key=lambda node: node.id)
    assert graph.node[0] is nodes[-1]
    while graph.node:
        graph.node.pop()
    assert nodes[0].id == COUNT - 1


@capped
def test_growing_and_shrinking_a_list():
    graph, tensor = tfcodec.CostGraphDef(), tfcodec.TensorProto()
    held = [graph.node.add(id=index) for index in range(COUNT)]
    for index in range(COUNT):
        tensor.int_val.extend([index])
    del graph.node[::2], tensor.int_val[::2]
    assert graph.node[0] is held[1]
    assert len(graph.node) == len(tensor.int_val) == COUNT // 2


@capped
def test_a_huge_map():
    keys = [f"key{index}" for index in range(COUNT)]
    built = tfcodec.NodeDef()
    for key in keys:
        built.attr[key].i = 1
    node = tfcodec.NodeDef.FromString(oracle.canonical(built))
    assert all(node.attr[key].i == 1 for key in keys)
    assert node == built
    node.MergeFrom(built)
    for key in keys:
        del built.attr[key]
    while node.attr:
        node.attr.popitem()
    assert node == built


@capped
def test_many_occurrences_of_one_submessage():
    graph = tfcodec.GraphDef.FromString(wire.nested([4], wire.integer(3, 1)) * 3 * COUNT)
    assert len(graph.versions.bad_consumers) == 3 * COUNT
    value = tfcodec.AttrValue.FromString(wire.nested([8, 2, 2]) * 3 * COUNT)
    assert len(copy.deepcopy(value).tensor.tensor_shape.dim) == 3 * COUNT
    assert len(oracle.canonical(value)) < 7 * COUNT


@capped
def test_many_occurrences_of_one_map_key_and_of_rival_oneof_members():
    entry = wire.delimited(1, b"k") + wire.delimited(2, wire.integer(3, 1))
    assert len(tfcodec.NodeDef.FromString(wire.delimited(5, entry) * COUNT).attr) == 1
    value = tfcodec.AttrValue.FromString((wire.integer(3, 1) + wire.nested([7, 2])) * COUNT)
    assert len(value.shape.dim) == 1


@capped
def test_many_small_merges():
    piece = wire.nested([2, 1, 1], b"n") + wire.integer(99, 1)
    metadata, source = tfcodec.RunMetadata(), tfcodec.RunMetadata.FromString(piece)
    for _ in range(COUNT):
        metadata.MergeFromString(piece)
        metadata.MergeFrom(source)
    assert len(metadata.cost_graph.node) == 2 * COUNT


@capped
def test_comparing_many_unknown_fields():
    fields = [wire.integer(100 + index, index) for index in range(COUNT)]
    forward, backward = (tfcodec.NodeDef.FromString(b"".join(f)) for f in (fields, fields[::-1]))
    assert forward == backward
    assert sum(1 for _ in tfcodec.unknown_fields.UnknownFieldSet(forward)) == COUNT


@capped
def test_a_large_value_under_deep_nesting():
    data = wire.nested([2] * 9999, wire.delimited(3, b"x" * 100_000_000))
    root = leaf = tfcodec.FullTypeDef.FromString(data, max_depth=10_000)
    assert oracle.canonical(root) == data
    while leaf.args:
        leaf = leaf.args[0]
    leaf.type_id = 1
    other = tfcodec.FullTypeDef.FromString(root.SerializeToString(), max_depth=10_000)
    assert other == root
    assert other != tfcodec.FullTypeDef.FromString(data, max_depth=10_000)


@capped
def test_a_large_value_under_deep_nesting_that_is_split_at_every_level():
    data = wire.delimited(13, b"x" * 100_000_000)
    headers, size = [], len(data)
    for number in [2, 34] * 4999:
        header = wire.delimited(number, b"") + wire.tag(number, wire.DELIMITED) + wire.varint(size)
        headers.append(header)
        size += len(header)
    root = tfcodec.StructuredValue.FromString(b"".join([*headers[::-1], data]), max_depth=10_000)
    assert oracle.canonical(root) == wire.nested([34, 2] * 4999, data)
