"""The other end of `harness.Apart`. Needs only the standard library, as any Python may run it."""

import os
import pickle
import resource
import sys
from time import perf_counter


def peak_memory():
    """Of this process or its largest child. `ru_maxrss` of this one would include its parent's."""
    with open("/proc/self/status") as status:
        own = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return 1024 * max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def time_calls(run, calls, *arguments):
    """Wall and CPU seconds for each call, the freeing of its result included."""
    turn = range(calls)
    cpu, start = cpu_seconds(), perf_counter()
    for _ in turn:
        run(*arguments)
    return (perf_counter() - start) / calls, (cpu_seconds() - cpu) / calls


def main():
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the job prints is no reply.

    def reply(value):
        pickle.dump(value, replies)
        replies.flush()

    setup, expression, result, names = pickle.load(requests)
    exec(setup, names)
    run = eval(f"lambda: ({expression})", names)
    start = perf_counter()
    names["result"] = run()
    reply((perf_counter() - start, peak_memory(), eval(result, names)))
    del names["result"]
    while calls := pickle.load(requests):
        reply(time_calls(run, calls))


if __name__ == "__main__":
    main()
