"""The trials' datasets: each is made once, and shared with the workers once."""

from dataclasses import dataclass, replace
from typing import Any

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.data.dataset import ROLES
from junoopt.data.memory import refuse_too_large
from junoopt.execution.executor import Executor
from junoopt.execution.executors import Executors
from junoopt.io.parallel import in_threads
from junoopt.spec import Study

STORAGE_SHARE = 0.25
MOST_DATASETS = 16
MOST_READERS = 8
MAP_VALUES = 100
"""A map counts as this many features, when a trial is given its threads."""


@dataclass(frozen=True)
class SharedDataset:
    executor: Executor
    handle: Any
    bytes: int
    training_values: int
    events: tuple[int, int]
    """For training and for validation."""
    on_disk: tuple[int, int] | None = None
    """If it is, its events and inputs."""


class DatasetStore:
    def __init__(self, executors: Executors, cache: Cache) -> None:
        self._executors, self._cache = executors, cache
        self._held: dict[str, SharedDataset] = {}
        """The last is the one that was used last."""

    def load(self, study: Study) -> SharedDataset:
        """Wherever it is held already; else it is read, and held in this process."""
        key, here = sources.dataset_key(study), self._executors.in_process
        if (found := self._held.pop(key, None)) is None:
            self._make_room(here, 0)
            threads = in_threads(min(self._executors.local_cores, MOST_READERS))
            dataset = sources.load_dataset(study, self._cache, threads)
            values = len(dataset.train) * (
                MAP_VALUES if study.model.map_name else len(dataset.features)
            )
            events = sum(len(getattr(dataset, role)) for role in ROLES)
            on_disk = (events, len(dataset.expressions)) if dataset.train.folder else None
            sizes = len(dataset.train), len(dataset.validation)
            found = SharedDataset(here, here.share(dataset), dataset.nbytes, values, sizes, on_disk)
        if found.on_disk:  # a search may come to a kind of model that needs it all in memory
            refuse_too_large(study, *found.on_disk)
            if not self._held:
                self._executors.keep_trials_here()
        self._held[key] = found
        return found

    def shared(self, study: Study, executor: Executor) -> SharedDataset:
        """Work only ever moves from this process to Ray, and datasets follow it."""
        found = self.load(study)
        if found.executor is not executor:
            self._make_room(executor, found.bytes)
            found.executor.release(found.handle)
            found = replace(found, executor=executor, handle=executor.share(found.handle))
            self._held[sources.dataset_key(study)] = found
        return found

    def _make_room(self, executor: Executor, size: int) -> None:
        room = executor.storage_bytes() * STORAGE_SHARE - size
        own = {key: it for key, it in self._held.items() if it.executor is executor}
        while own and (len(own) >= MOST_DATASETS or sum(it.bytes for it in own.values()) > room):
            oldest = next(iter(own))
            executor.release(own.pop(oldest).handle)
            del self._held[oldest]
