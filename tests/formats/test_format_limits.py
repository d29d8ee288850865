"""Depth, size and threads, in text and JSON alike."""

import threading

import pytest

import tfcodec
import wire
from isolation import isolated, on_small_stack
from tfcodec import json_format, text_format
from tfcodec.google.protobuf.any_pb2 import Any

FORMS = {
    "text": (lambda it: text_format.MessageToString(it, as_one_line=True), text_format.Parse),
    "json": (lambda it: json_format.MessageToJson(it, indent=None), json_format.Parse),
    "dict": (json_format.MessageToDict, json_format.ParseDict),
}
each_form = pytest.mark.parametrize("form", FORMS)


def nested(levels, bottom=b""):
    """An `AttrValue` that nests through a map: `func`, an entry and a value are a level each."""
    heads, size = [], len(bottom)
    for level in reversed(range(levels)):
        heads.append(wire.tag([10, 2, 2][level % 3], 2) + wire.varint(size))
        size += len(heads[-1])
    return tfcodec.AttrValue.FromString(b"".join(reversed(heads)) + bottom, max_depth=levels)


@each_form
def test_the_depth_that_binary_accepts_is_the_depth_that_survives(form):
    write, read = FORMS[form]
    assert read(write(nested(100)), tfcodec.AttrValue()) == nested(100)
    source = write(nested(102))
    with pytest.raises(tfcodec.Error, match="deeper than 100 levels; max_depth="):
        read(source, tfcodec.AttrValue())
    assert read(source, tfcodec.AttrValue(), max_depth=102) == nested(102)
    assert read(source, tfcodec.AttrValue(), max_recursion_depth=103) == nested(102)
    with pytest.raises(tfcodec.Error, match="deeper than 101"):
        read(source, tfcodec.AttrValue(), max_recursion_depth=102)
    with pytest.raises(ValueError, match="max_depth"):
        read(source, tfcodec.AttrValue(), max_depth=10_001)


@each_form
@isolated(seconds=10)
def test_the_greatest_depth_around_a_large_value_needs_little_stack_or_time(form):
    def run():
        write, read = FORMS[form]
        source = write(nested(9999, wire.delimited(2, b"a" * 30_000_000)))
        value = read(source, tfcodec.AttrValue(), max_depth=10_000)
        for _ in range(3333):
            value = value.func.attr[""]
        assert len(value.s) == 30_000_000

    on_small_stack(run)


@isolated()
def test_endless_nesting_is_refused_even_where_it_is_skipped():
    def run():
        loop = {}
        loop["x"] = loop
        options = {"max_depth": 10_000}
        for parse in (
            lambda: text_format.Parse("x{" * 10**6, Any(), allow_unknown_field=True, **options),
            lambda: json_format.Parse('{"x":' + "[" * 10**6, tfcodec.NodeDef(), True, **options),
            lambda: json_format.Parse('{"x":' * 10**6, Any(), **options),
            lambda: json_format.ParseDict(loop, tfcodec.NodeDef(), True, **options),
        ):
            with pytest.raises(tfcodec.Error, match="deeper than 10000"):
                parse()

    on_small_stack(run)


def packed(message, times):
    for _ in range(times):
        inner, message = message, Any()
        message.Pack(inner, deterministic=True)
    return message


@each_form
def test_an_any_has_a_depth_of_its_own_as_in_binary(form):
    write, read = FORMS[form]
    message = packed(nested(100), 100)
    assert read(write(message), Any()) == message


def test_past_a_hundred_anys_text_keeps_the_bytes_and_json_refuses():
    message = packed(Any(), 150)
    assert text_format.Parse(str(message), Any()) == message
    with pytest.raises(json_format.SerializeToJsonError, match="more than 100 Any"):
        json_format.MessageToJson(message)
    with pytest.raises(text_format.ParseError, match="more than 100 Any"):
        text_format.Parse("[x/google.protobuf.Any] {" * 101 + "}" * 101, Any())


@each_form
def test_lengths_are_right_at_every_width(form):
    write, read = FORMS[form]
    sizes = [*range(110, 135), *range(16_360, 16_390), 2**21 - 12, 2**21]
    graph = tfcodec.GraphDef()
    for size in sizes:
        tensor = graph.node.add().attr["v"].tensor
        tensor.tensor_content = b"\xff" * size
        tensor.int_val.extend([1] * (size % 20_000))
    assert read(write(graph), tfcodec.GraphDef()).SerializeToString() == graph.SerializeToString()


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_large_message_may_be_changed_while_another_thread_prints_it(form):
    write, read = FORMS[form]
    graph = tfcodec.GraphDef(node=[{"name": "n" * 50}] * 20_000)
    counts = []

    def round_trips():
        counts.extend(len(read(write(graph), tfcodec.GraphDef()).node) for _ in range(10))

    thread = threading.Thread(target=round_trips)
    thread.start()
    while thread.is_alive():
        graph.node.add()
        del graph.node[-1]
    assert len(counts) == 10 and set(counts) <= {20_000, 20_001}
