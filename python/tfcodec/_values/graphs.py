"""What a graph takes, returns and holds, read off its nodes. A `GraphDef` declares none of it."""

from __future__ import annotations

import math
import re
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

from tfcodec._values.dtypes import DType

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from tfcodec import GraphDef, MetaGraphDef, NodeDef, TensorShapeProto
    from tfcodec._values.shapes import Dims

_INPUTS = {"Placeholder", "PlaceholderV2", "PlaceholderWithDefault", "_Arg"}
_VARIABLES = {"Variable", "VariableV2", "VarHandleOp"}
# Ops that are run for their effect, or that only hold something.
_NO_RESULT = re.compile(
    r"Const|NoOp|Assert|ControlTrigger|Switch|PrintV2|Save(V2|Slices)?|MergeV2Checkpoints"
    r"|Assign.*|(Resource)?(Sparse)?Apply[A-Z].*|ResourceScatter.*|(VarIs|IsVariable)Initialized.*"
    r"|InitializeTable.*|LookupTable(Import|Insert).*|MakeIterator|Write.*Summary|Stack(Close|Push).*"
)
# What a saver, a conditional and a variable's initializer leave unread.
_HELPERS = re.compile(r"(^|/)(save(_\d+)?/.*|switch_[tf]|pred_id|control_dependency(_\d+)?)$")
# A graph does not say which attribute gives an op's result type, so only these are relied on.
_TYPE_ATTRS = {
    "T": """Abs Add AddN AddV2 AvgPool BatchMatMul BatchMatMulV2 BiasAdd ConcatV2 Conv2D
    Conv2DBackpropInput DepthToSpace DepthwiseConv2dNative Elu Exit Exp ExpandDims Fill Floor
    FusedBatchNorm FusedBatchNormV3 Identity IdentityN LeakyRelu Log LogSoftmax MatMul Max MaxPool
    Maximum Mean Merge Min Minimum Mul Neg Pack Pad Pow Prod RealDiv Relu Relu6 Reshape Round Rsqrt
    Select SelectV2 Sigmoid Slice Snapshot Softmax Softplus Split SplitV Sqrt Square Squeeze
    StopGradient StridedSlice Sub Sum Tanh Tile TopKV2 Transpose Unpack _Arg _Retval""",
    "dtype": "Placeholder PlaceholderV2 PlaceholderWithDefault ReadVariableOp TensorArrayGatherV3",
    "DstT": "Cast",
    "Tout": "PartitionedCall StatefulPartitionedCall",
    "Tparams": "Gather GatherNd GatherV2",
    "out_type": "Shape Size",
    "output_type": "ArgMax ArgMin",
}
_TYPE_ATTR = {op: attr for attr, ops in _TYPE_ATTRS.items() for op in ops.split()}
_COMPARISONS = {"Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"}
# Before this version of the producer, an unknown shape was written as that of a scalar.
_SCALAR_PLACEHOLDERS_FROM = 22


class Endpoint(NamedTuple):
    """A tensor where a graph starts or ends. `dtype` and `shape` are None if unknown."""

    name: str
    op: str
    dtype: DType | None
    shape: Dims


class Parameters(NamedTuple):
    """`tensors` of one kind and dtype, with `values` in all, but for the `unsized`."""

    kind: str
    dtype: DType
    tensors: int
    values: int
    unsized: int


def inputs(graph: GraphDef) -> list[Endpoint]:
    """The placeholders, but for a saver's."""
    found = []
    for node in graph.node:
        if node.op in _INPUTS and not _HELPERS.search(node.name) and node.name != "saver_filename":
            tensor = next(_results(node))
            shape = node.attr["shape"].shape.to_python() if "shape" in node.attr else None
            is_old = graph.versions.producer < _SCALAR_PLACEHOLDERS_FROM
            if shape is None or (shape == () and is_old and node.op == "Placeholder"):
                shape = tensor.shape
            found.append(tensor._replace(shape=shape))
    return found


