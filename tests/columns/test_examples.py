"""Datasets of Examples as tables, and back."""

import gzip
import io
import os
import random
import struct
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tfcodec
import upb
import wire
from tfcodec import ConversionError, RecordError, scan_examples, write_examples

LISTS = {int: "int64_list", float: "float_list", bytes: "bytes_list"}
PERMUTED = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(6).reshape(1, 2, 3).swapaxes(1, 2))


def feature(values):
    """A list is of its first value's kind; a type is an empty list; None has no kind."""
    if values is None:
        return {}
    kind, values = (values, []) if isinstance(values, type) else (type(values[0]), values)
    return {LISTS[kind]: {"value": values}}


def example(lists=None, **features):
    context = {"feature": {name: feature(values) for name, values in features.items()}}
    steps = {name: {"feature": map(feature, steps)} for name, steps in (lists or {}).items()}
    return tfcodec.SequenceExample(context=context, feature_lists=lists and {"feature_list": steps})


def entry(key, *values):
    """One entry of `Features`, as a whole record: records that are joined merge."""
    parts = [wire.delimited(1, key.encode()), *(wire.delimited(2, value) for value in values)]
    return wire.nested([1, 1], b"".join(parts))


def encoded(values):
    return tfcodec.Feature(**feature(values)).SerializeToString()


@pytest.fixture
def saved(tmp_path):
    def save(*records, name="data.tfrecord"):
        tfcodec.write_records(tmp_path / name, records)
        return tmp_path / name

    return save


def columns(*arguments, **options):
    table = pa.table(scan_examples(*arguments, **options))
    table.validate(full=True)
    return table.to_pydict()


def test_missing_is_null_which_is_not_an_empty_list(saved):
    path = saved(example(n=[1, -2], f=[0.5]), example(n=int, f=None, s=[b""]), example(), b"")
    assert columns(path) == {
        "f": [[0.5], None, None, None],
        "n": [[1, -2], [], None, None],
        "s": [None, [b""], None, None],
    }
    kinds = [pa.float32(), pa.int64(), pa.large_binary()]
    assert pa.schema(scan_examples(path)).types == list(map(pa.large_list, kinds))


@pytest.mark.parametrize("threads", [1, 5])
def test_records_keep_their_order_and_a_feature_of_the_last_is_there(saved, threads):
    rng = random.Random(0)
    records = [example(n=[row], pad=[rng.randbytes(4000)]) for row in range(900)]
    paths = [saved(*records[:800], name="large"), saved(name="empty")]
    paths += [saved(record, name=f"{row}.gz") for row, record in enumerate(records[800:820])]
    paths += [saved(*records[820:], example(n=[900], last=[1.0]), name="rest")]
    for features in (None, ["last", "n"]):
        found = columns(paths, features, threads=threads)
        assert found["n"] == [[row] for row in range(901)]
        assert found["last"] == [None] * 900 + [[1.0]]


def test_a_source_is_a_path_a_list_a_glob_or_a_directory(saved, tmp_path):
    paths = [saved(example(n=[part]), name=f"train-{part:05}-of-00002") for part in range(2)]
    (tmp_path / "dataset_info.json").write_text("{}")
    for source in (paths, iter(paths), f"{tmp_path}/train-*", tmp_path):
        assert columns(source) == {"n": [[0], [1]]}
    assert columns([]) == {}
    with pytest.raises(FileNotFoundError):
        columns(tmp_path / "nope")
    with pytest.raises(TypeError, match="not open files"):
        scan_examples(io.BytesIO())


def test_the_last_duplicate_wins_whatever_its_kind(saved):
    first = entry("x", encoded([b"gone"])) + entry("x", encoded([1, 2]))
    path = saved(first, entry("x", encoded([0.5])) + entry("x"), entry("x", encoded([3])))
    for features in (None, ["x"], {"x": list[int]}):
        assert columns(path, features) == {"x": [[1, 2], None, [3]]}


