"""Running many tasks in order, with few of them in flight."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol, TypeVar

from junoopt.machine import usable_cores

T = TypeVar("T")
Progress = Callable[[int, int], None]
"""Takes the work done so far, and the whole."""


class OrderedMap(Protocol):
    """An ordered map. The function is module-level; arguments and results are picklable."""

    def __call__(self, function: Callable[..., T], tasks: Iterable[tuple], /) -> Iterator[T]: ...


def in_turn(function: Callable[..., T], tasks: Iterable[tuple]) -> Iterator[T]:
    """The runner that starts no thread."""
    return (function(*arguments) for arguments in tasks)


def in_threads(workers: int | None = None) -> OrderedMap:
    """A runner for tasks that release the GIL; by default, one thread for each usable core."""
    threads = workers or usable_cores()

    def ordered_map(function: Callable[..., T], tasks: Iterable[tuple]) -> Iterator[T]:
        pool = ThreadPoolExecutor(threads)
        in_flight: deque[Future[T]] = deque()
        try:
            for arguments in tasks:
                in_flight.append(pool.submit(function, *arguments))
                if len(in_flight) >= 2 * threads:
                    yield in_flight.popleft().result()
            while in_flight:
                yield in_flight.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)

    return ordered_map
