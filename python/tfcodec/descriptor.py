"""Descriptions of the schema, with the attribute names and constants of `google.protobuf`.

The schema is fixed, so importing this module builds every descriptor, once, into `POOL`.
"""

from __future__ import annotations

from types import SimpleNamespace

from tfcodec import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence


class _Described:
    name: str
    full_name: str

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.full_name}>"

    def __deepcopy__(self, memo: object) -> _Described:
        """Descriptors compare by identity, so a copy must be the same object."""
        return self


class EnumValueDescriptor(_Described):
    """One name of an enum."""

    def __init__(self, enum: EnumDescriptor, index: int, name: str, number: int) -> None:
        self.name = name
        self.full_name = f"{enum.full_name.rpartition('.')[0]}.{name}"
        self.index = index
        self.number = number
        self.type = enum


class EnumDescriptor(_Described):
    """An enum type."""

    def __init__(self, full_name: str, file: FileDescriptor, outer: Descriptor | None) -> None:
        self.name = full_name.rpartition(".")[2]
        self.full_name = full_name
        self.file = file
        self.containing_type = outer
        self.is_closed = not file._is_proto3
        self.values: Sequence[EnumValueDescriptor] = [
            EnumValueDescriptor(self, index, *value)
            for index, value in enumerate(_native.schema_enum(full_name).items())
        ]
        self.values_by_name = {value.name: value for value in self.values}
        # Of several names for one number, the first declared counts.
        self.values_by_number: dict[int, EnumValueDescriptor] = {}
        for value in self.values:
            self.values_by_number.setdefault(value.number, value)
        file.pool._enums[full_name] = self


class OneofDescriptor(_Described):
    """A set of fields of which at most one is present."""

    def __init__(self, message: Descriptor, index: int, name: str) -> None:
        self.name = name
        self.full_name = f"{message.full_name}.{name}"
        self.index = index
        self.containing_type = message
        self.fields: list[FieldDescriptor] = []


class FieldDescriptor(_Described):
    """A field of a message type."""

    TYPE_DOUBLE, TYPE_FLOAT, TYPE_INT64, TYPE_UINT64, TYPE_INT32, TYPE_FIXED64 = range(1, 7)
    TYPE_FIXED32, TYPE_BOOL, TYPE_STRING, TYPE_GROUP, TYPE_MESSAGE, TYPE_BYTES = range(7, 13)
    TYPE_UINT32, TYPE_ENUM, TYPE_SFIXED32, TYPE_SFIXED64, TYPE_SINT32, TYPE_SINT64 = range(13, 19)
    CPPTYPE_INT32, CPPTYPE_INT64, CPPTYPE_UINT32, CPPTYPE_UINT64, CPPTYPE_DOUBLE = range(1, 6)
    CPPTYPE_FLOAT, CPPTYPE_BOOL, CPPTYPE_ENUM, CPPTYPE_STRING, CPPTYPE_MESSAGE = range(6, 11)
    LABEL_OPTIONAL, LABEL_REQUIRED, LABEL_REPEATED = range(1, 4)

    # No schema here has extensions, required fields or declared defaults.
    is_extension = False
    is_required = False
    has_default_value = False
    extension_scope = None

    def __init__(self, message: Descriptor, index: int, schema: _native.SchemaField) -> None:
        self.name = schema.name
        self.json_name = schema.json_name
        self.number = schema.number
        self.type = schema.kind
        self.is_repeated = schema.is_repeated
        self.has_presence = schema.has_presence
        self.is_packed = schema.is_packed
        self._deprecated = schema.is_deprecated
        self._type_name = schema.type_name
        self.full_name = f"{message.full_name}.{self.name}"
        self.index = index
        self.file = message.file
        self.containing_type = message
        self.cpp_type = _KINDS[self.type][0]
        self.label = self.LABEL_REPEATED if self.is_repeated else self.LABEL_OPTIONAL
        oneof = schema.oneof_index
        self.containing_oneof = None if oneof is None else message.oneofs[oneof]
        if self.containing_oneof:
            self.containing_oneof.fields.append(self)

    @property
    def message_type(self) -> Descriptor | None:
        return self.file.pool._messages.get(self._type_name or "")

    @property
    def enum_type(self) -> EnumDescriptor | None:
        return self.file.pool._enums.get(self._type_name or "")

    @property
    def camelcase_name(self) -> str:
        first, *rest = self.name.split("_")
        name = first + "".join(word[:1].upper() + word[1:] for word in rest)
        return name[:1].lower() + name[1:]

    @property
    def default_value(self) -> object:
        if self.is_repeated:
            return []
        return self.enum_type.values[0].number if self.enum_type else _KINDS[self.type][1]

    def GetOptions(self) -> SimpleNamespace:
        """The option `deprecated`."""
        return SimpleNamespace(deprecated=self._deprecated)


