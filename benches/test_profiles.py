"""Profiles from the real producers: their ops ranked, their events as a table, and a parse."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tfcodec
import upb
from harness import Apart, command

INPUTS = Path(__file__).parents[1] / "target" / "bench-inputs"
# About 105 MB with 3.7 million events, and 80 MB with 1.5 million.
STEPS = {"TensorFlow": 1310, "JAX": 3000}
XPROF_RS = Path(sys.executable).with_name("xprof-rs")

WITH_UPB = """
import collections, upb

def rank(path):
    totals = collections.Counter()
    for plane in upb.XSpace.FromString(open(path, "rb").read()).planes:
        by_id = collections.Counter()
        for line in plane.lines:
            for event in line.events:
                by_id[event.metadata_id] += event.duration_ps
        for number, total in by_id.items():
            totals[plane.event_metadata[number].name] += total
    return totals.most_common()
"""
WITH_XPROF = """
from xprof.convert.raw_to_tool_data import xspace_to_tool_data

def rank(path):
    return xspace_to_tool_data([path], "framework_op_stats", {"use_saved_result": False})[0]
"""


def logdir(producer):
    folder = INPUTS / f"profile-{producer.lower()}-{STEPS[producer]}"
    if not folder.exists():
        script, partial = Path(__file__).with_name("record_profile.py"), folder.with_suffix(".part")
        shutil.rmtree(partial, ignore_errors=True)
        arguments = [producer.lower(), str(STEPS[producer]), partial]
        subprocess.run([sys.executable, script, *arguments], check=True)
        partial.rename(folder)
    return folder


def profile(producer):
    (path,) = logdir(producer).rglob("*.xplane.pb")
    return path


def size(path):
    return f"{path.stat().st_size / 1e6:,.0f} MB"


def ours(expression, result="None", **variables):
    return Apart("import tfcodec", expression, result, **variables)


@pytest.mark.parametrize("producer", STEPS)
def test_rank(race, producer, tmp_path):
    """The peers each rank in their own way, so the results are not compared here, but in the tests.

    xprof-rs and the loop over upb add up durations by name, which is less work than self times.
    xprof-rs is a command, which takes a millisecond to start.
    """
    # xprof writes a cache beside its input.
    path = tmp_path / "host.xplane.pb"
    path.symlink_to(profile(producer))
    aggregate = [XPROF_RS, "aggregate_xplane_events", logdir(producer), "--bypass_cache"]
    sides = {
        "tfcodec": ours("tfcodec.CostGraph.load(path).top()[0]", path=str(path)),
        "xprof-rs": command(*aggregate, output=False),
        "upb and Python": Apart(WITH_UPB, "rank(path)", "None", path=str(path)),
    }
    if producer == "TensorFlow":  # xprof has no times for XLA on a CPU.
        sides["xprof"] = Apart(WITH_XPROF, "rank(path)", "None", path=str(path))
    race(
        f"rank the ops of a {producer} profile, {size(path)}",
        sides,
        goal=2,
        memory_goal=1,
        key=lambda _: None,
        threads={"tfcodec": 2, "xprof-rs": 2, "xprof": 2},
        headline=producer == "TensorFlow",
    )


@pytest.mark.parametrize("producer", STEPS)
def test_events(race, producer):
    """ptars gives the nested messages as they are, without looking up names."""
    path = profile(producer)
    count = "sum(len(line['events']) for plane in result['planes'][0] for line in plane['lines'])"
    setup = """
import pyarrow, ptars, upb
handler = ptars.HandlerPool([upb.XSpace.DESCRIPTOR.file]).get_for_message(upb.XSpace.DESCRIPTOR)
"""
    convert = "handler.list_to_record_batch([open(path, 'rb').read()])"
    sides = {
        "tfcodec": ours("tfcodec.read_profile(path)", "len(result)", path=str(path)),
        "ptars": Apart(setup, convert, count, path=str(path)),
    }
    race(f"events of a {producer} profile, {size(path)}", sides, goal=4, threads={"tfcodec": 2})


@pytest.mark.parametrize("producer", STEPS)
def test_critical_paths(race, producer):
    path = profile(producer)
    graph = path.parents[3] / "graph.pb" if producer == "TensorFlow" else None

    def paths():
        loaded = tfcodec.CostGraph.load(path, graph=graph)
        return [loaded.critical_path(step=step).cost for step in range(STEPS[producer])]

    sides = {"tfcodec": paths, "tfcodec's ranking": lambda: tfcodec.CostGraph.load(path).top()}
    job = f"critical paths of {STEPS[producer]:,} steps, {producer}"
    race(job, sides, goal=1 / 3, key=lambda _: None, threads=2)


@pytest.mark.parametrize("producer", STEPS)
def test_parse(race, producer):
    path = profile(producer)
    data = path.read_bytes()
    sides = {
        "tfcodec": lambda: tfcodec.XSpace.FromString(data, threads=1),
        "upb": lambda: upb.XSpace.FromString(data),
    }
    race(
        f"parse a {producer} profile, {size(path)}", sides, goal=10, key=lambda got: len(got.planes)
    )


def test_a_gigabyte(race, tmp_path):
    """Ten copies of one profile's planes, since recording so much takes minutes."""
    path, data = tmp_path / "host.xplane.pb", profile("TensorFlow").read_bytes()
    with path.open("wb") as file:
        file.writelines([data] * 10)
    jobs = {"rank": "tfcodec.CostGraph.load(path).top()", "events": "tfcodec.read_profile(path)"}
    for job, expression in jobs.items():
        sides = {"tfcodec": ours(expression, path=str(path))}
        race(f"{job}, {size(path)}", sides, threads=2, memory_limit=2 * path.stat().st_size)
    path.unlink()
