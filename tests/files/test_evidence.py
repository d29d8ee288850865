"""A type is chosen, or blamed, only on good evidence."""

import io
import json
import os
import random
import re
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2, struct_pb2, type_pb2
from random_messages import fill

import corpus
import tfcodec
import upb
from record_files import frame
from tfcodec import DecodeError, GraphDef

FORMATS = {
    "binary": lambda message: message.SerializeToString(),
    "text": lambda message: upb.text_format.MessageToString(message).encode(),
    "json": lambda message: upb.json_format.MessageToJson(message).encode(),
}
each_format = pytest.mark.parametrize("format", FORMATS)
TENSOR = {"dtype": 1, "tensor_shape": {"dim": [{"size": 2}]}, "float_val": [1, 2]}
REQUEST = {"model_spec": {"name": "m", "signature_name": "s"}, "inputs": {"x": TENSOR}}
SHAPE = {"element_type": 11, "dimensions": [2, 3], "layout": {"minor_to_major": [1, 0]}}
INSTRUCTION = {"name": "p", "opcode": "parameter", "shape": SHAPE, "id": 1}
MODULE = {"name": "jit_f", "computations": [{"name": "main", "instructions": [INSTRUCTION]}]}
EVENT = {"metadata_id": 1, "offset_ps": 5, "duration_ps": 7}
REAL = {
    "tensorflow.profiler.XSpace": {
        "planes": [{"name": "/host:CPU", "lines": [{"id": 1, "name": "main", "events": [EVENT]}]}]
    },
    "xla.HloModuleProto": MODULE,
    "xla.HloProto": {"hlo_module": MODULE},
    "xla.HloSnapshot": {"hlo": {"hlo_module": MODULE}, "execution_platform": "Host"},
    "third_party.tensorflow.python.keras.protobuf.SavedMetadata": {
        "nodes": [
            {
                "node_path": "root",
                "identifier": "_tf_keras_network",
                "metadata": '{"name": "model"}',
                "version": {"producer": 2, "min_consumer": 1},
            }
        ]
    },
    "tensorflow.ServerDef": {
        "cluster": {"job": [{"name": "worker", "tasks": {0: "localhost:2222"}}]},
        "job_name": "worker",
        "protocol": "grpc",
    },
    "tensorflow.DeviceAttributes": {
        "name": "/device:CPU:0",
        "device_type": "CPU",
        "memory_limit": 268435456,
        "locality": {},
        "incarnation": 2**63 + 5,
        "xla_global_id": -1,
    },
    "tensorflow.serving.ModelServerConfig": {
        "model_config_list": {
            "config": [
                {
                    "name": "m",
                    "base_path": "/models/m",
                    "model_platform": "tensorflow",
                    "model_version_policy": {"latest": {"num_versions": 2}},
                }
            ]
        }
    },
    "tensorflow.serving.PredictRequest": REQUEST,
    "tensorflow.serving.PredictResponse": {"outputs": {"y": TENSOR}, "model_spec": {"name": "m"}},
    "tensorflow.serving.PredictionLog": {"predict_log": {"request": REQUEST}},
}


def load(data, cls=None):
    return tfcodec.load(io.BytesIO(data), cls)


def finding(data):
    """The type that `load` chooses or the fault that it claims; None if it claims nothing."""
    try:
        return load(data).DESCRIPTOR.full_name
    except DecodeError as error:
        return None if re.match("this (could be|(text )?is none of)", str(error)) else str(error)


def shared(*parts):
    if "TFCODEC_SHARED" not in os.environ:
        pytest.skip("TFCODEC_SHARED is not set")
    return Path(os.environ["TFCODEC_SHARED"], "corpus", *parts)


@each_format
@pytest.mark.parametrize("name", REAL)
def test_the_files_of_profilers_keras_and_serving_are_recognised(name, format):
    message = upb.message_type(name)(**REAL[name])
    assert load(FORMATS[format](message)) == tfcodec.from_google(message)


