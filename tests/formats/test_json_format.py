"""JSON and dicts, against `google.protobuf.json_format` and the specification."""

import collections
import gc
import json
import math
import pickle
import random
import struct
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_text_format import RICH_TYPES, SMALL_BINARIES, as_upb_reads, both

import corpus
import oracle
import strategies
import tfcodec
import upb
from tfcodec import json_format
from tfcodec.google.protobuf import wrappers_pb2
from tfcodec.google.protobuf.any_pb2 import Any

FLAGS = [
    "preserving_proto_field_name",
    "use_integers_for_enums",
    "always_print_fields_with_no_presence",
    "unquote_int64_if_possible",
]
google, POOL = upb.json_format, {"descriptor_pool": upb.POOL}


def assert_read_alike(ours, theirs, text, **options):
    expected = as_upb_reads(google.Parse(text, theirs, **POOL, **options))
    copy = type(ours).FromString(ours.SerializeToString())
    assert as_upb_reads(json_format.Parse(text, ours, **options)) == expected
    assert as_upb_reads(json_format.ParseDict(json.loads(text), copy, **options)) == expected


@pytest.mark.parametrize("name", SMALL_BINARIES)
def test_real_files_give_googles_json_and_read_back(name):
    ours = corpus.parse(tfcodec, name)
    try:
        expected = google.MessageToDict(corpus.parse(upb, name), **POOL)
    except TypeError:
        with pytest.raises(json_format.SerializeToJsonError, match="unknown type"):
            json_format.MessageToDict(ours)
        return
    plain, text = json_format.MessageToDict(ours), json_format.MessageToJson(ours)
    assert plain == expected
    assert text == json.dumps(plain, indent=2)
    assert str(json_format.Parse(text, type(ours)())) == str(ours)
    assert str(json_format.ParseDict(plain, type(ours)())) == str(ours)


@given(st.sampled_from(RICH_TYPES), st.data())
def test_every_combination_of_options_prints_alike(name, data):
    encoded = data.draw(strategies.encodings(getattr(upb, name).DESCRIPTOR, odd=False))
    ours, theirs = (it.FromString(encoded) for it in both(name))
    options = {flag: data.draw(st.booleans()) for flag in FLAGS}
    assert json_format.MessageToDict(ours, **options) == google.MessageToDict(
        theirs, **POOL, **options
    )
    options["indent"] = data.draw(st.sampled_from([2, None, 0, -1, 30, "\t"]))
    options |= {"ensure_ascii": data.draw(st.booleans()), "sort_keys": True}
    assert json_format.MessageToJson(ours, **options) == google.MessageToJson(
        theirs, **POOL, **options
    )


def test_absent_fields_follow_the_present_ones_as_declared():
    ours, theirs = both("ConfigProto", log_device_placement=True)
    options = {"always_print_fields_with_no_presence": True}
    assert json_format.MessageToJson(ours, **options) == google.MessageToJson(theirs, **options)


def test_maps_are_in_order_of_key():
    job = tfcodec.JobDef(tasks={10: "", -1: "", 9: ""})
    assert list(json_format.MessageToDict(job)["tasks"]) == ["-1", "9", "10"]
    assert list(json.loads(json_format.MessageToJson(job, sort_keys=True))["tasks"]) == [
        "-1",
        "10",
        "9",
    ]


def test_floats_have_googles_values_and_survive():
    floats = [it for it in struct.unpack("<9000f", random.Random(1).randbytes(36_000)) if it == it]
    floats += [3.4028235e38, 1e-45, -0.0, math.inf, -math.inf, math.nan, 1e15]
    ours, theirs = both("TensorProto", float_val=floats, double_val=floats)
    assert json_format.MessageToDict(ours) == google.MessageToDict(theirs)
    assert json_format.MessageToJson(ours) == google.MessageToJson(theirs)
    assert json_format.Parse(json_format.MessageToJson(ours), tfcodec.TensorProto()) == ours


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("TensorProto", '{"int_val": [1, "-2", 1e2, "1e2", 100.0, -0, "2147483647", 4200e-2]}'),
        ("TensorProto", '{"int64Val": [-9223372036854775808, "9223372036854775807"]}'),
        ("TensorProto", '{"uint64Val": [18446744073709551615, "18446744073709551615"]}'),
        ("TensorProto", '{"floatVal": [1, "1.5", "NaN", "-Infinity", "inf", 1e-60, -0.0]}'),
        ("TensorProto", '{"stringVal": ["", "/+8=", "_-8", "YQ", "YQ==", "YWJj\\nZA=="]}'),
        ("TensorProto", '{"dtype": 1, "tensorShape": null, "intVal": null, "boolVal": []}'),
        ("TensorProto", '{"dtype": "-7"}'),
        ("NodeDef", '{"n\\u0061me": "\\ud83d\\ude00\\u0000/\\/", "attr": {"": {}}}'),
        ("AttrValue", '{"i": null, "b": false}'),
        ("JobDef", '{"tasks": {"-1": "a", "0": ""}}'),
        (
            "CollectionDef",
            '{"anyList": {"value": [{}, {"op": "o", "@type": "x/tensorflow.NodeDef"}]}}',
        ),
    ],
)
def test_every_spelling_reads_as_google_reads_it(name, text):
    assert_read_alike(*both(name), text)


