"""`read_records` over several files, past damage, and through Snappy."""

import gc
import gzip
import io
import os
import random
import struct
import tarfile
import weakref

import pytest

import tfcodec
import wire
from isolation import isolated
from record_files import frame, header
from tfcodec import Event, RecordError, read_records, write_records
from tfcodec.cli import main

RECORDS = [b"first", b"", b"third" * 9, b"fourth"]
# TensorFlow 2.22's TFRecordWriter wrote these records with "SNAPPY".
SNAPPY = bytes.fromhex(
    "000000329501040100090124" "0175de4161786ee42864091014" "00435f1cdf62fe01008a01000c"
    "d43f3ab00d7320002903" "9807d8ea82a2"
)  # fmt: skip


def skipping(data, cls=bytes, **options):
    records = read_records(io.BytesIO(data), cls, skip_bad=True, **options)
    return list(records), records.skipped


def snappy(data, size):
    """A stream whose blocks are each one literal."""
    parts = (data[at : at + size] for at in range(0, len(data), size))
    literal = b"\xfc"
    blocks = (wire.varint(len(p)) + literal + struct.pack("<I", len(p) - 1) + p for p in parts)
    return b"".join(struct.pack(">I", len(block)) + block for block in blocks)


@pytest.fixture
def dataset(tmp_path):
    for name in ("a.tfrecord-00001-of-00002", "a.tfrecord-00000-of-00002", "sub/part-7.gz", "z"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_records(tmp_path / name, [name.encode()])
    for name in ("dataset_info.json", "_SUCCESS", ".a.tfrecord.crc", "a.tfrecord.idx", "README"):
        (tmp_path / name).write_text("no records")
    return tmp_path


def test_a_directory_gives_its_record_files_in_order(dataset):
    (dataset / "sub" / "loop").symlink_to(dataset)
    names = [b"a.tfrecord-00000-of-00002", b"a.tfrecord-00001-of-00002", b"sub/part-7.gz", b"z"]
    assert list(read_records(dataset, bytes)) == names
    assert sorted(read_records(f"{dataset}/s*/*.gz", bytes)) == names[2:3]
    mixed = [dataset / "z", io.BytesIO(frame(b"open")), f"{dataset}/a.*-of-*"]
    assert list(read_records(iter(mixed), bytes)) == [b"z", b"open", *names[:2]]


@pytest.mark.parametrize("name", ["a.tfrecord-00002-of-00002", "train-00000-of-00001", "z2"])
def test_a_damaged_file_in_a_directory_is_reported_not_left_out(dataset, name):
    write_records(dataset / "z1", [b"z1"])
    (dataset / name).write_bytes(b"version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(RecordError, match=f"{name}: .*git lfs pull"):
        list(read_records(dataset, bytes))


def test_a_name_with_brackets_is_a_name_and_nothing_found_is_an_error(tmp_path):
    for source in (tmp_path, f"{tmp_path}/*.tfrecord"):
        with pytest.raises(FileNotFoundError, match="No record files"):
            read_records(source)
    write_records(tmp_path / "a[1]", [b"x"])
    assert list(read_records(tmp_path / "a[1]", bytes)) == [b"x"]
    with pytest.raises(TypeError, match="BytesIO"):
        read_records(frame(b"x"))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_any_changed_byte_costs_only_its_record(pack):
    sound = frame(*RECORDS)
    for place in range(len(sound)):
        data = bytearray(sound)
        data[place] ^= 0x10
        good, (error,) = skipping(pack(data))
        assert good == RECORDS[: error.index] + RECORDS[error.index + 1 :]
        assert error.offset == len(frame(*RECORDS[: error.index]))
        assert str(error).endswith(f"skipped {len(RECORDS[error.index]) + 16} bytes")


def test_records_appended_after_a_cut_are_found():
    # If just what is missing is appended, the cut looks like damage inside one whole record.
    whole = len(frame(RECORDS[2]))
    for size in set(range(1, whole)) - {whole - len(frame(b"b")), whole - len(frame(b"b", b"c"))}:
        good, skipped = skipping(frame(b"a") + frame(RECORDS[2])[:size] + frame(b"b", b"c"))
        assert (good, len(skipped)) == ([b"a", b"b", b"c"], 1)


def test_records_inside_a_damaged_record_are_not_taken_for_the_files_own():
    data = bytearray(frame(b"a", b"x" + frame(b"inner"), b"b"))
    data[data.index(b"x\x05")] ^= 1
    assert skipping(data)[0] == [b"a", b"b"]


def test_long_damage_an_invalid_message_and_a_record_over_the_limit_are_each_listed():
    sound = Event(wall_time=1, file_version="ab").SerializeToString()
    noise = random.Random(0).randbytes(300_000) + bytes(300_000)
    data = frame(sound) + noise + frame(sound.replace(b"b", b"\xff"), bytes(2000), sound) + b"\1"
    good, skipped = skipping(data, Event, max_size=1000)
    assert good == [Event.FromString(sound)] * 2
    reasons = ["skipped 600000 bytes", "UTF-8", "over the limit", "truncated"]
    assert all(reason in str(error) for reason, error in zip(reasons, skipped, strict=True))


def test_damaged_compression_loses_the_rest_of_that_file_alone():
    packed = gzip.compress(frame(*RECORDS))
    records = read_records([io.BytesIO(packed[:-9]), io.BytesIO(packed)], bytes, skip_bad=True)
    assert list(records)[-4:] == RECORDS
    assert "the rest of the file" in str(*records.skipped)


@isolated(seconds=10)
def test_overlapping_false_records_take_linear_time():
    assert skipping(header(2_000_000) * 400_000)[0] == []


def test_an_iterator_that_has_raised_never_ends_cleanly():
    class Failing(io.RawIOBase):
        def read(self, _):
            self.read = lambda _: b""
            raise OSError("once")

    for source in (io.BytesIO(frame(b"a")[:-1]), Failing(), "missing.tfrecord"):
        records = read_records([source, io.BytesIO(frame(b"later"))], bytes)
        for _ in range(3):
            with pytest.raises((RecordError, OSError)):
                next(records)


def test_a_reader_that_has_raised_is_collected():
    def fail():
        held, records = io.BytesIO(), read_records(io.BytesIO(b"x"))
        with pytest.raises(RecordError):
            next(records)
        return weakref.ref(held)

    held = fail()
    gc.collect()
    assert held() is None


def test_a_closed_reader_yields_nothing_more():
    with read_records(io.BytesIO(frame(*RECORDS)), bytes) as records:
        assert next(records) == b"first"
    assert list(records) == []


@isolated()
def test_a_forked_child_takes_no_records_from_its_parent(tmp_path):
    write_records(tmp_path / "a", [bytes(1000)] * 1000)
    records = read_records(tmp_path / "a", bytes)
    next(records)
    if (child := os.fork()) == 0:
        os._exit(len(list(records)) != 999)
    assert (os.waitpid(child, 0)[1], len(list(records))) == (0, 999)


def test_snappy_records_are_read():
    assert list(read_records(io.BytesIO(SNAPPY), bytes)) == [b"a", b"b" * 100, b""]
    for size in (12, 13, 50, 1000):
        assert list(read_records(io.BytesIO(snappy(frame(*RECORDS), size)), bytes)) == RECORDS
    with pytest.raises(tfcodec.DecodeError, match="read_records"):
        tfcodec.load(io.BytesIO(SNAPPY))


def test_every_cut_and_changed_byte_in_snappy_records_is_reported():
    for at in range(1, len(SNAPPY)):
        assert skipping(SNAPPY[:at])[1]
        good, skipped = skipping(SNAPPY[:at] + bytes([SNAPPY[at] ^ 0x41]) + SNAPPY[at + 1 :])
        # A copy from elsewhere in a run of one byte gives the same bytes.
        assert skipped or good == [b"a", b"b" * 100, b""]


def test_the_messages_of_a_table_are_written_in_bulk():
    events = [Event(wall_time=1, step=step) for step in range(30_000)]
    file = io.BytesIO()
    assert write_records(file, tfcodec.from_table(tfcodec.to_table(events), Event)) == 30_000
    assert list(read_records(io.BytesIO(file.getvalue()))) == events


@pytest.mark.parametrize(
    "first",
    [
        tfcodec.Example(features={}),
        tfcodec.Example(features={"feature": {"a": {}}}),
        tfcodec.Example(features={"feature": {"hi": {"int64_list": {}}}}),
        tfcodec.SequenceExample(feature_lists={"feature_list": {"a": {}}}),
        tfcodec.SequenceExample(feature_lists={}),
        Event(file_version="brain.Event:2"),
        Event(step=1),
        Event(summary={"value": [{"tag": "a"}]}),
    ],
)
def test_a_first_record_that_shows_little_is_of_the_usual_type_that_it_fits(first):
    assert list(read_records(io.BytesIO(frame(first.SerializeToString())))) == [first]


def test_examples_that_start_with_a_null_are_read_back(tmp_path):
    tfcodec.write_examples(tmp_path / "t", pytest.importorskip("pyarrow").table({"a": [None, 1]}))
    assert [type(row) for row in read_records(tmp_path / "t")] == [tfcodec.Example] * 2


@pytest.mark.parametrize(
    ("sound", "places"),
    [(frame(*RECORDS), 12), (frame(b"x" * 20_000), 12), (gzip.compress(frame(*RECORDS)), 3)],
    ids=["short", "long", "gzip"],
)
def test_a_file_with_a_damaged_start_and_any_name_is_not_left_out(dataset, sound, places):
    for place in range(places):
        (dataset / "test").write_bytes(
            sound[:place] + bytes([sound[place] ^ 1]) + sound[place + 1 :]
        )
        with pytest.raises(RecordError, match="test: "):
            list(read_records(dataset, bytes))


def test_links_and_side_files_add_nothing_to_a_directory(dataset):
    before = list(read_records(dataset, bytes))
    (dataset / "latest").symlink_to("z")
    for suffix in ("dvc", "sha256", "anything"):
        (dataset / f"train.tfrecord.{suffix}").write_text("no records")
    with tarfile.open(dataset / "backup", "w") as archive:
        archive.add(dataset / "z", "z")
    assert list(read_records(dataset, bytes)) == before
    assert list(read_records(f"{dataset}/[lz]*", bytes)) == [b"z"]


def test_side_files_add_nothing_to_a_log(tmp_path):
    event = Event(wall_time=1, summary={"value": [{"tag": "a", "simple_value": 1}]})
    write_records(tmp_path / "events.out.tfevents.1.h", [event])
    for name in ("events.out.tfevents.1.h.anything", "events.out.tfevents.2.h.csv", "tfevents.py"):
        (tmp_path / name).write_text("step,value\n1,2\n3,4\n")
    assert sum(map(len, tfcodec.scan_scalars(tmp_path))) == 1


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_records_inside_one_with_a_damaged_header_are_not_taken_for_the_files_own(pack):
    sound, start = frame(b"first", frame(*[b"inner"] * 5), b"last"), len(frame(b"first"))
    flips = [1 << bit for bit in range(96)]
    for flip in [*flips, 2**64 - 1, (2**32 - 1) << 64]:
        damaged = (int.from_bytes(sound, "little") ^ flip << 8 * start).to_bytes(
            len(sound), "little"
        )
        good, skipped = skipping(pack(damaged))
        assert (good, len(skipped)) == ([b"first", b"last"], 1)


def test_a_wrong_guess_of_a_length_loses_no_record_before_a_cut_in_the_compression():
    data = struct.pack("<QI", 50_000, 0) + frame(b"a", random.Random(0).randbytes(999))
    assert skipping(gzip.compress(data)[:-100])[0] == [b"a"]


@isolated(seconds=10)
def test_wrong_guesses_of_lengths_take_linear_time():
    data = (struct.pack("<QI", 2_000_000, 0) + frame(b"x" * 200)) * 20_000
    assert len(skipping(data)[0]) == 20_000


def test_skip_bad_tells_the_command_that_a_file_holds_records(tmp_path, capfd):
    events = [Event(wall_time=1, step=step).SerializeToString() for step in (1, 2)]
    (tmp_path / "bad0").write_bytes(bytes(12) + frame(*events)[12:])
    for arguments in (["show"], ["convert", "-"]):
        assert main([arguments[0], "--skip-bad", str(tmp_path / "bad0"), *arguments[1:]]) == 0
        out, err = capfd.readouterr()
        assert out.count("step") == 1 and "record 0" in err


def test_a_reader_can_be_weakly_referenced():
    records = read_records(io.BytesIO())
    reference = weakref.ref(records)
    assert reference() is records
    del records
    assert reference() is None
