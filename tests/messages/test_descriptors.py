"""`DESCRIPTOR` says what Google's does, for every type."""

from operator import attrgetter

import pytest

import oracle
import tfcodec
import upb

FIELD_FACTS = attrgetter(
    "name",
    "full_name",
    "json_name",
    "number",
    "index",
    "type",
    "cpp_type",
    "is_repeated",
    "has_presence",
    "containing_type.full_name",
)


def name_of(descriptor):
    return descriptor and descriptor.full_name


def describe_field(field):
    links = (field.message_type, field.enum_type, field.containing_oneof)
    default = None if field.is_repeated else field.default_value
    return FIELD_FACTS(field), [name_of(link) for link in links], default


def describe_enum(enum):
    return {
        "names": (enum.name, enum.full_name),
        "values": [(value.name, value.number) for value in enum.values],
        "by name": {name: value.number for name, value in enum.values_by_name.items()},
        "by number": {number: value.name for number, value in enum.values_by_number.items()},
    }


def describe(message):
    return {
        "names": (message.name, message.full_name, name_of(message.containing_type)),
        "fields": [describe_field(field) for field in message.fields],
        "by name": {name: field.number for name, field in message.fields_by_name.items()},
        "by number": {number: field.name for number, field in message.fields_by_number.items()},
        "oneofs": [(o.full_name, [field.name for field in o.fields]) for o in message.oneofs],
        "oneofs by name": {name: oneof.name for name, oneof in message.oneofs_by_name.items()},
        "nested": sorted(map(name_of, message.nested_types)),
        "nested by name": {name: name_of(t) for name, t in message.nested_types_by_name.items()},
        "enums": [describe_enum(enum) for enum in message.enum_types],
        "enums by name": {name: name_of(e) for name, e in message.enum_types_by_name.items()},
        "enums of fields": [describe_enum(f.enum_type) for f in message.fields if f.enum_type],
    }


def test_the_schema_has_363_message_types():
    assert len(oracle.MESSAGE_NAMES) == 363


@pytest.mark.parametrize("name", oracle.MESSAGE_NAMES)
def test_a_type_is_described_and_starts_out_as_in_upb(name):
    ours, theirs = tfcodec.message_type(name), upb.message_type(name)
    assert describe(ours.DESCRIPTOR) == describe(theirs.DESCRIPTOR)
    for field in theirs.DESCRIPTOR.fields:
        assert getattr(ours, f"{field.name.upper()}_FIELD_NUMBER") == field.number
    oracle.assert_same(ours(), theirs())


def test_descriptors_link_to_each_other(pb):
    field = pb.CostGraphDef.DESCRIPTOR.fields_by_name["node"]
    assert field.message_type is pb.CostGraphDef.Node.DESCRIPTOR
    assert field.containing_type is pb.CostGraphDef.DESCRIPTOR
    assert field.type == field.TYPE_MESSAGE
    assert pb.CostGraphDef(node=[{}]).ListFields()[0][0] is field
