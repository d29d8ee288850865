"""The workload that guides the compiler in a profile-guided build.

What it leaves out is compiled for size, so it uses every type and every interface. Its files are
of models that no benchmark uses: another step or device layout of the same model would not do.
"""

import copy
import io
import pickle
import random
import tempfile
from array import array
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import tfcodec
from tfcodec import json_format, text_format
from tfcodec.descriptor import FieldDescriptor as Field

ROOT = Path(__file__).parent.parent
COST_GRAPHS = ["false_aliases"]
RUNS = ["while_2dev", "while_v2", "two_workers"]
PROFILES = ["jax_loops", "tf_mixed"]
RANDOM = random.Random(0)


def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def read(message: Any) -> dict[str, Any]:
    """Reads every field by attribute, into what a constructor takes."""
    for oneof in message.DESCRIPTOR.oneofs:
        message.WhichOneof(oneof.name)
    fields: dict[str, Any] = {}
    for field, _ in message.ListFields():
        value, convert = getattr(message, field.name), read if field.message_type else _same
        if is_map(field):
            convert = read if field.message_type.fields[1].message_type else _same
            fields[field.name] = {k: convert(v) for k, v in value.items() if k in value}
        elif field.is_repeated:
            fields[field.name] = [convert(item) for item in value]
            convert(value[len(value) // 2])
        elif not field.has_presence or message.HasField(field.name):
            fields[field.name] = convert(value)
    return fields


def _same(value: Any) -> Any:
    return value


def assign(message: Any, fields: dict[str, Any]) -> None:
    """The reverse of `read`, by assignment."""
    for name, value in fields.items():
        field, own = message.DESCRIPTOR.fields_by_name[name], getattr(message, name)
        if is_map(field):
            for key, item in value.items():
                assign(own[key], item) if isinstance(item, dict) else own.__setitem__(key, item)
        elif field.is_repeated:
            for item in value:
                assign(own.add(), item) if field.message_type else own.append(item)
        elif field.message_type:
            assign(own, value)
        else:
            setattr(message, name, value)


def edit(message: Any) -> None:
    for field, value in message.ListFields():
        if is_map(field):
            for key in list(value):
                value.get(key)
                del value[key]
        elif field.is_repeated:
            value.extend(value[:])
            value.reverse()
            value.insert(1, value.pop())
            del value[0]
            value.sort(key=id) if field.message_type else value.sort()
        message.ClearField(field.name)
    message.Clear()


def exercise(cls: Any, data: bytes) -> None:
    parsed, assigned = cls.FromString(data), cls()
    fields = read(parsed)
    assign(assigned, fields)
    for message in (parsed, assigned, cls(**fields)):
        other = cls()
        other.ParseFromString(message.SerializeToString(deterministic=True))
        _ = message == other, message.ByteSize(), pickle.loads(pickle.dumps(message))
        other.CopyFrom(copy.deepcopy(message))
        other.MergeFrom(message)
        other.MergeFromString(data)
        other.DiscardUnknownFields()
        edit(other)
    text_format.Parse(str(parsed), cls())
    json_format.Parse(json_format.MessageToJson(parsed), cls())
    json_format.MessageToJson(parsed, indent=None)
    json_format.ParseDict(json_format.MessageToDict(parsed), cls())
    stream = io.BytesIO()
    parsed.write_delimited(stream)
    cls.parse_delimited(io.BytesIO(stream.getvalue()))


def invented(descriptor: Any, depth: int = 3) -> dict[str, Any]:
    """Arbitrary fields of a message type."""

    def value(field: Any) -> Any:
        if field.message_type:
            return invented(field.message_type, depth - 1)
        if field.enum_type:
            return RANDOM.choice(field.enum_type.values).number
        return {
            Field.TYPE_STRING: f"scope/name_{RANDOM.randrange(99)}" * RANDOM.randint(1, 3),
            Field.TYPE_BYTES: RANDOM.randbytes(RANDOM.randrange(40)),
            Field.TYPE_BOOL: True,
            Field.TYPE_FLOAT: RANDOM.random(),
            Field.TYPE_DOUBLE: RANDOM.random(),
        }.get(field.type, RANDOM.getrandbits(RANDOM.choice([4, 4, 12, 24])))

    fields: dict[str, Any] = {}
    if depth == 0 or descriptor.full_name == "google.protobuf.Any":
        return fields
    for field in RANDOM.sample(list(descriptor.fields), min(len(descriptor.fields), 5)):
        if is_map(field):
            key, item = field.message_type.fields
            fields[field.name] = {value(key): value(item) for _ in range(RANDOM.choice([2, 12]))}
        else:
            many = field.is_repeated
            fields[field.name] = [value(field) for _ in range(3)] if many else value(field)
    return fields


def message_types() -> Iterator[Any]:
    classes = (getattr(tfcodec, name) for name in dir(tfcodec))
    return (cls for cls in classes if isinstance(cls, type) and tfcodec.Message in cls.__bases__)


def cost_graph(data: bytes) -> None:
    parse: Callable[[bytes], Any] = tfcodec.CostGraphDef.FromString
    for _ in range(10):
        sum(node.compute_cost for node in parse(data).node)
        for node in parse(data).node:
            _ = node.name, [source.preceding_node for source in node.input_info]
            _ = [(out.size, [dim.size for dim in out.shape.dim]) for out in node.output_info]
        graph, built = parse(data), tfcodec.CostGraphDef()
        for node in graph.node:
            node.compute_cost += 1
            built.node.add(name=node.name, id=node.id).output_info.add(size=node.id).shape.dim.add()
            added = built.node.add()
            added.name, added.id, added.compute_cost = node.name, node.id, node.compute_cost
            added.control_input.append(node.id)
            added.input_info.add().preceding_node = node.id
            added.output_info.add().shape.dim.add().size = node.id
        _ = graph.SerializeToString(), built.SerializeToString()
        analyses(data)


def analyses(source: Any, edges: Any = None) -> None:
    graph = tfcodec.CostGraph.load(source, graph=edges)
    _ = graph.nodes, graph.edges, graph.outputs, graph.executions, graph.top(group="scope")
    _ = graph.critical_path().slack, graph.peak_memory(), graph.diff(graph), graph.to_message()


def profile(name: str) -> None:
    path, edges = (
        ROOT / f"tests/data/profiles/{name}.{kind}.pb.gz" for kind in ("xplane", "GraphDef")
    )
    analyses(path, edges if edges.exists() else None)
    tfcodec.read_profile(path, ["hlo_op", "step_num"])


def tables(folder: Path, graph: Any) -> None:
    tfcodec.from_table(tfcodec.to_table(graph.node), tfcodec.CostGraphDef.Node)
    examples, events = [tfcodec.Example() for _ in range(2000)], []
    for step, example in enumerate(examples):
        feature = example.features.feature
        feature["label"].int64_list.value.append(RANDOM.getrandbits(12))
        feature["values"].float_list.value.extend([RANDOM.random()] * RANDOM.randrange(9))
        feature["text"].bytes_list.value.append(RANDOM.randbytes(RANDOM.randrange(40)))
        value = {"tag": f"loss/{step % 7}", "simple_value": RANDOM.random()}
        events.append(tfcodec.Event(step=step, wall_time=step, summary={"value": [value]}))
    tfcodec.write_records(folder / "examples", examples)
    tfcodec.write_examples(folder / "again", tfcodec.scan_examples(folder / "examples"))
    tfcodec.write_records(folder / "events.out.tfevents.1", events)
    list(tfcodec.scan_scalars(folder))


def tensors() -> None:
    numbers = [RANDOM.gauss(0, 1000) for _ in range(20_000)]
    floats = array("f", numbers)
    integers = array("q", (RANDOM.getrandbits(RANDOM.randint(1, 31)) for _ in numbers))
    for fields in (
        {"float_val": floats, "double_val": numbers},
        {"int64_val": integers, "int_val": integers, "half_val": integers.tolist()},
        {
            "bool_val": [number > 0 for number in numbers],
            "string_val": [b"%d" % number for number in integers],
        },
        {"tensor_content": floats.tobytes() * 4},
    ):
        data = tfcodec.TensorProto(**fields).SerializeToString()
        for _ in range(50):
            tensor = tfcodec.TensorProto.FromString(data)
            _ = [len(value) for _, value in tensor.ListFields()]
        _ = [value[:] for _, value in tensor.ListFields()]
        text_format.Parse(str(tensor), tfcodec.TensorProto())
        json_format.Parse(json_format.MessageToJson(tensor), tfcodec.TensorProto())


def files(folder: Path, graph: Any) -> None:
    examples = [tfcodec.Example(**invented(tfcodec.Example.DESCRIPTOR, 4)) for _ in range(200)]
    for suffix in ("", ".gz"):
        tfcodec.write_records(folder / f"records{suffix}", examples * 10)
        for example in tfcodec.read_records(folder / f"records{suffix}", tfcodec.Example):
            read(example)
        tfcodec.save(graph, folder / f"graph.pb{suffix}")
        tfcodec.load(folder / f"graph.pb{suffix}")


def main() -> None:
    graphs = [(ROOT / f"tests/data/{name}.CostGraphDef.pb").read_bytes() for name in COST_GRAPHS]
    runs = [(ROOT / f"tests/data/{name}.RunMetadata.pb").read_bytes() for name in RUNS]
    for _ in range(5):
        for cls in message_types():
            exercise(cls, cls(**invented(cls.DESCRIPTOR)).SerializeToString())
        for data in runs * 3:
            exercise(tfcodec.RunMetadata, data)
            analyses(data)
        for data in graphs:
            exercise(tfcodec.CostGraphDef, data)
            cost_graph(data)
        for name in PROFILES:
            profile(name)
        tensors()
    with tempfile.TemporaryDirectory() as folder:
        graph = tfcodec.CostGraphDef.FromString(b"".join(graphs) * 150)
        files(Path(folder), graph)
        tables(Path(folder), graph)


if __name__ == "__main__":
    main()
