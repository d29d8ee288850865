"""Passes over a parsed cost graph, and three ways to build one."""


def sum_costs(graph):
    return sum(node.compute_cost for node in graph.node)


def read_nodes(graph):
    """Read the name, inputs, outputs and dims of every node."""
    total = 0
    for node in graph.node:
        total += len(node.name)
        for source in node.input_info:
            total += source.preceding_node + source.preceding_port
        for output in node.output_info:
            total += output.size + output.dtype
            if (shape := output.shape) is not None:  # protobuf-py has None for an unset one
                for dim in shape.dim:
                    total += dim.size
    return total


def edit_one_node(graph):
    graph.node[len(graph.node) // 2].compute_cost += 1000
    return graph.SerializeToString()


def delete_nodes(graph):
    for index in range(100):
        del graph.node[index * 7919 % len(graph.node)]
    return graph.SerializeToString()


def edit_every_node(graph):
    for node in graph.node:
        node.compute_cost += 1000
    return graph.SerializeToString()


NAMES = [f"model/layer_{index}/MatMul" for index in range(10_000)]
DEVICE = "/job:localhost/replica:0/task:0/device:CPU:0"


def build_by_keywords(library, count=10_000):
    graph = library.CostGraphDef()
    for index, name in enumerate(NAMES[:count]):
        node = graph.node.add(name=name, device=DEVICE, id=index, compute_cost=index * 7)
        node.input_info.add(preceding_node=index // 2, preceding_port=1)
        shape = node.output_info.add(size=4096, alias_input_port=-1, dtype=1).shape
        shape.dim.add(size=32)
        shape.dim.add(size=128)
    return graph.SerializeToString()


def build_by_assignment(library, count=10_000):
    graph = library.CostGraphDef()
    for index, name in enumerate(NAMES[:count]):
        node = graph.node.add()
        node.name = name
        node.device = DEVICE
        node.id = index
        node.compute_cost = index * 7
        node.control_input.append(index // 3)
        node.input_info.add().preceding_node = index // 2
        output = node.output_info.add()
        output.size = 4096
        output.shape.dim.add().size = 32
    return graph.SerializeToString()


def build_by_constructors(library, count=10_000):
    node = library.CostGraphDef.Node
    source, output = node.InputInfo, node.OutputInfo
    nodes = [
        node(
            name=name,
            device=DEVICE,
            id=index,
            input_info=[source(preceding_node=index // 2)],
            output_info=[output(size=4096, shape={"dim": [{"size": 32}, {"size": 128}]})],
        )
        for index, name in enumerate(NAMES[:count])
    ]
    return library.CostGraphDef(node=nodes).SerializeToString()
