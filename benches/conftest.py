import ctypes
import gc
import json
import platform
from pathlib import Path

import pytest

import harness
import inputs
import machine
import table
import tfcodec

ROWS = pytest.StashKey[list]()
OWN = pytest.StashKey[inputs.Sample | None]()
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


def pytest_addoption(parser):
    add = parser.addoption
    add("--seconds", type=float, default=0.1, help="time for each side of a job; 0 only checks")
    add("--json", type=Path, metavar="PATH", help="also write the rows as JSON")
    add("--file", type=Path, help="run the codec's jobs and the programs on this file alone")
    add("--type", metavar="NAME", help="its type, as in tensorflow.GraphDef; default: recognised")


def pytest_configure(config):
    config.stash[ROWS], file = [], config.option.file
    try:
        config.stash[OWN] = file and inputs.from_file(file, config.option.type)
    except (OSError, KeyError, ValueError, tfcodec.Error) as error:
        raise pytest.UsageError(str(error)) from None
    if platform.libc_ver()[0] == "glibc":
        # Otherwise whether upb's arena is paged in anew at each parse depends on what ran before,
        # which can double its time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def pytest_generate_tests(metafunc):
    """A test that takes `sample` runs on its module's `SAMPLES`, or on the user's file."""
    if "sample" in metafunc.fixturenames and hasattr(metafunc.module, "SAMPLES"):
        own = metafunc.config.stash[OWN]
        samples = [own] if own else metafunc.module.SAMPLES
        metafunc.parametrize("sample", samples, ids=lambda sample: sample.label.replace(" ", ""))


def pytest_collection_modifyitems(config, items):
    if own := config.stash[OWN]:
        items[:] = [item for item in items if _runs_on(item, own)]


def _runs_on(item, own):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if program := parameters.get("program"):
        return program.parses and own.type_name == f"tensorflow.{program.kind}"
    return parameters.get("sample") is own


@pytest.fixture
def own_sample(request):
    """The user's file, or None."""
    return request.config.stash[OWN]


def pytest_collection_finish():
    gc.freeze()  # Or a side pays for collecting the modules that other groups import.


@pytest.fixture
def race(request):
    group, option = request.path.stem.removeprefix("test_"), request.config.option
    tracked = option.benchmark_save or option.benchmark_autosave or option.benchmark_compare
    benchmark = request.getfixturevalue("benchmark") if tracked else None
    return harness.Race(group, request.config.stash[ROWS], option.seconds, benchmark)


def pytest_terminal_summary(terminalreporter, config):
    rows = config.stash[ROWS]
    if not rows:
        return
    terminalreporter.section("tfcodec beside its peers (medians)")
    for line in table.lines(rows):
        terminalreporter.line(line)
    if path := config.option.json:
        stats = terminalreporter.stats
        unfinished = {
            report.nodeid: outcome
            for outcome in ("failed", "error", "skipped")
            for report in stats.get(outcome, [])
        }
        results = {"machine": machine.describe(), "unfinished": unfinished, "rows": rows}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(results, indent=1) + "\n")
