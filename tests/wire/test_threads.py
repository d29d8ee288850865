"""Validation on several threads, and messages used from several."""

import contextlib
import functools
import os
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpus
import tfcodec
import upb
import wire
from isolation import isolated

GRAPH = corpus.read("mlp.CostGraphDef.pb")
LARGE = GRAPH * 200
NODES = 144 * 200


@functools.cache
def large_inputs():
    return {
        "flat": ("CostGraphDef", LARGE),
        "nested": ("RunMetadata", wire.delimited(2, LARGE) + wire.delimited(2, GRAPH)),
        "interleaved": ("CostGraphDef", (GRAPH + wire.nested([2]) + wire.group(9, GRAPH)) * 100),
        # Bytes that look like nodes to a thread that starts in the middle of them.
        "decoy": ("CostGraphDef", GRAPH + wire.nested([1, 99], LARGE) + GRAPH),
        "late decoy": ("CostGraphDef", GRAPH * 20 + wire.nested([1, 99], LARGE) + GRAPH),
    }


def outcome(name, data, **options):
    try:
        message = getattr(tfcodec, name).FromString(data, **options)
    except tfcodec.DecodeError as error:
        return "refused", str(error), error.offset, error.path
    return "accepted", len(getattr(message, "cost_graph", message).node)


@given(
    shape=st.sampled_from(sorted(large_inputs())),
    damage=st.lists(st.tuples(st.integers(0, 99), st.integers(0, 30_000), st.integers(0, 255))),
    threads=st.sampled_from([None, 2, 3, 8]),
    max_depth=st.sampled_from([100, 4, 3]),
)
def test_threads_give_the_verdict_and_first_error_of_one_thread(shape, damage, threads, max_depth):
    name, original = large_inputs()[shape]
    data = bytearray(original)
    for percent, offset, byte in damage:
        data[len(data) * percent // 100 + offset] = byte
    alone = outcome(name, data, threads=1, max_depth=max_depth)
    assert outcome(name, data, threads=threads, max_depth=max_depth) == alone
    if max_depth == 100:
        refusal = pytest.raises(upb.DecodeError)
        with refusal if alone[0] == "refused" else contextlib.nullcontext():
            getattr(upb, name).FromString(data)


@pytest.mark.parametrize("threads", [None, 2, 7])
def test_an_error_in_the_last_share_has_its_index_in_the_whole_list(threads):
    data = LARGE + wire.nested([1, 1], b"\xff")
    assert outcome("CostGraphDef", data, threads=threads)[3] == f"node[{NODES}].name"


def test_a_thread_count_below_one_is_refused():
    with pytest.raises(ValueError, match="threads"):
        tfcodec.CostGraphDef.FromString(GRAPH, threads=0)


@isolated()
def test_a_large_parse_lets_other_threads_run():
    # With this interval the GIL changes hands only when its holder lets go.
    sys.setswitchinterval(1000)
    data, go, ran = LARGE * 10, threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    go.set()
    for _ in range(100):
        tfcodec.CostGraphDef.FromString(data, threads=1)
        if ran:
            return
    raise AssertionError("the other thread never ran")


@isolated(seconds=60)
def test_threads_that_share_a_message_lose_no_write():
    sys.setswitchinterval(1e-5)
    graph = tfcodec.CostGraphDef.FromString(LARGE)

    def work(worker):
        for index in range(worker, 2000, 4):
            graph.node[index].compute_time = -1
            graph.cost.add(cost=1)
            if index % 101 == 0:
                graph.MergeFromString(LARGE[: len(GRAPH) * 70])
                tfcodec.CostGraphDef.FromString(graph.SerializeToString())

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert [node.compute_time for node in graph.node[:2000]] == [-1] * 2000
    assert (len(graph.cost), len(graph.node)) == (2000, NODES + 20 * 70 * 144)


@isolated(seconds=60)
def test_threads_that_reparse_read_and_clear_one_message_do_not_crash():
    sys.setswitchinterval(1e-5)
    graph = tfcodec.CostGraphDef()
    jobs = [
        lambda: graph.ParseFromString(LARGE),
        lambda: sum(len(node.output_info) for node in graph.node),
        lambda: graph.SerializeToString(deterministic=True),
        lambda: [node.ClearField("input_info") for node in graph.node],
        lambda: graph.ParseFromString(LARGE),
        lambda: graph == tfcodec.CostGraphDef.FromString(LARGE),
        lambda: graph.node.reverse(),
        graph.Clear,
    ]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: job(), jobs * 15))
    assert len(upb.CostGraphDef.FromString(graph.SerializeToString()).node) in (0, NODES)


@isolated()
def test_threads_that_first_use_a_type_together_get_one_class():
    sys.setswitchinterval(1e-6)
    barrier = threading.Barrier(4)

    def classes(_):
        barrier.wait()
        return [tfcodec.message_type(name) for name in upb.CLASSES]

    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(classes, range(4))
    assert others == [first] * 3


@pytest.mark.parametrize("forks", [30, pytest.param(5000, marks=pytest.mark.long)])
@isolated(seconds=600)
def test_a_child_forked_during_threaded_parses_can_parse(forks):
    data = tfcodec.CostGraphDef(node=[{"name": "x" * 1000}] * 1100).SerializeToString()
    stop = threading.Event()

    def parse():
        while not stop.is_set():
            tfcodec.CostGraphDef.FromString(data, threads=2)

    with ThreadPoolExecutor(3) as pool, warnings.catch_warnings(action="ignore"):
        parsers = [pool.submit(parse) for _ in range(3)]
        try:
            for _ in range(forks):
                if (child := os.fork()) == 0:
                    signal.alarm(60)
                    tfcodec.CostGraphDef.FromString(data, threads=2)
                    os._exit(0)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            stop.set()
    assert [parser.result() for parser in parsers] == [None] * 3


@isolated()
def test_a_child_forked_after_a_threaded_parse_can_parse():
    graph = tfcodec.CostGraphDef.FromString(LARGE, threads=2)
    child = os.fork()
    if child == 0:
        signal.alarm(120)
        os._exit(tfcodec.CostGraphDef.FromString(LARGE, threads=2) != graph)
    assert os.waitpid(child, 0)[1] == 0
