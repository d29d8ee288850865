"""The codec's jobs on a message of any type.

Each takes a library and a sample, and gives a function of no arguments. A job that writes starts
from the sample's bytes, so the decoding that tfcodec puts off is counted.
"""

import json
from functools import partial

import tfcodec
import upb


def parse(pb, sample):
    return sample.parser(pb)


def serialize(pb, sample):
    parse = sample.parser(pb)
    return lambda: parse().SerializeToString()


def serialize_deterministically(pb, sample):
    parse = sample.parser(pb)
    return lambda: parse().SerializeToString(deterministic=True)


def count_values(message):
    count = 0
    for field, value in message.ListFields():
        kind = field.message_type
        if kind is None:
            count += len(list(value)) if field.is_repeated else 1
        elif not field.is_repeated:
            count += count_values(value)
        elif not hasattr(value, "values"):
            count += sum(map(count_values, value))
        elif kind.fields_by_name["value"].message_type is None:
            count += len(list(value.values()))
        else:
            count += sum(map(count_values, value.values()))
    return count


def walk(pb, sample):
    parse = sample.parser(pb)
    return lambda: count_values(parse())


def with_pool(pb, function):
    """Google's functions look for the type inside an `Any` in the pool that they are given."""
    return partial(function, descriptor_pool=upb.POOL) if pb is upb else function


def read_text(pb, sample):
    text, cls = str(sample.parser(tfcodec)()), sample.type(pb)
    read = with_pool(pb, pb.text_format.Parse)
    return lambda: read(text, cls())


def write_text(pb, sample):
    parse = sample.parser(pb)
    return lambda: str(parse())


def as_json(sample):
    return tfcodec.json_format.MessageToJson(sample.parser(tfcodec)())


def read_json(pb, sample):
    text, cls = as_json(sample), sample.type(pb)
    read = with_pool(pb, pb.json_format.Parse)
    return lambda: read(text, cls())


def write_json(pb, sample):
    parse = sample.parser(pb)
    write = with_pool(pb, pb.json_format.MessageToJson)
    return lambda: write(parse())


def from_dict(pb, sample):
    plain, cls = json.loads(as_json(sample)), sample.type(pb)
    read = with_pool(pb, pb.json_format.ParseDict)
    return lambda: read(plain, cls())


def to_dict(pb, sample):
    parse = sample.parser(pb)
    write = with_pool(pb, pb.json_format.MessageToDict)
    return lambda: write(parse())
