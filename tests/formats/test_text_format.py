"""The text format, against `google.protobuf.text_format` and the specification."""

import io
import math
import pickle
import random
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpus
import oracle
import strategies
import tfcodec
import upb
from tfcodec import text_format
from tfcodec.google.protobuf.any_pb2 import Any

FLAGS = [
    "as_utf8",
    "as_one_line",
    "use_short_repeated_primitives",
    "pointy_brackets",
    "use_index_order",
    "use_field_number",
    "force_colon",
]
RICH_TYPES = ["AttrValue", "ConfigProto", "MetaGraphDef", "Event", "StructuredValue", "TensorProto"]
SMALL_BINARIES = [it for it in corpus.names("*.pb") if len(corpus.read(it)) < 800_000]


def google_text(message, **options):
    return upb.text_format.MessageToString(message, descriptor_pool=upb.POOL, **options)


def as_upb_reads(message):
    return oracle.canonical(oracle.to_upb(message))


def both(name, **fields):
    return getattr(tfcodec, name)(**fields), getattr(upb, name)(**fields)


def assert_read_alike(name, text, function="Parse", **options):
    ours, theirs = both(name)
    getattr(text_format, function)(text, ours, **options)
    getattr(upb.text_format, function)(text, theirs, descriptor_pool=upb.POOL, **options)
    assert as_upb_reads(ours) == as_upb_reads(theirs)


@pytest.mark.parametrize("name", SMALL_BINARIES)
def test_real_files_print_as_google_prints_them_and_read_back(name):
    ours, theirs = corpus.parse(tfcodec, name), corpus.parse(upb, name)
    text = str(ours)
    assert text == google_text(theirs)
    assert str(text_format.Parse(text, type(ours)())) == text


@pytest.mark.parametrize("name", corpus.names("*.pbtxt"))
def test_real_texts_read_as_google_reads_them(name):
    type_name = corpus.type_name(name).removeprefix("tensorflow.")
    try:
        assert_read_alike(type_name, corpus.read(name))
    except text_format.ParseError:
        with pytest.raises(upb.text_format.ParseError):
            upb.text_format.Parse(corpus.read(name), both(type_name)[1], descriptor_pool=upb.POOL)


@given(st.sampled_from(RICH_TYPES), st.data())
def test_every_combination_of_options_prints_alike(name, data):
    encoded = data.draw(strategies.encodings(getattr(upb, name).DESCRIPTOR, odd=False))
    ours, theirs = (it.FromString(encoded) for it in both(name))
    options = {flag: data.draw(st.booleans()) for flag in FLAGS}
    options["indent"] = data.draw(st.sampled_from([0, 3, 40]))
    text = text_format.MessageToString(ours, **options)
    assert text == google_text(theirs, **options)
    assert_read_alike(name, text, allow_field_number=True)


def test_floats_have_pythons_digits():
    draw = random.Random(1)
    floats = [*struct.unpack("<20000f", draw.randbytes(80_000)), 7.038531e-26, 7.0385313e-26]
    floats += [2.0**it for it in range(-149, 128)] + [10.0**it for it in range(-45, 39)]
    floats += [it / 4 + 2**21 for it in range(50)] + [-0.0, math.inf, -math.inf, 1234567e8]
    doubles = [*struct.unpack("<20000d", draw.randbytes(160_000)), *floats]
    ours, theirs = both("TensorProto", float_val=floats, double_val=doubles)
    assert str(ours).splitlines() == google_text(theirs).splitlines()
    assert_read_alike("TensorProto", str(ours))


@pytest.mark.parametrize("alphabet", [range(256), b"\\\\\\a", b"\\\"'\n0137n\0", b"ab\xff"])
def test_long_bytes_survive_at_every_alignment(alphabet):
    draw = random.Random(2)
    values = [bytes(draw.choices(alphabet, k=size)) for size in range(700)]
    ours, theirs = both("BytesList", value=values)
    assert str(ours) == google_text(theirs)
    assert text_format.Parse(str(ours), tfcodec.BytesList()) == ours