def test_packed_unpacked_and_split_lists_read_as_upb_reads_them(saved):
    unpacked = wire.delimited(3, wire.integer(1, -1) + wire.delimited(1, b"\x02\x03"))
    floats = wire.delimited(2, (wire.tag(1, wire.FIXED32) + struct.pack("<f", 1.5)) * 2)
    key_last = wire.nested([1, 1], wire.delimited(2, encoded([7])) + wire.delimited(1, b"n"))
    records = [
        entry("n", unpacked) + entry("f", floats),
        entry("n", encoded([1]), encoded([2]) + wire.integer(9, 1)) + entry("f", encoded([2.0])),
        key_last + entry("f", encoded([b"replaced"]) + encoded([4.0])),
    ]
    maps = [upb.Example.FromString(record).features.feature for record in records]
    assert columns(saved(*records)) == {
        "f": [list(features["f"].float_list.value) for features in maps],
        "n": [list(features["n"].int64_list.value) for features in maps],
    }


@pytest.mark.parametrize("features", [None, ["x"], {"x": int}])
def test_kinds_that_conflict_name_the_feature_and_the_record_after_the_rows_before(saved, features):
    path, seen = saved(example(a=[b""], x=[1]), example(x=[2]), example(a=[b"a"], x=float)), []
    reason = r'data\.tfrecord: record 2 at byte \d+: feature "x" .*float_list.*int64_list'
    with pytest.raises(RecordError, match=reason) as raised:
        seen.extend(scan_examples(path, features, skip_bad=True))
    assert (raised.value.index, sum(map(len, seen))) == (2, 2)


def test_a_conflict_in_a_feature_that_is_not_picked_does_no_harm(saved):
    assert columns(saved(example(x=[1], y=[1]), example(x=[0.5])), "y") == {"y": [[1], None]}


def test_a_feature_that_never_has_a_kind_is_a_column_of_nulls(saved):
    path = saved(example(blank=None, lists={"steps": [None]}), example())
    assert columns(path) == {"blank": [None, None], "steps": [[None], None]}
    assert columns(path, ["absent"]) == {"absent": [None, None]}
    assert pl.DataFrame(scan_examples(path))["blank"].dtype == pl.Null


def test_declared_features_make_flat_arrays(saved):
    pixels = [float(number) for number in range(6)]
    path = saved(example(n=[1], p=pixels, s=["é".encode()]), example(), example(n=[3], p=pixels))
    (table,) = scan_examples(path, {"n": np.int64, "p": ("float32", (2, 3)), "s": str})
    arrays = table.to_numpy(null=-1)
    assert {name: (array.dtype, array.shape) for name, array in arrays.items()} == {
        "n": ("i8", (3,)),
        "p": ("f4", (3, 2, 3)),
    }
    assert arrays["p"].reshape(3, 6).tolist() == [pixels, [-1] * 6, pixels]
    assert table.to_numpy("n").tolist() == [1, None, 3]
    assert table.to_list("s") == ["é", None, None]
    assert table.to_list("p") == pa.table(table)["p"].to_pylist()
    assert columns(path, {"s": (bytes, 1), "p": None})["s"] == [["é".encode()], None, None]


@pytest.mark.parametrize(
    ("declared", "values", "reason"),
    [
        (int, [1, 2], "length of 2"),
        (int, int, "length of 0"),
        ((bytes, 2), [b"a"], "length of 1"),
        (str, [b"\xff"], "not UTF-8"),
    ],
)
def test_a_record_that_belies_a_declaration_is_named(saved, declared, values, reason):
    with pytest.raises(RecordError, match=f'record 1 .*feature "x" .*{reason}'):
        list(scan_examples(saved(example(), example(x=values)), {"x": declared}))


@pytest.mark.parametrize(
    "declared", [np.float64, "int32", list, list[list[list[int]]], (int, 0), (int, -1), (int, 1.5)]
)
def test_a_wrong_declaration_is_refused_at_once(declared):
    with pytest.raises((TypeError, ValueError)):
        scan_examples([], {"x": declared})


