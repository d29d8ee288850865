"""Records the profiles in tests/data/profiles, with TensorFlow and JAX, and xprof's answers.

PYTHONPATH=tests/support python tests/profiles/record.py tensorflow|jax
"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

# Without this allocator a CPU records no memory.
os.environ["TF_CPU_ALLOCATOR_USE_BFC"] = "true"
os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=2"

OUT = Path(__file__).resolve().parents[1] / "data" / "profiles"
STEPS = 3


def keep(name, suffix, data):
    # Programs name their source files. Text of the same length keeps the message valid.
    for folder in map(os.fsencode, (OUT.parents[2], sys.prefix)):
        data = data.replace(folder, b"_" * len(folder))
    (OUT / f"{name}.{suffix}.gz").write_bytes(gzip.compress(data, mtime=0))


def keep_profile(name):
    from xprof_answers import xprof_answers

    (path,) = Path(name).rglob("*.xplane.pb")
    keep(name, "xplane.pb", path.read_bytes())
    (OUT / f"{name}.xprof.json").write_text(json.dumps(xprof_answers(path), indent=0) + "\n")


def tensorflow():
    import tensorflow as tf
    from tensorflow.python.eager import context

    weights = tf.Variable(tf.random.normal([200, 200]) / 20)
    x, count = tf.random.normal([200, 200]), tf.constant(4)

    @tf.function
    def inner(x):
        return tf.tanh(tf.matmul(x, weights, name="inner"))

    @tf.function
    def loops(x, count):
        x = inner(inner(x))
        for index in tf.range(count):
            x = inner(tf.matmul(x, weights, name="outer"))
            if index % 2 == 0:  # noqa: SIM108
                x = tf.matmul(x, x, name="even")
            else:
                x = tf.sin(x, name="odd")
            for _ in tf.range(2):
                x = tf.matmul(x, weights, name="deep")
        branches = [lambda: tf.cos(x), lambda: tf.matmul(x, x, name="chosen"), lambda: -x]
        return tf.matmul(tf.switch_case(count - 3, branches), weights, name="last")

    @tf.function(jit_compile=True)
    def compiled(x):
        return tf.tanh(x @ weights) @ weights

    @tf.function
    def mixed(x, count):
        return tf.matmul(compiled(tf.matmul(x, x, name="first")), x, name="last")

    batches = iter(tf.data.Dataset.from_tensors(x).repeat())
    for name, function in [("tf_loops", loops), ("tf_mixed", mixed)]:
        context.enable_run_metadata()
        function(x, count)
        keep(name, "RunMetadata.pb", context.export_run_metadata().SerializeToString())
        context.disable_run_metadata()
        graph = function.get_concrete_function(x, count).graph.as_graph_def()
        keep(name, "GraphDef.pb", graph.SerializeToString())
        function(next(batches), count)
        with tf.profiler.experimental.Profile(name):
            for step in range(STEPS):
                with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
                    function(next(batches), count).numpy()
        keep_profile(name)


def jax():
    import jax
    import jax.numpy as jnp

    # Both would store the paths of source files.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 0

    @jax.jit
    def loops(x, weights):
        def layer(x, index):
            with jax.named_scope("layer"):
                x = jnp.tanh(x @ weights)
                return jax.lax.cond(index % 2 == 0, lambda x: x @ x, jnp.sin, x), None

        with jax.named_scope("first"):
            x = jnp.tanh(x @ weights)
        x, _ = jax.lax.scan(layer, x, jnp.arange(4))
        with jax.named_scope("last"):
            return x @ weights

    @jax.jit
    def total(x):
        return (x @ x).sum()

    spread = jax.pmap(lambda x: jax.lax.psum(x @ x, "devices") @ x, "devices")
    weights = jnp.full((300, 300), 0.001)
    pair = spread(jnp.stack([weights, weights]))
    jobs = {
        "jax_loops": lambda: total(loops(weights, weights)).block_until_ready(),
        "jax_unawaited": lambda: total(loops(weights, weights)),
        "jax_devices": lambda: spread(pair).block_until_ready(),
    }
    for name, job in jobs.items():
        job().block_until_ready()
        with jax.profiler.trace(name, profiler_options=options):
            for step in range(STEPS):
                with jax.profiler.StepTraceAnnotation("train", step_num=step):
                    result = job()
            result.block_until_ready()
        keep_profile(name)


if __name__ == "__main__":
    os.chdir(tempfile.mkdtemp())
    {"tensorflow": tensorflow, "jax": jax}[sys.argv[1]]()