def test_every_kind_of_escape_mixes_in_long_strings():
    pieces = {r"\x4 ": b"\x04 ", r"\xfF": b"\xff", r"\7 ": b"\7 ", r"\12 ": b"\n ", "'": b"'"}
    pieces |= {r"\u00e9": "é".encode(), r"\U0001F600": "😀".encode(), "é": "é".encode()}
    pieces |= {r"\a\b\f\v\?": b"\a\b\f\v?", '" "': b"", "\\\\": b"\\", r"\377" * 30: b"\xff" * 30}
    chosen = random.Random(3).choices(list(pieces), k=5000)
    value = text_format.Parse(f's: "{"".join(chosen)}"', tfcodec.AttrValue())
    assert value.s == b"".join(pieces[it] for it in chosen)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("GraphDef", "# top\nnode < name: 'a' # why\n >; node: { op: \"b\" }, version: 1 # end"),
        ("GraphDef", "node: [{name: 'a'}, <name: 'b'>] node [] node [{}]"),
        ("GraphDef", "\r\nnode {\r\n\tname:\v\f'a'\r\n}"),
        ("NodeDef", "name: 'a' \"b\"\n # gap\n 'c' input: ['x' 'y', '']"),
        ("NodeDef", r"name: '\303' '\251'"),
        ("NodeDef", "name: '' name: 'a'"),
        ("NodeDef", "attr {key: 'a' value {i: 1}} attr {key: 'a' value {f: 2}} attr {}"),
        ("NodeDef", "attr: [{value {b: t} key: 'a'}, {key: 'b'}]"),
        ("TensorProto", "int_val: [0x7fffffff, -0X80000000, 017, -017, 0, -0, +1]"),
        ("TensorProto", "int64_val: [-9223372036854775808, 9223372036854775807]"),
        ("TensorProto", "uint64_val: [18446744073709551615, 0xFFFFFFFFFFFFFFFF]"),
        ("TensorProto", "float_val: [1, 1., .5, 1e3, 1E-3f, 2F, -0, 1e50, -1e-60, 0f]"),
        ("TensorProto", "double_val: [inf, -Infinity, NaN, INF, 1e999, 18446744073709551616]"),
        ("TensorProto", "bool_val: [true, True, t, 1, false, False, f, 0]"),
        ("TensorProto", "int_val: 1 float_val: 2 int_val: 3 dtype: 1"),
        ("TensorProto", "dtype: -7"),
        ("AttrValue", "i: 0"),
        ("MetaGraphDef", "meta_info_def {any_info {[a.b/c/tensorflow.VersionDef]: <producer: 1>}}"),
        (
            "CollectionDef",
            "any_list {value {[x / tensorflow . NodeDef] {op: 'b' input: 'c' name: 'a'}}}",
        ),
    ],
)
@pytest.mark.parametrize("padding", ["", "\n" * 64], ids=["at_the_end", "before_more"])
def test_the_grammar_reads_as_google_reads_it(name, text, padding):
    assert_read_alike(name, text + padding)


def test_what_the_specification_allows_beyond_googles_python_is_read():
    tensor = text_format.Parse("int_val: - # c\n 5 bool_val: [0x1, 00]", tfcodec.TensorProto())
    assert tensor == tfcodec.TensorProto(int_val=[-5], bool_val=[True, False])
    reserved = "skip_common_subexpression_elimination: true build_cost_model: 2"
    assert text_format.Parse(reserved, tfcodec.GraphOptions()).build_cost_model == 2


