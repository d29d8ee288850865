"""What happens to a child that is held while its parent changes."""

import gc

import pytest

import tfcodec


@pytest.fixture(params=["built", "parsed"])
def make(request, pb):
    """Makes a message. A built one owns its children; a parsed one still points into its input."""

    def make(name, **fields):
        message = getattr(pb, name)(**fields)
        if request.param == "built":
            return message
        return type(message).FromString(message.SerializeToString())

    return make


RESETS = {
    "ClearField": lambda parent, name: parent.ClearField(name),
    "Clear": lambda parent, _: parent.Clear(),
    "ParseFromString": lambda parent, _: parent.ParseFromString(b""),
    "CopyFrom": lambda parent, _: parent.CopyFrom(type(parent)()),
}


@pytest.mark.parametrize("reset", RESETS)
def test_a_child_survives_a_reset_detached(make, reset):
    graph = make("GraphDef", versions={"producer": 1})
    child = graph.versions
    RESETS[reset](graph, "versions")
    child.min_consumer = 2
    assert (child.producer, child.min_consumer) == (1, 2)
    assert graph.SerializeToString() == b""
    assert graph.versions is not child


@pytest.mark.parametrize("reset", RESETS)
def test_containers_survive_a_reset_detached(make, reset):
    node = make("NodeDef", input=["a"], attr={"k": {"i": 1}})
    inputs, attrs, value = node.input, node.attr, node.attr["k"]
    RESETS[reset](node, "input")
    RESETS[reset](node, "attr")
    inputs.append("b")
    value.i = 2
    assert inputs == ["a", "b"]
    assert attrs["k"].i == 2
    assert node.SerializeToString() == b""


@pytest.mark.parametrize("reset", RESETS)
def test_a_detached_list_keeps_its_elements_attached(make, reset):
    graph = make("GraphDef", node=[{"name": "a"}, {"name": "b"}])
    nodes, second = graph.node, graph.node[1]
    RESETS[reset](graph, "node")
    second.name = "c"
    assert [node.name for node in nodes] == ["a", "c"]
    assert len(graph.node) == 0


@pytest.mark.parametrize("reset", ["ClearField", "Clear", "ParseFromString"])
def test_a_reset_detaches_a_placeholder(make, reset):
    graph = make("GraphDef")
    child = graph.versions
    RESETS[reset](graph, "versions")
    child.producer = 1
    assert not graph.HasField("versions")


def test_a_placeholder_stays_linked_through_copy_from(make):
    graph = make("GraphDef")
    versions, library, nodes = graph.versions, graph.library, graph.node
    graph.CopyFrom(make("GraphDef", versions={"producer": 7}, node=[{}]))
    assert (versions.producer, len(nodes)) == (7, 1)
    library.function.add()
    assert graph.HasField("library")


def test_switching_a_oneof_detaches_the_old_member(make):
    value = make("AttrValue", func={"name": "f"})
    child = value.func
    value.i = 1
    child.name += "g"
    assert child.name == "fg"
    assert value.WhichOneof("value") == "i"


def test_a_placeholder_switches_the_oneof_back(make):
    value = make("AttrValue")
    child = value.func
    value.i = 1
    child.name = "f"
    assert value.WhichOneof("value") == "func"
    assert value.func is child


@pytest.mark.parametrize(
    "delete",
    [
        lambda nodes: nodes.__delitem__(0),
        lambda nodes: nodes.__delitem__(slice(1)),
        lambda nodes: nodes.pop(0),
        lambda nodes: nodes.remove(nodes[0]),
    ],
)
def test_a_deleted_element_survives_detached(make, delete):
    graph = make("GraphDef", node=[{"name": "a"}, {"name": "b"}])
    first, second = graph.node
    delete(graph.node)
    first.op = second.op = "Add"
    assert (first.name, first.op) == ("a", "Add")
    assert graph == make("GraphDef", node=[{"name": "b", "op": "Add"}])


def test_a_deleted_map_value_survives_detached(make):
    node = make("NodeDef", attr={"k": {"i": 1}})
    value = node.attr["k"]
    del node.attr["k"]
    value.i += 1
    assert value.i == 2
    assert "k" not in node.attr


@pytest.mark.parametrize("start", [{}, {"versions": {"min_consumer": 1}}])
@pytest.mark.parametrize("as_bytes", [False, True])
def test_a_child_sees_merged_data_and_stays_attached(make, start, as_bytes):
    graph = make("GraphDef", **start)
    child, nodes = graph.versions, graph.node
    source = make("GraphDef", versions={"producer": 7}, node=[{"name": "a"}])
    if as_bytes:
        graph.MergeFromString(source.SerializeToString())
    else:
        graph.MergeFrom(source)
    assert (child.producer, len(nodes)) == (7, 1)
    child.producer = 8
    assert (graph.versions.producer, source.versions.producer) == (8, 7)


@pytest.mark.parametrize(
    ("move", "index"),
    [
        (lambda nodes: nodes.sort(key=lambda node: node.name), 1),
        (lambda nodes: nodes.reverse(), 2),
        (lambda nodes: nodes.insert(0, nodes[2]), 1),
    ],
)
def test_a_handle_follows_its_element(make, move, index):
    graph = make("GraphDef", node=[{"name": name} for name in "bca"])
    handle = graph.node[0]
    move(graph.node)
    handle.op = "Add"
    assert graph.node[index] is handle
    again = type(graph).FromString(graph.SerializeToString())
    assert [(i, node.name) for i, node in enumerate(again.node) if node.op] == [(index, "b")]


def test_a_child_outlives_its_parent(make):
    graph = make("GraphDef", node=[{"input": ["a"], "attr": {"k": {"s": b"x" * 100}}}])
    inputs, value, nodes = graph.node[0].input, graph.node[0].attr["k"], iter(graph.node)
    del graph
    gc.collect()
    inputs.append("b")
    assert value.s == b"x" * 100
    assert next(nodes).input == ["a", "b"]


def test_a_write_reaches_the_root_after_the_handles_between_are_dropped(make):
    graph = make("GraphDef", node=[{}, {"attr": {"k": {"list": {"i": [1]}}}}])
    numbers = graph.node[1].attr["k"].list.i
    before = graph.SerializeToString()
    numbers.append(2)
    del numbers
    assert graph.ByteSize() == len(before) + 1
    assert type(graph).FromString(graph.SerializeToString()).node[1].attr["k"].list.i == [1, 2]


def test_a_child_kept_from_a_loop_is_not_reused_for_the_next(make):
    graph = make("GraphDef", node=[{"name": str(i), "input": [str(i)]} for i in range(50)])
    kept = [node.input if i % 2 else node for i, node in enumerate(graph.node) if i % 5 == 0]
    assert [node.name for node in kept[::2]] == ["0", "10", "20", "30", "40"]
    assert [inputs[0] for inputs in kept[1::2]] == ["5", "15", "25", "35", "45"]


def test_an_emptied_container_stays_attached_across_copy_from():
    node = tfcodec.NodeDef(input=["a"])
    inputs = node.input
    inputs.pop()
    node.CopyFrom(tfcodec.NodeDef(input=["b"]))
    inputs.append("c")
    assert node.input == ["b", "c"]
