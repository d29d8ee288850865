"""Print the files of a `FileDescriptorSet` as readable `.proto` sources.

    python scripts/print_protos.py SET.pb            # every file of a descriptor set
    python scripts/print_protos.py --from-tensorflow # the installed TensorFlow's versions

The second form follows a TensorFlow release: it prints again each file of `protos/` that the
release still has, with whatever those now import, and leaves the dropped ones alone.
"""

import argparse
import importlib
import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from google.protobuf import descriptor_pb2 as pb
from google.protobuf.descriptor import FileDescriptor
from google.protobuf.message import Message

PROTOS = Path(__file__).resolve().parent.parent / "protos"
HEADER = "// Printed from a descriptor set by scripts/print_protos.py. Do not edit; see NOTICE."
Field = pb.FieldDescriptorProto


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" if line else "" for line in lines)


def block(head: str, body: Iterable[str]) -> list[str]:
    """A braced declaration, set off by blank lines that `tidy` thins out."""
    return ["", f"{head} {{", *indented(body), "}", ""]


def tidy(lines: list[str]) -> Iterator[str]:
    """Drop the blank lines that repeat, or that stand just inside a brace."""
    for line, before, after in zip(lines, ["", *lines], [*lines[1:], ""], strict=False):
        if line or (after and not before.endswith("{") and after.strip() != "}"):
            yield line


def settings(options: Message) -> Iterator[str]:
    for field, value in options.ListFields():
        if field.is_repeated or field.message_type:
            raise NotImplementedError(f"option {field.full_name} is not a scalar")
        text = field.enum_type.values_by_number[value].name if field.enum_type else None
        yield f"{field.name} = {text or json.dumps(value)}"


def option_lines(options: Message) -> Iterator[str]:
    return (f"option {setting};" for setting in settings(options))


def bracketed(options: Iterable[str]) -> str:
    text = ", ".join(options)
    return f" [{text}]" if text else ""


def reserved(ranges: list[tuple[int, int]], names: Iterable[str]) -> Iterator[str]:
    spans = [str(low) if low == high else f"{low} to {high}" for low, high in ranges]
    for items in (spans, [json.dumps(name) for name in names]):
        if items:
            yield f"reserved {', '.join(items)};"


def enum_lines(enum: pb.EnumDescriptorProto) -> list[str]:
    return block(
        f"enum {enum.name}",
        [
            *option_lines(enum.options),
            *(f"{v.name} = {v.number}{bracketed(settings(v.options))};" for v in enum.value),
            *reserved([(r.start, r.end) for r in enum.reserved_range], enum.reserved_name),
        ],
    )


def service_lines(service: pb.ServiceDescriptorProto) -> list[str]:
    """No code comes of a service. It is printed for the reader, who needs its methods' names."""
    methods = (
        f"rpc {method.name}({'stream ' * method.client_streaming}{method.input_type[1:]}) "
        f"returns ({'stream ' * method.server_streaming}{method.output_type[1:]});"
        for method in service.method
    )
    return block(f"service {service.name}", methods)


def declared_names(
    scope: str, messages: Iterable[pb.DescriptorProto], enums: Iterable[pb.EnumDescriptorProto]
) -> Iterator[str]:
    yield from (f"{scope}.{enum.name}" for enum in enums)
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name
        yield from declared_names(name, message.nested_type, message.enum_type)


