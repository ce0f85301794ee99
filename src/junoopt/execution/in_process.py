"""Functions run one after another in the calling process, each when its result is asked for."""

import sys
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

from junoopt import machine
from junoopt.execution.executor import Executor, Resources, Submission
from junoopt.execution.worker import Worker, resolved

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
                first.value = self._run(first)
            except Exception as error:
                first.error = error
            first.has_ended = True
        return first

    def _start(self, submission: Submission) -> None:
        pass

    def _run(self, submission: Submission) -> Any:
        function, dataset = resolved(submission.function), submission.dataset
        threads = submission.resources.cores
        first = () if dataset is None else self._worker.hold(id(dataset), lambda: dataset, threads)
        # One BLAS thread, as in a Ray worker, so that sums come out the same in both.
        with _thread_pools(len(sys.modules)).limit(limits={"blas": 1, "openmp": threads}):
            return function(*first, *submission.arguments)


@lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Looking for them takes as long as a small trial, and only an import can bring new ones."""
    return ThreadpoolController()
