"""Which values each kind of field takes, by assignment and by constructor."""

import enum
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import tfcodec


class Small(enum.IntEnum):
    TWO = 2


ACCEPTED = {
    "i": [(2, 2), (Small.TWO, 2), (np.int8(2), 2), (np.uint64(2), 2), (np.array(2), 2)],
    "b": [(True, True), (0, False), (-7, True), (np.True_, True), (np.int64(2), True)],
    "f": [
        (1, 1.0),
        (True, 1.0),
        (np.float16(0.5), 0.5),
        (np.float64(0.5), 0.5),
        (np.int32(3), 3.0),
        (Decimal("0.5"), 0.5),
        (Fraction(1, 4), 0.25),
        (0.1, 0.10000000149011612),
        (1e39, math.inf),
        (-1e39, -math.inf),
        (1e-50, 0.0),
    ],
    "placeholder": [("é\0", "é\0"), (np.str_("a"), "a"), ("é".encode(), "é")],
    "s": [(b"\xff", b"\xff"), (np.bytes_(b"a"), b"a")],
    "type": [(9999, 9999), (-(2**31), -(2**31)), (np.int64(3), 3), ("DT_INT32", 3), (Small.TWO, 2)],
}
REFUSED = {
    ("i", TypeError): [True, np.True_, 1.0, Decimal(1), "1", None, np.array([1])],
    ("i", ValueError): [2**63, -(2**63) - 1, 10**400],
    ("b", TypeError): [1.0, "x", None],
    ("f", TypeError): ["1", None, 1j, np.array(1.0), np.array([1.0])],
    ("f", OverflowError): [10**400],
    ("placeholder", UnicodeDecodeError): [b"\xff"],
    ("placeholder", UnicodeEncodeError): ["\ud800"],
    ("placeholder", TypeError): [bytearray(b"a"), memoryview(b"a"), 1, None],
    ("s", TypeError): ["a", bytearray(b"a"), memoryview(b"a"), np.zeros(1, np.uint8), None],
    ("type", ValueError): ["DT_MISSING", 2**31, -(2**31) - 1],
    ("type", TypeError): [True, 1.0, b"DT_FLOAT"],
}
accepted = pytest.mark.parametrize(
    ("name", "given", "read"), [(name, *pair) for name in ACCEPTED for pair in ACCEPTED[name]]
)
refused = pytest.mark.parametrize(
    ("name", "error", "given"),
    [(*key, value) for key in REFUSED for value in REFUSED[key]],
    ids=lambda value: repr(value)[:20] if isinstance(value, int) else None,
)


def repeated_like(pb, name):
    return pb.NodeDef().input if name == "placeholder" else getattr(pb.AttrValue().list, name)


@accepted
def test_an_accepted_value_reads_back_as_a_plain_one(pb, name, given, read):
    assigned, repeated = pb.AttrValue(), repeated_like(pb, name)
    setattr(assigned, name, given)
    repeated.append(given)
    repeated.extend([given])
    built = pb.AttrValue(**{name: given})
    for value in (getattr(assigned, name), getattr(built, name), *repeated):
        assert (type(value), value) == (type(read), read)


@refused
def test_a_wrong_value_is_refused(pb, name, error, given):
    with pytest.raises(error):
        setattr(pb.AttrValue(), name, given)
    with pytest.raises(error):
        repeated_like(pb, name).append(given)


@refused
def test_a_refused_value_changes_nothing(name, error, given):
    value = tfcodec.AttrValue(func={"name": "f"})
    with pytest.raises(error):
        setattr(value, name, given)
    assert value == tfcodec.AttrValue(func={"name": "f"})


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("int_val", -(2**31), 2**31 - 1),
        ("int64_val", -(2**63), 2**63 - 1),
        ("uint32_val", 0, 2**32 - 1),
        ("uint64_val", 0, 2**64 - 1),
    ],
)
def test_integers_take_their_whole_range_and_no_more(pb, name, low, high):
    tensor = pb.TensorProto(**{name: [low, high]})
    assert getattr(pb.TensorProto.FromString(tensor.SerializeToString()), name) == [low, high]
    for outside in (low - 1, high + 1):
        with pytest.raises(ValueError):
            getattr(tensor, name).append(outside)


