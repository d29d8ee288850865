"""Wire bytes with a random value in every field of a type, from Google's descriptors."""

import struct

from google.protobuf.descriptor import FieldDescriptor as Field

import oracle
import upb
import wire

_FIXED = {Field.TYPE_FLOAT: (wire.FIXED32, "<f"), Field.TYPE_DOUBLE: (wire.FIXED64, "<d")}


def _record(field, rng, depth):
    number = field.number
    if field.message_type:
        inner = depth if oracle.is_map(field) else depth - 1
        return wire.delimited(number, filled(field.message_type, rng, inner))
    if field.type == Field.TYPE_STRING:
        return wire.delimited(number, "".join(rng.choices('ab"é\n', k=rng.randrange(5))).encode())
    if field.type == Field.TYPE_BYTES:
        return wire.delimited(number, rng.randbytes(rng.randrange(5)))
    if field.type in _FIXED:
        wire_type, layout = _FIXED[field.type]
        return wire.tag(number, wire_type) + struct.pack(layout, rng.uniform(-1e6, 1e6))
    if field.type == Field.TYPE_FIXED64:
        return wire.tag(number, wire.FIXED64) + rng.randbytes(8)
    if field.enum_type:
        return wire.integer(number, rng.choice(field.enum_type.values).number)
    return wire.integer(number, rng.getrandbits(rng.choice([1, 7, 20, 45, 64])))


def filled(descriptor, rng, depth=1):
    """Every field, in any order, in a form that text and JSON carry too.

    Submessages are filled `depth` levels down. Of a oneof's members the last one counts.
    """
    if descriptor.full_name == "google.protobuf.Any":
        payload = filled(upb.VersionDef.DESCRIPTOR, rng)
        return wire.delimited(1, b"x/tensorflow.VersionDef") + wire.delimited(2, payload)
    if descriptor.full_name in ("google.protobuf.Timestamp", "google.protobuf.Duration"):
        return wire.integer(1, rng.getrandbits(35)) + wire.integer(2, rng.randrange(10**9))
    records = [
        _record(field, rng, depth)
        for field in descriptor.fields
        if depth > 0 or not field.message_type
        for _ in range(2 if field.is_repeated else 1)
    ]
    # Writers keep the order of numbers, for which the decoder has a path of its own.
    if rng.random() < 0.5:
        rng.shuffle(records)
    return b"".join(records)
