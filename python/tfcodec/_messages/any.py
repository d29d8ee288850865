"""The methods that protobuf gives `google.protobuf.Any`."""

from tfcodec._native import Message
from tfcodec.descriptor import Descriptor
from tfcodec.google.protobuf.any_pb2 import Any


def pack(
    self: Any,
    msg: Message,
    type_url_prefix: str = "type.googleapis.com/",
    deterministic: bool | None = None,
) -> None:
    """Store `msg` and the name of its type."""
    value = msg.SerializeToString(deterministic=bool(deterministic))
    self.type_url = f"{type_url_prefix.removesuffix('/')}/{msg.DESCRIPTOR.full_name}"
    self.value = value


def unpack(self: Any, msg: Message) -> bool:
    """Parse the stored message into `msg`. False, with `msg` unchanged, if the types differ."""
    fits = holds(self, msg.DESCRIPTOR)
    if fits:
        msg.ParseFromString(self.value)
    return fits


def type_name(self: Any) -> str:
    """The full name of the stored message's type."""
    return self.type_url.rpartition("/")[2]


def holds(self: Any, des: Descriptor) -> bool:
    """Whether the stored message is of the type that `des` describes."""
    return "/" in self.type_url and type_name(self) == des.full_name