@pytest.mark.parametrize("values", [{"tensor_content": bytes(8)}, {"float_val": [1, 2]}])
def test_a_tensor_is_recognised_by_values_that_fill_its_shape(values):
    tensor = tfcodec.TensorProto(dtype=1, tensor_shape={"dim": [{"size": 2}]}, **values)
    assert load(tensor.SerializeToString()) == tensor
    tensor.tensor_shape.dim[0].size = 7
    assert finding(tensor.SerializeToString()) is None


def test_a_small_sound_file_is_not_called_a_damaged_one_of_the_type_that_was_asked_for():
    data = GraphDef(node=[{"name": "a", "op": "Add", "input": ["b", "c"]}]).SerializeToString()
    with pytest.raises(tfcodec.MessageTypeError, match="this is a GraphDef"):
        load(data, [tfcodec.CostGraphDef, tfcodec.RunMetadata])


@pytest.mark.parametrize("before", ["// a graph", "```json", "# graph.json\n"])
def test_what_precedes_json_is_named_as_the_cause(before):
    with pytest.raises(DecodeError, match=r"JSON starts at line \d"):
        load(f'{before}\n{{\n "node": []\n}}'.encode())


def test_warm_up_records_are_recognised():
    log = upb.message_type("tensorflow.serving.PredictionLog")(predict_log={"request": REQUEST})
    (found,) = tfcodec.read_records(io.BytesIO(frame(log.SerializeToString())))
    assert found == tfcodec.from_google(log)


def test_a_checkpoint_state_loads_and_is_saved_as_the_text_that_tensorflow_reads(tmp_path):
    text = b'model_checkpoint_path: "ckpt-1"\n'
    tfcodec.save(load(text), tmp_path / "checkpoint")
    assert (tmp_path / "checkpoint").read_bytes() == text
    with pytest.raises(DecodeError, match=r"checkpoint state file.*\.meta"):
        load(text, GraphDef)


def test_public_files_are_read_as_what_they_are_or_not_at_all():
    for path in shared("profiles").rglob("*.xplane.pb"):
        assert type(tfcodec.load(path)) is tfcodec.XSpace
    assert finding(shared("other", "keras_metadata.pb").read_bytes()).endswith(".SavedMetadata")
    for name in ("tensorflow_stats.pb", "input_pipeline.pb"):
        with pytest.raises(DecodeError, match="none of the known types"):
            tfcodec.load(shared("other", name))


@pytest.mark.parametrize("cls", [None, tfcodec.XSpace])
def test_an_empty_profile_names_the_limit_that_causes_it(tmp_path, cls):
    (tmp_path / "host.xplane.pb").touch()
    with pytest.raises(DecodeError, match=r"empty.*2 GB"):
        tfcodec.load(tmp_path / "host.xplane.pb", cls)


@each_format
def test_a_message_of_the_schema_is_never_taken_for_another_or_called_damaged(format):
    rng, wrong = random.Random(0), []
    for name, cls in upb.CLASSES.items():
        if not cls.DESCRIPTOR.GetOptions().map_entry:
            message = fill(cls(), rng, density=0.8, depth=2)
            if message.ByteSize() and finding(FORMATS[format](message)) not in (None, name):
                wrong.append((name, finding(FORMATS[format](message))))
    assert wrong == []


@each_format
def test_a_message_of_another_schema_is_none_of_the_known_types(format):
    rng = random.Random(0)
    real = descriptor_pb2.FileDescriptorSet.FromString(upb.SCHEMA).file
    classes = [descriptor_pb2.DescriptorProto, descriptor_pb2.SourceCodeInfo, type_pb2.Type]
    invented = [fill(cls(), rng, 0.7, depth=2) for cls in classes for _ in range(20)]
    invented.append(struct_pb2.Struct(fields={"rate": {"number_value": 0.5}}))
    messages = [message for message in [*real[:20], *invented] if message.IsInitialized()]
    found = {finding(FORMATS[format](message)) for message in messages if message.ByteSize()}
    assert found == {None}