def test_a_feature_list_is_a_list_of_its_steps(saved):
    path = saved(
        example(id=[1], lists={"xy": [[1, 2], [3, 4]], "t": [[0.5], [1.5]]}),
        example(lists={"xy": [None, [5, 6]], "t": []}),
        example(),
    )
    steps = [[[1, 2], [3, 4]], [None, [5, 6]], None]
    assert columns(path) == {"id": [[1], None, None], "t": [[[0.5], [1.5]], [], None], "xy": steps}
    for declared in (None, list[list[int]], list[int, 2]):
        assert columns(path, {"xy": declared}) == {"xy": steps}
    assert columns(path, {"t": list[float]}) == {"t": [[0.5, 1.5], [], None]}
    for wrong in ({"xy": list[int]}, {"xy": (int, 4)}, {"id": list[list[int]]}):
        with pytest.raises(RecordError, match=r"record 0 .*feature list"):
            list(scan_examples(path, wrong))


def test_a_feature_list_with_the_name_of_a_context_feature_gets_a_prefix(saved, tmp_path):
    path = saved(example(x=[1], lists={"x": [[0.5]]}), example(lists={"x": [[1.5]]}))
    expected = {"x": [[1], None], "feature_lists.x": [[[0.5]], [[1.5]]]}
    assert columns(path) == columns(path, ["x", "feature_lists.x"]) == expected
    write_examples(tmp_path / "again", scan_examples(path))
    assert columns(tmp_path / "again") == expected


def test_other_messages_are_refused(saved):
    event = tfcodec.Event(wall_time=1.5, file_version="brain.Event:2")
    for record, reason in (
        (event, "intact, but no Example .*tensorflow.Event"),
        (wire.integer(7, 1), "neither an Example"),
    ):
        for features in (None, {"x": int}):
            with pytest.raises(RecordError, match=f"record 1 .*{reason}"):
                list(scan_examples(saved(example(), record), features))


def test_damage_is_an_error_or_is_skipped_and_listed(saved):
    path = saved(
        *(example(n=[row], s=[b"row%d" % row]) for row in range(4)), b"\x0a\x09", example()
    )
    path.write_bytes(path.read_bytes().replace(b"row1", b"roww")[:-1])
    with pytest.raises(RecordError, match=r"record 1 .*checksum"):
        list(scan_examples(path))
    scan = scan_examples([path, "missing"], skip_bad=True)
    assert pa.table(scan)["n"].to_pylist() == [[0], [2], [3]]
    assert list(scan.skipped) == [str(path), "missing"]
    assert scan.skipped[str(path)].endswith("checksum (and 2 more)")


def test_a_record_past_max_size_is_refused(saved):
    with pytest.raises(RecordError, match="max_size"):
        list(scan_examples(saved(example(s=[bytes(100)])), max_size=50))


def test_a_feature_that_is_new_since_the_first_pass_is_not_dropped(saved):
    scan = scan_examples(saved(example(a=[1])))
    assert scan.columns == ["a"]
    saved(example(a=[1], b=[2]))
    with pytest.raises(RecordError, match='"b" is new'):
        list(scan)


def test_very_many_features_must_be_picked(saved):
    path = saved(b"".join(entry(str(number)) for number in range(100_001)))
    with pytest.raises(OSError, match="features="):
        list(scan_examples(path))
    assert columns(path, {"7": int}) == {"7": [None]}


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_pipe_is_read_only_with_declared_features(saved):
    reader, writer = os.pipe()
    with open(reader), open(writer, "wb") as pipe:
        with pytest.raises(OSError, match="only once"):
            list(scan_examples(f"/dev/fd/{reader}"))
        pipe.write(saved(example(n=[1])).read_bytes())
        pipe.close()
        assert columns(f"/dev/fd/{reader}", {"n": int}) == {"n": [1]}
        scan = scan_examples(f"/dev/fd/{reader}", {"n": int})
        list(scan)
        with pytest.raises(OSError, match="only once"):
            list(scan)


