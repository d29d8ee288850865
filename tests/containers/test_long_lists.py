"""Lists long enough for a pass to let go of what is behind it, under random use, beside upb."""

import itertools
import random

import pytest

import tfcodec
import upb


def encoded(largest):
    names = ("x" * (largest if at % 50 == 0 else at % 200) for at in range(300))
    nodes = [{"id": number, "name": name} for number, name in enumerate(names)]
    return upb.CostGraphDef(node=nodes).SerializeToString()


def use(library, data, seed):
    """All that a seeded sequence of operations sees."""
    rng, graph, held = random.Random(seed), library.CostGraphDef.FromString(data), []
    nodes = graph.node

    def somewhere():
        return rng.randrange(len(nodes))

    def read(count, hold=None):
        for index, node in enumerate(itertools.islice(nodes, count)):
            if index == hold:
                held.append(node)
            yield node.id

    reads = [
        lambda: list(read(None)),
        lambda: list(read(somewhere())),
        lambda: list(read(None, hold=somewhere())),
        lambda: nodes[somewhere()].id,
        lambda: held.clear(),
    ]
    writes = [
        lambda: [setattr(node, "compute_cost", rng.randrange(99)) for node in held[-1:]],
        lambda: nodes.__delitem__(somewhere()),
        lambda: nodes.insert(somewhere(), library.CostGraphDef.Node(id=-1)),
        lambda: nodes.reverse(),
        lambda: graph.MergeFromString(data),
        lambda: graph.ClearField("node"),
    ]
    for _ in range(12):
        yield rng.choice(reads * 4 + writes)()
        yield graph.SerializeToString(), len(nodes), [(node.id, node.compute_cost) for node in held]


# From 1 KiB up, a node is kept decoded between uses.
@pytest.mark.parametrize("largest", [0, 1100])
def test_passes_held_nodes_and_edits_give_what_upb_gives(largest):
    data = encoded(largest)
    for seed in range(500):
        assert list(use(tfcodec, data, seed)) == list(use(upb, data, seed)), seed
