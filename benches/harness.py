"""Times one job on tfcodec and its peers, in turns, so that the machine's noise hits them all.

A benchmark is a test that calls the `race` fixture:

    def test_parse(race):
        race(
            "parse, 16 KB",
            {
                "tfcodec": lambda: tfcodec.CostGraphDef.FromString(data),
                "upb": lambda: upb.CostGraphDef.FromString(data),
            },
            goal=3,
            key=comparable,
        )
"""

import contextlib
import math
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import perf_counter

import worker

OURS = "tfcodec"
TURN_SECONDS = 0.002
MIN_TURNS = 3
MAX_TURNS = 100
SLOW_SECONDS = 1.0
"""A side whose warm call takes this long is timed once."""


@dataclass
class Fresh:
    """A job that uses up its input: each call is `run(setup())`, and only `run` is timed."""

    setup: Callable
    run: Callable


class Apart:
    """A job in an interpreter of its own, which also gives its peak memory. Needs Linux.

    `setup` is source text that runs once, with `variables` defined. `expression` is what is timed.
    `result` is an expression over its value, `result`, for what is compared; it is not timed.
    `python` is the interpreter of another environment, for a peer that needs one.
    """

    def __init__(self, setup, expression, result="result", *, python=None, **variables):
        self.request, self.python = (setup, expression, result, variables), python


def command(*arguments, output=True):
    """A whole process as a job. Its result is what it prints, unless `output` is false."""
    return Apart(
        "import subprocess",
        "subprocess.run(arguments, stdout=stdout, check=True).stdout",
        "result and result.decode()",
        arguments=list(map(str, arguments)),
        stdout=subprocess.PIPE if output else subprocess.DEVNULL,
    )


def python(code, *arguments):
    """The words that a program prints in a fresh interpreter."""
    words = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.check_output(words, env=environment(), text=True).split()


def environment():
    """For a process that is to import what this one does."""
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    return variables


def comparable(value):
    """A result of any of the libraries, in a form that is equal across them."""
    if hasattr(value, "to_binary"):
        import upb

        value = upb.message_type(value.desc().type_name).FromString(value.to_binary())
    if hasattr(value, "SerializeToString"):
        return value.SerializeToString(deterministic=True)
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "keys"):
        return {key: comparable(item) for key, item in value.items()}
    if isinstance(value, tuple) or hasattr(value, "append"):
        return [comparable(item) for item in value]
    return getattr(value, "full_name", value)


