"""What runs a submitted function, and keeps its dataset for the next."""

import os
import pickle
import sys
import traceback
from collections.abc import Callable, Hashable
from functools import cache, lru_cache, partial
from importlib import import_module
from pkgutil import resolve_name
from typing import Any

import cloudpickle
from threadpoolctl import ThreadpoolController

import junoopt
from junoopt.errors import StudyError
from junoopt.execution.executor import ExecutorError
from junoopt.startup import tune_process

HOME_VARIABLE, FOLDER_VARIABLE = "JUNOOPT_USER_HOME", "JUNOOPT_USER_FOLDER"
"""A private Ray starts in a folder and a HOME of its own. Its workers go back to the user's."""


class Worker:
    def __init__(self) -> None:
        self._held: dict[Hashable, tuple[Any, dict[Any, Any]]] = {}

    def run(
        self,
        function: Callable[..., Any] | str,
        arguments: tuple[Any, ...],
        threads: int,
        dataset: tuple[Hashable, Callable[[], Any]] | None,
    ) -> Any:
        """`dataset` is what tells it from the last one, and what fetches it."""
        resolved = resolve_name(function) if isinstance(function, str) else function
        if dataset:
            key, fetch = dataset
            if key not in self._held:
                self._held.clear()
                self._held[key] = fetch(), {}
            arguments = self._held[key][0], threads, self._held[key][1], *arguments
        # One BLAS thread, so that no sum depends on the number of cores.
        with _thread_pools(len(sys.modules)).limit(limits={"blas": 1, "openmp": threads}):
            return resolved(*arguments)

    def forget(self, key: Hashable) -> None:
        self._held.pop(key, None)


@lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Looking for them takes as long as a small trial, and only an import can bring new ones."""
    return ThreadpoolController()


def run_on_ray(driver_version: str, call: bytes, references: list[Any], threads: int) -> bytes:
    """Takes the pickled function and arguments, and returns the pickled value and exception.

    The dataset's reference comes in a list, or Ray would unpack it anew for every call.
    """
    import ray

    worker = _ray_worker()
    try:
        if driver_version != junoopt.__version__:
            raise other_version("a Ray worker", junoopt.__version__, driver_version)
        function, arguments = pickle.loads(call)
        dataset = (references[0].hex(), partial(ray.get, references[0])) if references else None
        return cloudpickle.dumps((worker.run(function, arguments, threads, dataset), None))
    except ray.exceptions.RayError:
        raise
    except Exception as error:
        return _pickled_failure(error)


def import_modules(names: list[str]) -> None:
    _ray_worker()
    for name in names:
        import_module(name)


def other_version(where: str, theirs: str, ours: str) -> ExecutorError:
    return ExecutorError(
        f"On {where} junoopt is {theirs}, and here it is {ours}. Install the same on every node."
    )


@cache
def _ray_worker() -> Worker:
    if home := os.environ.get(HOME_VARIABLE):
        os.environ["HOME"] = home
        os.chdir(os.environ[FOLDER_VARIABLE])
    tune_process()
    return Worker()


def _pickled_failure(error: Exception) -> bytes:
    try:
        pickled = cloudpickle.dumps((None, error))
        pickle.loads(pickled)
    except Exception:  # not every exception class can be rebuilt from its arguments
        pickled = pickle.dumps((None, StudyError(traceback.format_exception_only(error)[0])))
    return pickled
