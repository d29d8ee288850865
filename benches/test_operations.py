"""Times each entry of `operations.py`. The goal is to be nowhere slower than upb."""

import re

import pytest

import protobuf_py
from harness import comparable
from inputs import LIBRARIES
from operations import OPERATIONS
from statements import side


@pytest.mark.parametrize("operation", OPERATIONS, ids=lambda each: re.sub(r"\W+", "_", each.name))
def test_operation(race, operation):
    sides = {name: side(operation, library) for name, library in LIBRARIES.items()}
    if operation.py:
        statement = None if operation.py is True else operation.py
        sides["protobuf-py"] = side(operation, protobuf_py, statement)
    # The kind of job that a peer does best.
    headline = operation.name == "second pass over one field of every node, 580 KB"
    options = {"goal": {"upb": 1}, "key": comparable, "per": operation.times, "headline": headline}
    race(operation.name, sides, **options)
