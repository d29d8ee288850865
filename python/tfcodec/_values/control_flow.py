"""The while loops and conditionals of a TensorFlow 1 graph."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias, overload

from tfcodec._errors import ConversionError, DecodeError
from tfcodec._messages.google import expect
from tfcodec.core.protobuf.control_flow_pb2 import CondContextDef, WhileContextDef
from tfcodec.core.protobuf.meta_graph_pb2 import MetaGraphDef

Definition: TypeAlias = WhileContextDef | CondContextDef


@dataclass(frozen=True, eq=False)
class ControlFlowContext:
    """A while loop, or one branch of a conditional. `depth` counts the contexts around it.

    `definition` is None only for a loop that `loop_of` found in the graph but that has no stored
    context, as is usual for the loops that compute gradients.
    """

    kind: Literal["while", "cond"]
    name: str
    depth: int
    parent: ControlFlowContext | None = field(repr=False)
    definition: Definition | None = field(repr=False)


def _context(
    name: str, parent: ControlFlowContext | None, definition: Definition | None
) -> ControlFlowContext:
    kind: Literal["while", "cond"] = "cond" if isinstance(definition, CondContextDef) else "while"
    return ControlFlowContext(kind, name, parent.depth + 1 if parent else 0, parent, definition)


def _node_name(tensor: str) -> str:
    """The node behind `name`, `name:1` or `^name`."""
    return tensor.removeprefix("^").partition(":")[0]


def _stored(meta_graph: MetaGraphDef) -> Iterator[Definition]:
    for key, cls in (("while_context", WhileContextDef), ("cond_context", CondContextDef)):
        # Indexing a map would insert the key.
        collection = meta_graph.collection_def.get(key)
        if collection is None:
            continue
        if (kind := collection.WhichOneof("kind")) not in ("bytes_list", None):
            raise ConversionError(f"collection_def[{key!r}] is a {kind}, not a bytes_list")
        for index, data in enumerate(collection.bytes_list.value):
            try:
                yield cls.FromString(data)
            except DecodeError as error:
                message = f"entry {index} of collection_def[{key!r}]: {error}"
                raise DecodeError(message, error.offset, error.path) from None


def _flat_parents(definitions: list[Definition]) -> list[int | None]:
    """The index of each context's parent, in a file that has no `nested_contexts`.

    Early releases stored inner contexts beside outer ones. A context's results (a loop's exits)
    or its pivot (a branch's) are among its parent's own values, and in its parent's name scope.
    """
    scopes = [definition.pivot_name.rpartition("/")[0] + "/" for definition in definitions]
    links = [
        next(iter(d.loop_exit_names), "") if isinstance(d, WhileContextDef) else d.pivot_name
        for d in definitions
    ]
    waiting = {link: index for index, link in enumerate(links)}
    parents: list[int | None] = [None] * len(definitions)
    # Longer scopes come later, so the innermost candidate wins.
    for outer in sorted(range(len(definitions)), key=lambda index: len(scopes[index])):
        values = definitions[outer].values_def
        for link in (set(values.values) - set(values.external_values)) & waiting.keys():
            inner = waiting[link]
            if scopes[inner] != scopes[outer] and scopes[inner].startswith(scopes[outer]):
                parents[inner] = outer
    return parents


def _walk(definitions: list[Definition]) -> Iterator[ControlFlowContext]:
    nested = any(definition.nested_contexts for definition in definitions)
    parents = [None] * len(definitions) if nested else _flat_parents(definitions)
    beside: defaultdict[int | None, list[Definition]] = defaultdict(list)
    for definition, index in zip(definitions, parents, strict=True):
        beside[None if index is None else id(definitions[index])].append(definition)

    stack: list[tuple[Definition, ControlFlowContext | None]]
    stack = [(definition, None) for definition in reversed(beside[None])]
    while stack:
        definition, parent = stack.pop()
        context = _context(definition.context_name, parent, definition)
        yield context
        inner = list(beside.get(id(definition), ()))
        for child in definition.nested_contexts:
            if (kind := child.WhichOneof("ctxt")) is None:
                raise ConversionError(f"context {context.name!r} has an empty nested context")
            inner.append(getattr(child, kind))
        stack += [(child, context) for child in reversed(inner)]


class ControlFlowContexts(Sequence[ControlFlowContext]):
    """The stored contexts of a graph, each followed by those inside it."""

    def __init__(self, meta_graph: MetaGraphDef) -> None:
        self._graph = meta_graph.graph_def
        self._contexts = list(_walk(list(_stored(meta_graph))))

    def __len__(self) -> int:
        return len(self._contexts)

    @overload
    def __getitem__(self, index: int) -> ControlFlowContext: ...
    @overload
    def __getitem__(self, index: slice) -> list[ControlFlowContext]: ...
    def __getitem__(self, index: int | slice) -> ControlFlowContext | list[ControlFlowContext]:
        return self._contexts[index]

    def __repr__(self) -> str:
        return repr(self._contexts)

    def loop_of(self, node: str) -> ControlFlowContext | None:
        """The innermost loop that a node or tensor belongs to; None if it is in no loop.

        A loop's own Enter and Exit nodes belong to it. An unknown node raises KeyError.
        """
        try:
            return self._loops[_node_name(node)]
        except KeyError:
            raise KeyError(f"the graph has no node {node!r} that its sources lead to") from None

    @functools.cached_property
    def _loops(self) -> dict[str, ControlFlowContext | None]:
        """Follows the edges, as the executor does: stored values leave out the gradients' loops."""
        nodes = {node.name: node for node in self._graph.node}
        consumers = defaultdict(list)
        reached: list[tuple[str, ControlFlowContext | None]] = []
        for name, node in nodes.items():
            sources = [source for source in map(_node_name, node.input) if source in nodes]
            for source in sources:
                consumers[source].append(name)
            if not sources:
                reached.append((name, None))

        frames = self._stored_frames()
        outer: dict[ControlFlowContext | None, ControlFlowContext | None] = {}
        loops: dict[str, ControlFlowContext | None] = {}
        for name, loop in reached:
            if name in loops:
                continue
            op = nodes[name].op
            if op in ("Enter", "RefEnter"):
                frame = self._frame_name(name)
                if frame not in frames:
                    frames[frame] = _context(frame, loop, None)
                outer.setdefault(frames[frame], loop)
                loop = frames[frame]
            loops[name] = loop
            if op in ("Exit", "RefExit"):
                loop = outer.get(loop)
            reached += [(consumer, loop) for consumer in consumers[name]]
        return loops

    @functools.cached_property
    def _frame_names(self) -> dict[str, str]:
        return {
            node.name: attr.s.decode(errors="backslashreplace")
            for node in self._graph.node
            if node.op in ("Enter", "RefEnter") and (attr := node.attr.get("frame_name"))
        }

    def _frame_name(self, enter: str) -> str:
        if enter not in self._frame_names:
            raise ConversionError(f"node {enter!r} has no frame_name")
        return self._frame_names[enter]

    def _stored_frames(self) -> dict[str, ControlFlowContext]:
        """Stored loops by frame name, which an export or import scope can set apart from theirs."""
        frames = {}
        for context in self._contexts:
            if isinstance(context.definition, WhileContextDef):
                enter = _node_name(next(iter(context.definition.loop_enter_names), ""))
                frames[self._frame_names.get(enter, context.name)] = context
        return frames


def control_flow_contexts(meta_graph: MetaGraphDef) -> ControlFlowContexts:
    """Every while and cond context of a graph, at any depth. `loop_of` places a node."""
    return ControlFlowContexts(expect(meta_graph, MetaGraphDef))
