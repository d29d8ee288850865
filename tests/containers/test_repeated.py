"""Repeated fields, of scalars and of messages."""

import copy
import pickle

import numpy as np
import pytest

import tfcodec


def numbers(pb, values):
    data = pb.TensorProto(int_val=values).SerializeToString()
    return pb.TensorProto.FromString(data).int_val


def dims(pb, values):
    data = pb.TensorShapeProto(dim=[{"size": size} for size in values]).SerializeToString()
    return pb.TensorShapeProto.FromString(data).dim


def sizes(dims):
    return [dim.size for dim in dims]


SLICES = [np.s_[:], np.s_[1:3], np.s_[-2:], np.s_[3:1], np.s_[::2], np.s_[::-1], np.s_[4:0:-2]]
EDITS = [
    lambda items, new: items.append(new),
    lambda items, new: items.extend([new, new]),
    lambda items, new: items.extend(iter([new])),
    lambda items, new: items.insert(1, new),
    lambda items, new: items.insert(-1, new),
    lambda items, new: items.insert(99, new),
    lambda items, new: items.insert(-99, new),
    lambda items, _: items.pop(),
    lambda items, _: items.pop(-2),
    lambda items, _: items.remove(items[3]),
    lambda items, _: items.clear(),
    lambda items, _: items.reverse(),
    lambda items, _: items.__delitem__(-1),
    *[lambda items, _, part=part: items.__delitem__(part) for part in SLICES],
]


@pytest.mark.parametrize("edit", EDITS)
def test_edits_do_what_they_do_to_a_list(pb, edit):
    expected = [3, 1, 4, 1, 5]
    scalars, messages = numbers(pb, expected), dims(pb, expected)
    edit(expected, 9)
    edit(scalars, 9)
    edit(messages, pb.TensorShapeProto.Dim(size=9))
    assert list(scalars) == sizes(messages) == expected
    assert len(scalars) == len(messages) == len(expected)


@pytest.mark.parametrize("part", SLICES)
def test_a_slice_is_a_list(pb, part):
    values = [3, 1, 4, 1, 5]
    scalars, messages = numbers(pb, values)[part], dims(pb, values)[part]
    assert type(scalars) is type(messages) is list
    assert scalars == sizes(messages) == values[part]


def test_a_slice_holds_live_children(pb):
    items = dims(pb, [1, 2])
    items[1:][0].size = 7
    assert sizes(items) == [1, 7]


def test_scalars_are_set_by_index_and_slice(pb):
    items = numbers(pb, [1, 2, 3, 4])
    items[-1] = 9
    items[:2] = [5, 6, 7]
    items[::2] = [0, 0, 0]
    assert items == [0, 6, 0, 3, 0]
    with pytest.raises(ValueError):
        items[::2] = [1]


def test_messages_cannot_be_set_by_index_or_slice(pb):
    items = dims(pb, [1, 2])
    with pytest.raises(TypeError):
        items[0] = items[1]
    with pytest.raises(TypeError):
        items[:1] = [items[1]]


@pytest.mark.filterwarnings("ignore:pop index out of range")
@pytest.mark.parametrize("make", [numbers, dims])
def test_a_missing_element_is_an_error(pb, make):
    items = make(pb, [1, 2])
    for index in (2, -3):
        with pytest.raises(IndexError):
            items[index]
        with pytest.raises(IndexError):
            del items[index]
    with pytest.raises(TypeError):
        items["0"]
    with pytest.raises(ValueError):
        items.remove(make(pb, [3])[0])
    with pytest.raises(IndexError):
        make(pb, []).pop()


@pytest.mark.parametrize("make", [numbers, dims])
def test_pop_past_the_end_is_an_error(make):
    items = make(tfcodec, [1, 2])
    with pytest.raises(IndexError):
        items.pop(99)
    assert len(items) == 2


@pytest.mark.parametrize("make", [numbers, dims])
def test_a_field_reads_and_compares_like_a_list(pb, make):
    items = make(pb, [1, 2])
    assert items == list(items) and items == make(pb, [1, 2]) and items != make(pb, [2, 1])
    assert items != tuple(items)
    assert make(pb, [2])[0] in items and make(pb, [3])[0] not in items
    assert list(reversed(items)) == list(items)[::-1]
    assert items[np.int64(1)] == items[1]
    assert items and not make(pb, [])


@pytest.mark.parametrize("make", [numbers, dims])
def test_a_field_has_all_of_mutable_sequence(make):
    items = same = make(tfcodec, [1, 2, 1])
    assert (items.index(items[1]), items.index(items[0], 1), items.count(items[0])) == (1, 2, 2)
    with pytest.raises(ValueError):
        items.index(items[1], 0, 1)
    items += make(tfcodec, [3])
    assert items is same
    assert items == make(tfcodec, [1, 2, 1, 3])


