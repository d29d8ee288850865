"""Nothing huge floods a notebook or a terminal."""

import pytest
from IPython.lib.pretty import pretty

import tfcodec
from tfcodec._display import Section

HUGE = "x" * 100_000


@pytest.fixture(scope="module")
def graph():
    tensor = {"tensor_content": bytes(100_000), "float_val": [0.5] * 100_000}
    attrs = {f"{index}{HUGE[:1000]}": {"i": index} for index in range(200)}
    node = {"name": HUGE, "input": [HUGE] * 20, "attr": {"value": {"tensor": tensor}, **attrs}}
    return tfcodec.GraphDef(node=[node] + [{"name": "n"}] * 20_000)


def test_a_small_value_is_shown_whole():
    node = tfcodec.NodeDef(name="a", input=["b"], attr={"T": {"i": 1}})
    for value in (node, node.input, node.attr, node.attr.items(), node.attr.keys()):
        assert pretty(value) == repr(value)


def test_a_large_message_shows_its_start_and_says_so(graph):
    shown = pretty(graph)
    assert shown.startswith('node {\n  name: "xxx') and "# and 10 more of input" in shown
    assert f"GraphDef of {graph.ByteSize():,} bytes" in shown
    assert len(shown) < 10_000 < len(str(graph))


def test_large_fields_are_short_too(graph):
    node = graph.node[0]
    floats = node.attr["value"].tensor.float_val
    for value in (graph.node, node.input, floats, node.attr, node.attr.values(), [graph]):
        assert len(pretty(value)) < 10_000
    assert pretty(floats).endswith("0.5, ... and 99,990 more]")


def test_a_table_leaves_out_the_middle_of_a_huge_name():
    name = f"start{HUGE}end"
    section = Section(name, ["node"], [[name]], [name])
    for shown in (section.text(), section.html()):
        assert len(shown) < 3000 and shown.count("start") == shown.count("xend") == 3
