"""The text format and JSON. Every job starts from the binary encoding or ends in a message."""

import functools
import json
import subprocess
from statistics import median
from time import perf_counter

import protoc
import pytest
from google.protobuf import descriptor_pb2
from protobuf.wkt import FileDescriptorSet

import jobs
import tfcodec
import upb
from harness import comparable
from inputs import COST_GRAPHS, TYPICAL, WEIGHTS
from tfcodec import json_format, text_format

SAMPLES = [COST_GRAPHS["16 KB"], COST_GRAPHS["1.4 MB"], TYPICAL["GraphDef"], TYPICAL["SavedModel"]]
SAMPLES += [WEIGHTS]


def beside(peer, job, sample):
    return {"tfcodec": job(tfcodec, sample), peer: job(upb, sample)}


@functools.cache
def protobuf_py_types():
    """protobuf-py needs each field's JSON name in the descriptors, where protoc would put it."""

    def add_json_names(protos, descriptors):
        for proto in protos:
            descriptor = descriptors[proto.name]
            for field in proto.field:
                field.json_name = descriptor.fields_by_name[field.name].json_name
            add_json_names(proto.nested_type, descriptor.nested_types_by_name)

    schema = descriptor_pb2.FileDescriptorSet.FromString(upb.SCHEMA)
    for file in schema.file:
        add_json_names(file.message_type, upb.POOL.FindFileByName(file.name).message_types_by_name)
    return FileDescriptorSet.from_binary(schema.SerializeToString()).to_registry()


def test_read_text(race, sample):
    sides = beside("text_format", jobs.read_text, sample)
    headline = sample is TYPICAL["GraphDef"]
    race(f"read text, {sample.label}", sides, goal=100, key=comparable, headline=headline)


def timed(job):
    start = perf_counter()
    job()
    return perf_counter() - start


def test_read_text_beside_cpp(race, sample, tmp_path):
    """protoc's time is that of a run on the text, less that of a run on no text."""
    (tmp_path / "schema").write_bytes(upb.SCHEMA)
    file = sample.type(upb).DESCRIPTOR.file.name
    words = [protoc.get_protoc_path(), "--descriptor_set_in=schema", f"--encode={sample.type_name}"]
    message = sample.parser(tfcodec)()
    # Enough text that the noise in starting a process does not count.
    copies = 50 if sample is COST_GRAPHS["16 KB"] else 1
    if (tmp_path / "text").write_bytes(str(message).encode() * copies) < 500_000:
        pytest.skip("too little text to tell protoc's work from its start-up")
    (tmp_path / "empty").write_bytes(b"")

    def encode(name):
        with open(tmp_path / name, "rb") as source, open(tmp_path / "theirs", "wb") as out:
            subprocess.run([*words, file], cwd=tmp_path, stdin=source, stdout=out, check=True)

    def parse():
        parsed = text_format.Parse((tmp_path / "text").read_bytes(), type(message)())
        (tmp_path / "ours").write_bytes(parsed.SerializeToString())

    def turn():
        start_up = timed(lambda: encode("empty"))
        return timed(lambda: encode("text")) - start_up, timed(parse)

    turn()
    results = {sample.canonical((tmp_path / name).read_bytes()) for name in ("ours", "theirs")}
    assert len(results) == 1
    theirs, ours = (
        median(times) / copies for times in zip(*(turn() for _ in range(5)), strict=True)
    )
    times = {"tfcodec": ours, "protoc --encode": theirs}
    race.record(f"text file to binary, {sample.label}", times, goal=8)


def test_write_text(race, sample):
    race(
        f"parse, write text, {sample.label}",
        beside("upb str", jobs.write_text, sample),
        goal=8,
        # upb's own printer has other digits for floats, and another order for maps.
        key=lambda text: comparable(text_format.Parse(text, sample.type(tfcodec)())),
    )


def test_write_json(race, sample):
    sides = beside("json_format", jobs.write_json, sample)
    race(f"parse, write JSON, {sample.label}", sides, goal=50, key=json.loads)


def test_write_json_on_one_line(race, sample):
    """protobuf-py has no other layout."""
    types = protobuf_py_types()
    parse, cls = sample.parser(tfcodec), types.message(sample.type_name).type
    race(
        f"parse, write JSON on one line, {sample.label}",
        {
            "tfcodec": lambda: json_format.MessageToJson(parse(), indent=None),
            "protobuf-py": lambda: cls.from_binary(sample.data).to_json(registry=types),
        },
        goal=2,
        key=lambda text: comparable(json_format.Parse(text, sample.type(tfcodec)())),
    )


def test_read_json(race, sample):
    sides = beside("json_format", jobs.read_json, sample)
    types = protobuf_py_types()
    cls = types.message(sample.type_name).type
    sides["protobuf-py"] = functools.partial(cls.from_json, jobs.as_json(sample), registry=types)
    goal = {"json_format": 50, "protobuf-py": 2}
    race(f"read JSON, {sample.label}", sides, goal=goal, key=comparable)


def test_to_dict(race, sample):
    sides = beside("json_format", jobs.to_dict, sample)
    race(f"parse, MessageToDict, {sample.label}", sides, goal=15)


def test_from_dict(race, sample):
    sides = beside("json_format", jobs.from_dict, sample)
    race(f"ParseDict, {sample.label}", sides, goal=15, key=comparable)


def test_one_node(race):
    """What a call costs apart from its input."""
    ours, theirs = (COST_GRAPHS["16 KB"].parser(library)().node[40] for library in (tfcodec, upb))
    race("str of one node", {"tfcodec": lambda: str(ours), "upb str": lambda: str(theirs)}, goal=2)
