"""Features as small whole numbers, so that a node's cuts are tried from one histogram."""

from functools import partial
from typing import NamedTuple

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.binning import LARGEST, bin_edges
from junoopt.learners.fitting import random_order
from junoopt.learners.kinds.tree import MOST_BINS
from junoopt.startup import cached_njit

USUAL_BINS = 256
EVENTS_FOR_QUANTILES = 16_384
"""Of each class."""


class Bins(NamedTuple):
    codes: np.ndarray
    """uint16[events, features]: the bin within the feature. Its last holds the missing values."""
    starts: np.ndarray
    """Feature f owns places starts[f] to starts[f + 1] of a histogram, `lowest` and `highest`."""
    lowest: np.ndarray
    """The lowest training value in each bin."""
    highest: np.ndarray


def bin_features(sample: Sample, features: list[str], max_bin: int | None) -> Bins:
    most = max_bin or (MOST_BINS if len(sample) <= MOST_BINS else USUAL_BINS)
    # Each class places half of the edges, so that a rare signal's region is resolved too.
    order = random_order(sample)
    classes = [order[sample.target[order] == label] for label in (0, 1)]
    size = min(EVENTS_FOR_QUANTILES, len(sample))
    probe = np.sort(np.concatenate([np.resize(rows, size) for rows in classes]))

    codes = np.empty((len(features), len(sample)), np.uint16)
    lowest, highest = [], []
    for name, column_codes in zip(features, codes, strict=True):
        column = np.ascontiguousarray(sample.inputs[name], np.float32).view()
        column.flags.writeable = False  # Numba would compile once more for a writable one
        edges = bin_edges(column, probe, most)
        lowest.append(np.full(len(edges) + 2, LARGEST))
        highest.append(-lowest[-1])
        _encode(column, _as_heap(edges), column_codes, lowest[-1], highest[-1])
    starts = np.cumsum([0, *map(len, lowest)], dtype=np.uint32)
    return Bins(np.ascontiguousarray(codes.T), starts, *map(np.concatenate, (lowest, highest)))


def _as_heap(edges: np.ndarray) -> np.ndarray:
    """A search tree in which place i has children 2i and 2i + 1, so bisecting needs no branch."""
    levels = len(edges).bit_length()
    padded = np.full(2**levels, LARGEST)
    padded[1 : len(edges) + 1] = edges
    by_level = (padded[2**level :: 2 ** (level + 1)] for level in reversed(range(levels)))
    return np.concatenate([padded[:1], *by_level])


@partial(cached_njit, nogil=True)
def _encode(
    column: np.ndarray, heap: np.ndarray, codes: np.ndarray, lowest: np.ndarray, highest: np.ndarray
) -> None:
    """Fill in `codes`, and each bin's lowest and highest value."""
    levels = int(np.log2(len(heap)))
    for event, value in enumerate(column):
        if not value < LARGEST:
            codes[event] = len(lowest) - 1
            continue
        place = np.uint64(1)
        for _ in range(levels):
            place += place + np.uint64(value >= heap[place])
        codes[event] = code = place - np.uint64(len(heap))
        lowest[code], highest[code] = min(lowest[code], value), max(highest[code], value)
