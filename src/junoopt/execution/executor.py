"""What a study asks of the place where its functions run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from junoopt.errors import StudyError


class WorkerLost(StudyError):
    """A function's worker or node died on every attempt."""


class ExecutorError(StudyError):
    """No function can run any more, so the fault is not that of one trial."""


class Resources(NamedTuple):
    """What a node has, or what a function needs. Memory is in bytes."""

    cores: int = 1
    memory: int = 0
    gpus: int = 0


@dataclass(eq=False)
class Submission:
    function: Callable[..., Any] | str
    """Or its name, as `module:function`, which spares the driver from importing it."""
    arguments: tuple[Any, ...]
    resources: Resources
    dataset: Any
    """From `Executor.share`, or None."""
    has_ended: bool = False
    value: Any = None
    error: Exception | None = None


class Executor(ABC):
    @abstractmethod
    def nodes(self, with_gpu: bool = False) -> list[Resources]:
        """Those that can take work now, with no more cores than the study may use."""

    @abstractmethod
    def cores(self) -> int:
        """How many the study may use, on all nodes together."""

    @abstractmethod
    def slots(self, may_queue: bool) -> int:
        """How many cores the unfinished submissions should ask for at most."""

    @abstractmethod
    def storage_bytes(self) -> int:
        """The room for shared datasets."""

    @abstractmethod
    def share(self, dataset: Any) -> Any:
        """Make a dataset available to all workers. Returns the handle that `submit` takes."""

    @abstractmethod
    def release(self, dataset: Any) -> None:
        """Give up a handle. What was submitted with it still runs."""

    @abstractmethod
    def next_ended(self, submissions: Iterable[Submission]) -> Submission:
        """Wait for one of these to end."""

    @abstractmethod
    def _start(self, submission: Submission) -> None: ...

    def submit(
        self,
        function: Callable[..., Any] | str,
        *arguments: Any,
        resources: Resources = Resources(),  # noqa: B008  (a tuple)
        dataset: Any = None,
    ) -> Submission:
        """With a dataset, the function's first arguments are it, its threads, and a cache.

        The cache is a dict that lasts for as long as its worker keeps to that dataset.
        """
        submission = Submission(function, arguments, resources, dataset)
        self._start(submission)
        return submission

    def result(self, submission: Submission) -> Any:
        """Wait for the function's value, or raise its own exception."""
        while not submission.has_ended:
            self.next_ended([submission])
        if submission.error is not None:
            raise submission.error
        return submission.value
