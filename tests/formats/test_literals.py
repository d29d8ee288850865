"""The helpers for single values agree with Google's."""

import itertools

import pytest

import tfcodec
import upb

WORDS = """0 -0 1 -1 +1 007 -017 08 0x1F -0x80000000 0x80000000 4294967295 4294967296 0b1
18446744073709551615 18446744073709551616 -9223372036854775808 -9223372036854775809 1.5 -.5e3f 1.F
01.5 0.5 1e999 inf -inf inff Infinity -INFINITYf nan nanf f - true True TRUE t false False
DT_FLOAT dt_float""".split()  # noqa: SIM905


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except ValueError:
        return "refused"


def outcomes(pb, word):
    text = pb.text_format
    field = pb.TensorProto.DESCRIPTOR.fields_by_name["dtype"]
    sizes = itertools.product([False, True], repeat=2)
    return [
        *(outcome(text.ParseInteger, word, *size) for size in sizes),
        outcome(text.ParseFloat, word),
        outcome(text.ParseBool, word),
        outcome(text.ParseEnum, field, word),
    ]


@pytest.mark.parametrize("word", ["", *WORDS])
def test_a_word_gets_googles_value_or_is_refused_alike(word):
    assert outcomes(tfcodec, word) == outcomes(upb, word)


def test_a_text_writer_collects_what_is_printed(pb):
    writer = pb.text_format.TextWriter(True)
    pb.text_format.PrintMessage(pb.NodeDef(name="é"), writer)
    assert writer.getvalue() == 'name: "é"\n'
