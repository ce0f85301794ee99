"""Columns whose length is known only once the last chunk has come."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from junoopt.data.on_disk import joined, stored

MOST_ROOM_AHEAD = 2**23
"""Rows. Room that is never written to takes no memory, but batch systems may count it."""


class GrowingColumns:
    def __init__(self, most_held: int | None, folder: Path) -> None:
        """Past `most_held` rows they all go to disk, in `folder`."""
        self._most_held, self._folder = most_held, folder
        self._held: dict[Any, np.ndarray] = {}
        self._size = 0
        self._stored: list[dict[Any, np.ndarray]] = []
        self.rows = 0

    def extend(self, chunk: Iterable[tuple[Any, np.ndarray]], likely_rows: int) -> None:
        """`likely_rows` is how many may follow."""
        added, size = 0, self._size
        for name, values in chunk:
            added, held = len(values), self._held.get(name, values[:0])
            dtype = np.result_type(held, values)
            if size + added > len(held) or dtype != held.dtype:
                room = max(2 * (size + added), size + min(likely_rows, MOST_ROOM_AHEAD))
                room = max(min(room, self._most_held or room), size + added)
                held, smaller = np.empty((room, *values.shape[1:]), dtype), held
                held[:size] = smaller[:size]
            held[size : size + added] = values
            self._held[name] = held
        self._size, self.rows = size + added, self.rows + added
        if self._most_held is not None and self._size + added > self._most_held:
            self._stored.append(stored(self._folder, self._filled().items()))
            self._size = 0

    def finished(self) -> dict[Any, np.ndarray]:
        return joined([*self._stored, self._filled()]) if self._stored else self._filled()

    def _filled(self) -> dict[Any, np.ndarray]:
        return {name: column[: self._size] for name, column in self._held.items()}
