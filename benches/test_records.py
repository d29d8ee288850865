"""Record files, beside TensorFlow and the `tfrecord` package, and `load` beside a bare parse."""

import functools
import gzip
import os
import random
import sys

import pytest

import tfcodec
import upb
from harness import comparable
from inputs import COST_GRAPHS

tf = pytest.importorskip("tensorflow", reason="`make bench` installs TensorFlow")
# The package's own copy of the schema cannot be registered beside TensorFlow's.
sys.modules["tfrecord.example_pb2"] = tf.train
tfrecord = pytest.importorskip("tfrecord.reader", reason="`make bench` installs tfrecord")

KINDS = {"none": "", "gzip": "GZIP"}


def serialized(features):
    return upb.Example(features={"feature": features}).SerializeToString(deterministic=True)


@functools.cache
def tabular():
    rng = random.Random(0)
    rows = (
        {
            "raw": {"bytes_list": {"value": [rng.randbytes(32)]}},
            "label": {"int64_list": {"value": [rng.randrange(10)]}},
            "tokens": {"int64_list": {"value": rng.choices(range(30_000), k=rng.randrange(4, 28))}},
            "embedding": {"float_list": {"value": [rng.random() for _ in range(16)]}},
        }
        for _ in range(20_000)
    )
    return list(map(serialized, rows))


@functools.cache
def images():
    rng = random.Random(0)
    rows = (
        {
            "image": {"bytes_list": {"value": [rng.randbytes(rng.randrange(50_000, 150_000))]}},
            "label": {"int64_list": {"value": [label]}},
        }
        for label in range(200)
    )
    return list(map(serialized, rows))


def count(examples):
    return sum(1 for _ in examples)


def every_value(examples):
    total = 0
    for example in examples:
        for feature in example.features.feature.values():
            total += len(list(getattr(feature, feature.WhichOneof("kind")).value))
    return total


def with_tensorflow(path, compression):
    # Batches are several times faster than the one record at a time that most code asks for.
    for batch in tf.data.TFRecordDataset(path, KINDS[compression]).batch(256).as_numpy_iterator():
        yield from map(tf.train.Example.FromString, batch)


def with_tfrecord(path, compression):
    # This package checks no checksums.
    kind = KINDS[compression].lower() or None
    return map(tf.train.Example.FromString, tfrecord.tfrecord_iterator(path, compression_type=kind))


@pytest.mark.parametrize("use", [count, every_value])
@pytest.mark.parametrize("compression", KINDS)
@pytest.mark.parametrize("records", [tabular, images])
def test_read(race, tmp_path, records, compression, use):
    path = str(tmp_path / "data")
    with tf.io.TFRecordWriter(path, KINDS[compression]) as writer:
        for record in records():
            writer.write(record)
    sides = {
        "tfcodec": lambda: use(tfcodec.read_records(path, tfcodec.Example)),
        "tensorflow": lambda: use(with_tensorflow(path, compression)),
        "tfrecord": lambda: use(with_tfrecord(path, compression)),
    }
    race(f"read {records.__name__}, {compression}, {use.__name__}", sides, goal=2)


@pytest.mark.parametrize("compression", KINDS)
def test_write(race, tmp_path, compression):
    path, records = str(tmp_path / "data"), tabular()
    ours, theirs = (list(map(pb.Example.FromString, records)) for pb in (tfcodec, tf.train))
    for example in ours + theirs:
        example.features.feature["added"].int64_list.value.append(1)

    def with_writer():
        with tf.io.TFRecordWriter(path, KINDS[compression]) as writer:
            for example in theirs:
                writer.write(example.SerializeToString())

    sides = {
        "tfcodec": lambda: tfcodec.write_records(path, ours, compression=compression),
        "tensorflow": with_writer,
    }
    race(
        f"write tabular, {compression}",
        sides,
        goal=2,
        key=lambda _: list(tfcodec.read_records(path, tfcodec.Example)),
    )


def load_threads(size):
    """`load` validates a large file on every core."""
    return {"tfcodec": os.cpu_count() if size == "21 MB" else 1}


@pytest.mark.parametrize("given", [tfcodec.CostGraphDef, None], ids=["given", "guessed"])
@pytest.mark.parametrize("size", ["16 KB", "21 MB"])
def test_load(race, tmp_path, size, given):
    path = tmp_path / "graph"
    path.write_bytes(COST_GRAPHS[size].data)
    sides = {
        "tfcodec": lambda: tfcodec.load(path, given),
        "upb": lambda: upb.CostGraphDef.FromString(path.read_bytes()),
    }
    job = f"load, {size}, type {'given' if given else 'guessed'}"
    race(job, sides, goal=2, key=comparable, threads=load_threads(size))


def test_load_gzip(race, tmp_path):
    path = tmp_path / "graph.gz"
    path.write_bytes(gzip.compress(COST_GRAPHS["21 MB"].data, 6))
    sides = {
        "tfcodec": lambda: tfcodec.load(path),
        "upb": lambda: upb.CostGraphDef.FromString(gzip.decompress(path.read_bytes())),
    }
    race("load, 21 MB, gzip", sides, goal=2, key=comparable, threads=load_threads("21 MB"))
