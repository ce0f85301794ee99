"""The trials' tables: each is made once, and goes into Ray's object store once."""

from dataclasses import dataclass
from typing import Any

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.data.dataset import Dataset
from junoopt.execution.pool import Pool
from junoopt.io.parallel import in_threads
from junoopt.spec import Study

STORE_SHARE = 0.25
MOST_TABLES = 16
MOST_READERS = 8


@dataclass(frozen=True)
class SharedTable:
    key: str
    reference: Any
    bytes: int
    training_values: int


class Tables:
    def __init__(self, pool: Pool, cache: Cache) -> None:
        self._pool, self._cache = pool, cache
        self._loaded: dict[str, Dataset] = {}
        self._shared: dict[str, SharedTable] = {}

    def load_early(self, study: Study) -> None:
        """Before Ray starts, so that a fault anywhere in the file is found first."""
        key = sources.dataset_key(study)
        if key not in self._shared and key not in self._loaded:
            threads = in_threads(min(self._pool.local_cores, MOST_READERS))
            self._loaded = {key: sources.load_dataset(study, self._cache, threads)}

    def shared(self, study: Study) -> SharedTable:
        key = sources.dataset_key(study)
        table = self._shared.pop(key, None) or self._share(key, study)
        self._shared[key] = table  # the last in the dict is the last used
        return table

    def _share(self, key: str, study: Study) -> SharedTable:
        dataset = self._loaded.pop(key, None) or sources.load_dataset(study, self._cache)
        samples = (dataset.train, dataset.validation, dataset.test)
        size = sum(len(sample) * (4 * len(sample.inputs) + 16) for sample in samples)
        room = self._pool.capacity().object_store * STORE_SHARE - size
        held = self._shared
        while held and (len(held) >= MOST_TABLES or sum(t.bytes for t in held.values()) > room):
            del held[next(iter(held))]
        values = len(dataset.train) * len(dataset.features)
        return SharedTable(key, self._pool.share(dataset), size, values)
