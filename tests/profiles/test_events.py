"""`read_profile`: every event as a row, beside what Google's classes read."""

import gzip
import io
import os
import random

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import profile_cases as cases
import tfcodec
import upb
import wire
from strategies import encodings

EPOCH_NS = 1_700_000_000 * 10**9


def stats_of(plane, event):
    found = {}
    for stat in [*plane.event_metadata[event.metadata_id].stats, *event.stats]:
        member = stat.WhichOneof("value")
        value = member and getattr(stat, member)
        if member == "ref_value":
            value = plane.stat_metadata[value].name if value in plane.stat_metadata else None
        found[plane.stat_metadata[stat.metadata_id].name] = value
    return found


def expected_rows(space, stats):
    return [
        {
            "host": space.hostnames[0],
            "plane": plane.name,
            "line": line.name,
            "name": plane.event_metadata[event.metadata_id].name,
            "start": (line.timestamp_ns * 1000 + event.offset_ps) / 1e6,
            "duration": event.duration_ps / 1e6,
            **{name: found.get(name) for found in [stats_of(plane, event)] for name in stats},
        }
        for plane in space.planes
        for line in plane.lines
        for event in line.events
    ]


def rows(source, stats=(), **options):
    table = pa.table(tfcodec.read_profile(source, stats, **options))
    table.validate(full=True)
    return table.to_pylist()


@pytest.mark.parametrize("name", ["jax_loops", "tf_loops"])
def test_a_recorded_profile_has_the_events_that_google_reads(name):
    path, stats = cases.recorded(name), ["hlo_op", "step_num", "_p", "fragmentation", "absent"]
    space = upb.XSpace.FromString(gzip.decompress(path.read_bytes()))
    expected = expected_rows(space, stats)
    assert rows(path, stats) == rows(path, stats, threads=1) == expected
    assert rows(space, stats) == rows(tfcodec.load(path, tfcodec.XSpace), stats) == expected


@pytest.mark.parametrize("name", ["public/gpu_conv_8dev", "public/tpu_inference"])
def test_so_do_those_of_accelerators(name):
    path, stats = cases.shared(name)[0], ["tf_op", "program_id", "device_duration_ps"]
    space = upb.XSpace.FromString(path.read_bytes())
    space.hostnames.append(path.name.partition(".")[0])
    assert rows(path, stats) == expected_rows(space, stats)


@pytest.mark.parametrize(
    ("values", "arrow_type", "read"),
    [
        ([1, -(2**63)], pa.int64(), None),
        ([1, 2**64 - 1], pa.uint64(), None),
        ([-1, 0.5], pa.float64(), None),
        ([2**60 + 1, 0.5], pa.large_string(), [str(2**60 + 1), "0.5"]),
        ([-1, 2**64 - 1], pa.large_string(), ["-1", str(2**64 - 1)]),
        ([7, "4.29GB"], pa.large_string(), ["7", "4.29GB"]),
        (["a", b"\xff"], pa.large_binary(), [b"a", b"\xff"]),
    ],
)
def test_a_stats_column_has_a_type_that_loses_nothing(values, arrow_type, read):
    space, plane = cases.host()
    for line, value in enumerate(values):
        plane.event(str(line), "event", 0, size=value)
    plane.event("last", "event", 0)
    column = pa.table(tfcodec.read_profile(space, "size"))["size"]
    assert getattr(column.type, "value_type", column.type) == arrow_type
    assert column.to_pylist() == [*(read or values), None]


def test_an_events_stat_outranks_its_metadatas_and_hides_no_column():
    space, plane = cases.host()
    plane.kind("event", size=1)
    plane.event("line", "event", 0, name="own")
    plane.event("line", "event", 0, size=2).num_occurrences = 5
    first, second = rows(space, ["size", "name", "size"])
    assert (first["name"], first["stat_name"], first["size"]) == ("event", "own", 1)
    assert (second["size"], second["start"]) == (2, None)


