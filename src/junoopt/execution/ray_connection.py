"""All calls to a running Ray. Arguments and results are plain, so that they can cross a pipe."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

import junoopt
from junoopt.execution import worker
from junoopt.execution.executor import Resources

ATTEMPTS = 3
MOST_WARMED = 8
"""Further workers start only when there is work for them."""


@dataclass
class _RayTask:
    remote: Any
    arguments: tuple[Any, ...]
    attempts: int = 0
    future: Any = None

    def send(self) -> None:
        self.future = self.remote.remote(*self.arguments)
        self.attempts += 1


class RayConnection:
    """The caller numbers the tasks and the datasets."""

    def __init__(self, is_private: bool) -> None:
        # Ray keeps workers apart by their runtime environment, so ours never serve others' tasks.
        self._runtime_env: Any = None if is_private else {"env_vars": {"JUNOOPT_WORKER": "1"}}
        self._remotes: dict[Resources, Any] = {}
        self._tasks: dict[int, _RayTask] = {}
        self._datasets: dict[int, Any] = {}

    def nodes(self) -> list[dict[str, float]]:
        return [node["Resources"] for node in ray.nodes() if node["Alive"]]

    def warm_workers(self, count: int, modules: list[str]) -> None:
        warm = ray.remote(num_cpus=1)(worker.import_modules)
        ray.get([warm.remote(modules) for _ in range(min(count, MOST_WARMED))])

    def refuse_other_versions(self) -> None:
        def installed() -> str:  # travels by value, so it runs where junoopt is absent too
            try:
                from junoopt import __version__
            except ImportError:
                return "not installed"
            return __version__

        ask = ray.remote(num_cpus=0, runtime_env=self._runtime_env)(installed)
        answers = {
            f"the Ray node {node['NodeManagerAddress']} ({node['NodeID'][:8]})": ask.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote()
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get("CPU")
        }
        for node, answer in answers.items():
            if (found := ray.get(answer)) != junoopt.__version__:
                raise worker.other_version(node, found, junoopt.__version__)

    def put(self, number: int, dataset: Any) -> None:
        self._datasets[number] = ray.put(dataset)

    def drop(self, number: int) -> None:
        del self._datasets[number]

    def submit(self, number: int, call: bytes, needs: Resources, dataset: int | None) -> None:
        if needs not in self._remotes:
            self._remotes[needs] = ray.remote(
                num_cpus=needs.cores,
                num_gpus=needs.gpus,
                memory=needs.memory,
                max_retries=0,  # Ray's own come too soon, and may reach the same dead worker
                max_calls=1 if needs.gpus else 0,  # only a process's end frees its GPU memory
                runtime_env=self._runtime_env,
            )(worker.run_on_ray)
        references = [] if dataset is None else [self._datasets[dataset]]
        arguments = junoopt.__version__, call, references, needs.cores
        self._tasks[number] = _RayTask(self._remotes[needs], arguments)
        self._tasks[number].send()

    def wait(self, numbers: list[int], seconds: float) -> tuple[int, bytes | str] | None:
        """A task that has ended, with its reply or the cause of its loss. None if none did."""
        while True:
            by_future = {self._tasks[number].future: number for number in numbers}
            ended, _ = ray.wait(list(by_future), timeout=seconds)
            if not ended:
                return None
            number = by_future[ended[0]]
            try:
                reply = ray.get(ended[0])
            except ray.exceptions.RayError as error:
                if self._tasks[number].attempts < ATTEMPTS:
                    time.sleep(0.2)
                    self._tasks[number].send()
                    continue
                cause = str(getattr(error, "cause", error)).strip().partition("\n")[0]
                reply = f"Its worker was lost {ATTEMPTS} times. {cause}"
            del self._tasks[number]
            return number, reply

    def close(self) -> None:
        """Leave nothing of ours on a Ray that goes on running."""
        for task in self._tasks.values():
            with suppress(ray.exceptions.RayError):
                ray.cancel(task.future, force=True)
        self._tasks.clear()
        self._datasets.clear()
