"""Conversion to and from the classes of google.protobuf, which only the caller depends on."""

from __future__ import annotations

import importlib
import sys
from typing import Any, Protocol, TypeGuard, TypeVar, overload

from tfcodec import _native
from tfcodec._errors import ConversionError
from tfcodec._native import Message


class GoogleMessage(Protocol):
    def SerializePartialToString(self) -> bytes: ...
    def ParseFromString(self, data: bytes, /) -> int: ...


G = TypeVar("G", bound=GoogleMessage)
M = TypeVar("M", bound=Message)


def is_google(message: object) -> TypeGuard[GoogleMessage]:
    return _native.google_type_name(type(message)) is not None


@overload
def to_google(message: Message, cls: type[G]) -> G: ...
@overload
def to_google(message: Message, cls: None = None) -> Any: ...
def to_google(message: Message, cls: type[G] | None = None) -> Any:
    """A copy of a message as one of google.protobuf's, which TensorFlow's functions require.

    `cls` defaults to the class of the same full name in protobuf's default pool, where importing
    TensorFlow puts it.
    """
    if not isinstance(message, Message):
        raise TypeError(f"expected a tfcodec message, not {type(message).__name__}")
    name = message.DESCRIPTOR.full_name
    if cls is None:
        cls = _registered(name, message.DESCRIPTOR.file.name)
    elif not isinstance(cls, type) or (theirs := _native.google_type_name(cls)) is None:
        raise TypeError(f"expected a google.protobuf message class, not {cls!r}")
    # Other libraries have their own copies of the schema, in other packages.
    elif theirs.partition(".")[2] != name.partition(".")[2]:
        raise TypeError(f"cannot convert a {name} to a {theirs}")
    copy = cls()
    copy.ParseFromString(message.SerializeToString())
    return copy


def from_google(message: GoogleMessage) -> Any:
    """A copy of one of google.protobuf's messages as the tfcodec message of the same type."""
    name = _native.google_type_name(type(message))
    if name is None:
        raise TypeError(f"expected a google.protobuf message, not {type(message).__name__}")
    try:
        cls = _native.message_class(name)
    except KeyError:
        raise ConversionError(f"tfcodec has no message type {name}") from None
    return cls.FromString(message.SerializePartialToString(), max_depth=_native.MAX_DEPTH)


def expect(message: object, *classes: type[M]) -> M:
    """`message`, ours or Google's, as one of these classes of ours."""
    ours = from_google(message) if is_google(message) else message
    if not isinstance(ours, classes):
        names = " or ".join(cls.__name__ for cls in classes)
        raise TypeError(f"expected a {names}, not {type(ours).__name__}")
    return ours


def _registered(name: str, file: str) -> Any:
    if "google.protobuf.descriptor_pool" in sys.modules:
        pool = sys.modules["google.protobuf.descriptor_pool"].Default()
        try:
            descriptor = pool.FindMessageTypeByName(name)
        except KeyError:
            pass
        else:
            factory = importlib.import_module("google.protobuf.message_factory")
            return factory.GetMessageClass(descriptor)
    module = file.removesuffix(".proto").replace("/", ".") + "_pb2"
    if module.startswith("xla."):
        module = f"tensorflow.compiler.{module}"
    elif module.startswith("tsl."):
        module = f"tensorflow.{module}"
    raise ConversionError(
        f"google.protobuf has no class for {name}: import {module} first, or pass cls="
    )
