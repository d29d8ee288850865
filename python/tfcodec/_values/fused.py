"""The subgraphs that TensorFlow 1 handed to a remote processor."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfcodec._errors import ConversionError, DecodeError
from tfcodec._messages.google import expect
from tfcodec._values import shapes
from tfcodec._values.dtypes import DType
from tfcodec.core.framework.graph_pb2 import GraphDef
from tfcodec.core.framework.remote_fused_graph_execute_info_pb2 import RemoteFusedGraphExecuteInfo

_OP = "RemoteFusedGraphExecute"
_ATTRIBUTE = "serialized_remote_fused_graph_execute_info"


class TensorType(NamedTuple):
    """A dtype, and a shape as `TensorShapeProto.to_python` gives it."""

    dtype: DType
    shape: shapes.Dims


def inputs(self: RemoteFusedGraphExecuteInfo) -> dict[str, TensorType]:
    """The dtype and shape of each input node. ConversionError if the two lists disagree."""
    return _paired("input", self.graph_input_node_name, self.default_graph_input_tensor_shape)


def outputs(self: RemoteFusedGraphExecuteInfo) -> dict[str, TensorType]:
    """The dtype and shape of each output node. ConversionError if the two lists disagree."""
    return _paired("output", self.graph_output_node_name, self.default_graph_output_tensor_shape)


def _paired(
    side: str,
    names: Sequence[str],
    types: Sequence[RemoteFusedGraphExecuteInfo.TensorShapeTypeProto],
) -> dict[str, TensorType]:
    if len(names) != len(types):
        raise ConversionError(
            f"graph_{side}_node_name has {len(names)} entries,"
            f" but default_graph_{side}_tensor_shape has {len(types)}"
        )
    paired: dict[str, TensorType] = {}
    for name, proto in zip(names, types, strict=True):
        # A shape that is left out is not known; a scalar's is present and empty.
        shape = shapes.to_python(proto.shape) if proto.HasField("shape") else None
        entry = TensorType(DType(proto.dtype), shape)
        if paired.setdefault(name, entry) != entry:
            raise ConversionError(f"{side} {name!r} is listed as {paired[name]} and as {entry}")
    return paired


def fused_graphs(graph_def: GraphDef) -> Iterator[RemoteFusedGraphExecuteInfo]:
    """Yield the info of each `RemoteFusedGraphExecute` node of a graph, then of its functions."""
    graph_def = expect(graph_def, GraphDef)
    bodies = (function.node_def for function in graph_def.library.function)
    for node in itertools.chain(graph_def.node, *bodies):
        if node.op != _OP:
            continue
        attr = node.attr.get(_ATTRIBUTE)
        if attr is None or not attr.HasField("s"):
            raise ConversionError(f"node {node.name!r} has no string attribute {_ATTRIBUTE}")
        try:
            info = RemoteFusedGraphExecuteInfo.FromString(attr.s)
        except DecodeError as error:
            message = f"{_ATTRIBUTE} of node {node.name!r}: {error}"
            raise DecodeError(message, error.offset, error.path) from None
        yield info
