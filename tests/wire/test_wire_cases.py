"""Unusual and malformed inputs get upb's verdict and upb's canonical bytes."""

import json

import pytest

import corpus
import oracle
import tfcodec
import upb

CASES = json.loads((corpus.DATA / "wire_cases.json").read_text())


def cases(accept):
    chosen = [case for case in CASES if case["accept"] is accept]
    return pytest.mark.parametrize("case", chosen, ids=lambda case: case["name"])


def parse(library, case):
    return library.message_type(case["type"]).FromString(bytes.fromhex(case["hex"]))


@cases(accept=True)
def test_an_accepted_input_reads_and_serializes_as_in_upb(case):
    ours = parse(tfcodec, case)
    assert oracle.canonical(ours).hex() == case["canonical_hex"]
    oracle.assert_same(ours, parse(upb, case))
    assert ours.SerializeToString().hex() == case["hex"]
    assert ours.ByteSize() == len(case["hex"]) // 2


@cases(accept=True)
def test_an_accepted_input_means_the_same_when_merged(case):
    data = bytes.fromhex(case["hex"])
    ours, theirs = parse(tfcodec, case), parse(upb, case)
    ours.MergeFromString(data)
    theirs.MergeFromString(data)
    assert (
        oracle.canonical(ours) == oracle.canonical(oracle.to_upb(ours)) == oracle.canonical(theirs)
    )


@cases(accept=False)
def test_a_malformed_input_is_refused_at_an_offset_within_it(case):
    with pytest.raises(tfcodec.DecodeError) as caught:
        parse(tfcodec, case)
    assert 0 <= caught.value.offset <= len(case["hex"]) // 2
    assert str(caught.value.offset) in str(caught.value)