@pytest.mark.parametrize(
    ("name", "text", "line", "column", "words"),
    [
        ("GraphDef", "node {\n  nmae: 'a'\n}", 2, 3, 'no field named "nmae"; did you mean "name"?'),
        ("AttrValue", "type: DT_FLAOT", 1, 7, 'did you mean "DT_FLOAT"?'),
        ("NodeDef", "name: 'é' zebra: 1", 1, 11, 'no field named "zebra"'),
        ("NodeDef", "names: 'a'", 1, 1, 'did you mean "name"?'),
        ("NodeDef", "name 'a'", 1, 6, 'expected ":" after name, found a string'),
        ("NodeDef", "name: a", 1, 7, "a string in quotes"),
        ("NodeDef", "name: ['a']", 1, 7, "a string in quotes"),
        ("NodeDef", "name: \u201ca\u201d", 1, 7, "U+201C"),
        ("NodeDef", "name: 'a\nb'", 1, 9, "no closing quote"),
        ("NodeDef", r"name: 'C:\data'", 1, 10, "unknown escape"),
        ("NodeDef", r"name: '\377'", 1, 7, "not valid UTF-8"),
        ("NodeDef", r"name: '\ud83d\ude00'", 1, 8, "surrogate"),
        ("AttrValue", r"s: '\400'", 1, 5, r"up to \377"),
        ("NodeDef", "name: 'a' name: 'b'", 1, 11, "set twice"),
        ("NodeDef", "input: ['a',]", 1, 13, "a string in quotes"),
        ("NodeDef", "op: 'a',, name: 'b'", 1, 9, "a field name"),
        ("NodeDef", "1: 'a'", 1, 1, 'no field named "1"'),
        ("NodeDef", "[a.b]: 1", 1, 1, "no extension"),
        ("NodeDef", "op: 'a' \0", 1, 9, "U+0000"),
        ("NodeDef", b"\nop: '\xe9'", 2, 6, "not valid UTF-8"),
        ("NodeDef", "\nop: '\ud800'", 2, 6, "not valid UTF-8"),
        ("GraphDef", "node { >", 1, 8, 'a field name or "}"'),
        ("GraphDef", "}", 1, 1, "a field name"),
        ("GraphDef", "version: 2147483648", 1, 10, "out of range for version (int32)"),
        ("GraphDef", "version: 1.0", 1, 10, "an integer"),
        ("GraphDef", "version: 09", 1, 10, "an integer"),
        ("GraphDef", "version: 1version: 2", 1, 10, "an integer"),
        ("TensorProto", "uint32_val: -1", 1, 13, "out of range"),
        ("AttrValue", "f: 0x1", 1, 4, "a decimal number"),
        ("AttrValue", "f: 01", 1, 4, "a decimal number"),
        ("AttrValue", "b: 2", 1, 4, "true or false"),
        ("AttrValue", "i: 0 b: true", 1, 6, "the oneof tensorflow.AttrValue.value takes one"),
        ("CollectionDef", "any_list{value{[a/tensorflow.NodeDf]{}}}", 1, 16, "tensorflow.NodeDef"),
    ],
)
@pytest.mark.parametrize("padding", [0, 64], ids=["at_the_end", "before_more"])
def test_errors_give_the_place_and_the_cause(name, text, line, column, words, padding):
    space = b" " if isinstance(text, bytes) else " "
    with pytest.raises(text_format.ParseError) as caught:
        text_format.Parse(text + space * padding, getattr(tfcodec, name)())
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, tfcodec.Error)
    assert (error.line, error.column) == (error.GetLine(), error.GetColumn()) == (line, column)
    assert str(error).startswith(f"line {line}, column {column}: ") and words in str(error)


def test_a_text_cut_anywhere_is_read_or_refused():
    text = "node { name: 'a\\001' attr { key: 'f' value < list { f: [-1e3, inf] i: 0x1 } > } }"
    for end in range(1, len(text)):
        with pytest.raises(text_format.ParseError):
            text_format.Parse(text[:end], tfcodec.GraphDef())


def test_unknown_fields_of_any_shape_can_be_skipped():
    text = "a: -1.5e3 b { c: 'x' 'y'; d < [e.f]: G > } name: 'n' h: [1, {i: 2}] 9: 1"
    assert_read_alike("NodeDef", text, allow_unknown_field=True)
    node = text_format.Parse("[a.b] { c: 1 } op: 'o'", tfcodec.NodeDef(), True)
    assert node == tfcodec.NodeDef(op="o")


def test_merge_lets_later_values_win():
    text = "version: 1 version: 0 versions { producer: 2 min_consumer: 3 } versions { producer: 0 }"
    assert_read_alike("GraphDef", text, "Merge")
    assert_read_alike("AttrValue", "list { i: 1 } b: true list { i: 2 }", "Merge")
    assert_read_alike("NodeDef", "name: 'a' name: '' op: 'b' op: '' ''", "Merge")


@given(st.sampled_from(RICH_TYPES), st.sampled_from(["Parse", "Merge"]), st.data())
def test_a_message_with_contents_is_added_to_as_google_does(name, function, data):
    encodings = strategies.encodings(getattr(upb, name).DESCRIPTOR, odd=False)
    start, text = data.draw(encodings), str(getattr(tfcodec, name).FromString(data.draw(encodings)))
    ours, theirs = (it.FromString(start) for it in both(name))
    try:
        getattr(upb.text_format, function)(text, theirs, descriptor_pool=upb.POOL)
    except upb.text_format.ParseError:
        with pytest.raises(text_format.ParseError):
            getattr(text_format, function)(text, ours)
        assert ours.SerializeToString() == start
    else:
        assert as_upb_reads(getattr(text_format, function)(text, ours)) == as_upb_reads(theirs)


def test_merge_keeps_held_children_live():
    graph = tfcodec.GraphDef(versions={"producer": 1, "min_consumer": 2}, node=[{"name": "a"}])
    versions, nodes, library = graph.versions, graph.node, graph.library
    text_format.Merge("versions { producer: 0 } node {} library { function {} }", graph)
    assert (versions.producer, versions.min_consumer) == (0, 2)
    assert (len(nodes), len(library.function)) == (2, 1)