@pytest.mark.parametrize(
    ("name", "value"), [("experimental_type", None), ("input", []), ("attr", {}), ("missing", 1)]
)
def test_only_scalar_fields_can_be_assigned(pb, name, value):
    with pytest.raises(AttributeError):
        setattr(pb.NodeDef(), name, pb.FullTypeDef() if value is None else value)


def test_a_field_cannot_be_deleted(pb):
    with pytest.raises(AttributeError):
        del pb.NodeDef(name="n").name


def test_an_unknown_attribute_cannot_be_read(pb):
    with pytest.raises(AttributeError, match="missing"):
        _ = pb.NodeDef().missing


def test_a_field_name_made_at_run_time_works(pb):
    node, name = pb.NodeDef(), "".join(["dev", "ice"])
    setattr(node, name, "cpu")
    assert getattr(node, name) == pb.NodeDef(**{name: "cpu"}).device == "cpu"


def test_a_proto2_string_with_bad_utf8_reads_as_bytes(pb):
    assert list(pb.GraphDebugInfo.FromString(b"\x0a\x01\xff\x0a\x01a").files) == [b"\xff", "a"]
    assert pb.GraphDebugInfo.FileLineCol.FromString(b"\x22\x01\xff").func == b"\xff"


def test_the_constructor_takes_dicts_and_enum_names(pb):
    graph = pb.GraphDef(node=[{"attr": {"T": {"type": "DT_HALF"}}}], versions={"producer": 1})
    assert graph.node[0].attr["T"].type == pb.DT_HALF
    assert graph.versions.producer == 1


def test_the_constructor_copies_messages(pb):
    value, versions = pb.AttrValue(i=1), pb.VersionDef(producer=1)
    node = pb.NodeDef(attr={"k": value})
    graph = pb.GraphDef(node=[node], versions=versions)
    value.i = versions.producer = 2
    assert node.attr["k"].i == 1
    node.attr["k"].i = 3
    assert (graph.node[0].attr["k"].i, graph.versions.producer) == (1, 1)


def test_the_constructor_takes_containers_and_iterables(pb):
    node = pb.NodeDef(input=(name for name in "ab"), attr={"k": {"i": 1}})
    assert pb.NodeDef(input=node.input, attr=node.attr) == node
    assert pb.NodeDef(input="abc").input == ["a", "b", "c"]
    graph = pb.GraphDef(node=(node,))
    assert pb.GraphDef(node=graph.node) == graph


def test_the_constructor_skips_none_and_sets_an_empty_dict(pb):
    graph = pb.GraphDef(node=None, version=None, library=None, versions={})
    assert graph.SerializeToString() == b"\x22\x00"


def test_the_last_keyword_of_a_oneof_wins(pb):
    assert pb.AttrValue(i=1, s=b"").WhichOneof("value") == "s"
    assert pb.AttrValue(func={}, i=1).WhichOneof("value") == "i"
    assert pb.AttrValue(i=1, func={}).WhichOneof("value") == "func"


@pytest.mark.parametrize("value", [1, None])
def test_the_constructor_refuses_an_unknown_keyword(pb, value):
    with pytest.raises(ValueError, match="missing"):
        pb.NodeDef(missing=value)


@pytest.mark.parametrize(
    "build",
    [
        lambda pb: pb.NodeDef("name"),
        lambda pb: pb.GraphDef(versions=pb.NodeDef()),
        lambda pb: pb.GraphDef(node=[pb.VersionDef()]),
        lambda pb: pb.GraphDef(node=[None]),
        lambda pb: pb.NodeDef(input=[None]),
        lambda pb: pb.NodeDef(attr=[("k", pb.AttrValue())]),
    ],
)
def test_the_constructor_refuses_a_wrong_type(pb, build):
    with pytest.raises(TypeError):
        build(pb)
