"""What classes, messages, containers and enums offer."""

import importlib
import operator
import subprocess
import sys
import weakref
from collections.abc import MutableMapping, MutableSequence

import pytest

import oracle
import tfcodec
import upb


def test_a_message_is_a_message_and_its_class_is_final(pb):
    assert isinstance(pb.NodeDef(), pb.Message)
    assert issubclass(pb.NodeDef, pb.Message)
    with pytest.raises(TypeError):
        type("Derived", (pb.NodeDef,), {})


def test_fields_are_not_class_attributes(pb):
    with pytest.raises(AttributeError):
        _ = pb.NodeDef.name


def test_classes_and_instances_have_field_numbers_and_nested_enums(pb):
    for owner in (pb.RewriterConfig, pb.RewriterConfig()):
        assert owner.OPTIMIZERS_FIELD_NUMBER == 100
        assert owner.AGGRESSIVE == 3
        assert owner.Toggle.Name(2) == "OFF"
        assert owner.DESCRIPTOR.full_name == "tensorflow.RewriterConfig"


def test_nested_classes_are_the_types_of_their_fields(pb):
    node = pb.CostGraphDef().node.add()
    assert type(node) is pb.CostGraphDef.Node is pb.message_type("tensorflow.CostGraphDef.Node")
    assert type(node.input_info.add()) is pb.CostGraphDef.Node.InputInfo
    assert type(node).__name__ == "Node"


def test_map_entries_have_classes(pb):
    assert pb.NodeDef().attr.GetEntryClass() is pb.NodeDef.AttrEntry
    assert pb.ConfigProto().device_count.GetEntryClass() is pb.ConfigProto.DeviceCountEntry
    entry = pb.NodeDef.AttrEntry(key="k", value={"i": 1})
    assert entry.SerializeToString() == b"\x0a\x01k\x12\x02\x18\x01"


def test_every_message_is_initialized(pb):
    node = pb.NodeDef(name="n")
    assert node.IsInitialized() is True
    assert node.FindInitializationErrors() == []
    assert node.SerializePartialToString() == node.SerializeToString() == b"\x0a\x01n"
    assert node.SerializePartialToString(deterministic=True) == b"\x0a\x01n"
    assert node.ByteSize() == 3


def test_the_old_unknown_fields_method_is_not_implemented(pb):
    with pytest.raises(NotImplementedError):
        pb.NodeDef().UnknownFields()


def test_an_empty_message_is_true(pb):
    assert pb.NodeDef()


@pytest.mark.parametrize("protocol", [len, iter, hash, weakref.ref, lambda m: operator.lt(m, m)])
def test_a_message_refuses_other_protocols(pb, protocol):
    with pytest.raises(TypeError):
        protocol(pb.NodeDef())


def test_maps_are_hashable_and_lists_are_not(pb):
    node = pb.NodeDef()
    assert hash(node.attr) == hash(node.attr)
    assert isinstance(hash(pb.ConfigProto().device_count), int)
    for repeated in (node.input, pb.GraphDef().node):
        with pytest.raises(TypeError):
            hash(repeated)


def test_containers_are_registered_collections(pb):
    assert isinstance(pb.NodeDef().input, MutableSequence)
    assert isinstance(pb.GraphDef().node, MutableSequence)
    assert isinstance(pb.NodeDef().attr, MutableMapping)
    assert isinstance(pb.ConfigProto().device_count, MutableMapping)


def test_an_enum_wrapper_maps_names_and_numbers(pb):
    layout = pb.RewriterConfig.CpuLayout
    names = ["NO_CONVERSION_ON_CPU", "NCHW_TO_NHWC", "NHWC_TO_NCHW"]
    assert layout.keys() == names
    assert layout.values() == [0, 1, 2]
    assert layout.items() == list(zip(names, [0, 1, 2], strict=True))
    assert layout.Name(1) == "NCHW_TO_NHWC"
    assert layout.Value("NHWC_TO_NCHW") == layout.NHWC_TO_NCHW == 2
    assert layout.ValueType is int
    assert layout.DESCRIPTOR.full_name == "tensorflow.RewriterConfig.CpuLayout"
    assert pb.DataType.DT_FLOAT == pb.DT_FLOAT == 1


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda enum: enum.Name(9999), ValueError),
        (lambda enum: enum.Value("x"), ValueError),
        (lambda enum: enum.Name("x"), TypeError),
        (lambda enum: enum.DT_MISSING, AttributeError),
        (lambda enum: enum(1), TypeError),
        (iter, TypeError),
    ],
)
def test_an_enum_wrapper_refuses_misuse(pb, use, error):
    with pytest.raises(error):
        use(pb.DataType)


def test_str_and_repr_are_the_text_format():
    fields = {"attr": {"b": {"f": 1.0}, "ab": {"f": 1 / 3}, "a": {"f": -0.0}}}
    node = tfcodec.NodeDef(**fields)
    expected = upb.text_format.MessageToString(upb.NodeDef(**fields))
    assert str(node) == repr(node) == tfcodec.text_format.MessageToString(node) == expected


def test_every_name_of_package_tensorflow_is_exported():
    for name, theirs in vars(upb).items():
        if isinstance(theirs, int):
            assert getattr(tfcodec, name) == theirs
        elif isinstance(theirs, upb.EnumTypeWrapper):
            assert getattr(tfcodec, name).items() == theirs.items()
        elif theirs in list(upb.CLASSES.values()):
            assert getattr(tfcodec, name) is tfcodec.message_type(theirs.DESCRIPTOR.full_name)


def test_every_message_is_in_the_module_that_tensorflow_has_it_in():
    for name in oracle.MESSAGE_NAMES:
        descriptor = upb.message_type(name).DESCRIPTOR
        file = descriptor.file.name
        if file.startswith("tensorflow/") and descriptor.containing_type is None:
            module = file.removeprefix("tensorflow").removesuffix(".proto").replace("/", ".")
            module = importlib.import_module(f"tfcodec{module}_pb2")
            assert getattr(module, descriptor.name) is tfcodec.message_type(name)


def test_an_unknown_type_name_is_named_in_the_error():
    with pytest.raises((KeyError, ValueError), match="Missing"):
        tfcodec.message_type("tensorflow.Missing")


def test_importing_loads_no_third_party_module():
    code = (
        "import sys; before = set(sys.modules); import tfcodec; tfcodec.CostGraphDef().node.add();"
        "print(*{n.split('.')[0] for n in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["tfcodec"]
