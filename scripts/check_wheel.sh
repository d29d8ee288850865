#!/bin/sh
# Usage: check_wheel.sh PYTHON PACKAGE
# Installs PACKAGE (a wheel, or anything else that pip takes) into a new environment outside the
# checkout, and runs the main job and the command there without Rust, protobuf or TensorFlow.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp "$(dirname "$0")/../examples/mlp_2dev.CostGraphDef.pb" "$scratch/graph.pb"
cp "$(dirname "$0")/../examples/convnet.RunMetadata.pb" "$scratch/run.pb"
"$1" -m venv "$scratch/venv"
bin=$scratch/venv/bin
[ -d "$bin" ] || bin=$scratch/venv/Scripts
"$bin/python" -m pip install --quiet "$2"

(
    cd "$scratch"
    unset PYTHONPATH
    PATH=$bin
    python - <<'END'
import importlib.util
import pathlib
import pickle
import platform

import tfcodec
from tfcodec.core.framework import cost_graph_pb2

assert not any(map(importlib.util.find_spec, ["google", "tensorflow", "numpy"]))
data = pathlib.Path("graph.pb").read_bytes()
graph = cost_graph_pb2.CostGraphDef.FromString(data)
assert sum(node.compute_cost for node in graph.node) == 54863
assert graph.SerializeToString(deterministic=True) == data
assert pickle.loads(pickle.dumps(graph)) == graph
assert tfcodec.text_format.Parse(str(graph), tfcodec.CostGraphDef()) == graph
assert tfcodec.CostGraph.load(graph).critical_path().cost == 44869
assert sum(tfcodec.to_table(graph.node).to_list("compute_cost")) == 54863
assert tfcodec.CostGraph.load("run.pb").timing == "traced"
assert pathlib.Path(tfcodec.__file__).with_name("py.typed").exists()
print("tfcodec", tfcodec.__version__, "works on Python", platform.python_version())
END
    tfcodec cost run.pb
)
