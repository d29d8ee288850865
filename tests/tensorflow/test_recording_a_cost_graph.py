"""Steps that TensorFlow records now, the manual's recipe among them."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import tfcodec


def test_the_manuals_recipe_records_a_sound_graph_with_op_types(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "steps.md").read_text("utf-8")
    recipe = re.search(r"(?s)```python\n(.*?)```", page)[1]
    # In a process of its own, where no graph has run without a cost model.
    code = f"import os; import tfcodec; os.chdir({str(tmp_path)!r})\n{recipe}"
    subprocess.run([sys.executable, "-c", code], check=True)
    graph = tfcodec.CostGraph.load(tmp_path / "run.pb")
    assert not graph.check()
    assert any("MatMul" in node.op for node in graph.critical_path().nodes)
    assert graph.peak_memory().devices[0].peak >= 2 * 4 * 512**2
    # With the warm-up left out, the session's maximum is this step's time.
    assert graph.total_cost == pytest.approx(graph.top().total, abs=3 * len(graph))


def record(tmp_path, program):
    """The runs that `program` makes with `run(session, fetch, feed)`, in a fresh process."""
    code = f"""
import itertools, tensorflow.compat.v1 as tf, tfcodec
config = tf.ConfigProto(device_count={{"CPU": 2}}, graph_options={{"build_cost_model": 1}})
numbers = itertools.count()
def run(session, fetch, feed=None):
    metadata, options = tf.RunMetadata(), tf.RunOptions(trace_level=3, output_partition_graphs=True)
    session.run(fetch, feed, options=options, run_metadata=metadata)
    tfcodec.save(metadata, f"{{next(numbers)}}.pb")
with tf.Graph().as_default():
{textwrap.indent(textwrap.dedent(program), "    ")}
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=tmp_path)
    return [tfcodec.load(path, tfcodec.RunMetadata) for path in sorted(tmp_path.glob("*.pb"))]


def test_a_small_step_after_a_large_one_is_small(tmp_path):
    program = """
        size = tf.placeholder(tf.int32, [])
        x = tf.random.normal([size, size])
        total = tf.reduce_sum(x @ x)
        with tf.Session(config=config) as session:
            run(session, total, {size: 1500})
            run(session, total, {size: 8})
    """
    small = tfcodec.CostGraph.load(record(tmp_path, program)[1])
    assert small.critical_path().cost <= small.step_time < small.critical_path("compute_cost").cost


@pytest.mark.parametrize("version", ["enable", "disable"])
def test_the_path_goes_round_a_loop_between_two_devices(tmp_path, version):
    program = f"""
        tf.{version}_control_flow_v2()
        def body(count, x):
            with tf.device("/cpu:1"):
                return count + 1, tf.tanh(tf.matmul(x, x, name="product"))
        out = tf.while_loop(lambda count, _: count < 20, body, [0, tf.random.normal([400, 400])])
        with tf.Session(config=config) as session:
            run(session, out)
    """
    (run,) = record(tmp_path, program)
    for source in (run, run.step_stats):
        graph = tfcodec.CostGraph.load(source)
        path = graph.critical_path()
        assert path.cost <= graph.step_time
        assert sum(node.name.endswith("product") for node in path.nodes) == 20


def test_a_servers_bare_graph_has_the_transfers_of_its_partitions(tmp_path):
    program = """
        server = tf.train.Server({"w": ["localhost:0"]}, config=config)
        with tf.device("/cpu:0"):
            x = tf.random.normal([300, 300])
        with tf.device("/cpu:1"):
            total = tf.reduce_sum(x @ x)
        with tf.Session(server.target, config=config) as session:
            run(session, total)
    """
    (run,) = record(tmp_path, program)
    whole, bare = map(tfcodec.CostGraph.load, (run, run.cost_graph))
    assert "transfer" in bare.edges.to_list("kind")
    assert bare.critical_path().cost == whole.critical_path("compute_cost").cost
