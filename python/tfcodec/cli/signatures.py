"""List the signatures and functions of a SavedModel, or a frozen graph's inputs and outputs."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import tfcodec
from tfcodec._display import Section, counted
from tfcodec.cli import _input, _output

if TYPE_CHECKING:
    from tfcodec import ConcreteFunction, Signature, Signatures, SignatureTensor
    from tfcodec._values.shapes import Dims


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path",
        metavar="PATH",
        help="a SavedModel or its directory, a MetaGraphDef, a GraphDef or -",
    )
    parser.add_argument(
        "--tags", metavar="A,B", help="only the meta graph with these tags (default: all)"
    )
    parser.add_argument("--json", action="store_true", help="write JSON")


def run(arguments: argparse.Namespace) -> int:
    from tfcodec._values.signatures import MODEL_TYPES, meta_graphs

    listed: list[Any]
    with _output.Progress(1) as progress:
        progress.step(f"Reading {arguments.path}")
        model: Any = tfcodec.load(_input.source(arguments.path), (*MODEL_TYPES, tfcodec.GraphDef))
        if isinstance(model, tfcodec.GraphDef):
            if arguments.tags is not None:
                raise _input.CommandError("--tags picks a meta graph, and this is a GraphDef")
            # A graph is listed as a meta graph that declares nothing.
            nothing: dict[str, object] = {"tags": [], "signatures": {}, "functions": {}}
            listed = [{**nothing, **_ends_json(model)} if arguments.json else ends_section(model)]
        elif arguments.json:
            listed = [_json(graph) for graph in meta_graphs(model, arguments.tags)]
        else:
            listed = [
                part
                for graph in meta_graphs(model, arguments.tags)
                for part in model_sections(graph)
            ]
    (_output.write_json if arguments.json else _output.write_sections)(listed)
    return 0


def model_sections(model: tfcodec.MetaGraphDef, with_functions: bool = True) -> Iterator[Section]:
    graph = tfcodec.signatures(model)
    tags = f"tagged {','.join(graph.tags)}" if graph.tags else "with no tags"
    contents = f"{counted(len(graph), 'signature')}, {counted(len(graph.functions), 'function')}"
    yield Section(f"Meta graph {tags}: {contents}")
    for key, signature in graph.items():
        yield _signature_section(key, signature)
    if _declares_nothing(graph) and model.graph_def.node:
        yield ends_section(model.graph_def)
    for path, traces in graph.functions.items() if with_functions else ():
        lines = [_call(trace) for trace in traces] or ["never traced, so it cannot be called"]
        yield Section(f"Function {path}", notes=lines)


def ends_section(graph: tfcodec.GraphDef) -> Section:
    from tfcodec._values import graphs

    fed, outputs = graphs.inputs(graph), graphs.outputs(graph)
    inputs = [end for end in fed if end.dtype != tfcodec.DT_RESOURCE]
    notes = ["Inputs are the placeholders, and outputs the nodes that nothing reads."]
    if captured := len(fed) - len(inputs):
        notes.append(
            f"It also takes {counted(captured, 'resource')}, such as variables: it is not frozen."
        )
    rows = [
        (side, name, dtype.name if dtype else "unknown", _shape(shape), op)
        for side, ends in (("input", inputs), ("output", outputs))
        for name, op, dtype, shape in ends
    ]
    return Section(
        f"Graph with {counted(len(inputs), 'input')} and {counted(len(outputs), 'output')}",
        ("", "tensor", "dtype", "shape", "op"),
        rows,
        notes,
    )


def _declares_nothing(graph: Signatures) -> bool:
    return not (graph.signatures or graph.functions)


def _shape(shape: Dims) -> str:
    return "unknown" if shape is None else str(tfcodec.TensorShape(shape))


def _ends_json(graph: tfcodec.GraphDef) -> dict[str, object]:
    from tfcodec._values import graphs

    return {
        side: [{**end._asdict(), "dtype": end.dtype and end.dtype.name} for end in ends]
        for side, ends in (("inputs", graphs.inputs(graph)), ("outputs", graphs.outputs(graph)))
    }


def _signature_section(key: str, signature: Signature) -> Section:
    rows = [
        (side, name, tensor.dtype.name, str(tfcodec.TensorShape(tensor.shape)), _where(tensor))
        for side, tensors in (("input", signature.inputs), ("output", signature.outputs))
        for name, tensor in tensors.items()
    ]
    notes = [f"{name} defaults to {value!r}" for name, value in signature.defaults.items()]
    method = f" ({signature.method_name})" if signature.method_name else ""
    return Section(f"Signature {key}{method}", ("", "key", "dtype", "shape", "tensor"), rows, notes)


def _where(tensor: SignatureTensor) -> str:
    if tensor.name is not None:
        return tensor.name
    return f"{tensor.spec.class_name if tensor.spec else 'sparse'}: {', '.join(tensor.components)}"


def _call(trace: ConcreteFunction) -> str:
    named = zip(trace.arg_names, trace.args, strict=False)
    arguments = [
        *(f"{name}={value!r}" for name, value in named),
        *map(repr, trace.args[len(trace.arg_names) :]),
        *(f"{name}={value!r}" for name, value in sorted(trace.kwargs.items())),
    ]
    return f"({', '.join(arguments)}) -> {trace.outputs!r}"


def _json(model: tfcodec.MetaGraphDef) -> object:
    graph = tfcodec.signatures(model)

    def tensors(by_key: dict[str, SignatureTensor]) -> object:
        return {
            key: {
                "dtype": tensor.dtype.name,
                "shape": tensor.shape,
                "name": tensor.name,
                "components": tensor.components,
                "spec": tensor.spec and repr(tensor.spec),
            }
            for key, tensor in by_key.items()
        }

    signatures = {
        key: {
            "method_name": signature.method_name,
            "inputs": tensors(signature.inputs),
            "outputs": tensors(signature.outputs),
            "defaults": {name: repr(value) for name, value in signature.defaults.items()},
        }
        for key, signature in graph.items()
    }
    functions = {path: list(map(_call, traces)) for path, traces in graph.functions.items()}
    ends = _ends_json(model.graph_def) if _declares_nothing(graph) else {}
    return {"tags": graph.tags, "signatures": signatures, "functions": functions, **ends}
