"""Where sources, feature sets, tasks, learners and metrics are found by name.

Each is one module that adds it to its registry. Ours lie in the packages named below. An installed
package names its module under the entry point group `junoopt.plugins`.
"""

import pkgutil
from collections.abc import Iterator, Mapping
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")
ENTRY_POINT_GROUP = "junoopt.plugins"


class Registry(Mapping[str, Any]):
    """Modules are imported only as far as a look-up needs, so keep heavy imports in functions."""

    def __init__(self, *packages: str) -> None:
        self._packages = packages
        self._entries: dict[str, Any] = {}

    def add(self, entry: T) -> T:
        """Register an object, or a class as its decorator, under its `name`."""
        self._entries[entry.name] = entry  # type: ignore[attr-defined]
        return entry

    def __getitem__(self, name: str) -> Any:
        for package in self._packages:
            if name not in self._entries:
                _import_all(package)
        if name not in self._entries:
            _load_installed()
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        for package in self._packages:
            _import_all(package)
        _load_installed()
        return iter(self._entries)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@cache
def _import_all(package: str) -> None:
    for module in pkgutil.iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")


@cache
def _load_installed() -> None:
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=ENTRY_POINT_GROUP):
        entry_point.load()


SOURCES = Registry("junoopt.data.tables", "junoopt.juno.sources")
FEATURE_SETS = Registry("junoopt.juno.features.sets")
TASKS = Registry("junoopt.tasks")
LEARNERS = Registry("junoopt.learners.kinds")
METRICS = Registry("junoopt.metrics", "junoopt.juno.metrics")
