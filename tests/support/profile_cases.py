"""Profiles for tests: recorded ones, and made-up ones in the layouts of GPUs and TPUs."""

import json
import os
from pathlib import Path

import pyarrow as pa
import pytest

import upb

RECORDED = Path(__file__).parents[1] / "data" / "profiles"
MICROSECOND = 10**6


def recorded(name, suffix="xplane.pb.gz"):
    return RECORDED / f"{name}.{suffix}"


def shared(name):
    """The path of a profile of the larger corpus, and xprof's answers for it."""
    root = os.environ.get("TFCODEC_SHARED") or pytest.skip("TFCODEC_SHARED is not set")
    stem = Path(root, "corpus", "profiles", name)
    return stem.with_suffix(".xplane.pb"), json.loads(stem.with_suffix(".xprof.json").read_text())


class Plane:
    """Builds a plane. Times are microseconds, and strings are stored as references."""

    def __init__(self, space, name, **stats):
        self.proto = space.planes.add(name=name)
        self._kinds, self._names, self._lines = {}, {}, {}
        self._add_stats(self.proto, stats)

    def _stat_id(self, name):
        number = self._names.setdefault(name, len(self._names) + 1)
        self.proto.stat_metadata[number].name = name
        return number

    def _add_stats(self, owner, stats):
        for name, value in stats.items():
            stat = owner.stats.add(metadata_id=self._stat_id(name))
            if isinstance(value, str):
                stat.ref_value = self._stat_id(value)
            elif isinstance(value, int):
                setattr(stat, "int64_value" if value < 2**63 else "uint64_value", value)
            else:
                setattr(stat, "bytes_value" if isinstance(value, bytes) else "double_value", value)

    def kind(self, name, display_name="", **stats):
        number = self._kinds.setdefault(name, len(self._kinds) + 1)
        kind = self.proto.event_metadata[number]
        kind.name, kind.display_name = name, display_name or kind.display_name
        self._add_stats(kind, stats)
        return number

    def line(self, name):
        if name not in self._lines:
            self._lines[name] = self.proto.lines.add(name=name, id=len(self._lines))
        return self._lines[name]

    def event(self, line, name, start, duration=0, /, **stats):
        event = self.line(line).events.add(metadata_id=self.kind(name))
        event.offset_ps = round(start * MICROSECOND)
        event.duration_ps = round(duration * MICROSECOND)
        self._add_stats(event, stats)
        return event


def host(name="vm", began=None):
    """An `XSpace` of Google's, and its plane of threads."""
    space = upb.XSpace(hostnames=[name])
    if began is not None:
        Plane(space, "Task Environment", profile_start_time=began)
    return space, Plane(space, "/host:CPU")


def write(space, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(space.SerializeToString())
    return path


def program(*computations):
    """An encoded `HloProto`, whose entry computation is the first.

    A computation is a list of `"name opcode operand... @called..."`, with its root last.
    """
    proto = upb.message_type("xla.HloProto")()
    proto.hlo_module.entry_computation_id = 0
    for number, lines in enumerate(computations):
        computation, ids = proto.hlo_module.computations.add(id=number), {}
        for name, opcode, *rest in map(str.split, lines):
            ids[name] = computation.root_id = number << 32 | len(ids)
            instruction = computation.instructions.add(name=name, opcode=opcode, id=ids[name])
            if opcode == "get-tuple-element":
                instruction.tuple_index = int(rest.pop())
            instruction.operand_ids.extend(ids[word] for word in rest if word[0] != "@")
            instruction.called_computation_ids.extend(
                int(word[1:]) for word in rest if word[0] == "@"
            )
            instruction.shape.element_type, instruction.shape.dimensions[:] = "BF16", [3, 5]
            instruction.metadata.op_name = f"jit(f)/{name}_scope/{opcode}"
    return proto.SerializeToString()


def embed(space, **programs):
    """Gives the programs the ids 1, 2 and so on."""
    plane = Plane(space, "/host:metadata")
    for number, (name, hlo) in enumerate(programs.items(), 1):
        plane.kind(f"{name}({number})", **{"Hlo Proto": hlo})


def rows(table):
    return pa.table(table).to_pylist()


def totals(graph, column="total_time"):
    """A column of the nodes that ran, added up by name."""
    sums = {}
    for node in rows(graph.nodes):
        if node["executions"]:
            sums[node["name"]] = sums.get(node["name"], 0) + node[column]
    return sums


def path_names(graph, step=None):
    return [node.name for node in graph.critical_path(step=step).nodes]
