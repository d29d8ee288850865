"""Datasets of `Example` and `SequenceExample` records, as tables."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args, get_origin

from tfcodec import _native
from tfcodec._columns.scans import Reading, Scan, paths_of
from tfcodec._files import expansion, records
from tfcodec._files import paths as _paths

if TYPE_CHECKING:
    from tfcodec._columns.messages import ArrowArray, ArrowStream
    from tfcodec._columns.scans import Paths

# By the name of a type, in Python, NumPy or TensorFlow.
_KINDS = {
    "int": "int64",
    "int64": "int64",
    "float": "float32",
    "float32": "float32",
    "bytes": "bytes",
    "string": "bytes",
    "str": "str",
}


class Declared(NamedTuple):
    name: str
    kind: str | None = None
    shape: list[int] | None = None
    """The dimensions that one feature's values fill; without them, they are a list."""
    has_steps: bool = False


def scan_examples(
    source: Paths,
    features: str | Iterable[str] | Mapping[str, object] | None = None,
    *,
    threads: int | None = None,
    skip_bad: bool = False,
    max_size: int = records.MAX_SIZE,
) -> Scan:
    """Stream `Example` or `SequenceExample` records, with a column for each feature.

    `source` is a path, a glob, a directory or a list of those. A column holds lists, and is null
    where its feature is missing. Without `features`, the files are first read once to find them.

    `features` picks some by name. As a dict, it also declares each: `int`, `float`, `bytes` or
    `str` for a single value, `(float, 3)` or `(float, (28, 28))` for a fixed shape, `list[float]`
    for any length, and `list[list[float]]` or `list[float, 3]` for a feature list. None leaves the
    type to the records.
    """
    declared = None
    if features is not None:
        names = [features] if isinstance(features, str) else features
        types = names if isinstance(names, Mapping) else dict.fromkeys(names)
        declared = [_declare(name, spec) for name, spec in types.items()]
    paths = paths_of(source, expansion.record_files, "record files")
    scan = partial(_native.scan_examples, features=declared)
    return Scan("examples", scan, Reading(paths, threads, skip_bad, max_size))


def write_examples(
    target: _paths.Target,
    table: ArrowStream | ArrowArray,
    *,
    compression: Literal["gzip", "zlib", "none"] | None = None,
) -> int:
    """Write a data frame or another Arrow table as `Example` records, and return their number.

    Integers and booleans become `int64_list`, floats `float_list` and strings `bytes_list`. A null
    leaves its feature out. A column of lists of lists is a feature list, and makes the records
    `SequenceExample`s. `target` and `compression` are as for `write_records`.
    """
    return _native.write_examples(target, table, compression or _paths.suffixes(target)[0])


def _declare(name: str, spec: object) -> Declared:
    if not isinstance(name, str):
        raise TypeError(f"a feature's name must be a str, not {type(name).__name__}")
    if spec is None:
        return Declared(name)
    lists, inner = 0, spec
    while get_origin(inner) is list:
        arguments = get_args(inner)
        lists, inner = lists + 1, arguments[0] if len(arguments) == 1 else arguments
    item, shape = inner if isinstance(inner, tuple) and len(inner) == 2 else (inner, None)
    kind = _KINDS.get(str(getattr(item, "__name__", getattr(item, "name", item))))
    if kind is None or lists > (2 if shape is None else 1):
        forms = "int, float, bytes or str, a pair such as (float, 3), or a list[...] of one"
        raise TypeError(f"feature {name!r} must be declared as {forms}; not {spec!r}")
    if shape is None:
        return Declared(name, kind, None if lists else [], lists == 2)
    sizes = [operator.index(size) for size in (shape if isinstance(shape, Iterable) else [shape])]
    if len(sizes) > 32 or not all(0 < size < 2**31 for size in sizes):
        raise ValueError(f"feature {name!r} cannot have the shape {shape!r}")
    return Declared(name, kind, sizes, lists == 1)