def outputs(graph: GraphDef) -> list[Endpoint]:
    """The results of the nodes that no node reads or waits for, but for bookkeeping.

    Those that depend on an input come first: the others are mostly dead ends.
    """
    readers: dict[str, list[str]] = {}
    for node in graph.node:
        for source in node.input:
            readers.setdefault(_node_of(source), []).append(node.name)
    fed = [node.name for node in graph.node if node.op in _INPUTS]
    reached = set(fed)
    while fed:
        found = set(readers.get(fed.pop(), ())) - reached
        reached |= found
        fed += found
    variables = {node.name for node in graph.node if node.op in _VARIABLES}

    def is_output(node: NodeDef) -> bool:
        reads_variable = node.op in ("Identity", "ReadVariableOp") and any(
            _node_of(source) in variables for source in node.input[:1]
        )
        is_held = node.op in _INPUTS or node.op in _VARIABLES or reads_variable
        return not (is_held or _NO_RESULT.fullmatch(node.op) or _HELPERS.search(node.name))

    unread = [node for node in graph.node if node.name not in readers and is_output(node)]
    unread.sort(key=lambda node: node.name not in reached)
    return [tensor for node in unread for tensor in _results(node)]


def op_counts(graph: GraphDef) -> tuple[Counter[str], Counter[str]]:
    """How many nodes have each op: in the graph itself, and in its functions."""
    return Counter(node.op for node in graph.node), Counter(node.op for node in _inner(graph))


def parameters(graph: GraphDef, model: MetaGraphDef | None = None) -> list[Parameters]:
    """Variables and constants, by dtype. A TensorFlow 2 model lists its variables as objects."""
    held: list[tuple[str, int, TensorShapeProto]] = []
    for saved in model.object_graph_def.nodes if model is not None else ():
        if saved.HasField("variable"):
            kind = "trainable variables" if saved.variable.trainable else "other variables"
            held.append((kind, saved.variable.dtype, saved.variable.shape))
    if not held:
        variables = (node.attr for node in graph.node if node.op in _VARIABLES)
        held += [("variables", attr["dtype"].type, attr["shape"].shape) for attr in variables]
    for node in (*graph.node, *_inner(graph)):
        if node.op == "Const" and "value" in node.attr:
            tensor = node.attr["value"].tensor
            held.append(("constants", tensor.dtype, tensor.tensor_shape))
    groups: dict[tuple[str, int], list[int | None]] = {}
    for kind, dtype, shape in held:
        groups.setdefault((kind, dtype), []).append(_size(shape))
    found = [
        Parameters(kind, DType(dtype), len(sizes), sum(filter(None, sizes)), sizes.count(None))
        for (kind, dtype), sizes in groups.items()
    ]
    return sorted(found, key=lambda group: (group.kind == "constants", -group.values))


def _size(shape: TensorShapeProto) -> int | None:
    sizes = [dim.size for dim in shape.dim]
    # TensorFlow allows no higher rank, and the product of a longer list could take long.
    if shape.unknown_rank or len(sizes) > 254 or any(size < 0 for size in sizes):
        return None
    size = math.prod(sizes)
    return size if size < 2**63 else None


def _inner(graph: GraphDef) -> Iterable[NodeDef]:
    return (node for function in graph.library.function for node in function.node_def)


def _node_of(source: str) -> str:
    return source.lstrip("^").partition(":")[0]


def _results(node: NodeDef) -> Iterator[Endpoint]:
    """As many as the node's attributes show, or else the first."""
    attr, dtypes = node.attr, list[int]()
    recorded = attr["_output_shapes"].list.shape if "_output_shapes" in attr else ()
    shapes = [shape.to_python() for shape in recorded]
    count = max(len(shapes), 2 if node.op == "TopKV2" else 1)
    if node.op in _COMPARISONS:
        dtypes = [DType("bool")]
    elif (name := _TYPE_ATTR.get(node.op)) and name in attr:
        if attr[name].HasField("list"):
            dtypes = list(attr[name].list.type)
            count = len(dtypes)
        else:
            dtypes = [attr[name].type]
    for index in range(count):
        dtype = DType(dtypes[index]) if index < len(dtypes) and dtypes[index] else None
        shape = shapes[index] if index < len(shapes) else None
        yield Endpoint(f"{node.name}:{index}", node.op, dtype, shape)
