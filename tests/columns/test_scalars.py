"""The scalars of log directories. tests/tensorflow compares them with TensorBoard's."""

import math
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import tfcodec
import upb
from tfcodec import Event, scan_scalars

SCALARS = {"plugin_data": {"plugin_name": "scalars"}}


def event(step, tag="loss", value=None, **fields):
    fields = fields or {"simple_value": step if value is None else value}
    return Event(wall_time=1000.5 + step, step=step, summary={"value": [{"tag": tag, **fields}]})


def tensor(number):
    return {"dtype": "DT_FLOAT", "float_val": [number]}


def start(step):
    return Event(step=step, session_log={"status": "START"})


@pytest.fixture
def log(tmp_path):
    def write(*events, run=".", time=1):
        (tmp_path / run).mkdir(parents=True, exist_ok=True)
        path = tmp_path / run / f"events.out.tfevents.{time}.host"
        tfcodec.write_records(path, [Event(file_version="brain.Event:2"), *events])
        return path

    return write


def rows(source, *columns, **options):
    table = pa.table(scan_scalars(source, **options))
    found = zip(*(table[column].to_pylist() for column in columns), strict=True)
    return [row if len(row) > 1 else row[0] for row in found]


def test_runs_are_folders_and_rows_come_as_they_were_written(log, tmp_path):
    log(event(2, "b"), event(1, "a"), run="x/train")
    log(event(3, "a"), run="x/train", time=2)
    path = log(event(0, "a", 0.1))
    (tmp_path / "x" / "checkpoint").write_text("no events")
    assert rows(tmp_path, "run", "tag", "step", "wall_time", "value") == [
        (".", "a", 0, 1000.5, float(np.float32(0.1))),
        (os.path.join("x", "train"), "b", 2, 1002.5, 2),
        (os.path.join("x", "train"), "a", 1, 1001.5, 1),
        (os.path.join("x", "train"), "a", 3, 1003.5, 3),
    ]
    assert rows(path, "run") == ["."]
    for source in ([tmp_path / "x"], f"{tmp_path}/x/*/"):
        assert set(rows(source, "run")) == {str(tmp_path / "x" / "train")}
    assert rows(tmp_path, "step", tags=["b", "c"]) == rows(tmp_path, "step", tags="b") == [2]


def test_a_folder_without_event_files_is_refused(tmp_path):
    with pytest.raises(FileNotFoundError, match="event files"):
        scan_scalars(tmp_path)


