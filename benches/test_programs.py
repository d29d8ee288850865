"""Whole programs, parse included, on one thread. `table.py` has the goal for their mean."""

import pytest

from inputs import LIBRARIES, TYPICAL
from programs import PROGRAMS


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.function.__name__)
def test_program(race, program, own_sample):
    sample = own_sample or TYPICAL[program.kind]
    race(
        f"{program.name}, {sample.label}" if program.parses else program.name,
        {name: program.on(library, sample) for name, library in LIBRARIES.items()},
        goal=2,
        key=lambda result: sample.canonical(result) if isinstance(result, bytes) else result,
    )