def test_a_large_integer_with_a_point_is_not_rounded():
    value = json_format.Parse('{"i": 9007199254740993.0}', tfcodec.AttrValue())
    assert value.i == 9007199254740993


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Int64Value", -5),
        ("UInt32Value", 0),
        ("FloatValue", 0.1),
        ("BytesValue", b"\xff"),
        ("BoolValue", True),
        ("StringValue", ""),
    ],
)
def test_a_wrapper_is_its_bare_value_even_in_an_any(name, value):
    ours = getattr(wrappers_pb2, name)(value=value)
    for _ in range(3):
        text = json_format.MessageToJson(ours)
        assert text == google.MessageToJson(oracle.to_upb(ours), **POOL)
        assert json_format.Parse(text, type(ours)()) == ours
        assert json_format.ParseDict(json_format.MessageToDict(ours), type(ours)()) == ours
        inner, ours = ours, Any()
        ours.Pack(inner)


@pytest.mark.parametrize(
    ("name", "text", "path", "words"),
    [
        ("GraphDef", '{"node": [{}, {"nmae": 1}]}', "node[1]", 'did you mean "name"?'),
        ("TensorProto", '{"tensor_shap": {}}', "", 'did you mean "tensor_shape"?'),
        ("NodeDef", '{"attr": {"T": {"type": "float"}}}', 'attr["T"].type', '"DT_FLOAT"?'),
        ("NodeDef", '{"\\u001b[2J": 1}', "", '"\\u{1b}[2J"'),
        ("NodeDef", '{"name": 1}', "name", "expected a string, found 1"),
        ("NodeDef", '{"input": "a"}', "input", "expected an array"),
        ("NodeDef", '{"input": [null]}', "input[0]", "cannot hold null"),
        ("NodeDef", '{"attr": {"a": null}}', 'attr["a"]', "cannot hold null"),
        ("NodeDef", '{"attr": []}', "attr", "expected an object"),
        ("NodeDef", "[]", "", "an object for tensorflow.NodeDef"),
        ("NodeDef", "null", "", "found null"),
        ("GraphDef", '{"version": 2147483648}', "version", "out of range"),
        ("GraphDef", '{"version": 1.5}', "version", "an integer"),
        ("GraphDef", '{"version": ""}', "version", "an integer"),
        ("GraphDef", '{"version": " 1"}', "version", "an integer"),
        ("GraphDef", '{"version": true}', "version", "an integer"),
        ("AttrValue", '{"f": 3.5e38}', "f", "out of range"),
        ("AttrValue", '{"f": "nan"}', "f", '"NaN"'),
        ("AttrValue", '{"b": "true"}', "b", "true or false"),
        ("AttrValue", '{"s": "a*b="}', "s", "base64"),
        ("AttrValue", '{"i": 0, "b": true}', "", "oneof"),
        ("TensorProto", '{"intVal": [], "int_val": []}', "", "given twice"),
        ("JobDef", '{"tasks": {"a": ""}}', "tasks", "an integer"),
        ("JobDef", '{"tasks": {"1": "", "2": "", "1.0": ""}}', "tasks", '"1" is given twice'),
        ("CollectionDef", '{"anyList": {"value": [{"a": 1}]}}', "anyList.value[0]", '"@type"'),
        ("CollectionDef", '{"anyList": {"value": [{"@type": "x/y"}]}}', "anyList.value[0]", "x/y"),
    ],
)
def test_errors_give_the_path_and_the_cause(name, text, path, words):
    for parse, source in [(json_format.Parse, text), (json_format.ParseDict, json.loads(text))]:
        with pytest.raises(json_format.ParseError) as caught:
            parse(source, getattr(tfcodec, name)())
        error = pickle.loads(pickle.dumps(caught.value))
        assert isinstance(error, tfcodec.Error)
        assert error.path == path and path in str(error) and words in str(error)


@pytest.mark.parametrize(
    ("text", "line", "column", "words"),
    [
        ('{"op": "é",\n  "nmae": 1}', 2, 3, "no field"),
        ('{\n"op":  1}', 2, 8, "a string"),
        ('{"op": "a", "op": "b"}', 1, 13, "given twice"),
        ('{"op": "a",}', 1, 12, "trailing comma"),
        ('{"op": "a"} {}', 1, 13, "trailing characters"),
        ('{// why\n"op": "a"}', 1, 2, "no comments"),
        ("{'op': 'a'}", 1, 2, "double quotes"),
        ('{"attr": {"a": {"f": NaN}}}', 1, 22, "in quotes"),
        ("", 1, 1, "invalid JSON"),
        (b'{"op": "\xe9"}', 1, 9, "UTF-8"),
    ],
)
def test_errors_in_a_text_give_the_line_and_column(text, line, column, words):
    with pytest.raises(json_format.ParseError, match=words) as caught:
        json_format.Parse(text, tfcodec.NodeDef())
    assert (caught.value.line, caught.value.column) == (line, column)


