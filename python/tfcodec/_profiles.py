"""Profiles: finding them in a log directory, and their events as a table."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING

from tfcodec import _native
from tfcodec._columns.tables import Table
from tfcodec._files.expansion import expand
from tfcodec._files.whole import MAX_SIZE
from tfcodec._messages.google import expect, is_google
from tfcodec.tsl.profiler.protobuf.xplane_pb2 import XSpace

if TYPE_CHECKING:
    from collections.abc import Iterable

    from tfcodec._files.expansion import Sources
    from tfcodec._messages.google import GoogleMessage

# How the profiler names the folder of a profile.
_DATED = r"\d{4}(_\d\d){5}"


def hosts(paths: list[str]) -> list[str]:
    """Of a log directory's files, those of the latest profile: one for each host."""
    folders: dict[str, list[str]] = {}
    for path in paths:
        if path.endswith((".xplane.pb", ".xplane.pb.gz")):
            folders.setdefault(os.path.dirname(path), []).append(path)
    # Copying changes the times of files, so the folders' names come first.
    are_dated = all(re.fullmatch(_DATED, os.path.basename(folder)) for folder in folders)

    def age(folder: str) -> tuple[str, float]:
        changed = max(map(os.path.getmtime, folders[folder]))
        return os.path.basename(folder) if are_dated else "", changed

    latest = folders[max(reversed(folders), key=age)] if folders else []
    return [path for path in latest if not (path.endswith(".gz") and path[:-3] in latest)]


def read_profile(
    source: XSpace | GoogleMessage | Sources,
    stats: str | Iterable[str] = (),
    *,
    max_size: int = MAX_SIZE,
    threads: int | None = None,
) -> Table:
    """Every event of a profile: its host, plane, line, name, start and duration.

    `source` is an `XSpace`, a `*.xplane.pb` file, several, or a log directory, which stands for its
    latest profile. Times are microseconds, and count from the start of the profile. Each of `stats`
    adds a column, which is null for an event without that stat.
    """
    if isinstance(source, _native.Message) or is_google(source):
        places = [expect(source, XSpace).SerializeToString()]
    else:
        places = expand(source, hosts, "profiles (*.xplane.pb)")  # type: ignore[arg-type]
    names = list(dict.fromkeys([stats] if isinstance(stats, str) else stats))
    return Table("events", _native.read_profile(places, names, max_size=max_size, threads=threads))
