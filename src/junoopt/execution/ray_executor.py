"""Functions run as Ray tasks."""

import pickle
import sys
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any, TypeVar

import cloudpickle

from junoopt.execution.executor import Executor, Resources, Submission, WorkerLost
from junoopt.progress import say

QUIET_SECONDS = 30
T = TypeVar("T")


class RayExecutor(Executor):
    def __init__(self, connection: Any, workers: int | None, is_private: bool) -> None:
        """`connection` is a RayConnection, or the RayProcess that holds one."""
        self._connection, self._is_private = connection, is_private
        self._workers = workers
        self._numbers = count()
        self._unfinished: dict[Submission, int] = {}
        self._nodes: list[dict[str, float]] = []
        self._nodes_time = -float("inf")

    def nodes(self, with_gpu: bool = False) -> list[Resources]:
        most = self._workers or sys.maxsize
        nodes = [
            Resources(
                min(int(node["CPU"]), most), int(node.get("memory", 0)), int(node.get("GPU", 0))
            )
            for node in self._alive()
            if node.get("CPU", 0) >= 1
        ]
        # With no node left, work is sent all the same, and waits for one.
        return [node for node in nodes if node.gpus or not with_gpu] if nodes else [Resources()]

    def cores(self) -> int:
        return min(sum(node.cores for node in self.nodes()), self._workers or sys.maxsize)

    def slots(self, may_queue: bool) -> int:
        """Tasks waiting in Ray keep workers busy, but on a shared cluster would pass `workers`."""
        is_queued = may_queue and (self._is_private or not self._workers)
        return self.cores() * (2 if is_queued else 1)

    def storage_bytes(self) -> int:
        return int(min(node.get("object_store_memory", 0) for node in self._alive()))

    def share(self, dataset: Any) -> int:
        number = next(self._numbers)
        self._connection.put(number, dataset)
        return number

    def release(self, dataset: int) -> None:
        self._connection.drop(dataset)

    def next_ended(self, submissions: Iterable[Submission]) -> Submission:
        by_number = {}
        for submission in submissions:
            if submission.has_ended:
                return submission
            by_number[self._unfinished[submission]] = submission
        while not (ended := self._connection.wait(list(by_number), QUIET_SECONDS)):
            for needs in {submission.resources for submission in by_number.values()}:
                self._say_if_no_node_has(needs)
        number, reply = ended
        submission = by_number[number]
        del self._unfinished[submission]
        is_lost = isinstance(reply, str)
        submission.value, submission.error = (
            (None, WorkerLost(reply)) if is_lost else pickle.loads(reply)
        )
        submission.has_ended = True
        return submission

    def map(self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]) -> Iterator[T]:
        """Results in order, with few enough in flight that memory stays flat."""
        in_flight: deque[Submission] = deque()
        for arguments in calls:
            if len(in_flight) >= self.slots(may_queue=True):
                yield self.result(in_flight.popleft())
            in_flight.append(self.submit(function, *arguments))
        while in_flight:
            yield self.result(in_flight.popleft())

    def _start(self, submission: Submission) -> None:
        number = self._unfinished[submission] = next(self._numbers)
        call = cloudpickle.dumps((submission.function, submission.arguments))
        self._connection.submit(number, call, submission.resources, submission.dataset)

    def _alive(self) -> list[dict[str, float]]:
        """As of the last second: a cluster's nodes come and go."""
        if time.monotonic() - self._nodes_time > 1:
            self._nodes, self._nodes_time = self._connection.nodes(), time.monotonic()
        return self._nodes

    def _say_if_no_node_has(self, needs: Resources) -> None:
        asked = {"CPU": needs.cores, "memory": needs.memory, "GPU": needs.gpus}
        if not any(all(node.get(key, 0) >= asked[key] for key in asked) for node in self._alive()):
            say(
                f"The Ray cluster has no node with {needs.cores} cores, {needs.gpus} GPUs and "
                f"{needs.memory / 1e9:.1f} GB. Waiting for one to join."
            )
