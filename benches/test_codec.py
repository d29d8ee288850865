"""The binary format, on each kind of file or on the user's own."""

import jobs
from harness import comparable
from inputs import LIBRARIES, SMALL, TYPICAL

SAMPLES = [*TYPICAL.values(), *SMALL.values()]


def sides(job, sample):
    return {name: job(library, sample) for name, library in LIBRARIES.items()}


def test_parse(race, sample):
    headline = sample is TYPICAL["SavedModel"]
    job = f"parse, {sample.label}"
    race(job, sides(jobs.parse, sample), goal=6, key=comparable, headline=headline)


def test_walk(race, sample):
    race(f"parse, read every field by reflection, {sample.label}", sides(jobs.walk, sample), goal=1)


def test_serialize(race, sample):
    job = f"parse, serialize, {sample.label}"
    race(job, sides(jobs.serialize, sample), goal=2, key=sample.canonical)


def test_serialize_deterministically(race, sample):
    job = f"parse, serialize deterministically, {sample.label}"
    race(job, sides(jobs.serialize_deterministically, sample), goal=2)
