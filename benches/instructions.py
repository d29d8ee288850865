"""Counts the instructions of benchmarked jobs with callgrind, which other work does not disturb.

    python benches/instructions.py programs                 the tfcodec on the path, beside upb
    python benches/instructions.py codec -k parse --against OTHER/python     beside another build

A count leaves out cache misses and page faults, so it guides tuning, and is no result.
"""

import argparse
import gc
import os
import re
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

import inputs
import jobs
import passes
from harness import Fresh
from programs import PROGRAMS


def on_samples(functions, samples):
    return {
        f"{function.__name__}, {sample.label}": partial(function, sample=sample)
        for function in functions
        for sample in samples.values()
    }


def programs(samples):
    return {each.name: partial(each.on, sample=samples[each.kind]) for each in PROGRAMS}


def codec(samples):
    return on_samples([jobs.parse, jobs.serialize, jobs.serialize_deterministically], samples)


def formats(samples):
    readers = [jobs.read_text, jobs.read_json, jobs.from_dict]
    return on_samples([*readers, jobs.write_text, jobs.write_json, jobs.to_dict], samples)


def cost_graphs(samples):
    def after_parsing(function, library):
        parse = samples["CostGraphDef"].parser(library)
        return lambda: function(parse())

    reading = [passes.sum_costs, passes.read_nodes]
    editing = [passes.edit_one_node, passes.delete_nodes, passes.edit_every_node]
    building = [passes.build_by_keywords, passes.build_by_assignment, passes.build_by_constructors]
    return {each.__name__: partial(after_parsing, each) for each in reading + editing} | {
        each.__name__: partial(partial, each, count=300) for each in building
    }


def operations(_samples):
    # NumPy takes seconds to import under callgrind, and only this group needs it.
    from operations import OPERATIONS
    from statements import side

    return {operation.name: partial(side, operation) for operation in OPERATIONS}


GROUPS = {group.__name__: group for group in (programs, codec, formats, cost_graphs, operations)}


def chosen(options):
    """Each job by name, as a function that takes a library and gives what to run."""
    samples = inputs.TYPICAL if options.typical else inputs.SMALL
    return {
        name: make
        for group in options.groups
        for name, make in GROUPS[group](samples).items()
        if re.search(options.k, name)
    }


def run_jobs(options):
    """Runs under callgrind, which starts a new profile at each `getppid`."""
    makers = chosen(options).values()
    gc.freeze()
    for make in makers:
        job = make(inputs.LIBRARIES[options.inside])
        for warm in (False, True):
            run = partial(job.run, job.setup()) if isinstance(job, Fresh) else job
            if warm:
                gc.collect()
                os.getppid()
            run()
        os.getppid()


def count(options, library, path=None, keep=None):
    """The instructions of one warm call of each job."""
    environment = {**os.environ, "PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1"}
    if path:
        environment["PYTHONPATH"] = path
    counts = {}
    with tempfile.TemporaryDirectory() as folder:
        callgrind = ["valgrind", "--quiet", "--tool=callgrind", "--dump-before=getppid"]
        command = [*callgrind, f"--callgrind-out-file={folder}/out", sys.executable, *sys.argv]
        subprocess.run([*command, "--inside", library], env=environment, check=True)
        for index, name in enumerate(chosen(options), start=1):
            profile = Path(folder, f"out.{2 * index}").read_text()
            counts[name] = int(re.search(r"^totals: (\d+)", profile, re.MULTILINE)[1])
            if keep:
                keep.mkdir(parents=True, exist_ok=True)
                (keep / re.sub(r"\W+", "_", name)).write_text(profile)
    return counts


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("groups", nargs="+", choices=GROUPS)
    parser.add_argument("-k", default="", metavar="REGEX", help="only the jobs that match")
    parser.add_argument("--typical", action="store_true", help="the timed inputs, not small ones")
    parser.add_argument(
        "--against", default="upb", metavar="PATH", help="another build's folder, upb, or none"
    )
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="save profiles for callgrind_annotate"
    )
    parser.add_argument("--inside", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return run_jobs(options)
    if not chosen(options):
        parser.error(f"no job matches {options.k!r}")
    if options.against not in ("upb", "none") and not Path(options.against, "tfcodec").is_dir():
        parser.error(f"{options.against} holds no tfcodec")

    ours = count(options, "tfcodec", keep=options.keep)
    if options.against == "none":
        for name, instructions in ours.items():
            print(f"{instructions:>13,}  {name}")
        return
    peer = ["upb"] if options.against == "upb" else ["tfcodec", options.against]
    theirs = count(options, *peer)
    ratios = {name: theirs[name] / ours[name] for name in ours}
    print(f"{'tfcodec':>13} {'against':>13} {'ratio':>8}")
    for name, ratio in ratios.items():
        print(f"{ours[name]:>13,} {theirs[name]:>13,} {ratio:>7.2f}x  {name}")
    values = ratios.values()
    print(f"median {median(values):.2f}x, geometric mean {geometric_mean(values):.2f}x")


if __name__ == "__main__":
    main()
