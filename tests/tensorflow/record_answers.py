"""TensorFlow's answers to the cases of `value_cases`. Run this file to record them."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from types import SimpleNamespace

import tensorflow as tf
from tensorflow.python.distribute.values import PerReplicaSpec
from tensorflow.python.eager import context
from tensorflow.python.framework import tensor, type_spec_registry
from tensorflow.python.ops import control_flow_ops, control_flow_util
from tensorflow.python.ops.ragged.row_partition import RowPartitionSpec
from tensorflow.python.ops.resource_variable_ops import VariableSpec
from tensorflow.python.saved_model import nested_structure_coder

sys.path.append(str(Path(__file__).parents[1] / "support"))
import value_cases as cases


@type_spec_registry.register("tests.Pair")
class PairSpec(tf.TypeSpec):
    value_type = tuple

    def __init__(self, *parts):
        self._parts = parts

    def _serialize(self):
        return self._parts

    _component_specs = property(_serialize)
    _to_components = _from_components = staticmethod(tuple)


class Box(tf.experimental.ExtensionType):
    __name__ = "tests.Box"
    value: tf.Tensor


# TensorFlow's classes, called as tfcodec's are.
SPECS = SimpleNamespace(
    TensorShape=tf.TensorShape,
    DType=tf.as_dtype,
    Tensor=tf.constant,
    TensorSpec=tf.TensorSpec,
    BoundedTensorSpec=tensor.BoundedTensorSpec,
    SparseTensorSpec=tf.SparseTensorSpec,
    IndexedSlicesSpec=tf.IndexedSlicesSpec,
    RaggedTensorSpec=tf.RaggedTensorSpec,
    TensorArraySpec=tf.TensorArraySpec,
    DatasetSpec=tf.data.DatasetSpec,
    IteratorSpec=tf.data.IteratorSpec,
    OptionalSpec=tf.OptionalSpec,
    PerReplicaSpec=lambda parts: PerReplicaSpec(*parts),
    VariableSpec=VariableSpec,
    RowPartitionSpec=lambda *state: RowPartitionSpec._deserialize(state),
    RegisteredTypeSpec=lambda name, state, count: PairSpec(*state),
    ExtensionTypeSpec=lambda name, state, count: Box.Spec._deserialize(state),
)


def stored(message):
    return message.SerializeToString(deterministic=True).hex()


def tensors(name):
    """For each case, the message and the array that TensorFlow reads from it."""
    protos = {label: tf.make_tensor_proto(array) for label, array in cases.arrays(name).items()}
    six = cases.six_values(name)
    protos["short"] = tf.make_tensor_proto(six[:2], shape=[2, 2])
    protos["splat"] = tf.make_tensor_proto(six[1:2], shape=[3])
    if name != "string":  # TensorFlow's Python pads these with str, where its C++ has bytes.
        protos["no values"] = tf.make_tensor_proto(six[:0], shape=[2])
    return {key: [stored(p), cases.fingerprint(tf.make_ndarray(p))] for key, p in protos.items()}


def structures():
    with warnings.catch_warnings(action="ignore"):
        values = cases.structures(SPECS).items()
        return {label: stored(nested_structure_coder.encode_structure(v)) for label, v in values}


def rewriter_config(options):
    fresh = context.Context()
    fresh.set_optimizer_experimental_options(options)
    return stored(fresh.config.graph_options.rewrite_options)


def control_flow(data):
    """Each context's kind, name and parent, and the nodes of each loop, after an import."""
    meta_graph = tf.compat.v1.MetaGraphDef.FromString(data)
    meta_graph.meta_info_def.tensorflow_version = tf.__version__  # It cannot parse "0.12.head".
    with tf.Graph().as_default() as graph:
        tf.compat.v1.train.import_meta_graph(meta_graph, clear_devices=True)

    def walk(contexts, parent):
        for found in contexts:
            kind = "while" if isinstance(found, control_flow_ops.WhileContext) else "cond"
            yield [kind, found.name, parent]
            yield from walk(found._nested_contexts, found.name)

    loops = {}
    for op in graph.get_operations():
        if loop := control_flow_util.GetContainingWhileContext(op._get_control_flow_context()):
            # A loop's stored values include its gradient counter's start, which is made outside.
            enters = [c for out in op.outputs for c in out.consumers() if c.type == "Enter"]
            if all(enter.get_attr("frame_name").decode() != loop.name for enter in enters):
                loops.setdefault(loop.name, []).append(op.name)
    roots = graph.get_collection("while_context") + graph.get_collection("cond_context")
    return {"contexts": list(walk(roots, None)), "loops": loops}


def saved_model_cli(path):
    """What `saved_model_cli show --all` says of signatures, and the traces of each function."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(path, Path(folder, "saved_model" + path.suffix))
        tool = [sys.executable, "-m", "tensorflow.python.tools.saved_model_cli"]
        command = [*tool, "show", "--all", "--dir", folder]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    signatures = {}
    for key, body, method in re.findall(
        r"(?s)signature_def\['(.*?)'\]:(.*?)name is: (.*?)\n", text
    ):
        signatures[key] = {"inputs": {}, "outputs": {}, "method": method}
        tensor_info = r"(\w+)\['(.*)'\] tensor_info:\n *dtype: (.*)\n *shape: (.*)\n *name: (.*)"
        for side, name, *info in re.findall(tensor_info, body):
            signatures[key][side][name] = info
    functions = {}
    for part in text.split("Function Name: '")[1:]:
        options = part.split("Option #")[1:]
        functions[part.partition("'")[0]] = sorted(
            sorted(re.findall(r"\bTensorSpec\(.*?name='(.*?)'\)", option)) for option in options
        )
    return {"signatures": signatures, "functions": functions}


def answers():
    return {
        "tensors": {name: tensors(name) for name in cases.DTYPES},
        "structures": structures(),
        "rewriter": [rewriter_config(options) for options in cases.OPTIMIZER_OPTIONS],
        "control flow": control_flow(
            (cases.EXAMPLES / "nested_loops.MetaGraphDef.pb").read_bytes()
        ),
        "saved_model_cli": saved_model_cli(cases.EXAMPLES / "structured_nests.SavedModel.pb"),
    }


if __name__ == "__main__":
    cases.ANSWERS_FILE.write_text(json.dumps(answers(), indent=1) + "\n", encoding="utf-8")
