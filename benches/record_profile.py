"""Profiles training steps of a small Transformer, with the framework's own profiler.

python benches/record_profile.py tensorflow|jax STEPS LOGDIR
"""

import sys
from pathlib import Path

BATCH, LENGTH, WIDTH, WORDS, BLOCKS = 8, 16, 32, 100, 2


def tensorflow(steps, logdir):
    import keras
    import tensorflow as tf
    from keras import layers

    words = keras.Input((LENGTH,), dtype="int32")
    x = layers.Embedding(WORDS, WIDTH)(words)
    for _ in range(BLOCKS):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, WIDTH // 2)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(WIDTH)(layers.Dense(64, "relu")(x)))
    model, optimizer = keras.Model(words, layers.Dense(WORDS)(x)), keras.optimizers.Adam()
    optimizer.build(model.trainable_variables)

    @tf.function
    def train_step(batch):
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(batch, model(batch))
            loss = tf.reduce_mean(losses)
        optimizer.apply(tape.gradient(loss, model.trainable_variables))
        return loss

    batch = tf.random.uniform((BATCH, LENGTH), 0, WORDS, tf.int32, seed=0)
    train_step(batch)
    with tf.profiler.experimental.Profile(str(logdir)):
        for step in range(steps):
            with tf.profiler.experimental.Trace("train", step_num=step, _r=1):
                train_step(batch)
    graph = train_step.get_concrete_function(batch).graph.as_graph_def()
    (logdir / "graph.pb").write_bytes(graph.SerializeToString())


def jax(steps, logdir):
    import jax
    import jax.numpy as jnp

    def block(x, weights):
        query, key, value, up, down = weights
        with jax.named_scope("attention"):
            x += jax.nn.softmax(jnp.einsum("bqd,bkd->bqk", x @ query, x @ key)) @ (x @ value)
        with jax.named_scope("mlp"):
            return jax.nn.standardize(x + jax.nn.relu(x @ up) @ down), None

    @jax.jit
    def train_step(weights, x):
        gradients = jax.grad(lambda weights: (jax.lax.scan(block, x, weights)[0] * x).mean())
        return weights - 0.01 * gradients(weights)

    weights = jax.random.normal(jax.random.key(0), (BLOCKS, 5, WIDTH, WIDTH)) / WIDTH
    x = jax.random.normal(jax.random.key(1), (BATCH, LENGTH, WIDTH))
    train_step(weights, x).block_until_ready()
    with jax.profiler.trace(logdir):
        for step in range(steps):
            with jax.profiler.StepTraceAnnotation("train", step_num=step):
                weights = train_step(weights, x).block_until_ready()


if __name__ == "__main__":
    framework, steps, logdir = sys.argv[1:]
    {"tensorflow": tensorflow, "jax": jax}[framework](int(steps), Path(logdir))
