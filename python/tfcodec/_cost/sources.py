"""What `CostGraph.load` is given, as the messages and files that hold its steps."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tfcodec
from tfcodec import _profiles
from tfcodec._errors import CostGraphError
from tfcodec._files import expansion
from tfcodec._files import paths as _paths
from tfcodec._files.whole import readable
from tfcodec._messages.google import from_google, is_google

if TYPE_CHECKING:
    from typing import TypeAlias

    from _typeshed import SupportsRead

    from tfcodec._messages.google import GoogleMessage

    Contents: TypeAlias = bytes | bytearray | memoryview
    Source: TypeAlias = (
        _paths.Source | SupportsRead[str] | Contents | tfcodec.Message | GoogleMessage
    )

# What people keep beside their runs.
_NOTES = r"(?i)^(readme|license)|\.(md|rst|log|csv|tsv|html|png|svg|pdf|py|sh|ipynb|yaml|yml)$"
_GRAPH_PLUGIN = "graph_run_metadata_graph"


def steps(source: Source | Iterable[Source]) -> list[object]:
    is_one = isinstance(source, str | bytes | bytearray | memoryview) or hasattr(source, "read")
    several: Iterable[Any] = source if isinstance(source, Iterable) and not is_one else [source]
    found: list[object] = []
    for place in several:
        found += expansion.expand(place, _runs, "runs") if _paths.is_path(place) else [one(place)]
    if not found:
        raise CostGraphError("the list of runs is empty")
    return found


def one(source: Any) -> object:
    """A path, a binary file, contents or a message of ours."""
    if is_google(source):
        return from_google(source)
    return readable(source)[0] if hasattr(source, "read") else source


def logged_graph(profile: object) -> tfcodec.Message | None:
    """The graph that was logged beside a profile's file."""
    if not isinstance(profile, str):
        return None
    # Keras's TensorBoard callback writes RUN/plugins/profile/TIME/HOST.xplane.pb and RUN/events.
    folders = Path(os.path.abspath(profile)).parents
    if len(folders) < 4 or folders[1].parts[-2:] != ("plugins", "profile"):
        return None
    logs = expansion.event_files([str(path) for path in folders[3].glob("*") if path.is_file()])
    for log in sorted(logs, reverse=True):
        # A log that cannot be read has no graph, and the critical path then asks for one.
        with contextlib.suppress(OSError, tfcodec.DecodeError):
            for record in tfcodec.read_records(log, bytes, skip_bad=True):
                # Most records are scalars, too short to hold a graph.
                if len(record) > 200 and (graph := _graph_in(tfcodec.Event.FromString(record))):
                    return graph
    return None


def _graph_in(event: tfcodec.Event) -> tfcodec.Message | None:
    for value in event.summary.value:
        if value.metadata.plugin_data.plugin_name == _GRAPH_PLUGIN and value.tensor.string_val:
            run = tfcodec.RunMetadata.FromString(value.tensor.string_val[0])
            # It is empty if the function had run before the trace began.
            if run.function_graphs:
                return run
    # Keras 2 writes that of its training function.
    return tfcodec.GraphDef.FromString(event.graph_def) if event.graph_def else None


def _runs(paths: list[str]) -> list[str]:
    """Of a directory's files: the latest profile, a log's event file, or the steps in order."""
    if hosts := _profiles.hosts(paths):
        return hosts
    events = expansion.event_files(paths)
    if len(events) > 1:
        raise CostGraphError(
            f"{_paths.label(os.path.commonpath(events))}this log has no profile: record one, or "
            "give the one of its event files that holds a RunMetadata"
        )
    runs = [path for path in paths if not re.search(_NOTES, os.path.basename(path))]
    return events or sorted(runs, key=_numbered)


def _numbered(path: str) -> str:
    """A key that puts step10 after step9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), path)