_F = FieldDescriptor
# Field type -> its C++ type and its zero.
_KINDS: dict[int, tuple[int, object]] = {
    **dict.fromkeys((_F.TYPE_INT32, _F.TYPE_SINT32, _F.TYPE_SFIXED32), (_F.CPPTYPE_INT32, 0)),
    **dict.fromkeys((_F.TYPE_INT64, _F.TYPE_SINT64, _F.TYPE_SFIXED64), (_F.CPPTYPE_INT64, 0)),
    **dict.fromkeys((_F.TYPE_UINT32, _F.TYPE_FIXED32), (_F.CPPTYPE_UINT32, 0)),
    **dict.fromkeys((_F.TYPE_UINT64, _F.TYPE_FIXED64), (_F.CPPTYPE_UINT64, 0)),
    _F.TYPE_DOUBLE: (_F.CPPTYPE_DOUBLE, 0.0),
    _F.TYPE_FLOAT: (_F.CPPTYPE_FLOAT, 0.0),
    _F.TYPE_BOOL: (_F.CPPTYPE_BOOL, False),
    _F.TYPE_ENUM: (_F.CPPTYPE_ENUM, 0),
    _F.TYPE_STRING: (_F.CPPTYPE_STRING, ""),
    _F.TYPE_BYTES: (_F.CPPTYPE_STRING, b""),
    _F.TYPE_MESSAGE: (_F.CPPTYPE_MESSAGE, None),
}


class Descriptor(_Described):
    """A message type."""

    is_extendable = False
    extensions = ()
    extension_ranges = ()

    def __init__(self, full_name: str, file: FileDescriptor, outer: Descriptor | None) -> None:
        schema = _native.schema_message(full_name)
        self._is_map_entry = schema.is_map_entry
        self.name = full_name.rpartition(".")[2]
        self.full_name = full_name
        self.file = file
        self.containing_type = outer
        self.has_options = self._is_map_entry
        self.oneofs: Sequence[OneofDescriptor] = [
            OneofDescriptor(self, index, name) for index, name in enumerate(schema.oneofs)
        ]
        self.fields: Sequence[FieldDescriptor] = [
            FieldDescriptor(self, index, field) for index, field in enumerate(schema.fields)
        ]
        self.nested_types: Sequence[Descriptor] = [
            Descriptor(name, file, self) for name in schema.messages
        ]
        self.enum_types: Sequence[EnumDescriptor] = [
            EnumDescriptor(name, file, self) for name in schema.enums
        ]
        self.oneofs_by_name = {oneof.name: oneof for oneof in self.oneofs}
        self.fields_by_name = {field.name: field for field in self.fields}
        self.fields_by_number = {field.number: field for field in self.fields}
        self.nested_types_by_name = {nested.name: nested for nested in self.nested_types}
        self.enum_types_by_name = {enum.name: enum for enum in self.enum_types}
        self.enum_values_by_name = {v.name: v for enum in self.enum_types for v in enum.values}
        file.pool._messages[full_name] = self

    @property
    def fields_by_camelcase_name(self) -> Mapping[str, FieldDescriptor]:
        return {field.camelcase_name: field for field in self.fields}

    @property
    def _concrete_class(self) -> type[_native.Message]:
        """Where `google.protobuf.message_factory` looks for a descriptor's class."""
        return _native.message_class(self.full_name)

    def EnumValueName(self, enum: str, value: int) -> str:
        """The name of a number of the nested enum called `enum`."""
        return self.enum_types_by_name[enum].values_by_number[value].name

    def GetOptions(self) -> SimpleNamespace:
        """The options `map_entry` and `message_set_wire_format`."""
        return SimpleNamespace(map_entry=self._is_map_entry, message_set_wire_format=False)


class FileDescriptor(_Described):
    """A `.proto` file."""

    def __init__(self, pool: DescriptorPool, schema: _native.SchemaFile) -> None:
        self._is_proto3 = schema.is_proto3
        self._imports = schema.imports
        self._public = schema.public_imports
        self.name = self.full_name = schema.path
        self.package = schema.package
        self.pool = pool
        messages = [Descriptor(name, self, None) for name in schema.messages]
        enums = [EnumDescriptor(name, self, None) for name in schema.enums]
        self.message_types_by_name = {message.name: message for message in messages}
        self.enum_types_by_name = {enum.name: enum for enum in enums}

    @property
    def dependencies(self) -> Sequence[FileDescriptor]:
        return [self.pool.FindFileByName(path) for path in self._imports]

    @property
    def public_dependencies(self) -> Sequence[FileDescriptor]:
        return [self.pool.FindFileByName(path) for path in self._public]


class DescriptorPool:
    """Finds descriptors by name. An unknown name raises KeyError."""

    def __init__(self) -> None:
        self._messages: dict[str, Descriptor] = {}
        self._enums: dict[str, EnumDescriptor] = {}
        self._files = {file.path: FileDescriptor(self, file) for file in _native.schema_files()}

    def FindFileByName(self, file_name: str) -> FileDescriptor:
        return self._files[file_name]

    def FindMessageTypeByName(self, full_name: str) -> Descriptor:
        return self._messages[full_name]

    def FindEnumTypeByName(self, full_name: str) -> EnumDescriptor:
        return self._enums[full_name]

    def FindFieldByName(self, full_name: str) -> FieldDescriptor:
        message, _, name = full_name.rpartition(".")
        return self._messages[message].fields_by_name[name]


POOL = DescriptorPool()
