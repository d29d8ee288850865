"""Input that changes under the parser, and callbacks that change the message mid-call."""

import contextlib
import gc
import itertools
import mmap
import sys
import threading

import pytest

import corpus
import oracle
import tfcodec
import upb
from isolation import isolated

GRAPH = corpus.read("mlp.CostGraphDef.pb")


@pytest.mark.parametrize("view", [lambda b: b, memoryview, lambda b: memoryview(b).toreadonly()])
def test_changing_a_buffer_after_the_parse_changes_nothing(view):
    buffer = bytearray(GRAPH)
    graph = tfcodec.CostGraphDef.FromString(view(buffer))
    buffer[:] = b"\xff" * len(buffer)
    buffer.clear()
    oracle.assert_same(graph, upb.CostGraphDef.FromString(GRAPH))


def test_overwriting_a_file_after_reading_it_changes_nothing(tmp_path):
    path = tmp_path / "graph.pb"
    path.write_bytes(GRAPH)
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        graphs = [tfcodec.CostGraphDef.FromString(mapped), tfcodec.load(path, tfcodec.CostGraphDef)]
    path.write_bytes(b"\xff" * 10)
    for graph in graphs:
        oracle.assert_same(graph, upb.CostGraphDef.FromString(GRAPH))


@isolated(seconds=60)
def test_a_buffer_changed_during_the_parse_gives_an_error_or_a_sound_message():
    sys.setswitchinterval(1e-5)
    buffer, done = bytearray(GRAPH * 100), threading.Event()

    def flicker():
        for index in itertools.cycle(range(0, len(buffer), 10_007)):
            for _ in range(2):
                if done.wait(1e-5):
                    return
                buffer[index] ^= 0xFF

    thread = threading.Thread(target=flicker)
    thread.start()
    try:
        for _ in range(100):
            with contextlib.suppress(tfcodec.DecodeError):
                graph = tfcodec.CostGraphDef.FromString(buffer)
                assert oracle.canonical(graph) == oracle.canonical(oracle.to_upb(graph))
    finally:
        done.set()
        thread.join()


class Trap:
    """Passes for a number, an iterable, a stream or an equal, and runs `spring` when asked."""

    def __init__(self, spring, items=()):
        self.spring, self.items = spring, items

    def __index__(self):
        self.spring()
        return 2

    def __float__(self):
        return float(self.__index__())

    def __eq__(self, other):
        return not self.__index__()

    def __lt__(self, other):
        return bool(self.__index__())

    def __hash__(self):
        return self.__index__()

    def __iter__(self):
        for item in self.items:
            self.spring()
            yield item

    def write(self, data):
        self.spring()
        return len(data)


class Scene:
    """A parsed message, and handles into it."""

    def __init__(self):
        shapes = [{"dim": [{"size": size}]} for size in range(5)]
        attr = {"k": {"list": {"i": range(5), "f": [1] * 5, "shape": shapes}}, "other": {}}
        built = tfcodec.FunctionDef(attr=attr, resource_arg_unique_id={1: 1, 2: 2})
        self.root = tfcodec.FunctionDef.FromString(built.SerializeToString())
        self.value = self.root.attr["k"]
        self.list, self.ids = self.value.list, self.root.resource_arg_unique_id
        self.numbers, self.shapes = self.list.i, self.list.shape

    def empty(self):
        for container in (self.numbers, self.shapes, self.ids, self.root.attr):
            container.clear()

    def grow(self):
        if len(self.numbers) < 5000:
            self.numbers.extend(range(1000))
            self.shapes.extend([tfcodec.TensorShapeProto()] * 100)
            self.ids.update(dict.fromkeys(range(len(self.numbers)), 0))

    def clear(self):
        self.list.Clear()
        self.root.Clear()

    def switch(self):
        self.value.s = b"x"

    def reparse(self):
        self.list.ParseFromString(b"\x18\x01")
        self.root.ParseFromString(b"")

    def check(self):
        for message in (self.root, self.value, self.list, *self.shapes[:3]):
            oracle.assert_same(message, oracle.to_upb(message))
        assert len(list(self.numbers)) == len(self.numbers)
        assert len(dict(self.ids)) == len(self.ids)


