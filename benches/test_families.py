"""Parsing and reading a real message of each other family, and a `GraphDef`.

Each reader adds up what it reads, so that the libraries' results can be compared.
"""

import pytest

import corpus
from inputs import LIBRARIES, TYPICAL


def read_shape(shape):
    return sum([dim.size for dim in shape.dim])


def read_attrs(attrs):
    total = 0
    for key, value in attrs.items():
        kind = value.WhichOneof("value")
        total += len(key)
        if kind == "shape":
            total += read_shape(value.shape)
        elif kind == "tensor":
            total += value.tensor.dtype + read_shape(value.tensor.tensor_shape)
        elif kind == "list":
            total += sum(value.list.i) + len(value.list.s)
        elif kind in ("i", "b", "type"):
            total += getattr(value, kind)
        elif kind == "s":
            total += len(value.s)
    return total


def read_graph(graph):
    total = 0
    for node in graph.node:
        total += len(node.name) + len(node.op) + sum(map(len, node.input)) + read_attrs(node.attr)
    return total


def read_rewriter_config(config):
    total = config.layout_optimizer + config.constant_folding + config.remapping
    total += config.memory_optimization + config.min_graph_nodes + config.disable_model_pruning
    total += config.auto_parallel.enable + config.auto_parallel.num_replicas
    total += sum(map(len, config.optimizers)) + sum(
        map(len, config.scoped_allocator_opts.enable_op)
    )
    for optimizer in config.custom_optimizers:
        total += len(optimizer.name) + read_attrs(optimizer.parameter_map)
    return total


def read_structure(value):
    kind = value.WhichOneof("kind")
    inner = getattr(value, kind)
    if kind in ("list_value", "tuple_value"):
        return sum(map(read_structure, inner.values))
    if kind == "dict_value":
        return sum([len(key) + read_structure(item) for key, item in inner.fields.items()])
    if kind == "named_tuple_value":
        return sum([len(pair.key) + read_structure(pair.value) for pair in inner.values])
    if kind == "tensor_spec_value":
        return len(inner.name) + inner.dtype + read_shape(inner.shape)
    return 1


def read_context(context):
    values = context.values_def
    total = len(context.context_name) + len(context.pivot_name) + sum(map(len, values.values))
    for name, value in values.external_values.items():
        total += len(name) + len(value)
    for nested in context.nested_contexts:
        total += read_context(getattr(nested, nested.WhichOneof("ctxt")))
    return total


def read_remote_graph(info):
    total = len(info.executor_name) + len(info.serialized_executor_parameters)
    total += sum(map(len, info.graph_input_node_name)) + sum(map(len, info.graph_output_node_name))
    for tensor in (*info.default_graph_input_tensor_shape, *info.default_graph_output_tensor_shape):
        total += tensor.dtype + read_shape(tensor.shape)
    return total + read_graph(info.remote_graph)


READERS = {
    "full.RewriterConfig.pb": read_rewriter_config,
    "sig_nested.StructuredValue.pb": read_structure,
    "nested_loops_0.WhileContextDef.pb": read_context,
    "nested_loops_0.CondContextDef.pb": read_context,
    "convnet_tf115.RemoteFusedGraphExecuteInfo.pb": read_remote_graph,
}


@pytest.mark.parametrize("file", READERS)
def test_parse_and_read(race, file):
    data, read, type_name = corpus.read(file), READERS[file], file.split(".")[1]
    parsers = {name: getattr(library, type_name).FromString for name, library in LIBRARIES.items()}
    sides = {name: lambda parse=parse: read(parse(data)) for name, parse in parsers.items()}
    race(f"parse, read {type_name}", sides, goal=2)


def test_parse_and_read_a_graph(race):
    parsers = {name: TYPICAL["GraphDef"].parser(library) for name, library in LIBRARIES.items()}
    sides = {name: lambda parse=parse: read_graph(parse()) for name, parse in parsers.items()}
    race("parse, read GraphDef", sides, goal=2)
