"""The manual's ways to record a profile, run with JAX, TensorFlow and Keras, beside xprof."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import profile_cases as cases
import tfcodec
from xprof_answers import xprof_answers

PAGE = (Path(__file__).parents[2] / "docs" / "profiles.md").read_text("utf-8")


def run(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, check=True)
    return done.stdout


def record(folder, heading, edit=str):
    run(
        folder,
        "-c",
        edit(re.search(rf"(?s)### {re.escape(heading)}\n.*?```python\n(.*?)```", PAGE)[1]),
    )
    (path,) = folder.rglob("*.xplane.pb")
    return xprof_answers(path)


def check(folder, xprof, graph=None):
    loaded = tfcodec.CostGraph.load(folder / "logs", graph=graph and folder / graph)
    totals, listed = (
        cases.totals(loaded),
        {name: time for name, time in xprof["self_us"].items() if time},
    )
    assert {name: totals[name] for name in listed} == pytest.approx(listed)
    assert (len(loaded.step_times), list(loaded.check())) == (5, [])
    assert loaded.matched > 0.95
    assert 0 < loaded.critical_path().cost <= loaded.step_time
    command = [
        "cost",
        "logs",
        "--json",
        "--html",
        "report.html",
        *(["--graph", graph] if graph else []),
    ]
    assert json.loads(run(folder, "-m", "tfcodec", *command))["critical_path"]
    return loaded


def test_jax(tmp_path):
    xprof = record(tmp_path, "JAX")
    graph = check(tmp_path, xprof)
    assert graph.peak_memory().devices[0].peak == xprof["heaps"]["jit__lambda"]
    assert graph.critical_path().cost > graph.step_time / 4


def test_a_tf_function(tmp_path):
    xprof = record(tmp_path, "`tf.function`")
    graph = check(tmp_path, xprof, "graph.pb")
    assert [graph.peak_memory().devices[0].peak] == xprof["peaks"]
    assert [node.op for node in graph.critical_path().nodes] == ["MatMul", "Relu", "MatMul"]


def test_a_compiled_tf_function(tmp_path):
    xprof = record(
        tmp_path, "`tf.function`", lambda code: code.replace("@ x)\nx", "@ x, jit_compile=True)\nx")
    )
    assert any(check(tmp_path, xprof).nodes.to_list("program"))


def test_keras(tmp_path):
    graph = check(tmp_path, record(tmp_path, "Keras"))
    assert any("MatMul" in node.op for node in graph.critical_path().nodes)
