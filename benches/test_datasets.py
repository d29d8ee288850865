"""Scans of Examples and of scalars, beside `tf.data`, TensorBoard's data server and tbparse."""

import functools
import shutil
from pathlib import Path

import numpy as np
import pytest

import tfcodec
from harness import Apart

pa = pytest.importorskip("pyarrow", reason="`make bench` installs pyarrow")
tf = pytest.importorskip("tensorflow", reason="`make bench` installs TensorFlow")

FOLDER = Path(__file__).parents[1] / "target" / "bench-inputs" / "datasets"


def ragged(lengths, values):
    return pa.LargeListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths)]), values)


def clicks(rows=100_000):
    """A label, 13 numbers, 26 categories and a short history, as in a click log."""
    rng = np.random.default_rng(0)
    words = pa.array([rng.bytes(4).hex()[:7].encode() for _ in range(50_000)])
    lengths = rng.integers(0, 16, rows)
    return pa.table(
        {
            "label": rng.integers(0, 2, rows),
            **{f"num{index}": rng.random(rows, "f4") for index in range(13)},
            **{f"c{index}": words.take(rng.integers(0, len(words), rows)) for index in range(26)},
            "history": ragged(lengths, rng.integers(0, 100_000, lengths.sum())),
        }
    )


def sparse(rows=30_000):
    """20 of 1,000 features in each record."""
    rng = np.random.default_rng(1)
    numbers = (
        pa.array(rng.integers(0, 1000, rows), mask=rng.random(rows) > 0.02) for _ in range(1000)
    )
    columns = {f"f{index}": column for index, column in enumerate(numbers)}
    return pa.table({"label": rng.integers(0, 2, rows), **columns})


def tokens(rows=40_000):
    rng = np.random.default_rng(2)
    lengths = rng.integers(8, 512, rows)
    ids, weights = rng.integers(0, 50_000, lengths.sum()), rng.random(lengths.sum(), "f4")
    columns = {"tokens": ragged(lengths, ids), "weights": ragged(lengths, weights)}
    return pa.table({"label": rng.integers(0, 2, rows), **columns})


def images(rows=800):
    rng = np.random.default_rng(3)
    encoded = [rng.bytes(size) for size in rng.integers(50_000, 150_000, rows)]
    return pa.table({"label": rng.integers(0, 1000, rows), "image": encoded})


def cached(name, write):
    """The path of an input that `write(path)` makes, the first time."""
    path, draft = FOLDER / name, FOLDER / "draft"
    if not path.exists():
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        write(draft / name)
        (draft / name).rename(path)
    return path


