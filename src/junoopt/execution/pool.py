"""Tasks on Ray, which starts only when the first one is sent."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from junoopt.errors import StudyError
from junoopt.execution import worker
from junoopt.execution.starting import joined_ray, local_ray
from junoopt.machine import usable_cores
from junoopt.progress import say

ATTEMPTS = 3
QUIET_SECONDS = 30
MOST_WARMED = 8
"""Further workers start only when there is work for them."""
T = TypeVar("T")


class WorkerLost(StudyError):
    """A task's worker or node died on every attempt."""


@dataclass(eq=False)
class Call:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    resources: dict[str, float]
    attempts: int = 0
    future: Any = None


@dataclass(frozen=True)
class Capacity:
    cores: int
    node_cores: int
    node_memory: int
    object_store: int
    gpus: int


class Pool(ExitStack):
    def __init__(self, address: str | None, workers: int | None) -> None:
        """`workers` bounds the cores in use."""
        super().__init__()
        self._address, self._workers = address, workers
        self.local_cores = min(workers or sys.maxsize, usable_cores())
        self._is_private = False
        self._remotes: dict[str, Any] = {}
        self._capacity: tuple[float, Capacity] | None = None

    @cached_property
    def _ray(self) -> Any:
        is_running = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        if self._address and not is_running:
            self.enter_context(joined_ray(self._address))
        elif not is_running:
            self.enter_context(local_ray(self.local_cores))
            self._is_private = True
        import ray

        if not self._is_private:
            _refuse_other_versions(ray)
        return ray

    def start(self, modules: list[str]) -> None:
        """New workers of our own import these modules, while the driver goes on."""
        is_new = "_ray" not in vars(self)
        cores = self.capacity().cores
        for _ in range(min(cores, MOST_WARMED) if is_new and self._is_private else 0):
            self.submit(worker.import_modules, modules, num_cpus=1)

    def capacity(self) -> Capacity:
        """As of the last second: a cluster's nodes come and go."""
        if self._capacity is None or time.monotonic() - self._capacity[0] > 1:
            self._capacity = time.monotonic(), self._ask_capacity()
        return self._capacity[1]

    def _ask_capacity(self) -> Capacity:
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        working = [node for node in nodes if node.get("CPU")] or [{"CPU": 1}]
        cores = min(int(sum(node["CPU"] for node in working)), self._workers or sys.maxsize)
        return Capacity(
            cores=cores,
            node_cores=min(cores, int(max(node["CPU"] for node in working))),
            node_memory=int(max(node.get("memory", 0) for node in working)),
            object_store=int(min(node["object_store_memory"] for node in nodes)),
            gpus=int(sum(node.get("GPU", 0) for node in nodes)),
        )

    def share(self, table: Any) -> Any:
        return self._ray.put(table)

    def submit(self, function: Callable[..., Any], *arguments: Any, **resources: float) -> Call:
        task = Call(function, arguments, resources)
        self._send(task)
        return task

    def next_ended(self, tasks: Iterable[Call]) -> Call:
        """Wait for one of these to end. One whose worker died is sent again."""
        by_future = {task.future: task for task in tasks}
        while True:
            ended, _ = self._ray.wait(list(by_future), timeout=QUIET_SECONDS)
            if not ended:
                if not self._ray.cluster_resources().get("CPU"):
                    say("The Ray cluster has no node with cores. Waiting for one to join.")
                continue
            (future,) = ended
            task = by_future.pop(future)
            try:
                self._ray.get(future)
            except self._ray.exceptions.RayError as error:
                if not self._is_own_error(error) and task.attempts < ATTEMPTS:
                    time.sleep(0.2)  # or Ray may hand it to the same dead worker
                    self._send(task)
                    by_future[task.future] = task
                    continue
            return task

    def result(self, task: Call) -> Any:
        """Wait for the task's value, or raise its own exception."""
        try:
            return self._ray.get(self.next_ended([task]).future)
        except self._ray.exceptions.RayError as error:
            if self._is_own_error(error):
                raise error.cause from None
            cause = str(error).strip().splitlines()[0]
            raise WorkerLost(f"Its worker was lost {ATTEMPTS} times. {cause}") from None

    def map(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Results in order, with few enough in flight that memory stays flat."""
        in_flight: deque[Call] = deque()
        limit = None
        for arguments in calls:
            limit = limit or self.queue_length(self.capacity().cores)
            if len(in_flight) >= limit:
                yield self.result(in_flight.popleft())
            in_flight.append(self.submit(function, *arguments))
        while in_flight:
            yield self.result(in_flight.popleft())

    def queue_length(self, slots: int) -> int:
        """Tasks waiting in Ray keep workers busy, but on a shared cluster would pass `workers`."""
        return slots if self._workers and not self._is_private else 2 * slots

    def _send(self, task: Call) -> None:
        key = str(task.resources)
        if key not in self._remotes:
            # We retry ourselves, to count the attempts. Only a process's end frees its GPU memory.
            calls = {"max_calls": 1} if task.resources.get("num_gpus") else {}
            self._remotes[key] = self._ray.remote(max_retries=0, **calls, **task.resources)(
                worker.call
            )
        version = None if self._is_private else worker.version()
        task.future = self._remotes[key].remote(version, task.function, *task.arguments)
        task.attempts += 1

    def _is_own_error(self, error: Exception) -> bool:
        errors = self._ray.exceptions
        return isinstance(error, errors.RayTaskError) and not isinstance(
            error.cause, errors.RayError
        )


def _refuse_other_versions(ray: Any) -> None:
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    def installed() -> str:  # travels by value, so it runs where junoopt is absent too
        try:
            from junoopt.execution.worker import version
        except ImportError:
            return "not installed"
        return version()

    ask = ray.remote(num_cpus=0)(installed)
    answers = {
        node["NodeManagerAddress"] + f" ({node['NodeID'][:8]})": ask.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
        ).remote()
        for node in ray.nodes()
        if node["Alive"] and node["Resources"].get("CPU")
    }
    for node, answer in answers.items():
        if (found := ray.get(answer)) != worker.version():
            raise worker.WrongVersion(
                f"On the Ray node {node} junoopt is {found}, and here it is {worker.version()}. "
                "Install the same on every node."
            )
