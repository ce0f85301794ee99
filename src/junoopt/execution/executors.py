"""Choosing the executor: the calling process, until Ray is asked for and ready."""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import cloudpickle

from junoopt.errors import InputError
from junoopt.execution import ray_settings
from junoopt.execution.executor import Executor, ExecutorError
from junoopt.execution.in_process import InProcessExecutor
from junoopt.execution.ray_executor import RayExecutor
from junoopt.execution.ray_process import RayProcess
from junoopt.io.parallel import in_threads
from junoopt.machine import usable_cores
from junoopt.progress import say

FEW_CALLS = 16
"""So many blocks of hits take threads less time than Ray takes to start."""
T = TypeVar("T")


class Executors(ExitStack):
    def __init__(self, ray_address: str | None, workers: int | None, modules: list[str]) -> None:
        """`workers` bounds the cores in use. A private Ray's workers import `modules` at once."""
        super().__init__()
        self._address, self._workers, self._modules = ray_address, workers, modules
        self.local_cores = min(workers or sys.maxsize, usable_cores())
        self.in_process = InProcessExecutor(self.local_cores)
        self._callers_ray = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        self.has_cluster = bool(ray_address or self._callers_ray)
        """If so, all work goes there: this machine may be only its login node."""
        self._is_asked = False
        self._starting: RayProcess | None = None
        self._ray: RayExecutor | None = None

    def start_ray(self) -> None:
        """Returns at once. On one core, and with no cluster, it does nothing."""
        if self._is_asked:
            return
        self._is_asked = True
        if self._callers_ray:
            from junoopt.execution.ray_connection import RayConnection

            connection = RayConnection(is_private=False)
            self.callback(connection.close)
            connection.refuse_other_versions()
            self._ray = RayExecutor(connection, self._workers, is_private=False)
        elif self._address:
            settings = ray_settings.existing_cluster(self._address)
            self._starting = RayProcess(lambda folder: settings)
        elif self.local_cores > 1:
            try:
                ray_settings.check_limits(self.local_cores)
                private = partial(ray_settings.private_instance, self.local_cores, self._modules)
                self._starting = RayProcess(private)
                self.in_process.own_cores = 1  # Ray's start needs the others
            except (ExecutorError, OSError) as error:
                self._do_without_ray(error)
        if self._starting:
            self.callback(self._starting.close)

    def check_can_send(self, work: Any) -> None:
        """A user's function may hold what cannot leave this process, such as an open file."""
        try:
            cloudpickle.dumps(work)
        except (pickle.PicklingError, TypeError) as error:
            cause = f"The study's functions cannot be sent to Ray's workers: {error}."
            if self.has_cluster:
                raise InputError(cause) from None
            if not self._is_asked and self.local_cores > 1:
                self._is_asked = True
                say(f"{cause} The trials run one at a time.")

    def keep_trials_here(self) -> None:
        """For a table that a private Ray would have no memory for."""
        if not self.has_cluster:
            self.close()
            self._is_asked, self._starting, self._ray = True, None, None
            self.in_process.own_cores = self.local_cores

    def current(self, wait: bool = True) -> Executor:
        """Without `wait`, the calling process stands in for a private Ray that is starting."""
        if self.has_cluster:
            self.start_ray()
        if process := self._starting:
            try:
                if process.is_ready(wait or self.has_cluster):
                    self._starting = None
                    self._ray = RayExecutor(process, self._workers, not self.has_cluster)
            except ExecutorError as error:
                if self.has_cluster:
                    where = f"Cannot use the Ray cluster at {self._address}."
                    raise ExecutorError(f"{where} {error}") from None
                self._starting = None
                process.close()
                self._do_without_ray(error)
        return self._ray or self.in_process

    def map(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """An ordered map, for a function that releases the GIL."""
        calls = iter(calls)
        first = list(islice(calls, FEW_CALLS + 1))
        if len(first) > FEW_CALLS:
            self.start_ray()
        calls = chain(first, calls)

        def until_ray_is_ready() -> Iterator[tuple[Any, ...]]:
            while self.current(wait=False) is self.in_process and (one := list(islice(calls, 1))):
                yield from one

        yield from in_threads(self.local_cores)(function, until_ray_is_ready())
        if self._ray:
            yield from self._ray.map(function, calls)

    def _do_without_ray(self, cause: Exception) -> None:
        say(f"Ray cannot start, so the trials run one at a time. {cause}")
        self.in_process.own_cores = self.local_cores
