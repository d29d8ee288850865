"""Ctrl-C reaches a reader or a writer wherever it waits or works."""

import gzip
import io
import itertools
import os
import random
import signal
import sys
import threading
import time

import pytest

import tfcodec
from record_files import frame

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs pipes and signals")
LARGE = tfcodec.TensorProto(tensor_content=random.Random(0).randbytes(1 << 20))
WAITS = {
    "load": tfcodec.load,
    "read_records": lambda path: list(tfcodec.read_records(path)),
    "save": lambda path: tfcodec.save(LARGE, path),
    "write_records": lambda path: tfcodec.write_records(path, [LARGE]),
}


def interrupted(job):
    """Runs a job that cannot end by itself in time. A deaf one fails at the end, or hangs."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    # To the timer's own thread, so that no system call of the job is cut short for it.
    timer = threading.Timer(0.05, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGINT))
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            job()
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize("other_end", ["closed", "idle"])
@pytest.mark.parametrize("job", WAITS)
def test_a_wait_on_a_pipe_is_interrupted(tmp_path, job, other_end):
    os.mkfifo(tmp_path / "pipe")
    held = [os.open(tmp_path / "pipe", os.O_RDWR)] if other_end == "idle" else []
    interrupted(lambda: WAITS[job](tmp_path / "pipe"))
    for descriptor in held:
        os.close(descriptor)


def test_unpacking_and_searching_are_interrupted():
    bomb = gzip.compress(bytes(1 << 22)) * 5000
    start = time.process_time()
    interrupted(lambda: tfcodec.load(io.BytesIO(bomb), max_size=1 << 40))
    interrupted(lambda: list(tfcodec.read_records("/dev/zero", skip_bad=True)))
    assert time.process_time() - start < 2


@pytest.mark.parametrize("format", ["text", "json"])
def test_printing_and_parsing_are_interrupted(format):
    one = tfcodec.CostGraphDef(node=[{"name": "n", "id": 1}]).SerializeToString()
    graph = tfcodec.CostGraphDef.FromString(one * 5_000_000)
    text = (
        b'{"node": [%b{}]}' % (b'{"id": 1},' * 10**7) if format == "json" else b"node{id:1}" * 10**7
    )
    start = time.process_time()
    interrupted(lambda: tfcodec.save(graph, io.BytesIO(), format=format, drop_unknown=True))
    interrupted(lambda: tfcodec.load(io.BytesIO(text), tfcodec.CostGraphDef))
    assert time.process_time() - start < 2


def test_an_interrupted_write_leaves_the_old_file_and_no_draft(tmp_path):
    (tmp_path / "a.gz").write_bytes(b"old")
    interrupted(lambda: tfcodec.write_records(tmp_path / "a.gz", itertools.repeat(LARGE)))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_reading_goes_on_after_an_interrupt_and_loses_nothing(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer, data = os.open(tmp_path / "pipe", os.O_RDWR), gzip.compress(frame(b"a", b"b"))
    records = tfcodec.read_records(tmp_path / "pipe", bytes)
    os.write(writer, data[:5])
    interrupted(lambda: next(records))
    os.write(writer, data[5:])
    os.close(writer)
    assert list(records) == [b"a", b"b"]
