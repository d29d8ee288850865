"""Every binary message of the corpus, field for field and byte for byte."""

import pytest

import corpus
import oracle
import tfcodec
import upb

LONG = ("lstm1000_noopt", "transformer.RunMetadata")
every_file = pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.long] * any(part in name for part in LONG))
        for name in corpus.names("*.pb", "*.pb.xz")
    ],
)


@every_file
def test_a_file_reads_as_in_upb_and_serializes_to_itself(name):
    ours = corpus.parse(tfcodec, name)
    oracle.assert_same(ours, corpus.parse(upb, name))
    assert ours.SerializeToString() == corpus.read(name)
    assert ours.ByteSize() == len(corpus.read(name))


@every_file
def test_a_file_has_upbs_canonical_bytes(name):
    ours, expected = corpus.parse(tfcodec, name), oracle.canonical(corpus.parse(upb, name))
    assert oracle.canonical(ours) == expected
    assert ours == type(ours).FromString(expected)


def rewrite(message):
    """Assign every scalar to itself, so that nothing can be copied from the input."""
    for field, value in message.ListFields():
        if isinstance(value, tfcodec.Message):
            rewrite(value)
        elif not field.is_repeated:
            setattr(message, field.name, value)
        else:
            for key in list(value) if hasattr(value, "keys") else range(len(value)):
                if isinstance(value[key], tfcodec.Message):
                    rewrite(value[key])
                else:
                    value[key] = value[key]


@pytest.mark.parametrize("name", corpus.names("*.pb"))
def test_a_file_means_the_same_after_every_field_is_rewritten(name):
    ours = corpus.parse(tfcodec, name)
    rewrite(ours)
    assert oracle.to_upb(ours) == corpus.parse(upb, name)
    assert ours == corpus.parse(tfcodec, name)
    assert ours.ByteSize() == len(ours.SerializeToString())
