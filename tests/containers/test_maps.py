"""Maps of scalars and of messages."""

import copy
import pickle

import pytest

import oracle
import tfcodec
import upb


def counts(pb, **entries):
    data = pb.ConfigProto(device_count=entries).SerializeToString()
    return pb.ConfigProto.FromString(data).device_count


def attrs(pb, **entries):
    data = pb.NodeDef(attr={key: {"i": i} for key, i in entries.items()}).SerializeToString()
    return pb.NodeDef.FromString(data).attr


both_kinds = pytest.mark.parametrize("make", [counts, attrs])


@both_kinds
def test_indexing_inserts_a_missing_key_and_get_does_not(pb, make):
    entries = make(pb)
    assert (entries.get("a"), entries.get("a", 7), "a" in entries) == (None, 7, False)
    assert not entries
    assert entries["a"] == (0 if make is counts else pb.AttrValue())
    assert list(entries) == ["a"]


@both_kinds
def test_a_map_reads_and_compares_like_a_dict(pb, make):
    entries = make(pb, a=1, b=2)
    plain = {"a": entries["a"], "b": entries["b"]}
    assert dict(entries) == dict(entries.items()) == plain
    assert entries == plain and entries == make(pb, b=2, a=1) and entries != make(pb, a=1)
    assert entries.keys() == {"a", "b"}
    assert list(entries.values()) == [plain[key] for key in entries]
    assert len(entries) == len(entries.items()) == 2


@both_kinds
def test_entries_are_removed(pb, make):
    entries, original = make(pb, a=1, b=2, c=3, d=4), make(pb, a=1, b=2, c=3, d=4)
    del entries["a"]
    assert entries.pop("b") == original["b"]
    key, value = entries.popitem()
    assert value == original[key]
    assert set(entries) == {"c", "d"} - {key}
    entries.clear()
    assert len(entries) == 0
    with pytest.raises(KeyError):
        del entries["a"]
    with pytest.raises(KeyError):
        entries.popitem()


@both_kinds
def test_pop_of_a_missing_key_gives_the_default_or_an_error(make):
    entries = make(tfcodec)
    assert entries.pop("a", 7) == 7
    assert entries.pop("a", None) is None
    with pytest.raises(KeyError):
        entries.pop("a")
    assert len(entries) == 0


@both_kinds
def test_keys_are_type_checked(pb, make):
    entries = make(pb, a=1)
    assert entries[b"a"] == entries["a"]
    assert 1 not in make(pb)
    with pytest.raises(TypeError):
        entries[1]
    with pytest.raises(TypeError):
        entries.get(None)


@both_kinds
def test_a_key_of_another_type_is_not_in_a_map(make):
    assert 1 not in make(tfcodec, a=1)


def test_integer_keys_are_range_checked(pb):
    ids = pb.FunctionDef().resource_arg_unique_id
    ids[2**32 - 1] = 1
    with pytest.raises(ValueError):
        ids[-1] = 1
    assert ids == {2**32 - 1: 1}


@both_kinds
def test_inserting_while_iterating_is_an_error(pb, make):
    entries = make(pb, a=1, b=2)
    with pytest.raises(RuntimeError):
        for key in entries:
            entries[key + "x"]


def test_a_scalar_map_is_written_like_a_dict(pb):
    entries = counts(pb, a=1)
    entries["a"] += 1
    entries.update({"b": 3}, c=4)
    entries.update([("d", 5)])
    assert (entries.setdefault("a", 9), entries.setdefault("e", 6)) == (2, 6)
    assert entries == {"a": 2, "b": 3, "c": 4, "d": 5, "e": 6}
    with pytest.raises(ValueError):
        entries.setdefault("f")


def test_a_failed_write_changes_nothing():
    entries = counts(tfcodec, a=1)
    with pytest.raises(TypeError):
        entries["b"] = "x"
    with pytest.raises(TypeError):
        entries.update({"a": 2, "b": "x"})
    assert entries == {"a": 1}


def test_message_values_are_created_and_never_assigned(pb):
    entries = attrs(pb)
    with pytest.raises(ValueError):
        entries["a"] = pb.AttrValue()
    with pytest.raises(ValueError):
        entries.update({"a": pb.AttrValue()})
    with pytest.raises(NotImplementedError):
        entries.setdefault("a", pb.AttrValue())
    entries.get_or_create("a").i = 1
    assert entries == attrs(pb, a=1)


@both_kinds
def test_merging_maps_overwrites_shared_keys(pb, make):
    entries = make(pb, a=1, b=2)
    entries.MergeFrom(make(pb, b=3, c=4))
    assert entries == make(pb, a=1, b=3, c=4)


def test_merging_replaces_a_message_value_whole(pb):
    node, other = (pb.NodeDef(attr={"k": {"list": {"i": [i]}}}) for i in (1, 2))
    node.MergeFrom(other)
    assert node.attr["k"].list.i == [2]
    node.attr.MergeFrom(other.attr)
    assert node.attr["k"].list.i == [2]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("JobDef", {"tasks": dict.fromkeys([0, 1, -1, -(2**31), 5, 2**31 - 1, -7], "")}),
        ("GraphDebugInfo", {"frames_by_id": {key: {} for key in (0, 2**63, 5, 2**64 - 1, 2**32)}}),
    ],
)
def test_integer_keys_have_upbs_deterministic_order(name, fields):
    ours, theirs = (getattr(library, name)(**fields) for library in (tfcodec, upb))
    assert oracle.canonical(ours) == oracle.canonical(theirs)


def test_a_map_keeps_wire_and_insertion_order():
    keys = [f"key{i * 37 % 101}" for i in range(101)]
    data = tfcodec.ConfigProto(device_count=dict.fromkeys(keys, 1)).SerializeToString()
    config = tfcodec.ConfigProto.FromString(data)
    assert list(config.device_count) == keys
    config.device_count[keys[5]] = 2
    del config.device_count[keys[0]]
    config.device_count[keys[0]] = 3
    again = tfcodec.ConfigProto.FromString(config.SerializeToString())
    assert list(config.device_count) == list(again.device_count) == keys[1:] + keys[:1]


@both_kinds
@pytest.mark.parametrize("duplicate", [copy.deepcopy, pickle.dumps])
def test_a_map_is_neither_deep_copied_nor_pickled(pb, make, duplicate):
    with pytest.raises((TypeError, pickle.PickleError)):
        duplicate(make(pb, a=1))


def test_a_map_prints_like_a_dict(pb):
    assert repr(counts(pb, a=1)) == "{'a': 1}"