@pytest.mark.parametrize("name", ["classification.Example", "ranking.SequenceExample"])
def test_public_files_read_as_upb_reads_them_and_write_back(name, tmp_path):
    if "TFCODEC_SHARED" not in os.environ:
        pytest.skip("TFCODEC_SHARED is not set")
    path = Path(os.environ["TFCODEC_SHARED"], "corpus", "other", f"ml4ir_{name}.tfrecord")

    def values(feature):
        return list(getattr(feature, feature.WhichOneof("kind")).value)

    def row(data):
        record = upb.SequenceExample.FromString(data)
        lists = record.feature_lists.feature_list
        steps = {key: list(map(values, lists[key].feature)) for key in lists}
        return steps | {key: values(value) for key, value in record.context.feature.items()}

    frame = pl.DataFrame(scan_examples(path))
    assert frame.to_dicts() == list(map(row, tfcodec.read_records(path, bytes)))
    write_examples(tmp_path / "again", frame)
    assert list(tfcodec.read_records(tmp_path / "again")) == list(tfcodec.read_records(path))


@pytest.mark.parametrize(
    "library", [pa.table, pl.DataFrame, duckdb.from_arrow, pd.DataFrame.from_arrow]
)
def test_a_data_frame_is_written_as_examples(library, tmp_path):
    table = pa.table(
        {
            "n": pa.array([-1, 2], pa.int8()),
            "flag": [True, False],
            "f": [0.5, None],
            "s": pa.array(["é", ""]).dictionary_encode(),
            "ids": [[1, 2], []],
        }
    )
    assert write_examples(tmp_path / "out.gz", library(table)) == 2
    records = tfcodec.read_records(io.BytesIO(gzip.decompress((tmp_path / "out.gz").read_bytes())))
    assert [record.features for record in records] == [
        example(n=[-1], flag=[1], f=[0.5], s=["é".encode()], ids=[1, 2]).context,
        example(n=[2], flag=[0], s=[b""], ids=int).context,
    ]


def test_fixed_shapes_are_flattened_and_lists_of_them_are_steps(tmp_path):
    pair = pa.list_(pa.int32(), 2)
    square, steps = (pa.array([[[1, 2], [3, 4]]], pa.list_(pair, size)) for size in (2, -1))
    write_examples(tmp_path / "out", pa.table({"square": square, "steps": steps, "none": [None]}))
    assert columns(tmp_path / "out") == {"square": [[1, 2, 3, 4]], "steps": [[[1, 2], [3, 4]]]}


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (pa.array([0, 2**63], pa.uint64()), "row 1, .*9223372036854775808"),
        ([0, 1e39], "row 1, .*1e39"),
        ([[], [1, None]], "row 1, .*null"),
        ([[], [None]], "row 1, .*null"),
        ([None, {"a": 1}], "row 1, .*struct"),
        (pa.array([None, 1], pa.timestamp("s")), "row 1, .*Timestamp"),
        ([[[[1]]]], "nest"),
        (PERMUTED, "row 0, .*permuted"),
        (pa.ListArray.from_arrays([0, 1], PERMUTED), "row 0, .*permuted"),
    ],
)
def test_what_no_feature_holds_is_refused_and_the_old_file_stays(saved, values, reason):
    path = saved(example(old=[1]))
    with pytest.raises(ConversionError, match=reason) as raised:
        write_examples(path, pa.table({"x": values}))
    assert 'column "x"' in str(raised.value)
    assert columns(path) == {"old": [[1]]}


def test_a_tensor_is_written_flat_and_a_type_outside_arrow_is_named(tmp_path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(6).reshape(1, 2, 3))
    write_examples(tmp_path / "out", pa.table({"x": tensors}))
    assert columns(tmp_path / "out") == {"x": [[0, 1, 2, 3, 4, 5]]}
    with pytest.raises(ConversionError, match='column "wide"'):
        write_examples(tmp_path / "out", pl.DataFrame({"wide": pl.Series([1], dtype=pl.Int128)}))


def test_many_rows_are_written_in_order_even_over_their_own_file(tmp_path):
    path = tmp_path / "out"
    assert write_examples(path, pa.table({"n": np.arange(40_000)})) == 40_000
    assert write_examples(path, scan_examples(path)) == 40_000
    assert columns(path, {"n": int}) == {"n": list(range(40_000))}
    file = io.BytesIO()
    assert (write_examples(file, pa.table({"n": []})), file.getvalue()) == (0, b"")
