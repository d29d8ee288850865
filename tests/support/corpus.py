"""Real files: the few in `tests/data`, and the corpus under `$TFCODEC_SHARED` where that is set.

Files are named `<what>.<MessageType>.<ext>`.
"""

import functools
import lzma
import os
from pathlib import Path

import pytest

DATA = Path(__file__).parents[1] / "data"
_SHARED = os.environ.get("TFCODEC_SHARED")
_FOLDERS = [Path(_SHARED, "corpus", part) for part in ("generated", "public")] if _SHARED else []
_FILES = {
    file.name: file
    for folder in [*_FOLDERS, DATA]
    for file in folder.iterdir()
    if file.match("*.[A-Z]*.*")
}


def names(*patterns):
    """The names of the available files that match a glob pattern, for `parametrize`."""
    return sorted(name for name, file in _FILES.items() if any(map(file.match, patterns)))


def path(name):
    """Where a file is. Skips the test if it needs the corpus and there is none."""
    if name not in _FILES and not _SHARED:
        pytest.skip("TFCODEC_SHARED is not set")
    return _FILES[name]


@functools.cache
def read(name):
    """A file's bytes, unpacked if its name ends in `.xz`."""
    data = path(name).read_bytes()
    return lzma.decompress(data) if name.endswith(".xz") else data


def type_name(name):
    """The full name of the message type that a file holds."""
    return "tensorflow." + name.split(".")[1]


def parse(library, name):
    """A binary file as a message of `tfcodec` or `upb`."""
    return library.message_type(type_name(name)).FromString(read(name))
