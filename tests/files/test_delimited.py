"""Length-prefixed streams, as Java's `writeDelimitedTo` writes them."""

import gzip
import io

import pytest
from google.protobuf import proto

import oracle
import tfcodec
import upb
import wire

NAMES = ["a", "", "b" * 200, "c" * 70_000]
Node = tfcodec.NodeDef


def googles_stream():
    stream = io.BytesIO()
    for name in NAMES:
        proto.serialize_length_prefixed(upb.NodeDef(name=name), stream)
    return stream.getvalue()


def names_in(stream):
    return [node.name for node in iter(lambda: Node.parse_delimited(stream), None)]


class Trickle(io.RawIOBase):
    """Moves three bytes a call and cannot seek, as a pipe or socket may."""

    def __init__(self, data=b""):
        self.inner = io.BytesIO(data)

    def readinto(self, buffer):
        return self.inner.readinto(memoryview(buffer)[:3])

    def write(self, data):
        return self.inner.write(data[:3])


def test_writing_gives_the_bytes_that_google_writes():
    stream = io.BytesIO()
    for name in NAMES:
        Node(name=name).write_delimited(stream)
    assert stream.getvalue() == googles_stream()


@pytest.mark.parametrize("opener", [io.BytesIO, Trickle])
def test_reading_yields_each_message_and_then_none(opener):
    stream = opener(googles_stream())
    assert names_in(stream) == NAMES
    assert Node.parse_delimited(stream) is None


def test_a_short_write_is_continued():
    stream = Trickle()
    Node(name="abcdefgh").write_delimited(stream)
    assert stream.inner.getvalue() == b"\x0a\x0a\x08abcdefgh"


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_a_file_round_trips(tmp_path, opener):
    with opener(tmp_path / "nodes", "wb") as file:
        for name in NAMES:
            Node(name=name).write_delimited(file)
    with opener(tmp_path / "nodes", "rb") as file:
        assert names_in(file) == NAMES


def test_reading_stops_at_the_end_of_the_message():
    stream = io.BytesIO(b"\x03\x0a\x01arest")
    assert oracle.to_upb(Node.parse_delimited(stream)) == upb.NodeDef(name="a")
    assert stream.read() == b"rest"


@pytest.mark.parametrize(
    "data",
    [b"\x80", b"\x03", b"\x06\x0a\x01a", b"\x01\xff", b"\x80" * 11, wire.varint(2**63) + b"a"],
)
def test_a_cut_or_damaged_stream_is_an_error(data):
    with pytest.raises(tfcodec.DecodeError):
        Node.parse_delimited(io.BytesIO(data))


def test_a_text_stream_is_refused():
    with pytest.raises(TypeError):
        Node.parse_delimited(io.StringIO("\x00"))


def test_an_error_of_the_stream_passes_through():
    stream = io.BytesIO()
    stream.close()
    with pytest.raises(ValueError, match="closed"):
        Node.parse_delimited(stream)
    with pytest.raises(ValueError, match="closed"):
        Node().write_delimited(stream)
