"""Scans and `write_examples` agree with TensorFlow's parsers and with TensorBoard."""

import os
import random
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing import plugin_event_accumulator

import data_server
import tfcodec

v1 = tf.compat.v1
TYPES = {pa.int64(): tf.int64, pa.float32(): tf.float32, pa.large_binary(): tf.string}


def public(name):
    if "TFCODEC_SHARED" not in os.environ:
        pytest.skip("TFCODEC_SHARED is not set")
    return Path(os.environ["TFCODEC_SHARED"], "corpus", "other", name)


def assert_parsed_alike(path, compression=""):
    """TensorFlow reads a missing feature as an empty list."""
    table = pa.table(tfcodec.scan_examples(path))
    context, lists = {}, {}
    for field in table.schema:
        item = field.type.value_type
        home, item = (lists, item.value_type) if item.num_fields else (context, item)
        home[field.name] = tf.io.RaggedFeature(TYPES[item])
    records = next(iter(tf.data.TFRecordDataset(str(path), compression).batch(10_000)))
    if lists:
        parsed = tf.io.parse_sequence_example(records, context, lists)
        parsed = parsed[0] | parsed[1]
    else:
        parsed = tf.io.parse_example(records, context)
    assert len(table) == len(records) > 0
    for name, values in parsed.items():
        column = table[name]
        for lengths in values.nested_row_lengths():
            assert pc.list_value_length(column).fill_null(0).to_pylist() == lengths.numpy().tolist()
            column = pc.list_flatten(column)
        assert column.to_pylist() == values.flat_values.numpy().tolist(), name


@pytest.mark.parametrize("name", ["classification.Example", "ranking.SequenceExample"])
def test_public_examples_read_as_tensorflow_parses_them(name):
    assert_parsed_alike(public(f"ml4ir_{name}.tfrecord"))


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
def test_ragged_and_sparse_records_of_tensorflows_writer_read_alike(tmp_path, compression):
    rng = random.Random(0)
    draws = {
        "int64_list": lambda: rng.getrandbits(rng.choice([3, 20, 64])) - 2**63 * rng.randrange(2),
        "float_list": rng.random,
        "bytes_list": lambda: rng.randbytes(rng.randrange(200)),
    }
    with tf.io.TFRecordWriter(str(tmp_path / "data"), compression) as writer:
        for _ in range(1500):
            record = tf.train.Example()
            for number in rng.sample(range(30), rng.randrange(8)):
                kind = list(draws)[number % 3]
                values = [draws[kind]() for _ in range(rng.choice([0, 1, 3, 40]))]
                if kind == "int64_list":
                    values = [min(value, 2**63 - 1) for value in values]
                getattr(record.features.feature[f"f{number}"], kind).value.extend(values)
            writer.write(record.SerializeToString())
    assert_parsed_alike(tmp_path / "data", compression)


def test_parse_example_reads_what_write_examples_wrote(tmp_path):
    pixels = np.random.default_rng(0).random((5000, 2, 3), "f4")
    columns = {
        "label": np.arange(-2500, 2500),
        "pixels": pa.FixedSizeListArray.from_arrays(pixels.ravel(), 6),
        "word": [None if row % 3 else f"é{row}" for row in range(5000)],
    }
    tfcodec.write_examples(tmp_path / "data.gz", pa.table(columns))
    spec = {
        "label": tf.io.FixedLenFeature([], tf.int64),
        "pixels": tf.io.FixedLenFeature([2, 3], tf.float32),
        "word": tf.io.FixedLenFeature([], tf.string, default_value="-"),
    }
    (records,) = tf.data.TFRecordDataset(str(tmp_path / "data.gz"), "GZIP").batch(5000)
    parsed = tf.io.parse_example(records, spec)
    assert [word.decode() for word in parsed["word"].numpy()] == [w or "-" for w in columns["word"]]
    declared = {name: (feature.dtype, feature.shape) for name, feature in spec.items()}
    (ours,) = tfcodec.scan_examples(tmp_path / "data.gz", declared).batches(5000)
    for name, expected in (("label", columns["label"]), ("pixels", pixels)):
        np.testing.assert_array_equal(parsed[name], expected, strict=True)
        np.testing.assert_array_equal(ours.to_numpy(name), expected, strict=True)


