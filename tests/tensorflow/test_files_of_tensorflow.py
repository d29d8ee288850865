"""Files as TensorFlow writes them, and what tfcodec assumes about its ops."""

import random

import tensorflow as tf
from tensorflow.python.framework import convert_to_constants, op_def_registry

import tfcodec
from tfcodec._values import graphs


def test_snappy_records_of_any_size_are_read(tmp_path):
    rng, path = random.Random(0), str(tmp_path / "data")
    records = [rng.randbytes(size) for size in (10, 300_000, 0, 7)] + [b"x" * 100] * 5000
    writer = tf.data.experimental.TFRecordWriter(path, "SNAPPY")
    writer.write(tf.data.Dataset.from_tensor_slices(records))
    assert list(tfcodec.read_records(path, bytes)) == records


def test_serialized_tensors_and_hlo_are_recognised(tmp_path):
    compiled = tf.function(lambda x: x * 2 + 1, jit_compile=True)
    hlo = compiled.experimental_get_compiler_ir(tf.ones(3))
    for name, data in [
        ("TensorProto", tf.io.serialize_tensor(tf.ones((2, 3))).numpy()),
        ("TensorProto", tf.io.serialize_tensor(tf.constant(["a", "b"])).numpy()),
        ("HloModuleProto", hlo(stage="hlo_serialized")),
        ("HloProto", hlo(stage="optimized_hlo_proto_serialized")),
    ]:
        (tmp_path / "file").write_bytes(data)
        assert type(tfcodec.load(tmp_path / "file")).__name__ == name


def test_a_frozen_graphs_ends_are_those_of_its_function():
    weights = tf.Variable(tf.ones((4, 3)))
    function = tf.function(lambda x: (x @ weights, tf.argmax(x, 1)))
    frozen = convert_to_constants.convert_variables_to_constants_v2(
        function.get_concrete_function(tf.TensorSpec((None, 4)))
    )
    graph = tfcodec.from_google(frozen.graph.as_graph_def(add_shapes=True))
    ends = graphs.inputs(graph) + graphs.outputs(graph)
    assert [(end.name, end.dtype.name, end.shape) for end in ends] == [
        (tensor.name, tensor.dtype.name, tuple(tensor.shape))
        for tensor in frozen.inputs + frozen.outputs
    ]


def test_each_attribute_that_is_relied_on_gives_its_ops_result_type():
    for op, attr in graphs._TYPE_ATTR.items():
        definition = op_def_registry.get(op)
        (result, *_) = definition.output_arg or definition.input_arg
        assert attr in (result.type_attr, result.type_list_attr), op
