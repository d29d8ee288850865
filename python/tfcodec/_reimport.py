"""Makes a second import of any part of tfcodec give the module that the first one made.

The native module cannot be loaded twice, and holds on to exceptions, descriptors and methods. If a
purge of `sys.modules`, as by `mock.patch.dict`, led to second copies of those, `except` and
`isinstance` would miss them.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType


class FirstImport:
    """A finder and loader for `sys.meta_path`. A package still has its modules as attributes."""

    def __init__(self, package: ModuleType) -> None:
        self.package = package

    def _loaded(self, name: str) -> ModuleType | None:
        module = self.package
        for part in name.split(".")[1:]:
            child = vars(module).get(part)
            if not isinstance(child, type(sys)):
                return None
            module = child
        return module

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        # `target` marks an explicit reload.
        ours = name.partition(".")[0] == self.package.__name__ and target is None
        module = self._loaded(name) if ours else None
        if module is None or module.__spec__ is None:
            return None
        spec = type(module.__spec__)(name, self, origin=module.__spec__.origin)  # type: ignore[arg-type]
        spec.submodule_search_locations = module.__spec__.submodule_search_locations
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, blank: ModuleType) -> None:
        sys.modules[blank.__name__] = self._loaded(blank.__name__) or blank


def install() -> None:
    sys.meta_path.insert(0, FirstImport(sys.modules["tfcodec"]))
