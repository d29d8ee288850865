"""Runs a test in a fresh interpreter under caps, where a crash or a runaway fails it alone.

The caps are on CPU time, not on the clock, so a loaded machine does not break them.
"""

import functools
import importlib
import os
import pickle
import re
import subprocess
import sys
import threading
from pathlib import Path

import pytest

HANG_SECONDS = 600
RESERVED_BYTES = 2**28
"""Address space that the allocator reserves without using it. The data limit counts that too."""


def isolated(seconds=30, megabytes=1000):
    """Decorates a module-level test whose parameters can be pickled."""

    def decorate(test):
        @pytest.mark.skipif(sys.platform != "linux", reason="needs rlimits and /proc")
        @functools.wraps(test)
        def run(**parameters):
            call = [test.__code__.co_filename, test.__name__, str(seconds), str(megabytes)]
            child = subprocess.run(
                [sys.executable, "-X", "faulthandler", __file__, *call],
                input=pickle.dumps(parameters),
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "RUST_BACKTRACE": "0"},
                capture_output=True,
                timeout=HANG_SECONDS,
                check=False,
            )
            if child.returncode:
                report = child.stderr.decode(errors="replace")[-3000:]
                pytest.fail(f"exit status {child.returncode}\n{report}", pytrace=False)

        return run

    return decorate


def on_small_stack(function):
    """Call `function` on a thread with 256 KB of stack, and pass on what it raises."""
    errors = []

    def call():
        try:
            function()
        except BaseException as error:
            errors.append(error)

    threading.stack_size(256 * 1024)
    thread = threading.Thread(target=call)
    thread.start()
    thread.join()
    if errors:
        raise errors[0]


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _main(file, name, seconds, megabytes):
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), int(seconds) + 1))
    resource.setrlimit(resource.RLIMIT_DATA, (int(megabytes) * 10**6 + RESERVED_BYTES,) * 2)
    sys.path.append(str(Path(file).parent))
    test = getattr(importlib.import_module(Path(file).stem), name).__wrapped__
    test(**pickle.load(sys.stdin.buffer))
    # Not `getrusage`, whose peak includes that of the parent.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    assert peak < int(megabytes) * 10**6, f"memory peaked at {peak} bytes"


if __name__ == "__main__":
    _main(*sys.argv[1:])
