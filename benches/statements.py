"""Turns an entry of `operations.py` into a job for one library."""

import copy
import io
import pickle
from operator import attrgetter

import numpy as np
from google.protobuf import proto

import inputs
import tfcodec
import upb
from harness import Fresh
from passes import read_nodes

# The setup's variables are local to `run`, which waits at the `yield` until it is timed.
TEMPLATE = """
def run():
    m = r = None
    {setup}
    {keep}
    while True:
        yield m, r
        {parse}
        for i in range({times}):
            {statement}
"""
SHARED = {
    "copy": copy,
    "io": io,
    "np": np,
    "pickle": pickle,
    "read_nodes": read_nodes,
    "KEYS": [f"/device:GPU:{index * 7919 % 10_000}" for index in range(10_000)],
    "INTS": [index * 7919 % 2 ** (4 + index % 28) for index in range(100_000)],
    "FLOATS": [index / 8 for index in range(100_000)],
}


def fields_of(value):
    """A message as the plain values that its constructor takes."""
    if hasattr(value, "ListFields"):
        return {field.name: fields_of(item) for field, item in value.ListFields()}
    if hasattr(value, "keys"):
        return {key: fields_of(item) for key, item in value.items()}
    return list(map(fields_of, value)) if hasattr(value, "append") else value


def namespace(library):
    """What a setup or statement can use. A library that is not tfcodec or upb is protobuf-py."""
    is_py = library not in (tfcodec, upb)

    def decoder(cls):
        return cls.from_binary if is_py else cls.FromString

    def decode(name, data):
        return decoder(library.message_type(f"tensorflow.{name}"))(data)

    def encode(message):
        return message.to_binary() if is_py else message.SerializeToString()

    def parse(name, **fields):
        return decode(name, attrgetter(name)(upb)(**fields).SerializeToString())

    streams = {
        "write_delimited": proto.serialize_length_prefixed,
        "parse_delimited": proto.parse_length_prefixed,
    }
    if library is tfcodec:
        streams = {
            "write_delimited": lambda message, stream: message.write_delimited(stream),
            "parse_delimited": lambda cls, stream: cls.parse_delimited(stream),
        }
    return {
        **SHARED,
        **streams,
        "pb": library,
        "decoder": decoder,
        "encode": encode,
        "parse": parse,
        "reparse": lambda message: decoder(type(message))(encode(message)),
        "load": lambda name: decode(name.split(".")[1], inputs.read(name)),
        "built": lambda message: type(message)(**fields_of(message)),
    }


def side(operation, library, statement=None):
    names = namespace(library)
    source = TEMPLATE.format(
        setup=operation.setup,
        keep="".join(f"{name}_bytes = encode({name}); " for name in operation.parses)
        + ("decode = decoder(type(m))" if operation.parses else ""),
        parse="; ".join(f"{name} = decode({name}_bytes)" for name in operation.parses),
        times=operation.times,
        statement=statement or operation.statement,
    )
    exec(source, names)

    def setup():
        steps = names["run"]()
        next(steps)
        return steps

    return Fresh(setup, next) if operation.fresh else setup().__next__