def test_lines_buffers_and_a_byte_order_mark_are_read():
    expected, text = tfcodec.NodeDef(name="é", op="b"), "\ufeffname: 'é' # c\r\nop: 'b'"
    for source in (text, text.encode(), bytearray(text.encode()), memoryview(text.encode())):
        assert text_format.Parse(source, tfcodec.NodeDef()) == expected
    for lines in (text.split("\n"), io.StringIO(text), io.BytesIO(text.encode())):
        assert text_format.ParseLines(lines, tfcodec.NodeDef()) == expected
    with pytest.raises(text_format.ParseError, match="line 3"):
        text_format.MergeLines(["op: 'a'\n", "op: 'b'\n", "?"], tfcodec.NodeDef())


@pytest.mark.parametrize("as_one_line", [False, True])
def test_unknown_fields_print_on_request(as_one_line):
    data = bytes.fromhex(
        "0a0161 a00607 a906ffffffffffffffff b20602080a ba0601ff c3060801c406 ca0600"
    )
    ours, theirs = (it.FromString(data) for it in both("NodeDef"))
    options = {"print_unknown_fields": True, "as_one_line": as_one_line}
    assert text_format.MessageToString(ours, **options) == google_text(theirs, **options)
    assert str(ours) == 'name: "a"\n'


@pytest.mark.parametrize(
    ("url", "value"),
    [
        ("x/no.Such", b"\x08\x01"),
        ("x/tensorflow.VersionDef", b"\xff"),
        ("x/tensorflow.VersionDef", b"\x78\x01"),
        ("] {\x1b/tensorflow.VersionDef", b""),
        ("tensorflow.VersionDef", b""),
    ],
)
def test_an_any_that_expanding_would_damage_keeps_its_bytes(url, value):
    message = Any(type_url=url, value=value)
    assert str(message).startswith("type_url: ")
    assert text_format.Parse(str(message), Any()) == message


def test_a_proto2_string_that_is_not_utf8_survives():
    info = tfcodec.GraphDebugInfo.FromString(b"\x0a\x04\xc3\xa9\xffa")
    assert str(info) == 'files: "é\\377a"\n'
    assert text_format.Parse(str(info), tfcodec.GraphDebugInfo()) == info


def test_a_formatter_is_asked_about_each_message():
    def formatter(message, indent, as_one_line):
        name = message.DESCRIPTOR.name
        short = name == "TensorShapeProto" or (name == "AttrEntry" and message.key == "b")
        return f"{name} {indent} {as_one_line}" if short else None

    ours, theirs = both("NodeDef", attr={"a": {"shape": {}}, "b": {"i": 1}})
    expected = google_text(theirs, message_formatter=formatter)
    assert text_format.MessageToString(ours, message_formatter=formatter) == expected
    with pytest.raises(ZeroDivisionError):
        text_format.MessageToString(ours, message_formatter=lambda *_: 1 / 0)


def test_the_print_functions_write_what_googles_do():
    def written(module, message):
        out, fields = io.StringIO(), message.DESCRIPTOR.fields_by_name
        module.PrintMessage(message, out, 2, as_one_line=True)
        module.PrintField(fields["dtype"], 0, out, 1)
        module.PrintField(fields["tensor_shape"], message.tensor_shape, out)
        module.PrintFieldValue(fields["float_val"], message.float_val[0], out)
        return out.getvalue(), module.MessageToBytes(message)

    ours, theirs = both("TensorProto", float_val=[0.1], tensor_shape={"dim": [{"size": 1}]})
    assert written(text_format, ours) == written(upb.text_format, theirs)


@pytest.mark.parametrize(
    "text",
    [
        'id: 3 name: "a"',
        'name: "a" output_info { dtype: DT_FLOAT size: 4 }',
        "control_input: 1 compute_cost: 2 control_input: [3, 4]",
        "input_info { preceding_node: 1 } output_info {} input_info {}",
        "id: 1 id: 2 output_info { shape { dim {} } shape { unknown_rank: true } }",
    ],
)
def test_the_order_of_fields_in_text_does_not_change_the_bytes(text):
    ours = text_format.Merge(text, tfcodec.CostGraphDef.Node())
    theirs = upb.text_format.Merge(text, upb.CostGraphDef.Node())
    assert ours.SerializeToString() == theirs.SerializeToString()