def write_dataset(make, files, folder):
    folder.mkdir()
    table = make()
    for index in range(files):
        part = table.slice(index * len(table) // files, len(table) // files)
        tfcodec.write_examples(folder / f"part-{index:05}.tfrecord", part)


OURS = """
import numpy, tfcodec
types = {"int64": int, "float": float, "binary": bytes}
declared = {name: types[kind] if single else list[types[kind]] for name, kind, single in features}

def read(features):
    rows = labels = 0
    for table in tfcodec.scan_examples(paths, features):
        rows += len(table)
        if features:
            labels += table.to_numpy("label").sum()
        else:
            labels += sum(map(sum, table.to_list("label")))
    return rows, int(labels)
"""
THEIRS = """
import tensorflow as tf
types = {"int64": tf.int64, "float": tf.float32, "binary": tf.string}
spec = {
    name: tf.io.FixedLenFeature([], types[kind]) if single else tf.io.RaggedFeature(types[kind])
    for name, kind, single in features
}
dataset = tf.data.TFRecordDataset(paths, buffer_size=1 << 20).batch(batch)
dataset = dataset.map(lambda records: tf.io.parse_example(records, spec), tf.data.AUTOTUNE)
dataset = dataset.prefetch(tf.data.AUTOTUNE)

def read():
    rows = labels = 0
    for columns in dataset:
        rows += len(label := columns["label"].numpy())
        labels += label.sum()
    return rows, int(labels)
"""
# The table, the number of files, and tf.data's best batch size.
DATASETS = {
    "100,000 Examples of 41 features": (clicks, 1, 4096),
    "the same in 2,000 files": (clicks, 2000, 4096),
    "30,000 sparse Examples": (sparse, 1, 4096),
    "40,000 ragged Examples": (tokens, 1, 1024),
    "800 images": (images, 1, 32),
}


@pytest.mark.parametrize("with_features", [True, False], ids=["features", "all"])
@pytest.mark.parametrize("name", DATASETS)
def test_read_examples(race, name, with_features):
    make, files, batch = DATASETS[name]
    folder = cached(f"{make.__name__}-{files}", functools.partial(write_dataset, make, files))
    sample = make(100)
    features = [
        (field.name, str(getattr(field.type, "value_type", field.type)), is_single)
        for field in sample.schema
        for is_single in [
            not field.type.num_fields and (make is not sparse or field.name == "label")
        ]
    ]
    given = {"paths": sorted(map(str, folder.iterdir())), "features": features}
    sides = {
        "tfcodec": Apart(OURS, "read(declared)" if with_features else "read(None)", **given),
        "tf.data": Apart(THEIRS, "read()", batch=batch, **given),
    }
    is_main = (make, files) == (clicks, 1)
    race(
        f"read {name}, features {'given' if with_features else 'found'}",
        sides,
        goal=(3 if with_features else 2) if is_main else None,
        memory_limit=150e6 if is_main else None,
        threads=2,
        headline=is_main and with_features,
    )


def test_write_examples(race, tmp_path):
    table, ours, theirs = clicks(), str(tmp_path / "ours"), str(tmp_path / "theirs")
    columns = table.to_pydict()
    lists = {"label": "int64_list", "history": "int64_list"}
    kinds = [lists.get(name, "float_list" if "num" in name else "bytes_list") for name in columns]

    def loop():
        with tf.io.TFRecordWriter(theirs) as writer:
            for row in zip(*columns.values(), strict=True):
                example = tf.train.Example()
                feature = example.features.feature
                for name, kind, value in zip(columns, kinds, row, strict=True):
                    values = getattr(feature[name], kind).value
                    values.extend(value) if name == "history" else values.append(value)
                writer.write(example.SerializeToString())
        return theirs

    race(
        "write 100,000 Examples of 41 features",
        {"tfcodec": lambda: tfcodec.write_examples(ours, table) and ours, "TFRecordWriter": loop},
        goal=30,
        key=lambda path: pa.table(tfcodec.scan_examples(path)),
        threads={"tfcodec": 2},
    )


def write_logs(runs, logdir):
    """500,000 scalars of 10 tags, as TensorFlow 2 writes them."""
    rng, metadata = np.random.default_rng(0), {"plugin_data": {"plugin_name": "scalars"}}
    for run in range(runs):
        (folder := logdir / f"run_{run}").mkdir(parents=True)
        events = [tfcodec.Event(wall_time=1.7e9, file_version="brain.Event:2")]
        for index, number in enumerate(rng.random(500_000 // runs, "f4")):
            tensor = {"dtype": "DT_FLOAT", "tensor_shape": {}, "tensor_content": number.tobytes()}
            value = {"tag": f"train/metric_{index % 10}", "tensor": tensor, "metadata": metadata}
            event = {"wall_time": 1.7e9 + index, "step": index // 10, "summary": {"value": [value]}}
            events.append(tfcodec.Event(**event).SerializeToString())
        tfcodec.write_records(folder / "events.out.tfevents.1700000000.host", events)


@pytest.mark.parametrize("runs", [1, 10, 1000])
def test_scalars_beside_the_data_server(race, runs):
    data_server = pytest.importorskip("data_server", reason="`make bench` installs TensorBoard")
    logdir = cached(f"logs-{runs}", functools.partial(write_logs, runs))

    def theirs():
        """It is only asked to load. tests/tensorflow compares what it then serves."""
        with data_server.loaded(logdir):
            return 500_000

    race(
        f"read 500,000 TensorBoard scalars in {runs:,} run{'s' * (runs > 1)}",
        {"tfcodec": lambda: len(pa.table(tfcodec.scan_scalars(logdir))), "data server": theirs},
        goal=5,
        threads=2,
        headline=runs == 10,
    )


def test_scalars_beside_tbparse(race):
    tbparse = pytest.importorskip("tbparse", reason="`make bench` installs tbparse")
    logdir = cached("logs-10", functools.partial(write_logs, 10))
    race(
        "500,000 TensorBoard scalars as a pandas frame",
        {
            "tfcodec": lambda: pa.table(tfcodec.scan_scalars(logdir)).to_pandas(),
            "tbparse": lambda: tbparse.SummaryReader(logdir, event_types={"tensors"}).tensors,
        },
        goal=5,
        key=lambda frame: sorted(zip(frame.tag, frame.step, map(float, frame.value), strict=True)),
        threads={"tfcodec": 2},
    )
