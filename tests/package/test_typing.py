from pathlib import Path

from mypy import api

import corpus


def test_mypy_accepts_right_uses_and_refuses_wrong_ones(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    report, errors, status = api.run([str(corpus.DATA / "typed_usage.py")])
    assert status == 0, report + errors
