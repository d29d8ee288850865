"""The methods that protobuf gives `google.protobuf.Timestamp` and `Duration`."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from tfcodec import json_format
from tfcodec.google.protobuf.duration_pb2 import Duration
from tfcodec.google.protobuf.timestamp_pb2 import Timestamp

_Getter = Callable[[Any], int]
_Setter = Callable[[Any, float], None]
_SECOND = 10**9
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_json_string(self: Timestamp | Duration) -> str:
    """The JSON form: `"2024-05-01T12:00:00.500Z"` or `"1.500s"`. ValueError if out of range."""
    try:
        return str(json_format.MessageToDict(self))
    except json_format.SerializeToJsonError as error:
        raise ValueError(str(error)) from None


def from_json_string(self: Timestamp | Duration, value: str) -> None:
    """Set from the JSON form. ValueError if `value` is not one."""
    try:
        json_format.ParseDict(value, self)
    except json_format.ParseError as error:
        raise ValueError(str(error)) from None


def _divide(message: Timestamp | Duration, count: int, unit: int) -> tuple[int, int]:
    """`divmod`. A duration rounds towards zero, so that its two fields have one sign."""
    sign = -1 if count < 0 and isinstance(message, Duration) else 1
    whole, rest = divmod(sign * count, unit)
    return sign * whole, sign * rest


def _getter(unit: int) -> _Getter:
    def to_count(self: Timestamp | Duration) -> int:
        """The time in whole units. That of a Timestamp counts from 1970."""
        return _divide(self, self.seconds * _SECOND + self.nanos, unit)[0]

    return to_count


def _setter(unit: int) -> _Setter:
    def from_count(self: Timestamp | Duration, count: float) -> None:
        """Set to so many units. Those of a Timestamp count from 1970."""
        whole, fraction = divmod(count, 1)
        seconds, nanos = _divide(self, int(whole) * unit + round(fraction * unit), _SECOND)
        if isinstance(self, Timestamp):
            to_json_string(Timestamp(seconds=seconds))  # Refuses a year out of range.
        self.seconds, self.nanos = seconds, nanos

    return from_count


to_nanoseconds: _Getter = _getter(1)
to_microseconds: _Getter = _getter(10**3)
to_milliseconds: _Getter = _getter(10**6)
to_seconds: _Getter = _getter(_SECOND)
from_nanoseconds: _Setter = _setter(1)
from_microseconds: _Setter = _setter(10**3)
from_milliseconds: _Setter = _setter(10**6)
from_seconds: _Setter = _setter(_SECOND)


def to_timedelta(self: Duration) -> timedelta:
    """The duration, cut to whole microseconds."""
    return timedelta(microseconds=to_microseconds(self))


def from_timedelta(self: Duration, td: timedelta) -> None:
    """Set to the length of `td`."""
    from_microseconds(self, td // timedelta.resolution)


def to_datetime(self: Timestamp, tzinfo: tzinfo | None = None) -> datetime:
    """The time in the zone `tzinfo`; by default in UTC, but naive."""
    time = _EPOCH + timedelta(microseconds=to_microseconds(self))
    return time.replace(tzinfo=None) if tzinfo is None else time.astimezone(tzinfo)


def from_datetime(self: Timestamp, dt: datetime) -> None:
    """Set to `dt`. A naive one is taken as UTC."""
    aware = dt.replace(tzinfo=UTC) if dt.utcoffset() is None else dt
    from_microseconds(self, (aware - _EPOCH) // timedelta.resolution)


def get_current_time(self: Timestamp) -> None:
    """Set to now."""
    from_datetime(self, datetime.now(UTC))