def test_augmented_assignment_extends_a_field_of_a_message():
    node = tfcodec.NodeDef(input=["a"])
    node.input += ["b"]
    assert node.input == ["a", "b"]


@pytest.mark.parametrize("make", [numbers, dims])
@pytest.mark.parametrize("method", ["extend", "MergeFrom"])
def test_extending_a_field_by_itself_doubles_it(make, method):
    items = make(tfcodec, [1, 2])
    getattr(items, method)(items)
    assert items == make(tfcodec, [1, 2, 1, 2])


@pytest.mark.parametrize("make", [numbers, dims])
def test_a_failed_extend_adds_nothing(make):
    def broken():
        yield items[0]
        raise KeyError

    items = make(tfcodec, [1])
    with pytest.raises(TypeError):
        items.extend([items[0], "x"])
    with pytest.raises(KeyError):
        items.extend(broken())
    assert items == make(tfcodec, [1])


def test_a_failed_slice_assignment_changes_nothing():
    items = numbers(tfcodec, [1, 2])
    with pytest.raises(TypeError):
        items[:] = [3, "x"]
    assert items == [1, 2]


def test_a_failed_add_adds_nothing(pb):
    items = dims(pb, [1])
    with pytest.raises(TypeError):
        items.add(size=2, name=3)
    assert sizes(items) == [1]


def test_sorting_is_stable_and_takes_key_and_reverse(pb):
    values = [13, 21, 11, 22]
    scalars, messages = numbers(pb, values), dims(pb, values)
    scalars.sort(key=lambda value: value // 10, reverse=True)
    messages.sort(key=lambda dim: dim.size // 10, reverse=True)
    assert scalars == sizes(messages) == [21, 22, 13, 11]
    scalars.sort()
    assert scalars == sorted(values)
    with pytest.raises(TypeError):
        messages.sort()


def test_append_copies_and_returns_the_stored_message(pb):
    items, dim = dims(pb, []), pb.TensorShapeProto.Dim(size=1)
    stored = items.append(dim)
    assert stored is items[0] and stored is not dim
    dim.size = 2
    assert sizes(items) == [1]


def test_append_refuses_a_dict_or_another_type(pb):
    for wrong in ({"size": 1}, pb.NodeDef(), None):
        with pytest.raises(TypeError):
            dims(pb, []).append(wrong)


def test_extend_refuses_none_and_splits_a_string(pb):
    inputs = pb.NodeDef().input
    for items in (inputs, dims(pb, [])):
        with pytest.raises(TypeError):
            items.extend(None)
    inputs.extend("abc")
    assert inputs == ["a", "b", "c"]


def test_an_iterator_sees_elements_added_meanwhile(pb):
    items, seen = dims(pb, [1]), []
    for dim in items:
        seen.append(dim.size)
        if dim.size < 3:
            items.add(size=dim.size + 1)
    assert seen == [1, 2, 3]


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", ">i4", "i8", "u8"])
def test_an_integer_array_extends_an_integer_field(pb, dtype):
    items = numbers(pb, [])
    items.extend(np.arange(6).astype(dtype)[::-2])
    assert items == [5, 3, 1]


@pytest.mark.parametrize(
    ("array", "error"),
    [
        (np.array([1, 2**31]), ValueError),
        (np.array([1.0]), TypeError),
        (np.array([True]), TypeError),
        (np.ones((2, 2), np.int32), TypeError),
    ],
)
def test_an_unfit_array_is_refused(pb, array, error):
    items = numbers(pb, [])
    with pytest.raises(error):
        items.extend(array)
    assert items == []


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        ("float_val", np.float32),
        ("double_val", np.float64),
        ("int_val", np.int32),
        ("int64_val", np.int64),
        ("uint32_val", np.uint32),
        ("uint64_val", np.uint64),
        ("bool_val", np.bool_),
    ],
)
def test_a_field_converts_to_a_writable_array_of_its_own_type(pb, name, dtype):
    items = getattr(pb.TensorProto(**{name: [1, 0]}), name)
    array = np.asarray(items)
    assert (array.dtype, array.tolist()) == (dtype, [1, 0])
    array[0] = 0
    assert items == [1, 0]
    assert np.asarray(items, dtype=np.float16).dtype == np.float16


@pytest.mark.parametrize("make", [numbers, dims])
def test_a_field_is_deep_copied_but_not_pickled(pb, make):
    items = make(pb, [1, 2])
    duplicate = copy.deepcopy(items)
    del items[0]
    assert duplicate == make(pb, [1, 2])
    with pytest.raises((TypeError, pickle.PickleError)):
        pickle.dumps(items)


def test_a_field_prints_like_a_list(pb):
    assert repr(pb.NodeDef(input=["a"]).input) == "['a']"
