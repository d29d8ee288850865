"""`Timestamp` and `Duration`: their JSON forms and their methods, beside Google's."""

from datetime import UTC, datetime, timedelta, timezone

import pytest

import oracle
import tfcodec
import upb
from tfcodec import json_format

TIMESTAMP, DURATION = "google.protobuf.Timestamp", "google.protobuf.Duration"


def both(name, **fields):
    return [library.message_type(name)(**fields) for library in (tfcodec, upb)]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        *((TIMESTAMP, f"1969-12-31T23:59:59{end}") for end in ("Z", ".5Z", ".000000001-08:30")),
        (TIMESTAMP, "0001-01-01T00:00:00Z"),
        (TIMESTAMP, "2024-02-29T01:00:00.123456+02:00"),
        (TIMESTAMP, "9999-12-31T23:59:59.999999999Z"),
        *((DURATION, text) for text in ("0s", "-0.5s", "100s", "1.01s", "-1.000001s", "007s")),
        (DURATION, "315576000000.999999999s"),
    ],
)
def test_a_time_is_read_over_an_earlier_one_and_written_as_google_does(name, text):
    ours, theirs = both(name, seconds=5, nanos=5)
    json_format.ParseDict(text, ours)
    upb.json_format.ParseDict(text, theirs)
    assert oracle.canonical(ours) == oracle.canonical(theirs)
    assert json_format.MessageToJson(ours) == upb.json_format.MessageToJson(theirs)
    assert upb.json_format.MessageToDict(ours) == theirs.ToJsonString()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("duration", text) for text in ("", "s", "1", ".5s", "--1s", "1e3s", "315576000001s")),
        *(("duration", value) for value in ("0.1234567891s", 1, {"seconds": 1})),
        *(("timestamp", f"2024-01-01{rest}") for rest in ("", "T00:00:00", "t00:00:00Z")),
        *(("timestamp", f"2016-12-31T23:59:{rest}") for rest in ("60Z", "00z", "00.1234567891Z")),
        *(("timestamp", f"{day}T00:00:00+01:00") for day in ("0001-01-01", "2023-02-29")),
    ],
)
def test_a_malformed_time_is_refused_with_an_example(field, value):
    entry = tfcodec.message_type("xla.CompilationLogEntry")()
    with pytest.raises(json_format.ParseError, match=f"{field}: expected a {field.title()} such"):
        json_format.ParseDict({field: value}, entry)


@pytest.mark.parametrize(
    ("name", "seconds", "nanos"),
    [
        (TIMESTAMP, 0, -1),
        (TIMESTAMP, 59, 10**9),
        (TIMESTAMP, 253_402_300_800, 0),
        (DURATION, 1, -1),
        (DURATION, 0, -(10**9)),
        (DURATION, -(2**63), 0),
    ],
)
def test_a_time_out_of_range_has_no_json(name, seconds, nanos):
    message = tfcodec.message_type(name)(seconds=seconds, nanos=nanos)
    with pytest.raises(json_format.SerializeToJsonError, match=f"{seconds} seconds and {nanos}"):
        json_format.MessageToJson(message)


@pytest.mark.parametrize("name", [TIMESTAMP, DURATION])
@pytest.mark.parametrize("count", [0, 1, -1, 1_500_000_001, -1_500_000_001])
def test_units_convert_as_in_googles_classes(name, count):
    units = ["Seconds", "Milliseconds", "Microseconds", "Nanoseconds"]
    python = "Datetime" if name == TIMESTAMP else "Timedelta"
    for unit in units:
        ours, theirs = both(name)
        for message in (ours, theirs):
            getattr(message, f"From{unit}")(count)
        for other in [*units, python, "JsonString"]:
            value = getattr(theirs, f"To{other}")()
            assert getattr(ours, f"To{other}")() == value
            copies = both(name)
            for copy in copies:
                getattr(copy, f"From{other}")(value)
            assert oracle.canonical(copies[0]) == oracle.canonical(copies[1])


def test_a_timestamp_keeps_the_moment_across_zones():
    stamp, zone = tfcodec.message_type(TIMESTAMP)(), timezone(timedelta(hours=2))
    stamp.FromDatetime(datetime(2024, 5, 1, 14, tzinfo=zone))
    assert stamp.ToJsonString() == "2024-05-01T12:00:00Z"
    assert stamp.ToDatetime(zone).hour == 14
    stamp.GetCurrentTime()
    assert abs(stamp.ToDatetime(UTC) - datetime.now(UTC)) < timedelta(minutes=1)
