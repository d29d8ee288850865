"""Writes the fuzzers' first inputs, made with Google's library, to fuzz/corpus."""

import gzip
import hashlib
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "tests" / "support"))

import upb  # noqa: E402

IDS = {name: bytes([index]) for index, name in enumerate(sorted(upb.CLASSES))}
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
        yield from (run, run.cost_graph)


def main():
    for message in messages():
        kind, binary = IDS[message.DESCRIPTOR.full_name], message.SerializeToString()
        text = upb.text_format.MessageToString(message, descriptor_pool=upb.POOL).encode()
        json = upb.json_format.MessageToJson(message, descriptor_pool=upb.POOL).encode()
        write("binary", kind + binary)
        write("text", kind + b"\0" + text)
        write("json", kind + b"\0" + json)
        if isinstance(message, upb.GraphDef | upb.SavedModel | upb.Example):
            for file in (binary, text, json, gzip.compress(binary), text.decode().encode("utf-16")):
                for mode in range(5):
                    write("records", bytes([mode, 255, 40, 0, 1]) + file)
    for message in cost_graphs():
        write("cost", message.SerializeToString())


if __name__ == "__main__":
    main()
