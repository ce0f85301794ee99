"""Functions run one after another in the calling process, each when its result is asked for."""

from collections.abc import Iterable
from typing import Any

from junoopt import machine
from junoopt.execution.executor import Executor, Resources, Submission
from junoopt.execution.worker import Worker

STORAGE_SHARE = 0.3


class InProcessExecutor(Executor):
    def __init__(self, cores: int) -> None:
        self.own_cores = cores
        self._memory = machine.usable_memory()
        self._worker = Worker()

    def nodes(self, with_gpu: bool = False) -> list[Resources]:
        if with_gpu and not machine.has_gpu():
            return []
        return [Resources(self.own_cores, self._memory, int(with_gpu))]

    def cores(self) -> int:
        return self.own_cores

    def slots(self, may_queue: bool) -> int:
        return 1

    def storage_bytes(self) -> int:
        return int(self._memory * STORAGE_SHARE)

    def share(self, dataset: Any) -> Any:
        return dataset

    def release(self, dataset: Any) -> None:
        self._worker.forget(id(dataset))

    def next_ended(self, submissions: Iterable[Submission]) -> Submission:
        first = next(iter(submissions))
        if not first.has_ended:
            try:
                dataset = (
                    None if first.dataset is None else (id(first.dataset), lambda: first.dataset)
                )
                threads = first.resources.cores
                first.value = self._worker.run(first.function, first.arguments, threads, dataset)
            except Exception as error:
                first.error = error
            first.has_ended = True
        return first

    def _start(self, submission: Submission) -> None:
        pass
