"""Writes the fuzzers' first inputs, made with Google's library, to fuzz/corpus."""

import gzip
import hashlib
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests" / "support"))

import upb  # noqa: E402

IDS = {name: index.to_bytes(2, "little") for index, name in enumerate(sorted(upb.CLASSES))}
SAMPLES = {int: 300, float: 1.5e-7, bool: True, str: 'a/é"\n', bytes: b"\0\xff'b"}


def write(target, data):
    path = HERE / "corpus" / f"fuzz_{target}" / hashlib.sha1(data).hexdigest()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def sample(field):
    if field.enum_type:
        return field.enum_type.values[-1].number
    kinds = {field.TYPE_STRING: str, field.TYPE_BYTES: bytes, field.TYPE_BOOL: bool}
    kinds |= {field.TYPE_FLOAT: float, field.TYPE_DOUBLE: float}
    return SAMPLES[kinds.get(field.type, int)]


def fill(message, fields, depth):
    """Give each of `fields` a value, and their own fields too, `depth` levels down."""
    if message.DESCRIPTOR.full_name == "google.protobuf.Any":
        return message.Pack(upb.VersionDef(producer=1, bad_consumers=[2, 3]))
    for field in fields if depth >= 0 else ():
        value, inner = getattr(message, field.name), field.message_type
        if inner and inner.GetOptions().map_entry:
            key, entry = inner.fields
            if entry.message_type:
                fill(value[sample(key)], entry.message_type.fields, depth - 1)
            else:
                value[sample(key)] = sample(entry)
        elif inner:
            fill(value.add() if field.is_repeated else value, inner.fields, depth - 1)
        elif field.is_repeated:
            value.extend([sample(field)] * 2)
        else:
            setattr(message, field.name, sample(field))


def messages():
    """For each type, one with every field, and one for each member of a oneof."""
    for cls in upb.CLASSES.values():
        fields = cls.DESCRIPTOR.fields
        if not cls.DESCRIPTOR.GetOptions().map_entry:
            for chosen in [fields, *([field] for field in fields if field.containing_oneof)]:
                message = cls()
                fill(message, chosen, 1)
                yield message


def cost_graphs():
    """A chain, a transfer between devices and a loop, alone and with a trace."""
    shapes = [
        {"_SOURCE": ("NoOp", []), "v": ("VariableV2", []), "a/b": ("Add", [1, 1])},
        {"a": ("Const", []), "a/_0": ("_Send", [0]), "a/_1": ("_Recv", []), "b": ("Neg", [2])},
        {"w/Enter": ("Enter", []), "w/Merge": ("Merge", [0, 3]), "w/Switch": ("Switch", [1])}
        | {"w/NextIteration": ("NextIteration", [2]), "w/Exit": ("Exit", [2])},
    ]
    for shape in shapes:
        run, names = upb.RunMetadata(), list(shape)
        partition, trace = run.partition_graphs.add(), run.step_stats.dev_stats.add(device="/cpu:0")
        for index, (name, (op, inputs)) in enumerate(shape.items()):
            node = run.cost_graph.node.add(name=name, id=index, compute_cost=5)
            node.device = f"/cpu:{int(op == '_Recv' or name == 'b')}"
            node.temporary_memory_size = node.persistent_memory_size = index
            node.control_input.extend([0] * (index == 2))
            node.output_info.add(size=8, alias_input_port=index % 2 - 1, dtype=1)
            for source in inputs:
                node.input_info.add(preceding_node=source)
            definition = partition.node.add(name=name, op=op, input=[names[i] for i in inputs])
            definition.attr["tensor_name"].s = b"edge_1_a"
            trace.node_stats.add(
                node_name=name, all_end_rel_micros=3, timeline_label=f"{name} = {op}()"
            )
        yield from (run.cost_graph, run)


def profiles():
    """The starts of real profiles: a few events of each line, with the names that they need."""
    for path in sorted((HERE.parent / "tests" / "data" / "profiles").glob("*.xplane.pb.gz")):
        for plane in upb.XSpace.FromString(gzip.decompress(path.read_bytes())).planes:
            for line in plane.lines:
                space = upb.XSpace()
                part = space.planes.add(name=plane.name, stats=plane.stats)
                part.lines.add(name=line.name, timestamp_ns=line.timestamp_ns)
                for event in line.events[:6]:
                    part.lines[0].events.append(event)
                    kind = plane.event_metadata[event.metadata_id]
                    part.event_metadata[event.metadata_id].CopyFrom(kind)
                    for stat in [*event.stats, *kind.stats]:
                        for key in {stat.metadata_id, stat.ref_value} & {*plane.stat_metadata}:
                            part.stat_metadata[key].CopyFrom(plane.stat_metadata[key])
                yield space


def scanned():
    """Examples and events, after the byte that says which they are."""
    kinds = {"bytes_list": [b"a", b""], "float_list": [1.5], "int64_list": [-1, 300]}
    feature = {kind: {kind: {"value": values}} for kind, values in kinds.items()}
    steps = {kind: {"feature": [value] * 2} for kind, value in feature.items()}
    yield 0, upb.Example(features={"feature": feature})
    yield (
        0,
        upb.SequenceExample(context={"feature": feature}, feature_lists={"feature_list": steps}),
    )
    metadata = {"plugin_data": {"plugin_name": "scalars"}}
    for value in (
        {"simple_value": 1},
        {"tensor": {"dtype": 1, "float_val": [1]}, "metadata": metadata},
        {"tensor": {"dtype": 2, "tensor_content": bytes(8)}, "metadata": metadata},
    ):
        yield 1, upb.Event(step=3, wall_time=1, summary={"value": [{"tag": "a", **value}]})
    yield 1, upb.Event(file_version="brain.Event:2", step=2)
    yield 1, upb.Event(session_log={"status": 1})


def main():
    for message in messages():
        kind, binary = IDS[message.DESCRIPTOR.full_name], message.SerializeToString()
        text = upb.text_format.MessageToString(message, descriptor_pool=upb.POOL).encode()
        json = upb.json_format.MessageToJson(message, descriptor_pool=upb.POOL).encode()
        write("binary", kind + binary)
        write("tables", kind + binary)
        write("text", kind + b"\0" + text)
        write("json", kind + b"\0" + json)
        if isinstance(message, upb.GraphDef | upb.SavedModel | upb.Example):
            for file in (binary, text, json, gzip.compress(binary), text.decode().encode("utf-16")):
                for mode in range(6):
                    write("records", bytes([mode, 255, 40, 0, 1]) + file)
    for message in cost_graphs():
        write("cost", message.SerializeToString())
        if isinstance(message, upb.RunMetadata):
            message.ClearField("cost_graph")
            write("cost", message.SerializeToString())
            write("cost", message.step_stats.SerializeToString())
    for space in profiles():
        write("cost", space.SerializeToString())
        write("profile", space.SerializeToString())
    for kind, message in scanned():
        for flags in (kind, kind | 2):
            write("scans", bytes([flags]) + b"\xfe\xfe".join([message.SerializeToString()] * 2))


if __name__ == "__main__":
    main()
