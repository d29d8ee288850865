import pytest

import corpus
import tfcodec
import value_cases as cases

NESTED = (cases.EXAMPLES / "nested_loops.MetaGraphDef.pb").read_bytes()


@pytest.fixture
def graph():
    return tfcodec.MetaGraphDef.FromString(NESTED)


def outline(graph):
    return [
        [c.kind, c.name, c.parent and c.parent.name] for c in tfcodec.control_flow_contexts(graph)
    ]


def test_contexts_are_those_that_tensorflow_imports(graph):
    assert outline(graph) == cases.answers()["control flow"]["contexts"]
    loops = [c for c in tfcodec.control_flow_contexts(graph) if c.kind == "while"]
    assert [loop.depth for loop in loops] == [0, 2, 1]
    assert all(loop.definition.context_name == loop.name for loop in loops)
    assert len(graph.collection_def["while_context"].bytes_list.value) == 1


def test_nodes_are_in_the_loops_that_tensorflow_puts_them_in(graph):
    contexts = tfcodec.control_flow_contexts(graph)
    expected = {
        n: loop for loop, names in cases.answers()["control flow"]["loops"].items() for n in names
    }
    for node in graph.graph_def.node:
        loop = contexts.loop_of(node.name)
        if node.name in expected:
            assert loop.name == expected[node.name], node.name
        elif not node.name.startswith("gradients"):
            assert loop is None, node.name


def test_gradient_loops_are_found_though_no_context_is_stored(graph):
    contexts = tfcodec.control_flow_contexts(graph)
    conditions = [node.name for node in graph.graph_def.node if node.op == "LoopCond"]
    loops = {loop.name: loop for loop in map(contexts.loop_of, conditions)}
    inner = loops["gradients/outer/cond/inner/while_context"]
    assert len(loops) == 5
    assert (inner.definition, inner.parent) == (None, loops["gradients/outer/while_context"])


def test_loop_of_takes_tensor_names_and_refuses_unknown_ones(graph):
    contexts = tfcodec.control_flow_contexts(graph)
    assert (
        contexts.loop_of("outer/LoopCond:0") is contexts.loop_of("^outer/LoopCond") is contexts[0]
    )
    with pytest.raises(KeyError, match="nowhere"):
        contexts.loop_of("nowhere")


@pytest.mark.parametrize("name", [None, *corpus.names("*.MetaGraphDef.pb")])
def test_contexts_stored_side_by_side_get_their_parents(name, graph):
    graph = corpus.parse(tfcodec, name) if name else graph
    flat = tfcodec.MetaGraphDef()
    # A gradient's loop takes its name from outside its parent's scope.
    forward = [c for c in tfcodec.control_flow_contexts(graph) if "gradients/" not in c.name]
    expected = sorted([c.kind, c.name, c.parent and c.parent.name] for c in forward)
    for context in forward:
        context.definition.ClearField("nested_contexts")
        values = flat.collection_def[f"{context.kind}_context"].bytes_list.value
        values.append(context.definition.SerializeToString())
    assert sorted(outline(flat)) == expected


def test_a_graph_without_contexts_has_none_and_is_not_changed():
    graph = tfcodec.MetaGraphDef()
    assert outline(graph) == []
    assert graph.ByteSize() == 0


def test_a_damaged_entry_is_named(graph):
    graph.collection_def["cond_context"].bytes_list.value.append(b"\x0a\x05a")
    with pytest.raises(tfcodec.DecodeError, match=r"entry 2 of collection_def\['cond_context'\]"):
        tfcodec.control_flow_contexts(graph)