class _Side:
    """One implementation. Its first call warms it up and gives the result; it is never a sample."""

    memory = None

    def __init__(self, job, stack):
        self.times, self.cores, self.calls = [], [], 1
        self.batched = not isinstance(job, Fresh)
        start = self._start_apart if isinstance(job, Apart) else self._start_here
        self.first, self.result = start(job, stack)

    def _start_here(self, job, _stack):
        run, arguments = (job, tuple) if self.batched else (job.run, lambda: (job.setup(),))
        self.run, self.arguments = run, arguments
        self._time = lambda calls: worker.time_calls(run, calls, *arguments())
        given, start = arguments(), perf_counter()
        result = run(*given)
        return perf_counter() - start, result

    def _start_apart(self, job, stack):
        process = subprocess.Popen(
            [job.python or sys.executable, worker.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": ""} if job.python else environment(),
        )
        stack.enter_context(process)
        stack.callback(process.kill)

        def ask(request):
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            assert process.stdout.peek(1), "the job's process failed: see its standard error"
            return pickle.load(process.stdout)

        self.run, self.arguments, self._time = ask, lambda: (1,), ask
        first, self.memory, result = ask(job.request)
        return first, result

    def calibrate(self):
        if self.batched and self.first < 10 * TURN_SECONDS:
            self.calls = math.ceil(TURN_SECONDS / self._time(1)[0])

    def is_behind(self, allowance):
        """Whether it needs a turn to have had `allowance` seconds, or enough samples."""
        least = 1 if self.times and self.times[0] > SLOW_SECONDS else MIN_TURNS
        return len(self.times) < least or sum(self.times) * self.calls < allowance

    def take_turn(self):
        wall, cpu = self._time(self.calls)
        self.times.append(wall)
        self.cores.append(cpu / wall)

    def track(self, benchmark):
        rounds = len(self.times)
        if self.batched:
            benchmark.pedantic(self.run, self.arguments(), rounds=rounds, iterations=self.calls)
        else:
            benchmark.pedantic(self.run, setup=lambda: (self.arguments(), {}), rounds=rounds)

    def threads(self, stated):
        """What was stated, unless the side kept more cores busy than that."""
        if median(self.times) * self.calls < TURN_SECONDS / 2:  # too short for the CPU's clock
            return stated
        return max(stated, math.ceil(median(self.cores) - 0.25))


def _for(name, setting, default=None):
    return setting.get(name, default) if isinstance(setting, dict) else setting


class Race:
    """The `race` fixture. Adds a row to `rows` for each peer.

    `benchmark` is pytest-benchmark's fixture, if it is to save or compare tfcodec's own times.
    """

    def __init__(self, group, rows, seconds, benchmark=None):
        self._group, self._rows, self._seconds, self._benchmark = group, rows, seconds, benchmark

    def __call__(
        self,
        job,
        sides,
        *,
        goal=None,
        limit=None,
        key=None,
        per=1,
        threads=1,
        memory_goal=None,
        memory_limit=None,
        headline=False,
    ):
        """Check that all `sides` give the same result, then time them.

        `sides` maps "tfcodec" and each peer's name to a function of no arguments, a `Fresh`, an
        `Apart` or a `command`. If ours is one of the last two, peak memory gets rows too.
        `goal` is the wanted ratio of a peer's time to ours: one number, or a dict by peer.
        `limit` is a goal for our own seconds. The memory's two are alike, in bytes.
        `key` turns a result into what is compared; it is not timed.
        `per` is the number of operations in one call; times are shown for one operation.
        `threads` is how many a side may use: one number, or a dict by side with 1 for the rest.
        `headline` puts the job, beside its fastest peer, in the manual's table.
        """
        with contextlib.ExitStack() as stack:
            running, results = {}, {}
            for name, side in sides.items():
                running[name] = started = _Side(side, stack)
                results[name] = key(started.result) if key else started.result
                started.result = None
            differing = [
                name for name in results if name != OURS and results[name] != results[OURS]
            ]
            assert not differing, f"{job}: the result differs from that of {differing}"
            results.clear()
            if not self._seconds:
                return
            self._take_turns(running.values())
            if self._benchmark:
                running[OURS].track(self._benchmark)
        used = {name: side.threads(_for(name, threads, 1)) for name, side in running.items()}
        times = {name: median(side.times) / per for name, side in running.items()}
        self.record(job, times, goal=goal, limit=limit, threads=used, headline=headline)
        memory = {name: side.memory for name, side in running.items() if side.memory}
        if OURS in memory:
            options = {"goal": memory_goal, "limit": memory_limit, "threads": used}
            self.record(f"{job}: peak memory", memory, unit="B", **options)

    def record(self, job, figures, *, goal=None, limit=None, unit="s", threads=1, headline=False):
        """Add figures measured some other way, in "s" or "B". Less is better."""
        ours = figures[OURS]
        for peer in [name for name in figures if name != OURS] or [None]:
            self._rows.append(
                {
                    "group": self._group,
                    "job": job,
                    "unit": unit,
                    "ours": ours,
                    "threads": _for(OURS, threads, 1),
                    "peer": peer,
                    "theirs": figures.get(peer),
                    "peer_threads": peer and _for(peer, threads, 1),
                    "ratio": peer and figures[peer] / ours,
                    "goal": peer and _for(peer, goal),
                    "limit": limit,
                    "headline": headline,
                }
            )

    def _take_turns(self, sides):
        for side in sides:
            side.calibrate()
        for turn in range(1, MAX_TURNS + 1):
            for side in sides:
                if side.is_behind(self._seconds * turn / MAX_TURNS):
                    side.take_turn()
