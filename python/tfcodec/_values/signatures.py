"""What a SavedModel takes and returns, read without running it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import tfcodec
from tfcodec._errors import ConversionError
from tfcodec._messages.google import expect
from tfcodec._values.constants import Tensor
from tfcodec._values.dtypes import DType
from tfcodec._values.shapes import Dims
from tfcodec._values.specs import TypeSpec
from tfcodec._values.structured import Reader
from tfcodec.core.protobuf.meta_graph_pb2 import MetaGraphDef, SignatureDef, TensorInfo
from tfcodec.core.protobuf.saved_model_pb2 import SavedModel
from tfcodec.core.protobuf.saved_object_graph_pb2 import FunctionSpec, SavedObjectGraph

MODEL_TYPES: tuple[type[tfcodec.Message], ...] = (SavedModel, MetaGraphDef)
# Constants stay as they are stored, so that listing a model needs no NumPy and little memory.
_READER = Reader(array=Tensor)


@dataclass(frozen=True)
class SignatureTensor:
    """An input or output. `name` is its tensor in the graph.

    A sparse or composite one has no `name` but `components`, and a composite one has a `spec`,
    from which its dtype and shape come where it has them.
    """

    dtype: DType
    shape: Dims
    name: str | None
    components: tuple[str, ...] = ()
    spec: TypeSpec | None = None


@dataclass(frozen=True)
class Signature:
    """One `SignatureDef`. `defaults` has the values of the inputs that may be left out."""

    inputs: dict[str, SignatureTensor]
    outputs: dict[str, SignatureTensor]
    method_name: str
    defaults: dict[str, Tensor]


@dataclass(frozen=True)
class ConcreteFunction:
    """One trace of a saved function. `arg_names` names as many of `args` as have a name."""

    name: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: Any
    arg_names: tuple[str, ...]


@dataclass(frozen=True)
class Signatures(Mapping[str, Signature]):
    """The signatures of one meta graph, by key, and its `functions`, by attribute path."""

    tags: tuple[str, ...]
    signatures: dict[str, Signature]
    functions: dict[str, list[ConcreteFunction]]

    def __getitem__(self, key: str) -> Signature:
        return self.signatures[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.signatures)

    def __len__(self) -> int:
        return len(self.signatures)


def signatures(
    saved_model: SavedModel | MetaGraphDef | str | os.PathLike[str],
    tags: str | Iterable[str] | None = None,
) -> Signatures:
    """The signatures and saved functions of a model, or of its file or directory.

    `tags` picks among several meta graphs; as one string, they are separated by commas.
    """
    graphs = meta_graphs(saved_model, tags)
    if len(graphs) > 1:
        raise ConversionError(f"pass tags= to pick a meta graph: {_tag_sets(graphs)}")
    graph = graphs[0]
    return Signatures(
        tuple(graph.meta_info_def.tags),
        {key: _signature(graph.signature_def[key]) for key in sorted(graph.signature_def)},
        dict(sorted(_functions(graph.object_graph_def), key=lambda item: item[0])),
    )


def meta_graphs(source: object, tags: str | Iterable[str] | None) -> list[MetaGraphDef]:
    """The meta graphs that have exactly these tags; all, for None. There is at least one."""
    if isinstance(source, str | os.PathLike):
        source = tfcodec.load(source, MODEL_TYPES)
    model: Any = expect(source, SavedModel, MetaGraphDef)
    graphs = list(model.meta_graphs) if isinstance(model, SavedModel) else [model]
    if not graphs:
        raise ConversionError("the SavedModel has no meta graph")
    if tags is None:
        return graphs
    wanted = set(filter(None, map(str.strip, tags.split(","))) if isinstance(tags, str) else tags)
    matching = [graph for graph in graphs if set(graph.meta_info_def.tags) == wanted]
    if not matching:
        raise ConversionError(f"no meta graph has the tags {sorted(wanted)}: {_tag_sets(graphs)}")
    return matching


def _tag_sets(graphs: list[MetaGraphDef]) -> str:
    return "the model has " + " and ".join(str(list(graph.meta_info_def.tags)) for graph in graphs)


def _signature(proto: SignatureDef) -> Signature:
    return Signature(
        {key: _tensor(proto.inputs[key]) for key in sorted(proto.inputs)},
        {key: _tensor(proto.outputs[key]) for key in sorted(proto.outputs)},
        proto.method_name,
        {key: Tensor(proto.defaults[key]) for key in sorted(proto.defaults)},
    )


def _tensor(info: TensorInfo) -> SignatureTensor:
    dtype = DType(info.dtype)
    # Early exporters left the shape out, which does not make the tensor a scalar.
    shape = info.tensor_shape.to_python() if info.HasField("tensor_shape") else None
    if info.HasField("coo_sparse"):
        return SignatureTensor(dtype, shape, None, tuple(_tensor_names(info)))
    if not info.HasField("composite_tensor"):
        return SignatureTensor(dtype, shape, info.name)
    spec = _READER.type_spec(info.composite_tensor.type_spec)
    if hasattr(spec, "shape") and hasattr(spec, "dtype"):
        dtype, shape = spec.dtype, spec.shape.dims
    return SignatureTensor(dtype, shape, None, tuple(_tensor_names(info)), spec)


def _tensor_names(info: TensorInfo) -> Iterator[str]:
    if info.HasField("coo_sparse"):
        coo = info.coo_sparse
        yield from (coo.indices_tensor_name, coo.values_tensor_name, coo.dense_shape_tensor_name)
    elif info.HasField("composite_tensor"):
        for component in info.composite_tensor.components:
            yield from _tensor_names(component)
    else:
        yield info.name


def _functions(graph: SavedObjectGraph) -> Iterator[tuple[str, list[ConcreteFunction]]]:
    """Each function under each name that an object gives it; objects go by their shortest path."""
    nodes = graph.nodes
    traces = _Traces(graph)
    # How each object was first reached. Paths are spelt out only for functions.
    links: dict[int, tuple[int, str]] = {}
    queue = [0] if nodes else []
    for parent in queue:
        for child in nodes[parent].children:
            index = child.node_id
            if not 0 <= index < len(nodes):
                raise ConversionError(
                    f"the object graph has {len(nodes)} nodes,"
                    f" but {child.local_name!r} refers to node {index}"
                )
            # A function's children are only its traces again.
            if (found := traces.of_node(index)) is not None:
                path, step = [child.local_name], parent
                while step:
                    step, name = links[step]
                    path.append(name)
                yield ".".join(reversed(path)), found
            elif index and index not in links:
                links[index] = parent, child.local_name
                queue.append(index)


class _Traces:
    """Decodes each function once, however many objects share it."""

    def __init__(self, graph: SavedObjectGraph) -> None:
        self._graph = graph
        self._nodes: dict[int, list[ConcreteFunction]] = {}
        self._decoded: dict[str, tuple[tuple[Any, ...], dict[str, Any], Any]] = {}

    def of_node(self, index: int) -> list[ConcreteFunction] | None:
        """None if the node is no function."""
        if index not in self._nodes:
            node = self._graph.nodes[index]
            if node.HasField("function"):
                names, spec = list(node.function.concrete_functions), node.function.function_spec
            elif node.HasField("bare_concrete_function"):
                bare = node.bare_concrete_function
                names, spec = [bare.concrete_function_name], bare.function_spec
            else:
                return None
            arg_names = _arg_names(spec)
            self._nodes[index] = [self._trace(name, arg_names) for name in names]
        return self._nodes[index]

    def _trace(self, name: str, arg_names: tuple[str, ...]) -> ConcreteFunction:
        if name not in self._decoded:
            saved = self._graph.concrete_functions.get(name)
            if saved is None:
                raise ConversionError(f"the object graph lacks the concrete function {name!r}")
            inputs, outputs = (
                _READER.value(value) if value.ByteSize() else None
                for value in (saved.canonicalized_input_signature, saved.output_signature)
            )
            match inputs:
                case None:
                    # A function that was wrapped from a v1 graph has no structure.
                    self._decoded[name] = (), {}, outputs
                case [[*positional], dict(named)]:
                    self._decoded[name] = tuple(positional), named, outputs
                case _:
                    raise ConversionError(f"the inputs of {name!r} are not (args, kwargs)")
        args, kwargs, outputs = self._decoded[name]
        return ConcreteFunction(name, args, kwargs, outputs, arg_names[: len(args)])


def _arg_names(spec: FunctionSpec) -> tuple[str, ...]:
    for pair in spec.fullargspec.named_tuple_value.values:
        if pair.key == "args":
            names = pair.value.list_value.values or pair.value.tuple_value.values
            return tuple(name.string_value for name in names[spec.is_method :])
    return ()
