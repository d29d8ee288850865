"""Writes wire bytes by hand, for inputs that no library would produce."""

VARINT, FIXED64, DELIMITED, START_GROUP, END_GROUP, FIXED32 = range(6)


def varint(value, padding=0):
    """`value` as a varint, longer than it needs to be by `padding` bytes."""
    value &= 2**64 - 1
    count = max(1, -(-value.bit_length() // 7)) + padding
    return bytes(value >> 7 * i & 0x7F | (0x80 if i < count - 1 else 0) for i in range(count))


def tag(number, wire_type):
    return varint(number << 3 | wire_type)


def integer(number, value):
    return tag(number, VARINT) + varint(value)


def delimited(number, payload):
    return tag(number, DELIMITED) + varint(len(payload)) + payload


def group(number, payload):
    return tag(number, START_GROUP) + payload + tag(number, END_GROUP)


def nested(numbers, payload=b""):
    """`payload` inside one submessage for each field number, outermost first."""
    headers, size = [], len(payload)
    for number in reversed(numbers):
        headers.append(tag(number, DELIMITED) + varint(size))
        size += len(headers[-1])
    return b"".join(reversed(headers)) + payload