CALLS = {
    "assign": lambda s, trap: setattr(s.value, "i", trap()),
    "assign below": lambda s, trap: setattr(s.shapes[4].dim[0], "size", trap()),
    "assign to a placeholder": lambda s, trap: setattr(s.value.tensor, "version_number", trap()),
    "get": lambda s, trap: (s.numbers[trap()], s.shapes[trap()]),
    "get message": lambda s, trap: s.shapes[trap()].dim.add(),
    "get slice": lambda s, trap: s.numbers[trap() :],
    "get messages": lambda s, trap: s.shapes[trap() :],
    "set index": lambda s, trap: s.numbers.__setitem__(trap(), 1),
    "set value": lambda s, trap: s.numbers.__setitem__(4, trap()),
    "set float": lambda s, trap: s.list.f.__setitem__(4, trap()),
    "set slice": lambda s, trap: s.numbers.__setitem__(slice(2, 5), trap([1, 2])),
    "set stepped slice": lambda s, trap: s.numbers.__setitem__(slice(0, 5, 2), [trap()] * 3),
    "delete": lambda s, trap: s.shapes.__delitem__(trap()),
    "delete slice": lambda s, trap: s.shapes.__delitem__(slice(trap(), 5)),
    "pop": lambda s, trap: s.shapes.pop(trap()),
    "append": lambda s, trap: s.numbers.append(trap()),
    "insert": lambda s, trap: s.numbers.insert(4, trap()),
    "insert message": lambda s, trap: s.shapes.insert(trap(), s.shapes[4]),
    "add": lambda s, trap: s.shapes.add(dim=[{"size": trap()}]),
    "extend": lambda s, trap: s.numbers.extend(trap([1, trap(), 3])),
    "extend messages": lambda s, trap: s.shapes.extend(trap(s.shapes[:])),
    "remove": lambda s, trap: s.numbers.remove(trap()),
    "search": lambda s, trap: (trap() in s.shapes, s.numbers.count(trap())),
    "compare": lambda s, trap: s.numbers == [trap()] * 5,
    "sort": lambda s, trap: s.numbers.sort(key=lambda _: trap()),
    "sort messages": lambda s, trap: s.shapes.sort(key=lambda _: -int(trap())),
    "iterate": lambda s, trap: [int(trap()) for _ in s.shapes],
    "iterate numbers": lambda s, trap: [int(trap()) for _ in s.numbers],
    "iterate map": lambda s, trap: [int(trap()) for _ in s.root.attr.items()],
    "map get": lambda s, trap: s.ids[trap()],
    "map set": lambda s, trap: s.ids.__setitem__(trap(), trap()),
    "map delete": lambda s, trap: s.ids.pop(trap()),
    "map update": lambda s, trap: s.ids.update(trap([(7, trap()), (8, 8)])),
    "construct": lambda s, trap: tfcodec.AttrValue.ListValue(shape=trap(s.shapes)),
    "parse": lambda s, trap: s.list.MergeFromString(b"\x18\x01", max_depth=trap()),
    "write": lambda s, trap: s.root.write_delimited(trap()),
}


@pytest.mark.parametrize("change", ["empty", "grow", "clear", "switch", "reparse"])
@isolated()
def test_a_callback_that_changes_the_message_leaves_it_sound(change):
    for name, call in CALLS.items():
        print(name, file=sys.stderr, flush=True)  # the last line names the call that failed
        scene = Scene()
        spring = getattr(scene, change)
        with contextlib.suppress(IndexError, KeyError, ValueError, RuntimeError):
            call(scene, lambda items=(), spring=spring: Trap(spring, items))
        scene.check()


@isolated()
def test_a_value_that_empties_the_list_or_dict_it_is_in_is_survived():
    values = []
    values += [Trap(values.clear) for _ in range(100)]
    assert set(tfcodec.TensorProto(int_val=values).int_val) == {2}
    fields = {}
    fields.update(producer=Trap(fields.clear), min_consumer=Trap(fields.clear))
    with contextlib.suppress(RuntimeError):
        assert tfcodec.GraphDef(versions=fields).versions.producer == 2


@pytest.mark.parametrize("change", ["empty", "clear", "reparse"])
@isolated()
def test_a_collection_that_changes_the_message_mid_call_leaves_it_sound(change):
    calls = [
        lambda s: s.root.ListFields(),
        lambda s: s.list.ListFields(),
        lambda s: (s.shapes[:], s.numbers[:]),
        lambda s: (list(s.root.attr.items()), dict(s.ids), repr(s.ids)),
        lambda s: s.shapes.sort(key=id),
        lambda s: tfcodec.json_format.MessageToDict(s.root),
    ]

    def collected(phase, _):
        if phase == "start" and next(countdown) == 0:
            getattr(scene, change)()

    for call, delay in itertools.product(calls, range(8)):
        scene, countdown = Scene(), itertools.count(delay, -1)
        gc.set_threshold(1)
        gc.callbacks.append(collected)
        with contextlib.suppress(IndexError, KeyError, ValueError, RuntimeError):
            call(scene)
        gc.callbacks.clear()
        gc.set_threshold(700)
        scene.check()


@isolated()
def test_a_handle_cannot_be_given_another_type_or_be_made_empty_handed():
    node = tfcodec.NodeDef(name="n")
    with pytest.raises((TypeError, AttributeError)):
        node.__class__ = tfcodec.VersionDef
    with pytest.raises((TypeError, AttributeError)):
        object.__setattr__(node, "__class__", tfcodec.VersionDef)
    for handle in (node.input, node.attr, tfcodec.GraphDef().node, iter(node.input)):
        for make in (type(handle), lambda handle=handle: object.__new__(type(handle))):
            with pytest.raises(TypeError):
                make()
    with pytest.raises(TypeError):
        object.__new__(tfcodec.NodeDef)
    for cls in (tfcodec.NodeDef, tfcodec.Message):
        for descriptor in vars(cls).values():
            for other in (tfcodec.VersionDef(producer=1), node.input, 1):
                with contextlib.suppress(TypeError, AttributeError):
                    descriptor.__get__(other)
    assert node.name == "n"