class Printer:
    """Prints one file. `names` holds every package and type that a reference could mean."""

    def __init__(self, file: pb.FileDescriptorProto, names: set[str]) -> None:
        self.file = file
        self.names = names

    def resolve(self, name: str, scope: str) -> str | None:
        """What `name` means in `scope`: its first part is looked up from the inside out."""
        while f"{scope}.{name.partition('.')[0]}" not in self.names:
            if not scope:
                return None
            scope = scope.rpartition(".")[0]
        return f"{scope}.{name}"

    def type_of(self, field: Field, scope: str) -> str:
        if field.type == Field.TYPE_GROUP:
            raise NotImplementedError(f"{scope}.{field.name} is a group")
        if not field.type_name:
            return Field.Type.Name(field.type).removeprefix("TYPE_").lower()
        parts = field.type_name.split(".")
        shortest_first = (".".join(parts[-n:]) for n in range(1, len(parts)))
        fitting = (name for name in shortest_first if self.resolve(name, scope) == field.type_name)
        return next(fitting, field.type_name)

    def field_line(self, field: Field, scope: str, entry: pb.DescriptorProto | None) -> str:
        if field.HasField("default_value"):
            raise NotImplementedError(f"{scope}.{field.name} has a default value")
        kind = self.type_of(field, scope)
        if entry is not None:
            kind = f"map<{', '.join(self.type_of(part, scope) for part in entry.field)}>"
        elif (
            field.label == Field.LABEL_REPEATED
            or field.proto3_optional
            or (self.file.syntax != "proto3" and not field.HasField("oneof_index"))
        ):
            kind = f"{Field.Label.Name(field.label).removeprefix('LABEL_').lower()} {kind}"
        options = list(settings(field.options))
        first, *rest = field.name.split("_")
        if field.json_name not in ("", first + "".join(w[:1].upper() + w[1:] for w in rest)):
            options.append(f"json_name = {json.dumps(field.json_name)}")
        return f"{kind} {field.name} = {field.number}{bracketed(options)};"

    def message_lines(self, message: pb.DescriptorProto, outer: str) -> list[str]:
        scope = f"{outer}.{message.name}"
        if message.extension or message.extension_range:
            raise NotImplementedError(f"{scope} has extensions")
        entries = {f"{scope}.{m.name}": m for m in message.nested_type if m.options.map_entry}
        waiting = list(message.nested_type)

        def nested_up_to_next_map() -> Iterator[str]:
            # A map declares its entry type in place, so this keeps the order of nested types.
            while waiting and not waiting[0].options.map_entry:
                yield from self.message_lines(waiting.pop(0), scope)

        body = list(option_lines(message.options))
        for enum in message.enum_type:
            body += enum_lines(enum)
        body += nested_up_to_next_map()
        oneofs: dict[int, list[str]] = {}
        in_oneof = [f for f in message.field if f.HasField("oneof_index") and not f.proto3_optional]
        for field in in_oneof:
            oneofs.setdefault(field.oneof_index, []).append(self.field_line(field, scope, None))
        for field in message.field:
            if field not in in_oneof:
                entry = entries.get(field.type_name)
                body.append(self.field_line(field, scope, entry))
                if entry is not None:
                    waiting.remove(entry)
                    body += nested_up_to_next_map()
            elif members := oneofs.pop(field.oneof_index, None):
                body += block(f"oneof {message.oneof_decl[field.oneof_index].name}", members)
        ranges = [(r.start, r.end - 1) for r in message.reserved_range]
        return block(f"message {message.name}", [*body, *reserved(ranges, message.reserved_name)])

    def text(self) -> str:
        file = self.file
        if file.extension or file.syntax == "editions":
            raise NotImplementedError(f"{file.name} has extensions or an edition")
        lines = [HEADER, "", f'syntax = "{file.syntax or "proto2"}";', ""]
        lines += [f"package {file.package};", ""]
        for index, path in enumerate(file.dependency):
            lines.append(f'import {"public " * (index in file.public_dependency)}"{path}";')
        lines += ["", *option_lines(file.options)]
        for enum in file.enum_type:
            lines += enum_lines(enum)
        for message in file.message_type:
            lines += self.message_lines(message, f".{file.package}")
        for service in file.service:
            lines += service_lines(service)
        return "\n".join(tidy(lines)) + "\n"


def print_files(files: Iterable[pb.FileDescriptorProto]) -> dict[str, str]:
    """The source text of each file, by path."""
    files = list(files)
    names: set[str] = set()
    for file in files:
        parts = file.package.split(".")
        names.update("." + ".".join(parts[: n + 1]) for n in range(len(parts)))
        names.update(declared_names(f".{file.package}", file.message_type, file.enum_type))
    return {file.name: Printer(file, names).text() for file in files}


def tensorflow_files() -> list[pb.FileDescriptorProto]:
    found: dict[str, pb.FileDescriptorProto] = {}

    def add(file: FileDescriptor) -> None:
        if file.name not in found:
            found[file.name] = pb.FileDescriptorProto.FromString(file.serialized_pb)
            for dependency in file.dependencies:
                add(dependency)

    for path in sorted((PROTOS / "tensorflow").rglob("*.proto")):
        module = ".".join(path.relative_to(PROTOS).with_suffix("").parts) + "_pb2"
        try:
            add(importlib.import_module(module).DESCRIPTOR)
        except ModuleNotFoundError as error:
            if error.name != module:
                raise
            print(f"kept {path.name}, which this TensorFlow lacks", file=sys.stderr)
    return list(found.values())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("descriptor_set", nargs="?", type=Path)
    source.add_argument("--from-tensorflow", action="store_true")
    parser.add_argument("--out", type=Path, default=PROTOS, help="default: protos/")
    args = parser.parse_args()
    if args.from_tensorflow:
        files = tensorflow_files()
    else:
        files = list(pb.FileDescriptorSet.FromString(args.descriptor_set.read_bytes()).file)
    for name, text in print_files(files).items():
        path = args.out / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
