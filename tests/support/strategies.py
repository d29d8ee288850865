"""Hypothesis strategies for field values and wire bytes, driven by Google's descriptors."""

import functools
import struct

from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import strategies as st

import oracle
import upb
import wire


def _integers(low, high):
    return st.integers(max(low, -2), 3) | st.sampled_from([low, high]) | st.integers(low, high)


_WORDS = st.sampled_from(["", "a", "b", "ab"])
_SCALARS = {
    Field.TYPE_INT32: _integers(-(2**31), 2**31 - 1),
    Field.TYPE_INT64: _integers(-(2**63), 2**63 - 1),
    Field.TYPE_SINT64: _integers(-(2**63), 2**63 - 1),
    Field.TYPE_UINT32: _integers(0, 2**32 - 1),
    Field.TYPE_UINT64: _integers(0, 2**64 - 1),
    Field.TYPE_FIXED64: _integers(0, 2**64 - 1),
    Field.TYPE_ENUM: st.integers(-1, 25),
    Field.TYPE_BOOL: st.booleans(),
    Field.TYPE_FLOAT: st.floats(width=32),
    Field.TYPE_DOUBLE: st.floats(),
    Field.TYPE_STRING: _WORDS | st.text(max_size=20) | _WORDS.map(lambda word: word * 70),
    Field.TYPE_BYTES: st.binary(max_size=20),
}
_FIXED = {
    Field.TYPE_FLOAT: (wire.FIXED32, "<f"),
    Field.TYPE_DOUBLE: (wire.FIXED64, "<d"),
    Field.TYPE_FIXED64: (wire.FIXED64, "<Q"),
}
_ANY_PAYLOADS = [
    "tensorflow.AttrValue",
    "tensorflow.VersionDef",
    "google.protobuf.BoolValue",
    "google.protobuf.Duration",
]
# The times that JSON has a form for.
_TIME_SECONDS = {
    "google.protobuf.Duration": (-315_576_000_000, 315_576_000_000),
    "google.protobuf.Timestamp": (-62_135_596_800, 253_402_300_799),
}


def scalars(field):
    """Python values that a scalar field takes."""
    return _SCALARS[field.type]


@st.composite
def _stray_fields(draw, numbers):
    """A field of any wire type and contents, under one of the given numbers."""
    number, value = draw(numbers), draw(_SCALARS[Field.TYPE_UINT64])
    return draw(
        st.sampled_from(
            [
                wire.integer(number, value),
                wire.tag(number, wire.FIXED64) + struct.pack("<Q", value),
                wire.tag(number, wire.FIXED32) + struct.pack("<I", value % 2**32),
                wire.delimited(number, b""),
                wire.group(number, wire.integer(1, value)),
            ]
        )
    )


def _number(draw, field, odd):
    """One number, without its tag."""
    if odd and field.type not in _FIXED and draw(st.integers(0, 7)) == 7:
        return wire.varint(draw(st.integers(0, 2**56 - 1)), padding=draw(st.integers(0, 2)))
    value = draw(scalars(field))
    if field.type in _FIXED:
        return struct.pack(_FIXED[field.type][1], value)
    return wire.varint(value << 1 ^ value >> 63 if field.type == Field.TYPE_SINT64 else value)


def _occurrence(draw, field, depth, odd):
    if field.message_type:
        inner = depth if oracle.is_map(field) else depth - 1
        return wire.delimited(field.number, draw(encodings(field.message_type, inner, odd)))
    if field.type in (Field.TYPE_STRING, Field.TYPE_BYTES):
        value = draw(scalars(field))
        return wire.delimited(field.number, value.encode() if isinstance(value, str) else value)
    if field.is_repeated and draw(st.booleans()):
        run = [_number(draw, field, odd) for _ in range(draw(st.integers(0, 4)))]
        return wire.delimited(field.number, b"".join(run))
    wire_type = _FIXED[field.type][0] if field.type in _FIXED else wire.VARINT
    return wire.tag(field.number, wire_type) + _number(draw, field, odd)


@st.composite
def _encodings(draw, descriptor, depth, odd):
    if descriptor.full_name == "google.protobuf.Any" and not odd:
        name = draw(st.sampled_from(_ANY_PAYLOADS))
        payload = draw(encodings(upb.message_type(name).DESCRIPTOR, 0, odd))
        return wire.delimited(1, f"type.googleapis.com/{name}".encode()) + wire.delimited(
            2, payload
        )
    if descriptor.full_name in _TIME_SECONDS and not odd:
        seconds = draw(_integers(*_TIME_SECONDS[descriptor.full_name]))
        nanos = draw(_integers(0, 999)) * draw(st.sampled_from([1, 10**3, 10**6, 1001001]))
        sign = -1 if seconds < 0 and descriptor.name == "Duration" else 1
        return wire.integer(1, seconds) + wire.integer(2, sign * nanos)
    fields = [field for field in descriptor.fields if depth > 0 or not field.message_type]
    parts = []
    if fields:
        for field in draw(st.lists(st.sampled_from(fields), max_size=2 + depth)):
            count = draw(st.integers(1, 3)) if field.is_repeated else 1
            parts += [_occurrence(draw, field, depth, odd) for _ in range(count)]
    if odd and not oracle.is_unstable_entry(descriptor) and draw(st.integers(0, 3)) == 3:
        numbers = st.sampled_from([1000, 2**29 - 1, *descriptor.fields_by_number])
        parts += draw(st.lists(_stray_fields(numbers), min_size=1, max_size=2))
    return b"".join(draw(st.permutations(parts)))


@functools.cache
def encodings(descriptor, depth=3, odd=True):
    """Valid wire bytes, with fields shuffled, repeated and split.

    `odd` adds what text and JSON cannot carry: unknown fields, declared fields with another
    wire type, and varints that are padded or too wide.
    """
    return _encodings(descriptor, depth, odd)


@st.composite
def damaged(draw, originals):
    """Bytes with a few pieces overwritten, inserted or cut out."""
    data = bytearray(draw(originals))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(data)))
        length = draw(st.sampled_from([1, 0, 2, len(data)]))
        data[start : start + length] = draw(
            st.binary(min_size=1, max_size=1) | st.binary(max_size=3)
        )
    return bytes(data)
