"""Limits and memory of the file readers, under caps on memory and CPU time."""

import gzip
import io
import itertools
import random
import re
from pathlib import Path

import pytest

import corpus
import tfcodec
from isolation import isolated, resident_bytes
from record_files import header

MB = 10**6


def peak_bytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def bomb(start=b""):
    """About 5 MB that unpack to over 4 GiB."""
    return gzip.compress(start) + gzip.compress(bytes(2**24)) * 257


@isolated(seconds=20, megabytes=300)
def test_a_gzip_bomb_is_refused_in_little_memory():
    with pytest.raises(tfcodec.DecodeError, match=r"limit of 4294967296 bytes \(max_size=\)"):
        tfcodec.load(io.BytesIO(bomb()))


@pytest.mark.parametrize("name", [b"compressible" * 10_000, b"short"])
@pytest.mark.parametrize("streams", [1, 3])
def test_max_size_is_exact(name, streams):
    data = tfcodec.GraphDef(node=[{"name": name}]).SerializeToString()
    file, size = gzip.compress(data) * streams, len(data) * streams
    assert tfcodec.load(io.BytesIO(file), tfcodec.GraphDef, max_size=size).ByteSize() == size
    with pytest.raises(tfcodec.DecodeError, match=f"limit of {size - 1} bytes"):
        tfcodec.load(io.BytesIO(file), tfcodec.GraphDef, max_size=size - 1)


def test_max_size_holds_for_plain_files_and_endless_streams(tmp_path):
    graph = tfcodec.GraphDef(node=[{"name": "n" * 20_000}])
    tfcodec.save(graph, tmp_path / "graph")
    size = graph.ByteSize()
    with (tmp_path / "graph").open("rb") as file:
        assert tfcodec.load(file, tfcodec.GraphDef, max_size=size) == graph
        file.seek(0)
        for source in (file, tmp_path / "graph", "/dev/zero"):
            with pytest.raises(tfcodec.DecodeError, match=f"limit of {size - 1} bytes"):
                tfcodec.load(source, tfcodec.GraphDef, max_size=size - 1)


@pytest.mark.parametrize(("opened", "threads"), [(False, 3), (True, 1)])
@isolated()
def test_a_large_file_is_read_whole_and_held_once(tmp_path, opened, threads):
    chunks = [random.Random(seed).randbytes(MB) for seed in range(7)] * 10
    with (tmp_path / "large").open("wb") as file:
        file.writelines(tfcodec.BytesList(value=[chunk]).SerializeToString() for chunk in chunks)
    before = resident_bytes()
    with (tmp_path / "large").open("rb") as file:
        loaded = tfcodec.load(file if opened else file.name, tfcodec.BytesList, threads=threads)
    (tmp_path / "large").unlink()
    assert peak_bytes() - before < 1.3 * len(chunks) * MB
    assert loaded.value == chunks


@isolated(seconds=30, megabytes=900)
def test_a_file_within_the_limit_that_does_not_fit_raises_memory_error():
    with pytest.raises(MemoryError):
        tfcodec.load(io.BytesIO(gzip.compress(bytes(2**24)) * 150))
    with pytest.raises(MemoryError):
        next(tfcodec.read_records(io.BytesIO(bomb(header(2**31 - 2)))))


@isolated(seconds=5, megabytes=300)
def test_a_record_length_is_refused_or_found_false_without_allocating_it():
    with pytest.raises(tfcodec.RecordError, match="over the limit"):
        next(tfcodec.read_records(io.BytesIO(bomb(header(2**31 - 1)))))
    with pytest.raises(tfcodec.RecordError, match="truncated: 2147483647 more bytes"):
        next(tfcodec.read_records(io.BytesIO(header(2**31 - 2) + b"abc")))


@pytest.mark.parametrize("name", ["plain", "packed.gz"])
@isolated()
def test_records_stream_in_constant_memory_though_some_are_kept(tmp_path, name):
    record = tfcodec.Example(features={"feature": {"a": {"bytes_list": {"value": [bytes(1000)]}}}})
    before = resident_bytes()
    tfcodec.write_records(tmp_path / name, itertools.repeat(record, 200_000))
    kept = list(itertools.islice(tfcodec.read_records(tmp_path / name), 0, None, 200))
    (tmp_path / name).unlink()
    assert kept == [record] * 1000
    assert peak_bytes() - before < 20 * MB


@pytest.mark.long
@pytest.mark.parametrize("name", ["mlp.CostGraphDef.pb", "weights"])
@isolated(seconds=60)
def test_200_mb_of_text_peak_below_twice_their_size(tmp_path, name):
    weights = {"value": {"tensor": {"tensor_content": bytes(range(256)) * 4000}}}
    graph = tfcodec.GraphDef(node=[{"op": "Const", "attr": weights}])
    part = graph if name == "weights" else corpus.parse(tfcodec, name)
    text = str(part).encode()
    copies = 200 * MB // len(text)
    with (tmp_path / "large").open("wb") as file:
        file.writelines(itertools.repeat(text, copies))
    loaded = tfcodec.load(tmp_path / "large")
    (tmp_path / "large").unlink()
    assert peak_bytes() < 2 * copies * len(text)
    assert len(loaded.node) == copies * len(part.node)
