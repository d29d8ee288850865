"""Reading, editing and building cost graphs, at every size."""

from functools import partial

import pytest

import passes
import protobuf_py
import tfcodec
from harness import comparable
from inputs import COST_GRAPHS, LIBRARIES


def sizes(*chosen):
    return pytest.mark.parametrize(
        "size", chosen or COST_GRAPHS, ids=lambda size: size.replace(" ", "")
    )


def parsers(size):
    return {name: COST_GRAPHS[size].parser(library) for name, library in LIBRARIES.items()}


def after_parsing(size, job, *, with_protobuf_py=False):
    """`job(parsed graph)` for each library."""
    data, found = COST_GRAPHS[size].data, parsers(size)
    if with_protobuf_py and len(data) < 2_000_000:  # above that it takes seconds
        found["protobuf-py"] = partial(protobuf_py.CostGraphDef.from_binary, data)
    return {name: lambda parse=parse: job(parse()) for name, parse in found.items()}


@sizes("1.4 MB", "21 MB", "210 MB")
def test_parse(race, size):
    """`test_codec.py` has the smaller two."""
    race(f"parse, {size}", parsers(size), goal=6, key=comparable)


@sizes("21 MB", "210 MB")
def test_parse_on_two_threads(race, size):
    ours = partial(tfcodec.CostGraphDef.FromString, COST_GRAPHS[size].data, threads=2)
    sides = parsers(size) | {"tfcodec": ours}
    race(f"parse on two threads, {size}", sides, goal=6, key=comparable, threads={"tfcodec": 2})


@sizes()
def test_sum_costs(race, size):
    sides = after_parsing(size, passes.sum_costs, with_protobuf_py=True)
    race(f"parse, sum one field, {size}", sides, goal={"upb": 2.5})


@sizes()
def test_read_nodes(race, size):
    sides = after_parsing(size, passes.read_nodes, with_protobuf_py=True)
    race(f"parse, read every node, {size}", sides, goal={"upb": 3})


@sizes()
def test_edit_one_node(race, size):
    sides = after_parsing(size, passes.edit_one_node)
    race(f"parse, edit one node, serialize, {size}", sides, goal=4)


@sizes("750 KB", "21 MB")
def test_delete_nodes(race, size):
    sides = after_parsing(size, passes.delete_nodes)
    race(f"parse, delete 100 nodes, serialize, {size}", sides, goal=2)


@sizes()
def test_edit_every_node(race, size):
    sides = after_parsing(size, passes.edit_every_node)
    race(f"parse, edit every node, serialize, {size}", sides, goal=2)


@pytest.mark.parametrize("style", ["keywords", "assignment", "constructors"])
def test_build(race, style):
    build = getattr(passes, f"build_by_{style}")
    sides = {name: partial(build, library) for name, library in LIBRARIES.items()}
    race(f"build 10,000 nodes by {style}, serialize", sides, goal=2)
