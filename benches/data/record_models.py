"""Writes the `mobilenet` files of this folder. Needs TensorFlow."""

import lzma
import tempfile
from pathlib import Path

import keras
import tensorflow as tf


def write(name, data):
    Path(__file__).with_name(f"{name}.pb.xz").write_bytes(lzma.compress(data, preset=9))


model = keras.applications.MobileNetV2(weights=None)
function = tf.function(model).get_concrete_function(tf.TensorSpec([None, 224, 224, 3]))
write("mobilenet.GraphDef", function.graph.as_graph_def(add_shapes=True).SerializeToString())
with tempfile.TemporaryDirectory() as folder:
    model.export(folder, verbose=False)
    write("mobilenet.SavedModel", Path(folder, "saved_model.pb").read_bytes())
