"""Google's classes for the whole schema, under the names that `tfcodec` gives its own.

They come from a private pool, so TensorFlow is not needed and may be imported beside them.
"""

from pathlib import Path

from google.protobuf import (
    descriptor_pb2,
    descriptor_pool,
    json_format,
    message_factory,
    text_format,
    unknown_fields,
)
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper
from google.protobuf.message import DecodeError, EncodeError, Message

__all__ = ["DecodeError", "EncodeError", "Message", "json_format", "text_format", "unknown_fields"]

SCHEMA = (Path(__file__).parents[1] / "data" / "all.fds.pb").read_bytes()
POOL = descriptor_pool.DescriptorPool()
CLASSES = {}
"""Every message class by full name, map entries included."""


def message_type(full_name):
    return CLASSES[full_name]


def _add_classes(descriptors):
    for descriptor in descriptors:
        CLASSES[descriptor.full_name] = message_factory.GetMessageClass(descriptor)
        _add_classes(descriptor.nested_types)


def _export(file):
    for name, descriptor in file.message_types_by_name.items():
        cls = globals()[name] = CLASSES[descriptor.full_name]
        cls.__module__ = __name__  # where pickle looks for it
    for name, enum in file.enum_types_by_name.items():
        globals()[name] = EnumTypeWrapper(enum)
        globals().update({value.name: value.number for value in enum.values})


for _proto in descriptor_pb2.FileDescriptorSet.FromString(SCHEMA).file:
    _file = POOL.AddSerializedFile(_proto.SerializeToString())
    _add_classes(_file.message_types_by_name.values())
    if _file.package == "tensorflow":
        _export(_file)
XSpace = CLASSES["tensorflow.profiler.XSpace"]
