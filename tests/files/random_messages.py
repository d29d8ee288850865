"""Seeded random messages of Google's classes, with values like those in real files."""

from google.protobuf.descriptor import FieldDescriptor as Field

WORDS = ["a", "dense/kernel", "MatMul", "/device:CPU:0", "serving_default", "loss at step 3"]


def _value(field, rng):
    if field.type == Field.TYPE_STRING:
        return rng.choice(WORDS)
    if field.type == Field.TYPE_BYTES:
        return rng.randbytes(rng.choice([1, 4, 12]))
    if field.type == Field.TYPE_ENUM:
        return rng.choice(field.enum_type.values).number
    if field.type == Field.TYPE_BOOL:
        return True
    if field.type in (Field.TYPE_FLOAT, Field.TYPE_DOUBLE):
        return rng.random()
    return rng.randrange(1, rng.choice([4, 100, 100_000]))


def fill(message, rng, density, depth=4):
    """Sets about `density` of the fields at each level."""
    if message.DESCRIPTOR.full_name == "google.protobuf.Any":
        return message
    for field in message.DESCRIPTOR.fields:
        inner = field.message_type
        if rng.random() > density or (inner and depth == 0):
            continue
        held = getattr(message, field.name)
        for _ in range(rng.randint(1, 3) if field.is_repeated else 1):
            if inner and inner.GetOptions().map_entry:
                key, value = inner.fields
                if value.message_type:
                    fill(held[_value(key, rng)], rng, density * 0.8, depth - 1)
                else:
                    held[_value(key, rng)] = _value(value, rng)
            elif inner:
                fill(held.add() if field.is_repeated else held, rng, density * 0.8, depth - 1)
            elif field.is_repeated:
                held.append(_value(field, rng))
            else:
                setattr(message, field.name, _value(field, rng))
    return message
