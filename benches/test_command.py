"""The command on records, as a whole process, beside the script that it saves writing."""

import json
import random
import sys

import pytest

import tfcodec
from harness import command

RECORDS = 20_000
JSON_LINES = """
import sys
from google.protobuf.json_format import MessageToJson
from tfrecord import example_pb2, reader

with open(sys.argv[2], "w") as file:
    for data in reader.tfrecord_iterator(sys.argv[1]):
        print(MessageToJson(example_pb2.Example.FromString(data), indent=None), file=file)
"""


@pytest.fixture
def records(tmp_path):
    rng = random.Random(0)
    features = (
        {
            "label": {"int64_list": {"value": [rng.randrange(10)]}},
            "text": {"bytes_list": {"value": [rng.randbytes(16).hex().encode()]}},
            "embedding": {"float_list": {"value": [rng.random() for _ in range(16)]}},
        }
        for _ in range(RECORDS)
    )
    examples = (tfcodec.Example(features={"feature": feature}) for feature in features)
    tfcodec.write_records(tmp_path / "data.tfrecord", examples)
    return str(tmp_path / "data.tfrecord")


def test_json_lines(race, records, tmp_path):
    pytest.importorskip("tfrecord", reason="`make bench` installs tfrecord")
    ours, theirs = tmp_path / "ours.jsonl", tmp_path / "theirs.jsonl"
    sides = {
        "tfcodec": command(sys.executable, "-m", "tfcodec", "convert", records, str(ours)),
        "upb": command(sys.executable, "-c", JSON_LINES, records, str(theirs)),
    }
    race(f"convert {RECORDS:,} Examples to JSON Lines", sides, goal=2)
    written = [list(map(json.loads, path.read_text().splitlines())) for path in (ours, theirs)]
    assert written[0] == written[1]
