"""Columns of maps, which hold only where each event's map is."""

from typing import Any

import numpy as np

MAP = "map"
"""The kind of such a column."""
PLACES = np.dtype([("store", object), ("row", np.int64)])
"""A plain array of these can be cut, shuffled and joined like any column, with no map in memory."""


def places_in(store: Any, start: int, stop: int) -> np.ndarray:
    """`store[row]` must give an event's map, as [channels, pixels]."""
    places = np.empty(stop - start, PLACES)
    places["store"].fill(store)
    places["row"] = np.arange(start, stop)
    return places


def read_maps(places: np.ndarray) -> np.ndarray:
    """float32[rows, channels, pixels]."""
    return np.array([store[row] for store, row in places.tolist()]).astype(np.float32)
