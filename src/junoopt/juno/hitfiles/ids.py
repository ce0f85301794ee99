"""JUNO's PMT ids, and from them to rows of the geometry."""

import numpy as np

from junoopt.errors import InputError
from junoopt.juno.hits import Geometry

SMALL_IDS = slice(300_000, 325_600)
WATER_POOL_IDS = slice(30_000, 32_400)
PACKED_BASE, PACKED_STEP = 0x10000000, 256
ID_LIMIT = 2**20
"""No plain id reaches it: a packed one has 20 bits for it."""

UNKNOWN, SMALL, WATER_POOL = -1, -2, -3
"""In place of a row of the geometry."""


def whole_numbers(values: np.ndarray, place: str) -> np.ndarray:
    """Ids as integers, also where they were saved as floats."""
    if values.dtype.kind in "iu":
        return values
    if (is_bad := ~(np.abs(values) <= 2**53) | (values != np.round(values))).any():
        raise InputError(f"{place}: {values[is_bad][0]} is not a whole number, so it is no id.")
    return values.astype(np.int64)


def unpacked(ids: np.ndarray) -> np.ndarray:
    """Plain ids, from plain ones or those of the 2021 simulation: 0x10000000 + 256 id."""
    ids = ids.astype(np.int64)
    plain, rest = np.divmod(ids - PACKED_BASE, PACKED_STEP)
    return np.where((plain >= 0) & (plain < ID_LIMIT) & (rest == 0), plain, ids)


def is_large(ids: np.ndarray) -> np.ndarray:
    others = [(ids >= span.start) & (ids < span.stop) for span in (SMALL_IDS, WATER_POOL_IDS)]
    return ~np.logical_or(*others)


class RowFinder:
    """For each id, its row in the geometry, or else UNKNOWN, SMALL or WATER_POOL."""

    def __init__(self, geometry: Geometry) -> None:
        self._rows = np.full(max(geometry.ids[-1] + 1, SMALL_IDS.stop) + 1, UNKNOWN, np.int32)
        self._rows[SMALL_IDS], self._rows[WATER_POOL_IDS] = SMALL, WATER_POOL
        self._rows[geometry.ids] = np.arange(len(geometry.ids))
        self._pmts = len(geometry.ids)
        self._rows_are_ids = geometry.ids[-1] == self._pmts - 1

    def __call__(self, ids: np.ndarray) -> np.ndarray:
        lowest, highest = int(ids.min(initial=0)), int(ids.max(initial=0))
        if self._rows_are_ids and lowest == 0 and highest < self._pmts:
            return ids.astype(np.int32, copy=False)
        if lowest < 0 or highest >= PACKED_BASE:
            ids = np.where(ids < 0, ID_LIMIT, unpacked(ids))
        return self._rows.take(ids.astype(np.intp), mode="clip")  # the last row is UNKNOWN
