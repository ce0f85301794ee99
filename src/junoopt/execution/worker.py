"""What runs inside a Ray worker."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import junoopt
from junoopt.errors import StudyError
from junoopt.startup import hasten_imports

_held: dict[str, tuple[Any, dict[Any, Any]]] = {}


class WrongVersion(StudyError):
    """A worker has another junoopt than the driver."""


@cache
def version() -> str:
    """The release and a hash of the source, since two checkouts may share a number."""
    digest = hashlib.sha256()
    for file in sorted(Path(junoopt.__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    return f"{junoopt.__version__} (source {digest.hexdigest()[:8]})"


def call(driver_version: str | None, function: Callable[..., Any], *arguments: Any) -> Any:
    if driver_version and driver_version != version():
        raise WrongVersion(
            f"A Ray worker has junoopt {version()}, and this driver has {driver_version}. "
            "Install the same on every node."
        )
    _set_up()
    return function(*arguments)


@cache
def _set_up() -> None:
    hasten_imports()
    # OpenMP's threads spin for long by default, which on a busy machine slows a fit thirtyfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")


def import_modules(names: list[str]) -> None:
    for name in names:
        import_module(name)


def call_with_table(key: str, table: list[Any], name: str, threads: int, *arguments: Any) -> Any:
    """Call a function with a shared table, and a dict that lasts while the table stays the same.

    The function comes by name, which spares the driver from importing XGBoost.
    """
    import ray

    if key not in _held:
        _held.clear()
        _held[key] = ray.get(table[0]), {}
    dataset, cache = _held[key]
    return resolve_name(name)(dataset, threads, cache, *arguments)
