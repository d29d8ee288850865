"""The Python package itself: its generated files, its lazy names and what it imports."""

import importlib
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2

import corpus
import generate_stubs
import oracle
import print_protos
import tfcodec
import train_profile
import upb
import value_cases


def run(code):
    env = {**os.environ, "PYTHONPATH": str(Path(tfcodec.__file__).parents[1])}
    # Without `site` no third-party package can be imported, and little is loaded beforehand.
    command = [sys.executable, "-S", "-c", code]
    result = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    return result.stdout + result.stderr


def test_generated_modules_and_stubs_are_current():
    assert generate_stubs.files_on_disk() == generate_stubs.generated_files(), "run make generate"


def test_protos_are_the_printed_descriptor_set():
    root = print_protos.PROTOS
    on_disk = {p.relative_to(root).as_posix(): p.read_text("utf-8") for p in root.rglob("*.proto")}
    files = descriptor_pb2.FileDescriptorSet.FromString(upb.SCHEMA).file
    assert on_disk == print_protos.print_files(files)


def test_the_wheels_training_run_works_and_knows_the_five_families():
    train_profile.main()
    names = (
        "CostGraphDef RewriterConfig StructuredValue WhileContextDef RemoteFusedGraphExecuteInfo"
    )
    assert set(names.split()) < {cls.__name__ for cls in train_profile.message_types()}


def test_the_descriptor_set_is_the_shared_one():
    shared = os.environ.get("TFCODEC_SHARED") or pytest.skip("TFCODEC_SHARED is not set")
    assert Path(shared, "schema", "all.fds.pb").read_bytes() == upb.SCHEMA


def test_public_names_resolve_and_hide_no_message():
    assert set(tfcodec._HOMES) < set(tfcodec.__all__) <= set(dir(tfcodec))
    assert all(hasattr(tfcodec, name) for name in tfcodec.__all__)
    assert not set(tfcodec._HOMES) & {
        name.rpartition(".")[2] for name in upb.CLASSES if name.count(".") == 1
    }


def test_a_first_parse_loads_no_heavy_module():
    code = """if True:
        import sys, tfcodec
        from tfcodec.core.framework import cost_graph_pb2
        tfcodec.RewriterConfig.FromString(b""), tfcodec.DT_FLOAT
        print(sorted({"typing", "dataclasses", "enum", "tfcodec.descriptor"} & set(sys.modules)))
    """
    assert run(code) == "[]\n"


def test_only_arrays_need_numpy_and_the_error_says_so():
    code = f"""if True:
        import tfcodec
        data = open({str(value_cases.EXAMPLES / "structured_nests.SavedModel.pb")!r}, "rb").read()
        print("ragged" in tfcodec.signatures(tfcodec.SavedModel.FromString(data)))
        print(tfcodec.StructuredValue(tensor_value={{"dtype": 1}}).to_python())
        tfcodec.TensorProto().to_numpy()
    """
    lines = run(code).splitlines()
    assert lines[:2] == ["True", "<Tensor float32 ()>"]
    assert lines[-1].startswith("ModuleNotFoundError: tensors need NumPy")


@pytest.mark.parametrize(
    ("module", "name", "home"),
    [
        ("core.framework.summary_pb2", "HistogramProto", "histogram_pb2"),
        ("core.protobuf.rpc_options_pb2", "RPCOptions", "rpc_options_pb2"),
        ("core.protobuf.error_codes_pb2", "Code", "error_codes_pb2"),
        ("core.lib.core.error_codes_pb2", "NOT_FOUND", "error_codes_pb2"),
    ],
)
def test_public_imports_are_exported_again(module, name, home):
    original = getattr(importlib.import_module(f"tfcodec.compiler.xla.tsl.protobuf.{home}"), name)
    assert getattr(importlib.import_module(f"tfcodec.{module}"), name) is original


def test_errors_classes_and_enums_survive_pickling():
    error = pickle.loads(pickle.dumps(tfcodec.DecodeError("bad", 7, "node[0]")))
    assert (str(error), error.offset, error.path) == ("bad", 7, "node[0]")
    for thing in (
        tfcodec.CostGraphDef.Node,
        tfcodec.message_type("google.protobuf.Any"),
        tfcodec.DataType,
    ):
        assert pickle.loads(pickle.dumps(thing)) is thing


def test_any_packs_and_unpacks(pb):
    packed, target, other = pb.MetaGraphDef().meta_info_def.any_info, pb.NodeDef(), pb.GraphDef()
    packed.Pack(pb.NodeDef(name="a"))
    assert (packed.type_url, packed.TypeName()) == (
        "type.googleapis.com/tensorflow.NodeDef",
        "tensorflow.NodeDef",
    )
    assert packed.Is(pb.NodeDef.DESCRIPTOR) and not packed.Unpack(other)
    assert packed.Unpack(target) and target.name == "a"


@pytest.mark.parametrize("name", ["full.ConfigProto.pb", "structured_bounded.SavedModel.pb"])
def test_googles_text_and_json_modules_work_on_our_messages(name):
    ours, theirs = corpus.parse(tfcodec, name), corpus.parse(upb, name)
    text, as_dict = upb.text_format.MessageToString(theirs), upb.json_format.MessageToDict(theirs)
    assert upb.text_format.MessageToString(ours) == text
    assert upb.json_format.MessageToDict(ours) == as_dict
    assert oracle.canonical(upb.text_format.Parse(text, type(ours)())) == oracle.canonical(theirs)
    assert oracle.canonical(upb.json_format.ParseDict(as_dict, type(ours)())) == oracle.canonical(
        theirs
    )
