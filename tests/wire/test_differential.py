"""Random messages of every type mean the same to tfcodec and to upb.

Hypothesis takes minutes over every type. So a quick run fills every field of every type from a
seed, and lets Hypothesis pick the type; a long run gives each type to Hypothesis.
"""

import copy
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracle
import tfcodec
import upb
from samples import filled
from strategies import damaged, encodings

TEXT_FLAGS = ["as_one_line", "as_utf8", "pointy_brackets", "use_short_repeated_primitives"]
JSON_FLAGS = [
    "preserving_proto_field_name",
    "use_integers_for_enums",
    "always_print_fields_with_no_presence",
]


def inputs(name, **options):
    return encodings(upb.message_type(name).DESCRIPTOR, **options)


def parse_both(name, data):
    return [library.message_type(name).FromString(data) for library in (tfcodec, upb)]


def assert_same_bytes(ours, theirs):
    expected = oracle.canonical(theirs)
    assert oracle.canonical(oracle.to_upb(ours)) == expected
    assert ours.ByteSize() == len(ours.SerializeToString())
    assert oracle.canonical(ours) == expected


def has_unstable_entry(message):
    unknown = {field.field_number for field in upb.unknown_fields.UnknownFieldSet(message)}
    for field in message.DESCRIPTOR.fields:
        if (
            field.number in unknown
            and oracle.is_map(field)
            and oracle.is_unstable_entry(field.message_type)
        ):
            return True
    children = []
    for field, value in message.ListFields():
        if oracle.is_map(field):
            children += (value[key] for key in oracle.usable_keys(value))
        else:
            children += value if field.is_repeated else [value]
    return any(isinstance(child, upb.Message) and has_unstable_entry(child) for child in children)


def check_binary(name, first, second):
    ours, theirs = parse_both(name, first)
    assert_same_bytes(ours, theirs)
    oracle.assert_same(ours, theirs)
    assert ours.SerializeToString() == first
    assert ours == copy.deepcopy(ours) == type(ours).FromString(oracle.canonical(theirs))

    our_other, their_other = parse_both(name, second)
    assert (ours == our_other) == (theirs == their_other)
    ours.MergeFrom(our_other)
    theirs.MergeFrom(their_other)
    assert_same_bytes(ours, theirs)

    for message in (our_other, their_other):
        message.MergeFromString(first)
    assert_same_bytes(our_other, their_other)

    for message in (ours, theirs):
        message.DiscardUnknownFields()
    assert_same_bytes(ours, theirs)


def check_verdict(name, encoded):
    try:
        theirs = upb.message_type(name).FromString(encoded)
    except upb.DecodeError:
        with pytest.raises(tfcodec.DecodeError):
            tfcodec.message_type(name).FromString(encoded)
    else:
        ours = tfcodec.message_type(name).FromString(encoded)
        oracle.assert_same(ours, theirs)
        if has_unstable_entry(theirs):
            assert sorted(oracle.canonical(ours)) == sorted(oracle.canonical(theirs))
        else:
            assert_same_bytes(ours, theirs)


def check_text(name, encoded, options):
    ours, theirs = parse_both(name, encoded)
    text = upb.text_format.MessageToString(theirs, descriptor_pool=upb.POOL, **options)
    assert tfcodec.text_format.MessageToString(ours, **options) == text
    assert_same_bytes(
        tfcodec.text_format.Parse(text, type(ours)()),
        upb.text_format.Parse(text, type(theirs)(), descriptor_pool=upb.POOL),
    )


def check_json(name, encoded, options):
    ours, theirs = parse_both(name, encoded)
    google, pool = upb.json_format, {"descriptor_pool": upb.POOL}
    plain = google.MessageToDict(theirs, **pool, **options)
    assert tfcodec.json_format.MessageToDict(ours, **options) == plain
    # Sorted, since the order of upb's maps differs from process to process.
    text = google.MessageToJson(theirs, sort_keys=True, **pool, **options)
    assert tfcodec.json_format.MessageToJson(ours, sort_keys=True, **options) == text
    # Google refuses the largest float as it has itself printed it, so it gets more digits.
    exact = re.sub(r"(?<![\d.])3\.4028235e\+38", "3.4028234e+38", text)
    expected = google.Parse(exact, type(theirs)(), **pool)
    assert_same_bytes(tfcodec.json_format.Parse(text, type(ours)()), expected)
    assert_same_bytes(tfcodec.json_format.ParseDict(plain, type(ours)()), expected)


def check_drawn(name, draw):
    def options(flags):
        return draw(st.fixed_dictionaries(dict.fromkeys(flags, st.booleans())))

    check_binary(name, draw(inputs(name)), draw(inputs(name)))
    check_verdict(name, draw(damaged(inputs(name))))
    plain = draw(inputs(name, odd=False))
    check_text(name, plain, options(TEXT_FLAGS))
    check_json(name, plain, options(JSON_FLAGS))


@pytest.mark.parametrize("name", oracle.MESSAGE_NAMES)
def test_every_field_means_the_same_in_binary_text_and_json(name):
    rng, descriptor = random.Random(name), upb.message_type(name).DESCRIPTOR
    first, second = filled(descriptor, rng), filled(descriptor, rng)
    check_binary(name, first, second)
    check_text(name, first, {flag: rng.random() < 0.5 for flag in TEXT_FLAGS})
    check_json(name, second, {flag: rng.random() < 0.5 for flag in JSON_FLAGS})
    for place in rng.sample(range(len(first)), min(3, len(first))):
        check_verdict(name, first[:place] + rng.randbytes(1) + first[place + 1 :])


@given(name=st.sampled_from(oracle.MESSAGE_NAMES), data=st.data())
def test_odd_encodings_of_any_type_mean_the_same(name, data):
    check_drawn(name, data.draw)


@pytest.mark.long
@pytest.mark.parametrize("name", oracle.MESSAGE_NAMES)
@settings(max_examples=100)
@given(data=st.data())
def test_odd_encodings_of_each_type_mean_the_same(name, data):
    check_drawn(name, data.draw)