@pytest.mark.parametrize("kind", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_a_tensor_of_any_real_type_is_read_in_both_forms(log, kind):
    number = np.array(-2.1 if "f" in kind else np.iinfo(kind).min or np.iinfo(kind).max, kind)
    dtype = tfcodec.TensorProto.from_numpy(number).dtype
    field = {"f4": "float", "f8": "double", "i8": "int64", "u4": "uint32", "u8": "uint64"}
    listed = {f"{field.get(kind, 'int')}_val": [number.item()]}
    forms = [{"half_val": [number.view("u2").item()]} if kind == "f2" else listed]
    forms += [{"tensor_content": number.tobytes(), "tensor_shape": {"dim": [{"size": 1}]}}, {}]
    events = (
        event(step, tensor={"dtype": dtype, **form}, metadata=SCALARS)
        for step, form in enumerate(forms)
    )
    assert rows(log(*events), "value") == [float(number), float(number), 0]


def test_bfloat16_bool_and_nan_are_read(log):
    path = log(
        event(0, tensor={"dtype": "DT_BFLOAT16", "half_val": [0x3FC0]}, metadata=SCALARS),
        event(1, tensor={"dtype": "DT_BOOL", "bool_val": [True]}),
        event(2, value=math.nan),
    )
    assert repr(rows(path, "value")) == "[1.5, 1.0, nan]"


def test_the_first_value_of_a_tag_in_a_run_decides_whether_it_has_scalars(log, tmp_path):
    other = {"plugin_data": {"plugin_name": "hparams"}}
    log(
        event(0, "named", tensor=tensor(1), metadata=SCALARS),
        event(0, "classed", tensor=tensor(1), metadata={"data_class": "DATA_CLASS_SCALAR"}),
        event(0, "announced", metadata=SCALARS),
        event(0, "other", tensor=tensor(1), metadata=other),
        event(0, "bare", tensor=tensor(1)),
        event(0, "image", image={"encoded_image_string": b"not even a PNG"}),
        event(0, "vector", tensor={**tensor(1), "tensor_shape": {"dim": [{"size": 2}]}}),
        run="a",
    )
    later = [event(1, tag, tensor=tensor(2)) for tag in ("named", "classed", "announced")]
    log(*later, event(1, "other", tensor=tensor(2), metadata=SCALARS), run="a", time=2)
    log(*later, run="b")
    assert rows(tmp_path, "tag") == ["named", "classed", "named", "classed", "announced"]


def test_a_value_overwrites_those_of_its_tag_from_its_step_on(log, tmp_path):
    log(*(event(step, tag) for step in range(5) for tag in "ab"))
    log(event(2, "a", 20), event(3, "a", 30), event(3, "a", 31), time=2)
    log(event(0, "b"), run="other")
    assert rows(tmp_path, "value", tags="a") == [0, 1, 20, 31]
    assert rows(tmp_path, "step", tags="b") == [0, 1, 2, 3, 4, 0]
    assert rows(tmp_path, "value", tags="a", keep_overwritten=True) == [0, 1, 2, 3, 4, 20, 30, 31]


def test_a_second_start_of_a_session_drops_every_tag_from_its_step_on(log, tmp_path):
    log(event(0, "a"), start(0), *(event(step, tag) for step in range(1, 5) for tag in "ab"))
    log(start(3), event(4, "a", 40), time=2)
    assert rows(tmp_path, "value", tags="a") == [0, 1, 2, 40]
    assert rows(tmp_path, "value", tags="b") == [1, 2]
    assert len(rows(tmp_path, "value", keep_overwritten=True)) == 10


def test_extreme_steps_are_kept(log):
    steps = [-(2**63), 0, 2**63 - 1]
    assert rows(log(start(0), *map(event, steps)), "step") == steps


def test_a_long_run_is_whole_and_its_end_can_overwrite_its_start(log):
    events = [event(step, "a" * 2000).SerializeToString() for step in range(1200)]
    path = log(event(5, "b"), *events, event(4, "b"))
    assert rows(path, "step") == [*range(1200), 4]


def test_a_file_may_be_cut_off_anywhere_and_the_next_is_still_read(log, tmp_path):
    whole = len(log(event(0)).read_bytes())
    path = log(event(0), event(1))
    log(event(2), time=2)
    data = path.read_bytes()
    for length in (0, 5, whole, whole + 5, whole + 12, len(data) - 1):
        path.write_bytes(data[:length])
        assert rows(tmp_path, "step") == ([0, 2] if length >= whole else [2])


def test_damage_is_an_error_or_is_skipped_and_listed(log):
    path = log(event(0), event(1, "damaged"), event(2))
    path.write_bytes(path.read_bytes().replace(b"damaged", b"DAMAGED"))
    with pytest.raises(tfcodec.RecordError, match=r"tfevents.*record 2"):
        list(scan_scalars(path))
    scan = scan_scalars(path, skip_bad=True)
    assert pa.table(scan)["step"].to_pylist() == [0, 2]
    assert "checksum" in scan.skipped[str(path)]


def test_a_public_log_of_pytorch_is_read():
    if "TFCODEC_SHARED" not in os.environ:
        pytest.skip("TFCODEC_SHARED is not set")
    path = Path(os.environ["TFCODEC_SHARED"], "corpus", "other", "torch_scalars.Event.tfevents")
    expected = [
        (value.tag, parsed.step, parsed.wall_time, value.simple_value)
        for parsed in map(upb.Event.FromString, tfcodec.read_records(path, bytes))
        for value in parsed.summary.value
    ]
    assert len(expected) == 330
    assert rows(path, "tag", "step", "wall_time", "value") == expected
