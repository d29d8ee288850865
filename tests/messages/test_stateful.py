"""The same random operations on both libraries, through handles that are kept across them."""

import copy
from dataclasses import dataclass
from operator import delitem, getitem, setitem

from hypothesis import note, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

import oracle
import tfcodec
import upb
from strategies import encodings, scalars

ROOTS = [
    "AttrValue",
    "CondContextDef",
    "CostGraphDef",
    "FullTypeDef",
    "FunctionDef",
    "GraphDebugInfo",
    "NameAttrList",
    "StructuredValue",
    "TensorShapeProto",
    "ValuesDef",
]


@dataclass
class Pair:
    """One thing in both libraries: a message, or the container of `field`."""

    ours: object
    theirs: object
    field: object = None

    def __repr__(self):
        return f"<{plain(self.theirs)}>"

    @property
    def kind(self):
        if self.field is None:
            return "message"
        return "map" if oracle.is_map(self.field) else "list"


def plain(value):
    """What a value of either library holds, in a form that compares across them."""
    if hasattr(value, "SerializeToString"):
        return oracle.canonical(value)
    if hasattr(value, "keys"):
        return {key: plain(item) for key, item in value.items()}
    return list(map(plain, value)) if hasattr(value, "append") else repr(value)


class Handles(RuleBasedStateMachine):
    @initialize(data=st.data(), root=st.sampled_from(ROOTS), reads=st.booleans())
    def start(self, data, root, reads):
        self.draw = data.draw
        self.reads = reads
        self.handles = [self.parsed(getattr(upb, root).DESCRIPTOR)]

    def parsed(self, descriptor):
        data = self.draw(encodings(descriptor, 2))
        classes = (library.message_type(descriptor.full_name) for library in (tfcodec, upb))
        return Pair(*(cls.FromString(data) for cls in classes))

    def source(self, descriptor):
        """A message to copy from: often a held one, which may be kin to the target."""
        held = [
            h for h in self.handles if h.kind == "message" and h.theirs.DESCRIPTOR is descriptor
        ]
        if not held or self.draw(st.booleans()):
            return self.parsed(descriptor)
        pair = self.choose(held)
        return Pair(pair.ours, copy.deepcopy(pair.theirs))  # upb crashes on an ancestor

    def choose(self, options):
        return options[-1 - self.draw(st.integers(0, len(options) - 1))]

    def apply(self, target, operation, *arguments, field=None):
        """Do one thing on both sides, and keep the result if it is a handle."""
        position = [handle is target for handle in self.handles].index(True)
        note(f"handles[{position}]: {getattr(operation, '__name__', operation)} {arguments}")
        results = []
        for side in ("ours", "theirs"):
            handle, *rest = (
                getattr(a, side) if type(a) is Pair else a for a in (target, *arguments)
            )
            function = getattr(type(handle), operation) if isinstance(operation, str) else operation
            results.append(function(handle, *rest))
        if field or isinstance(results[1], upb.Message):
            self.handles.append(Pair(*results, field))
        else:
            assert plain(results[0]) == plain(results[1])

    @rule()
    def descend(self):
        for _ in range(self.draw(st.integers(1, 3))):
            target = self.choose(self.handles)
            getattr(self, f"descend_{target.kind}")(target)

    @rule()
    def change(self):
        target = self.choose(self.handles)
        getattr(self, f"change_{target.kind}")(target)

    @rule()
    def drop(self):
        if len(self.handles) > 1:
            del self.handles[self.draw(st.integers(1, len(self.handles) - 1))]

    def descend_message(self, target):
        fields = [f for f in target.theirs.DESCRIPTOR.fields if f.message_type or f.is_repeated]
        present = [field for field, _ in target.theirs.ListFields() if field in fields]
        if fields:
            field = self.choose(present if present and self.draw(st.booleans()) else fields)
            self.apply(target, getattr, field.name, field=field if field.is_repeated else None)

    def descend_list(self, target):
        if target.theirs:
            self.apply(target, getitem, self.index(target))
        elif target.field.message_type:
            self.apply(target, "add")

    def descend_map(self, target):
        self.apply(target, getitem, self.key(target))

    def change_message(self, target):
        descriptor = target.theirs.DESCRIPTOR
        simple = [f for f in descriptor.fields if not f.message_type and not f.is_repeated]
        # Asked to clear an inactive member whose placeholder is held, upb clears the active one.
        names = [
            field.name
            for field in descriptor.fields
            if not (field.containing_oneof and field.message_type) or field.name in target.theirs
        ]
        names += descriptor.oneofs_by_name
        operations = ["CopyFrom", "MergeFrom", "MergeFromString", "ParseFromString"]
        operations += ["Clear", "SetInParent", "DiscardUnknownFields", copy.deepcopy]
        operations += ["ClearField"] * 2 * bool(names) + [setattr] * 6 * bool(simple)
        operation = self.choose(operations)
        if operation is setattr:
            field = self.choose(simple)
            self.apply(target, setattr, field.name, self.draw(scalars(field)))
        elif operation == "ClearField":
            self.apply(target, operation, self.choose(names))
        elif operation in ("CopyFrom", "MergeFrom"):
            source = self.source(descriptor)
            if operation == "CopyFrom" and source.ours is target.ours:
                source = target
            if operation == "CopyFrom":
                # Whether an empty container stays attached depends, in upb, on its past.
                self.handles = [it for it in self.handles if it.field is None or it.theirs]
            self.apply(target, operation, source)
        elif operation in ("MergeFromString", "ParseFromString"):
            self.apply(target, operation, self.draw(encodings(descriptor, 2)))
        else:
            self.apply(target, operation)

    def change_list(self, target):
        element = target.field.message_type

        def new():
            return self.source(element) if element else self.draw(scalars(target.field))

        def sort(items):
            items.sort(key=plain)

        def extend(items, *values):
            items.extend(values)

        steps = [
            lambda: ("append", new()),
            lambda: ("insert", self.draw(st.integers(-3, 3)), new()),
            lambda: (extend, new(), new()),
        ]
        if target.theirs:
            steps += [
                lambda: ("clear",),
                lambda: (delitem, self.index(target)),
                lambda: (delitem, self.draw(st.slices(len(target.theirs)))),
                lambda: ("pop", self.index(target)),
                lambda: ("add",) if element else (setitem, self.index(target), new()),
                lambda: ("reverse",),
                lambda: (sort,),
            ]
        self.apply(target, *self.choose(steps)())

    def change_map(self, target):
        key, value = self.key(target), target.field.message_type.fields_by_name["value"]
        steps = [lambda: ("get", key)]
        if not value.message_type:
            steps.append(lambda: (setitem, key, self.draw(scalars(value))))
        if key in target.theirs:
            steps += [lambda: ("clear",), lambda: ("pop", key), lambda: (delitem, key)]
        self.apply(target, *self.choose(steps)())

    def index(self, target):
        return self.draw(st.integers(-len(target.theirs), len(target.theirs) - 1))

    def key(self, target):
        if target.theirs and self.draw(st.booleans()):
            return self.choose(sorted(target.theirs))
        return self.draw(scalars(target.field.message_type.fields_by_name["key"]))

    @invariant()
    def all_handles_agree(self):
        for position, pair in enumerate(self.handles):
            where, expected = f"handles[{position}]", plain(pair.theirs)
            if pair.kind == "message":
                assert plain(oracle.to_upb(pair.ours)) == expected, where
                assert pair.ours.ByteSize() == len(pair.ours.SerializeToString()), where
            else:
                assert len(pair.ours) == len(expected), where
            # Reading decodes, which could hide a fault: half of the runs do without it.
            if self.reads:
                assert plain(pair.ours) == expected, where
                if pair.kind == "message":
                    oracle.assert_same(pair.ours, pair.theirs, where)


TestHandles = Handles.TestCase
TestHandles.settings = settings(
    max_examples=2 * settings.default.max_examples, stateful_step_count=30
)