@pytest.mark.parametrize(
    "text",
    [
        "item { id: 1 name: 'kite' }",
        "model { ssd { num_classes: 2 } }",
        'name: "LeNet"\nlayer { name: "data" type: "Input" top: "data" }',
        'name: "m"\nplatform: "tensorflow_savedmodel"\nmax_batch_size: 8',
        'node { calculator: "Pass" input_stream: "in" output_stream: "out" }',
        '{"format": "graph-model", "modelTopology": {}}',
        '{"traceEvents": []}',
        '{"name": "mnist", "version": "3.0.1", "splits": []}',
        "[1, 2]",
        "step,loss\n1,0.5\n",
    ],
)
def test_other_programs_text_is_blamed_on_no_type(text):
    with pytest.raises(DecodeError, match=r"^this text is none of the known types[^A-Z]*$"):
        load(text.encode())


@pytest.mark.parametrize("cls", [None, GraphDef, [GraphDef, tfcodec.SavedModel]])
def test_noise_is_not_called_an_unfinished_download(cls):
    rng = random.Random(0)
    for _ in range(300):
        with pytest.raises(DecodeError) as caught:
            load(rng.randbytes(rng.choice([100, 5000])), cls)
        assert "truncated" not in str(caught.value)


@pytest.mark.parametrize("name", ["mlp.CostGraphDef.pb", "structured_bounded.SavedModel.pb"])
def test_real_damage_is_still_blamed_on_the_right_type(name):
    rng, data = random.Random(0), corpus.read(name)
    for _ in range(40):
        at = rng.randrange(1000, len(data) - 8)
        for damaged in (data[:at], data[:at] + b"\xff" * 8 + data[at + 8 :]):
            assert corpus.type_name(name) in finding(damaged)


@pytest.mark.parametrize("quotings", [1, 2])
@pytest.mark.parametrize("format", ["json", "text"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_that_json_dump_quoted_again_is_read(quotings, format, encoding):
    run = upb.RunMetadata(cost_graph={"node": [{"name": 'é "a"\n'}]})
    text = FORMATS[format](run).decode()
    for _ in range(quotings):
        text = json.dumps(text) + "\r\n"
    assert load(text.encode(encoding)) == tfcodec.from_google(run)
    assert load(text.encode(encoding), tfcodec.RunMetadata) == tfcodec.from_google(run)


def test_half_of_quoted_json_says_truncated():
    with pytest.raises(DecodeError, match="truncated"):
        load(json.dumps('{"costGraph": {"node": []}}').encode()[:-9])


@pytest.mark.parametrize(
    "message",
    [
        tfcodec.CostGraphDef(
            node=[{"name": f"a{n}", "id": n, "compute_cost": 5} for n in range(500)]
        ),
        GraphDef(node=[{"name": f"n{n}", "op": "Neg", "input": [f"n{n - 1}"]} for n in range(500)]),
        tfcodec.ConfigProto(gpu_options={"allow_growth": True}, allow_soft_placement=True),
        tfcodec.Summary(value=[{"tag": tag, "simple_value": 0.5} for tag in ("loss", "acc")]),
    ],
    ids=lambda message: message.DESCRIPTOR.name,
)
def test_few_fields_are_enough_if_they_repeat_or_are_all_there_is(message):
    assert load(message.SerializeToString()) == message


@pytest.mark.parametrize(
    "dtype",
    ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16", "S1"],
)
def test_a_tensor_of_any_dtype_is_recognised(dtype):
    for shape in ((), (1,), (3,), (2, 2)):
        tensor = tfcodec.TensorProto.from_numpy(pytest.importorskip("numpy").ones(shape, dtype))
        assert load(tensor.SerializeToString()) == tensor