def test_parse_sequence_example_reads_what_write_examples_wrote(tmp_path):
    columns = {"id": [[1], [2]], "steps": [[[0.5], [], [1.0, 2.0]], []]}
    tfcodec.write_examples(tmp_path / "data", pa.table(columns))
    assert pa.table(tfcodec.scan_examples(tmp_path / "data")).to_pydict() == columns
    assert_parsed_alike(tmp_path / "data")


def test_the_training_loop_of_the_manual_learns(tmp_path):
    pytest.importorskip("jax")
    page = (Path(__file__).parents[2] / "docs" / "tables.md").read_text("utf-8")
    (recipe,) = (block for block in re.findall(r"(?s)```python\n(.*?)```", page) if "jax" in block)
    xy = np.random.default_rng(0).integers(-2, 3, (2000, 2))
    table = pa.table({"xy": xy.astype("f4").tolist(), "label": xy @ [3, -1]})
    tfcodec.write_examples(tmp_path / "data", table)
    exec(recipe, names := {})
    np.testing.assert_allclose(names["train"](tmp_path / "data"), [3, -1], atol=1e-3)


def ours(logdir):
    return sorted(tuple(row.values()) for row in pa.table(tfcodec.scan_scalars(logdir)).to_pylist())


def test_scalars_are_those_that_the_data_server_serves(tmp_path):
    rng = random.Random(0)
    for run in ("train", "deep/eval"):
        for attempt in range(4):
            folder, first = str(tmp_path / run), rng.randrange(600)
            writer = tf.summary.create_file_writer(folder, 10**4, filename_suffix=f".{attempt}")
            with writer.as_default():
                for step in range(first, first + 400):
                    tf.summary.scalar(rng.choice(["loss", "loss", "lr"]), rng.random(), step)
                tf.summary.scalar("loss", 7, step)
                tf.summary.histogram("weights", [1.0, 2.0], step)
                tf.summary.text("note", "hello", step)
                tf.summary.write("bare", 1.0, step)
            writer.close()
    with tf.Graph().as_default(), v1.summary.FileWriter(str(tmp_path)) as writer:
        # This writer leaves the metadata out of all but a tag's first value.
        for step in range(1500):
            value = v1.Summary.Value(tag="tensor", tensor=tf.make_tensor_proto(step / 7))
            value.metadata.plugin_data.plugin_name = "scalars"
            simple = v1.Summary.Value(tag="simple", simple_value=step / 3)
            writer.add_summary(v1.Summary(value=[value, simple]), step)
    (path,) = tmp_path.glob("events.*")
    path.write_bytes(path.read_bytes()[:-7])
    served = data_server.scalars(tmp_path)
    assert len(served) > 3500
    assert ours(tmp_path) == served


def test_a_public_log_reads_as_the_data_server_reads_it(tmp_path):
    (tmp_path / "events.out.tfevents.1").symlink_to(public("torch_scalars.Event.tfevents"))
    assert ours(tmp_path) == data_server.scalars(tmp_path) != []


def test_a_restarted_session_drops_what_the_python_loader_drops(tmp_path):
    for attempt, (first, tags) in enumerate([(0, "ab"), (6, "a"), (8, "ac")]):
        with tf.Graph().as_default():
            writer = v1.summary.FileWriter(str(tmp_path), filename_suffix=f".{attempt}")
        writer.add_session_log(v1.SessionLog(status=v1.SessionLog.START), first)
        for step in range(first + 1, first + 10):
            values = [v1.Summary.Value(tag=tag, simple_value=attempt) for tag in tags]
            writer.add_summary(v1.Summary(value=values), step)
        writer.close()
    loader = plugin_event_accumulator.EventAccumulator(str(tmp_path)).Reload()
    assert ours(tmp_path) == [
        (".", tag, point.step, point.wall_time, tf.make_ndarray(point.tensor_proto).item())
        for tag in "abc"
        for point in loader.Tensors(tag)
    ]
