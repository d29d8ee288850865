"""`read_records` and `write_records`."""

import gzip
import io
import pickle
import random
import zlib

import pytest

import corpus
import tfcodec
import upb
from record_files import frame, header
from tfcodec import Event, Example, RecordError, SequenceExample, read_records, write_records

PACK = {"none": bytes, "gzip": gzip.compress, "zlib": zlib.compress}
UNPACK = {"none": bytes, "gzip": gzip.decompress, "zlib": zlib.decompress}
RECORDS = [b"first", b"", b"third" * 9]
each_compression = pytest.mark.parametrize("compression", PACK)


def example(number):
    return Example(features={"feature": {"n": {"int64_list": {"value": [number]}}}})


def read(data, cls=bytes, **options):
    return list(read_records(io.BytesIO(data), cls, **options))


def until_error(data, cls=bytes, **options):
    good = []
    with pytest.raises(RecordError) as caught:
        for record in read_records(io.BytesIO(data), cls, **options):
            good.append(record)
    assert caught.value.index == len(good)
    assert f"record {len(good)} at byte {caught.value.offset}: " in str(caught.value)
    return good, caught.value


class Trickle(io.RawIOBase):
    """A raw file that moves three bytes a call."""

    def __init__(self, data=b""):
        self.inner = io.BytesIO(data)

    def read(self, size):
        return self.inner.read(min(size, 3))

    def write(self, data):
        return self.inner.write(data[:3])


@each_compression
def test_records_are_read_however_the_bytes_arrive(compression):
    data = PACK[compression](frame(*RECORDS))
    assert read(data) == RECORDS
    assert list(read_records(Trickle(data), bytes)) == RECORDS


@each_compression
@pytest.mark.parametrize("records", [RECORDS, []])
def test_written_records_have_the_formats_framing(compression, records):
    file = Trickle()
    assert write_records(file, records, compression=compression) == len(records)
    assert UNPACK[compression](file.inner.getvalue()) == frame(*records)
    assert read(file.inner.getvalue()) == records


@each_compression
def test_records_of_all_sizes_cross_buffer_boundaries(compression):
    rng = random.Random(0)
    sizes = [rng.randrange(2 ** rng.randrange(1, 19)) for _ in range(200)]
    records = [rng.randbytes(size) for size in [*sizes, 2**17 - 16, 2**18 - 16, 3_000_000, 1]]
    file = io.BytesIO()
    write_records(file, records, compression=compression)
    assert read(file.getvalue()) == records


@pytest.mark.parametrize(
    ("name", "compression"), [("a", "none"), ("a.GZ", "gzip"), ("a.zlib", "zlib")]
)
def test_the_name_chooses_the_compression(tmp_path, name, compression):
    write_records(tmp_path / name, RECORDS)
    assert UNPACK[compression]((tmp_path / name).read_bytes()) == frame(*RECORDS)


@pytest.mark.parametrize("length", [0x8B1F, 0x9C78])
def test_a_length_that_looks_like_a_compressed_stream_is_a_length(length):
    assert read(frame(bytes(length))) == [bytes(length)]


def test_gzipped_files_joined_end_to_end_are_one():
    assert read(gzip.compress(frame(*RECORDS)) * 2) == RECORDS * 2


def test_every_cut_inside_a_record_is_reported_after_the_records_before_it():
    data = frame(*RECORDS)
    starts = [len(frame(*RECORDS[:count])) for count in range(len(RECORDS) + 1)]
    for size in set(range(len(data))) - set(starts):
        good, error = until_error(data[:size])
        assert good == RECORDS[: sum(start < size for start in starts) - 1]
        assert error.offset == starts[len(good)]
        assert "truncated" in str(error)
    assert "7 more bytes" in str(until_error(data[:-7])[1])


def test_every_changed_byte_is_reported_after_the_records_before_it():
    for place in range(len(frame(*RECORDS))):
        data = bytearray(frame(*RECORDS))
        data[place] ^= 0x10
        good, error = until_error(data)
        assert good == RECORDS[: len(good)]
        assert error.offset <= place < len(frame(*RECORDS[: len(good) + 1]))
        assert "damaged" in str(error)


@pytest.mark.parametrize("compression", ["gzip", "zlib"])
def test_every_cut_in_a_compressed_file_is_reported(compression):
    data = PACK[compression](frame(*RECORDS))
    for size in range(1, len(data)):
        good, error = until_error(data[:size])
        assert good == RECORDS[: len(good)]
        assert "truncated" in str(error)
    assert good == RECORDS


