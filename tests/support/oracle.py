"""Comparisons between tfcodec's messages and Google's, whose classes are in `upb`."""

import functools
import struct

import upb

MESSAGE_NAMES = sorted(
    name for name, cls in upb.CLASSES.items() if not cls.DESCRIPTOR.GetOptions().map_entry
)


def canonical(message):
    return message.SerializeToString(deterministic=True)


def to_upb(message):
    """Google's reading of the bytes that a message serializes to."""
    return upb.message_type(message.DESCRIPTOR.full_name).FromString(message.SerializeToString())


def is_map(field):
    """Whether one of Google's field descriptors describes a map."""
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def usable_keys(google_map):
    """upb cannot look up a proto2 key that is not UTF-8, which reads as bytes."""
    return [key for key in google_map if not isinstance(key, bytes)]


def is_unstable_entry(descriptor):
    """Whether upb's bytes for this type of map entry can differ between processes.

    upb keeps an entry that has an unknown field as an unknown field of the map's owner. It encodes
    the entry anew for that, with any map inside the value in the order of its hash table.
    """
    return descriptor.GetOptions().map_entry and _reaches_map(descriptor)


@functools.cache
def _reaches_map(descriptor):
    seen = [descriptor]
    for message in seen:
        if any(map(is_map, message.fields)):
            return True
        seen += {field.message_type for field in message.fields} - {None, *seen}
    return False


def assert_same(ours, theirs, path="message"):
    """Read every field of both messages by attribute, and compare values, types and presence."""
    present = [field.name for field, _ in theirs.ListFields()]
    assert [field.name for field, _ in ours.ListFields()] == present, path
    for oneof in theirs.DESCRIPTOR.oneofs:
        assert ours.WhichOneof(oneof.name) == theirs.WhichOneof(oneof.name), path
    for field in theirs.DESCRIPTOR.fields:
        name = field.name
        here = f"{path}.{name}"
        mine, other = getattr(ours, name), getattr(theirs, name)
        if field.has_presence:
            assert ours.HasField(name) == theirs.HasField(name), here
        if is_map(field):
            assert len(mine) == len(other) and set(mine) == set(other), here
            for key in usable_keys(other):
                _assert_same_value(mine[key], other[key], f"{here}[{key!r}]")
        elif field.is_repeated:
            assert len(mine) == len(other), here
            for index, pair in enumerate(zip(mine, other, strict=True)):
                _assert_same_value(*pair, f"{here}[{index}]")
        elif field.message_type is None or name in present:
            _assert_same_value(mine, other, here)


def _assert_same_value(ours, theirs, path):
    if isinstance(theirs, upb.Message):
        assert_same(ours, theirs, path)
        return
    assert type(ours) is type(theirs), path
    if isinstance(theirs, float):
        assert struct.pack("d", ours) == struct.pack("d", theirs), path
    else:
        assert ours == theirs, path
