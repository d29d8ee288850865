"""Whole programs, written as they are for `google.protobuf`, and run unchanged on each library.

Each takes the library as `pb`, and a function that parses its input. One that returns bytes has
serialized a message of its input's type.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial


@dataclass(frozen=True)
class Program:
    name: str
    kind: str
    function: Callable
    parses: bool

    def on(self, library, sample):
        """The program as a function of no arguments."""
        return partial(self.function, library, sample.parser(library))


PROGRAMS = []


def program(name, kind, parses=True):
    def register(function):
        PROGRAMS.append(Program(name, kind, function, parses))
        return function

    return register


def producer(edge):
    return edge.lstrip("^").partition(":")[0]


@program("delete the Identity nodes, serialize", "GraphDef")
def delete_identities(pb, parse):
    graph = parse()
    sources = {}
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        if node.op == "Identity":
            sources[node.name] = node.input[0]
            del graph.node[index]
    for node in graph.node:
        for index, edge in enumerate(node.input):
            if edge in sources:
                node.input[index] = sources[edge]
    return graph.SerializeToString()


@program("collect the ops", "SavedModel")
def collect_ops(pb, parse):
    ops = Counter()
    for meta_graph in parse().meta_graphs:
        for node in meta_graph.graph_def.node:
            ops[node.op] += 1
        for function in meta_graph.graph_def.library.function:
            for node in function.node_def:
                ops[node.op] += 1
    return ops


@program("sum a trace's times and memory", "RunMetadata")
def sum_trace(pb, parse):
    times, memory = defaultdict(int), defaultdict(int)
    for device in parse().step_stats.dev_stats:
        for stats in device.node_stats:
            times[stats.node_name] += stats.all_end_rel_micros
            for used in stats.memory:
                memory[used.allocator_name] += used.total_bytes
            for output in stats.output:
                allocation = output.tensor_description.allocation_description
                memory["outputs"] += allocation.requested_bytes
    return times, memory


def attribute_value(value):
    kind = value.WhichOneof("value")
    if kind == "shape":
        return [dim.size for dim in value.shape.dim]
    if kind == "tensor":
        return value.tensor.dtype, [dim.size for dim in value.tensor.tensor_shape.dim]
    if kind == "list":
        return list(value.list.i), list(value.list.s), len(value.list.shape)
    if kind == "func":
        return value.func.name
    return getattr(value, kind) if kind else None


@program("visit every attribute", "GraphDef")
def visit_attributes(pb, parse):
    return [
        {key: attribute_value(value) for key, value in node.attr.items()} for node in parse().node
    ]


@program("copy each node, rename its inputs, drop an attribute", "GraphDef")
def copy_nodes(pb, parse):
    result = pb.GraphDef()
    for node in parse().node:
        copy = result.node.add()
        copy.CopyFrom(node)
        copy.name = f"import/{node.name}"
        del copy.input[:]
        for edge in node.input:
            copy.input.append(f"^import/{edge[1:]}" if edge[0] == "^" else f"import/{edge}")
        if "T" in copy.attr:
            del copy.attr["T"]
    return result.SerializeToString()


@program("index nodes by name, follow every edge", "GraphDef")
def follow_edges(pb, parse):
    graph = parse()
    nodes = {node.name: node for node in graph.node}
    pairs = Counter()
    for node in graph.node:
        for edge in node.input:
            pairs[nodes[producer(edge)].op, node.op] += 1
    return pairs


@program("sort nodes by cost", "CostGraphDef")
def sort_by_cost(pb, parse):
    nodes = sorted(parse().node, key=lambda node: node.compute_cost, reverse=True)
    return [(node.name, node.compute_cost) for node in nodes[:20]]


@program("build a GraphDef of 1,000 nodes with attributes, serialize", "GraphDef", parses=False)
def build_graph(pb, parse):
    graph, previous = pb.GraphDef(), "input"
    for layer in range(500):
        weights = graph.node.add(name=f"conv_{layer}/kernel", op="VariableV2")
        weights.attr["dtype"].type = pb.DT_FLOAT
        for size in (3, 3, 64, 64):
            weights.attr["shape"].shape.dim.add(size=size)
        conv = graph.node.add()
        conv.name = f"conv_{layer}/Conv2D"
        conv.op = "Conv2D"
        conv.input.extend([previous, weights.name])
        conv.attr["T"].CopyFrom(pb.AttrValue(type=pb.DT_FLOAT))
        conv.attr["strides"].list.i.extend([1, 1, 1, 1])
        conv.attr["padding"].s = b"SAME"
        conv.attr["use_cudnn_on_gpu"].b = True
        previous = conv.name
    return graph.SerializeToString()


@program("serialize deterministically", "GraphDef")
def serialize_deterministically(pb, parse):
    return parse().SerializeToString(deterministic=True)


@program("keep what one node needs, serialize", "GraphDef")
def extract_subgraph(pb, parse):
    graph = parse()
    inputs = {node.name: [producer(edge) for edge in node.input] for node in graph.node}
    needed, pending = set(), [graph.node[len(graph.node) * 3 // 4].name]
    while pending:
        name = pending.pop()
        if name not in needed:
            needed.add(name)
            pending.extend(inputs[name])
    result = pb.GraphDef()
    result.node.extend([node for node in graph.node if node.name in needed])
    result.versions.CopyFrom(graph.versions)
    return result.SerializeToString()


@program("clear devices and shapes, serialize", "SavedModel")
def strip_model(pb, parse):
    model = parse()
    for meta_graph in model.meta_graphs:
        graph = meta_graph.graph_def
        for nodes in [graph.node, *(function.node_def for function in graph.library.function)]:
            for node in nodes:
                node.device = ""
                if "_output_shapes" in node.attr:
                    del node.attr["_output_shapes"]
    return model.SerializeToString()


@program("sum costs and output sizes by scope", "CostGraphDef")
def sum_by_scope(pb, parse):
    costs, sizes = defaultdict(int), defaultdict(int)
    for node in parse().node:
        scope = node.name.partition("/")[0]
        costs[scope] += node.compute_cost
        for output in node.output_info:
            sizes[scope] += output.size
    return costs, sizes