def test_a_text_cut_anywhere_is_refused_and_changes_nothing():
    text = (
        '{"input": ["é\\u00e9"], "attr": {"f": {"list": {"f": [-1e3], "b": [true]}}}, "op": null}'
    )
    node = tfcodec.NodeDef(op="o", input=["a"])
    for end in range(len(text)):
        with pytest.raises(json_format.ParseError):
            json_format.Parse(text[:end], node)
    assert node == tfcodec.NodeDef(op="o", input=["a"])


def test_unknown_keys_and_enum_names_can_be_ignored():
    text = '{"x": {"y": [1, {"z": null}]}, "list": {"type": ["DT_BOOL", "NEW", 1]}, "type": null}'
    assert_read_alike(*both("AttrValue"), text, ignore_unknown_fields=True)


@given(st.sampled_from(RICH_TYPES), st.booleans(), st.data())
def test_a_message_with_contents_is_updated_as_google_does(name, with_zeros, data):
    encodings = strategies.encodings(getattr(upb, name).DESCRIPTOR, odd=False)
    start, update = data.draw(encodings), getattr(tfcodec, name).FromString(data.draw(encodings))
    plain = json_format.MessageToDict(update, with_zeros)
    plain[data.draw(st.sampled_from(update.DESCRIPTOR.fields)).json_name] = None
    text = json.dumps(plain).replace("3.4028235e+38", "1")  # which Google writes but refuses
    assert_read_alike(*(it.FromString(start) for it in both(name)), text)


def test_held_submessages_stay_live_while_their_lists_are_replaced():
    graph = tfcodec.GraphDef(versions={"producer": 1, "min_consumer": 2, "bad_consumers": [3]})
    versions = graph.versions
    json_format.Parse('\ufeff{"versions": {"producer": 0, "badConsumers": [4]}}', graph)
    assert versions == tfcodec.VersionDef(min_consumer=2, bad_consumers=[4])


def test_dicts_may_hold_what_python_code_puts_there():
    plain = collections.OrderedDict(
        int_val=(np.int32(1), 2.0),
        floatVal=[np.float32(0.5), 2**70],
        boolVal=[np.True_],
        tensorContent=b"YQ==",
        tensorShape=types.MappingProxyType({"unknownRank": True}),
    )
    assert json_format.ParseDict(plain, tfcodec.TensorProto()) == tfcodec.TensorProto(
        int_val=[1, 2],
        float_val=[0.5, 2.0**70],
        bool_val=[True],
        tensor_content=b"a",
        tensor_shape={"unknown_rank": True},
    )
    assert json_format.ParseDict({"tasks": {1: "a"}}, tfcodec.JobDef()).tasks == {1: "a"}


@pytest.mark.parametrize(
    "plain", [{"i": {1}}, {"i": 10**400}, {"f": math.nan}, {1: 1}, {"placeholder": "\ud800"}]
)
def test_python_values_that_are_not_json_are_refused(plain):
    with pytest.raises(json_format.ParseError):
        json_format.ParseDict(plain, tfcodec.AttrValue())


def test_a_value_may_change_its_dict_or_raise_while_it_is_read():
    class Meddler:
        def __index__(self):
            plain.clear()
            return 3 // divisor

    plain, divisor = {"producer": Meddler(), "minConsumer": 1}, 1
    assert json_format.ParseDict(plain, tfcodec.VersionDef()) == tfcodec.VersionDef(producer=3)
    plain, divisor = {"producer": Meddler()}, 0
    with pytest.raises(ZeroDivisionError):
        json_format.ParseDict(plain, tfcodec.VersionDef())


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (Any(type_url="x/no.Such"), "unknown type"),
        (Any(type_url="x/tensorflow.VersionDef", value=b"\xff"), "invalid"),
        (tfcodec.GraphDebugInfo.FromString(b"\x0a\x01\xff"), r"files\[0\].*UTF-8"),
    ],
)
def test_a_message_without_json_is_refused(message, words):
    for convert in (json_format.MessageToJson, json_format.MessageToDict):
        with pytest.raises(json_format.SerializeToJsonError, match=words):
            convert(message)
    assert gc.isenabled()


def test_the_order_of_keys_does_not_change_the_bytes():
    data = corpus.read("mlp.CostGraphDef.pb")
    text = json_format.MessageToJson(tfcodec.CostGraphDef.FromString(data), sort_keys=True)
    assert json_format.Parse(text, tfcodec.CostGraphDef()).SerializeToString() == data
    assert (
        json_format.ParseDict(json.loads(text), tfcodec.CostGraphDef()).SerializeToString() == data
    )
