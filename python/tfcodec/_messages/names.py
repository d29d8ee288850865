"""Finds what a name of the schema stands for, in `tfcodec` itself and in the `*_pb2` modules."""

from __future__ import annotations

import sys

from tfcodec import _native
from tfcodec._enums import enum_wrapper

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping
    from types import ModuleType

# Where the top folders of `protos/` are imported from, if not under their own names.
_ROOTS = {
    "tensorflow": "tfcodec",
    "tensorflow_serving": "tfcodec.serving",
    "xla": "tfcodec.compiler.xla",
}


def message_type(full_name: str) -> type[_native.Message]:
    """The class of a message type, such as `"tensorflow.CostGraphDef.Node"`.

    An unknown name raises KeyError.
    """
    return _native.message_class(full_name)


# Pickles name this function by its public home.
message_type.__module__ = "tfcodec"


def short_name(full_name: str) -> str:
    return full_name.rpartition(".")[2]


def module_name(path: str) -> str:
    """The module of a `.proto` file: TensorFlow's, with `tfcodec` in place of `tensorflow`."""
    root, *rest = path.removesuffix(".proto").split("/")
    return ".".join([_ROOTS.get(root, f"tfcodec.{root}"), *rest]) + "_pb2"


def submodule(name: str) -> ModuleType:
    __import__(f"tfcodec.{name}")
    return sys.modules[f"tfcodec.{name}"]


def members(messages: Iterable[str], enums: Iterable[str]) -> Iterator[tuple[str, object]]:
    """The attributes that these types give their scope. An enum's values are its siblings."""
    for name in messages:
        yield short_name(name), _native.message_class(name)
    for name in enums:
        wrapper = enum_wrapper(name)
        yield short_name(name), wrapper
        yield from wrapper.items()


def _package_types() -> tuple[list[str], list[str]]:
    files = [file for file in _native.schema_files() if file.package == "tensorflow"]
    messages = [name for file in files for name in file.messages]
    return messages, [name for file in files for name in file.enums]


def public_names(homes: Mapping[str, str]) -> list[str]:
    messages, enums = _package_types()
    return sorted([*homes, *map(short_name, messages), *dict(members((), enums))])


def package_attribute(name: str, homes: Mapping[str, str]) -> object:
    """The value of `tfcodec.<name>`."""
    if name in homes:
        module = submodule(homes[name])
        return module if homes[name] == name else getattr(module, name)
    if name == "__all__":
        return public_names(homes)
    if name == "__version__":
        from importlib.metadata import version

        return version("tfcodec")
    if name[:1].isupper():
        try:
            return _native.message_class(f"tensorflow.{name}")
        except KeyError:
            for member, value in members((), _package_types()[1]):
                if member == name:
                    return value
    raise AttributeError(
        f"module 'tfcodec' has no attribute {name!r}", name=name, obj=sys.modules["tfcodec"]
    )


def fill_module(namespace: dict[str, object], path: str) -> Callable[[str], object]:
    """Give a `*_pb2` module the types of its file and of that file's public imports.

    Returns the module's `__getattr__`, which leaves descriptors unbuilt until one is asked for.
    """
    files = {file.path: file for file in _native.schema_files()}
    paths = [path]
    for exported in paths:
        file = files[exported]
        namespace.update(members(file.messages, file.enums))
        paths += file.public_imports

    def attribute(name: str) -> object:
        if name != "DESCRIPTOR":
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        from tfcodec.descriptor import POOL

        return POOL.FindFileByName(path)

    return attribute