def test_damage_to_the_compression_comes_after_the_records_before_it():
    packer = zlib.compressobj()
    data = packer.compress(frame(*RECORDS)) + packer.flush(zlib.Z_FULL_FLUSH) + b"\xff" * 9
    good, error = until_error(data)
    assert good == RECORDS
    assert "compressed stream is damaged" in str(error)


def test_the_error_names_the_file_and_survives_pickling(tmp_path):
    (tmp_path / "cut").write_bytes(frame(*RECORDS)[:-1])
    with pytest.raises(tfcodec.DecodeError, match="cut: record 2 at byte 37") as caught:
        list(read_records(tmp_path / "cut", bytes))
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.index, copy.offset) == (str(caught.value), 2, 37)


@pytest.mark.parametrize(
    ("data", "says"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (example(1).SerializeToString(), "not a TFRecord file"),
    ],
)
def test_another_kind_of_file_is_named(data, says):
    assert says in str(until_error(data)[1])


def test_a_record_over_the_limit_is_refused():
    assert read(frame(*RECORDS), max_size=45) == RECORDS
    good, error = until_error(frame(*RECORDS), max_size=44)
    assert good == RECORDS[:2]
    assert "limit of 44" in str(error)
    assert "limit of 2147483646" in str(until_error(header(2**63))[1])


def test_an_invalid_record_gives_its_field():
    sound = Event(file_version="ab").SerializeToString()
    good, error = until_error(frame(sound, sound.replace(b"b", b"\xff")), Event)
    assert (len(good), error.path) == (1, "file_version")


def test_records_of_another_type_are_named():
    data = frame(Event(wall_time=1.5, file_version="brain.Event:2").SerializeToString())
    assert "this is an Event, not an Example" in str(until_error(data, Example)[1])


@pytest.mark.parametrize(
    "first",
    [
        example(1),
        Example(),
        Event(wall_time=1.5, file_version="brain.Event:2"),
        SequenceExample(feature_lists={"feature_list": {"a": {"feature": [{}]}}}),
    ],
)
def test_the_first_record_gives_the_type(first):
    assert read(frame(first.SerializeToString()) * 2, None) == [first, first]


def test_a_guess_of_example_does_not_hide_later_sequences():
    later = SequenceExample(feature_lists={"feature_list": {"a": {}}})
    data = frame(example(1).SerializeToString(), later.SerializeToString())
    assert "give the type" in str(until_error(data, None)[1])


def test_messages_of_either_library_and_buffers_are_written():
    data = example(7).SerializeToString()
    file = io.BytesIO()
    write_records(
        file, [example(7), upb.Example.FromString(data), bytearray(data), memoryview(data)]
    )
    assert file.getvalue() == frame(data) * 4


def test_a_file_can_be_rewritten_from_its_own_records(tmp_path):
    path = tmp_path / "data.tfrecord"
    write_records(path, map(example, range(50_000)))
    write_records(path, (record for index, record in enumerate(read_records(path)) if index % 2))
    assert list(read_records(path)) == list(map(example, range(1, 50_000, 2)))


def test_a_failed_write_leaves_a_path_alone_and_an_open_file_with_the_earlier_records(tmp_path):
    path, file = tmp_path / "old", io.BytesIO()
    path.write_bytes(b"old")
    for target in (path, file):
        with pytest.raises(TypeError, match="a message or bytes, not str"):
            write_records(target, [*RECORDS, "text"])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
    assert file.getvalue() == frame(*RECORDS)


def test_a_path_that_cannot_be_read_raises_what_open_does(tmp_path):
    for path in (tmp_path / "missing", tmp_path / ("long" * 100)):
        with pytest.raises(OSError) as theirs:
            path.read_bytes()
        with pytest.raises(theirs.type) as ours:
            next(read_records(path))
        assert (ours.value.errno, ours.value.filename) == (theirs.value.errno, str(path))


def test_what_the_file_raises_is_passed_on():
    class Failing:
        def read(self, _):
            raise KeyboardInterrupt

        write = read

    with pytest.raises(KeyboardInterrupt):
        next(read_records(Failing()))
    with pytest.raises(KeyboardInterrupt):
        write_records(Failing(), RECORDS, compression="gzip")
    with pytest.raises(TypeError, match="binary mode"):
        next(read_records(io.StringIO("text")))


@pytest.mark.parametrize("name", corpus.names("*.tfrecord*", "*.tfevents"))
def test_tensorflows_files_are_read_and_written_back_byte_for_byte(name):
    messages = list(read_records(corpus.path(name)))
    assert {message.DESCRIPTOR.full_name for message in messages} == {corpus.type_name(name)}
    file = io.BytesIO()
    write_records(file, messages)
    assert file.getvalue() == UNPACK["gzip" if name.endswith(".gz") else "none"](corpus.read(name))
