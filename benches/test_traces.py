"""From the bytes of a trace to a ranking and a critical path, and the command's outputs."""

import heapq
import sys
from collections import Counter
from pathlib import Path

import pytest

import inputs
import upb
from harness import Apart, command
from tfcodec import CostGraph

CACHE = Path(__file__).parents[1] / "target" / "bench-inputs"
THREADS = {"tfcodec": 2}


@pytest.fixture(scope="module")
def million():
    """The 6,983 executions of a real step of an RNN with while loops, 144 times in a row."""
    path = CACHE / "million.RunMetadata.pb"
    if not path.exists():
        run = upb.RunMetadata.FromString(inputs.read("while_v1.RunMetadata"))
        whole = upb.RunMetadata(cost_graph=run.cost_graph, partition_graphs=run.partition_graphs)
        (device,) = run.step_stats.dev_stats
        longer = whole.step_stats.dev_stats.add(device=device.device)
        for _ in range(144):
            longer.node_stats.extend(device.node_stats)
            for entry in device.node_stats:
                entry.all_start_micros += 75_000
                entry.all_start_nanos += 75_000_000
                for record in (own for used in entry.memory for own in used.allocation_records):
                    record.alloc_micros += 75_000
        CACHE.mkdir(parents=True, exist_ok=True)
        path.write_bytes(whole.SerializeToString())
    return path


def ours(data):
    graph = CostGraph.load(data)
    return [node.name for node in graph.top()], round(graph.critical_path().cost * 1000)


def plain(data):
    """One sweep in order of time. Every node of these graphs ran, so none is passed through."""
    run = upb.RunMetadata.FromString(data)
    names = {node.id: node.name for node in run.cost_graph.node}
    sources = {
        node.name: [names[source.preceding_node] for source in node.input_info]
        + [names[source] for source in node.control_input]
        for node in run.cost_graph.node
    }
    executions, totals = [], Counter()
    for device in run.step_stats.dev_stats:
        for entry in device.node_stats:
            origin, name = entry.all_start_nanos, entry.node_name
            start, end = origin + entry.op_start_rel_nanos, origin + entry.op_end_rel_nanos
            executions.append((start, end, name))
            totals[name] += end - start
    executions.sort()
    best, running, cost = dict.fromkeys(sources, 0), [], 0
    for start, end, name in executions:
        while running and running[0][0] <= start:
            _, weight, done = heapq.heappop(running)
            best[done] = max(best[done], weight)
        weight = max(map(best.__getitem__, sources[name]), default=0) + end - start
        heapq.heappush(running, (end, weight, name))
        cost = max(cost, weight)
    return [name for name, _ in totals.most_common(10)], cost


@pytest.mark.parametrize("name", ["transformer", "while_v1"])
def test_a_real_step(race, name):
    data = inputs.read(f"{name}.RunMetadata")
    sides = {"tfcodec": lambda: ours(data), "upb + Python": lambda: plain(data)}
    race(f"rank a trace and find its critical path, {name}", sides, goal=2, threads=THREADS)


def test_a_million_executions(race, million):
    data = million.read_bytes()
    sides = {"tfcodec": lambda: ours(data), "upb + Python": lambda: plain(data)}
    job = "rank a trace of a million executions, and find its critical path"
    race(job, sides, goal=30, threads=THREADS, headline=True)


@pytest.mark.parametrize(
    "question", ["top(), graph.critical_path()", "peak_memory()", "executions"], ids=str
)
def test_time_and_memory_from_a_file(race, million, question):
    setup = f"from tfcodec import CostGraph\ndef ask(graph): graph.{question}"
    sides = {"tfcodec": Apart(setup, "ask(CostGraph.load(path))", path=million)}
    limit = 3 * million.stat().st_size
    race(f"graph.{question}, a million executions", sides, memory_limit=limit, threads=THREADS)


@pytest.mark.parametrize("options", ["", "--json", "--html -", "--trace -"])
def test_whole_command(race, million, options):
    words = [sys.executable, "-m", "tfcodec", "cost", million, *options.split()]
    job = " ".join(["tfcodec cost FILE", *options.split()])
    race(
        f"{job}, a million executions", {"tfcodec": command(*words, output=False)}, threads=THREADS
    )