@pytest.mark.parametrize("is_absolute", [False, True])
def test_hosts_share_one_clock(tmp_path, is_absolute):
    for name, later in [("a", 0), ("b", 3000)]:
        space, plane = cases.host(name, None if is_absolute else EPOCH_NS + later)
        plane.event("line", "event", 0.000001)
        plane.line("line").timestamp_ns = EPOCH_NS + later if is_absolute else 0
        cases.write(space, tmp_path / f"{name}.xplane.pb")
    assert [(row["host"], row["start"]) for row in rows(tmp_path)] == [("a", 1e-6), ("b", 3.000001)]


def test_a_log_directory_stands_for_its_latest_profile_with_every_host(tmp_path):
    for folder, name in [("b/2024_12_01", "w0"), ("b/2024_12_01", "w1"), ("c/2024_02_01", "w2")]:
        space, plane = cases.host("one-machine")
        plane.event("line", "event", 0)
        path = cases.write(space, tmp_path / f"{folder}_10_00_00" / f"{name}.xplane.pb")
    os.utime(path, (2**31, 2**31))
    (tmp_path / "events.out.tfevents.1").write_bytes(b"other")
    assert [row["host"] for row in rows(tmp_path)] == ["w0", "w1"]


def test_a_profile_may_be_text_or_have_no_events(tmp_path):
    space, plane = cases.host()
    assert tfcodec.read_profile(space, "x").columns[-3:] == ["start", "duration", "x"]
    assert rows(space, "x") == []
    plane.event("line", "event", 1, 2)
    (tmp_path / "p.pbtxt").write_text(str(space))
    assert rows(tmp_path / "p.pbtxt") == rows(space)


def test_what_is_no_profile_gets_the_reason(tmp_path):
    path = tmp_path / "vm.xplane.pb"
    with pytest.raises(FileNotFoundError, match=r"No profiles \(\*\.xplane\.pb\)"):
        tfcodec.read_profile(tmp_path)
    whole = gzip.decompress(cases.recorded("tf_loops").read_bytes())
    graph = gzip.decompress(cases.recorded("tf_loops", "GraphDef.pb.gz").read_bytes())
    for data, reason in [(b"", "2 GB"), (whole[:-9000], "truncated"), (graph, "a GraphDef")]:
        path.write_bytes(data)
        with pytest.raises(tfcodec.DecodeError, match=f"vm.xplane.pb: .*{reason}"):
            tfcodec.read_profile(tmp_path)


def test_a_damaged_byte_anywhere_gets_the_verdict_of_load():
    space, plane = cases.host()
    plane.kind("event", "shown", ratio=0.5)
    plane.event("line", "event", 1, 2, blob=b"x").stats.add(str_value="text")
    whole, rng = space.SerializeToString(), random.Random(0)

    def accepts(read, data):
        try:
            read(io.BytesIO(data))
        except tfcodec.DecodeError:
            return False
        return True

    for place in list(range(len(whole))) * 4:
        data = whole[:place] + rng.randbytes(1) + whole[place + 1 :]
        expected = accepts(lambda data: tfcodec.load(data, tfcodec.XSpace), data)
        assert accepts(tfcodec.read_profile, data) == expected, data


@given(st.data())
def test_events_are_read_alike_with_fields_in_any_order(data):
    stat_type = upb.message_type("tensorflow.profiler.XStat").DESCRIPTOR
    event_type = upb.message_type("tensorflow.profiler.XEvent").DESCRIPTOR
    stat = data.draw(encodings(stat_type, odd=False)) + wire.integer(1, 1) + wire.integer(99, 0)
    event = data.draw(encodings(event_type, depth=0, odd=False)) + wire.delimited(4, stat)
    line = wire.delimited(4, event) * 2 + wire.delimited(2, b"line")
    _, plane = cases.host()
    plane.kind("event", x=0)
    shuffled = wire.delimited(1, plane.proto.SerializeToString() + wire.delimited(3, line))
    tidy = upb.XSpace.FromString(shuffled)
    tidy.DiscardUnknownFields()
    assert repr(rows(io.BytesIO(shuffled), "x")) == repr(rows(tidy, "x"))
    assert len(rows(io.BytesIO(shuffled))) == 2
