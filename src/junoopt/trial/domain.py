"""What a model keeps of its inputs' training values, to tell later whether new rows are alike."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

PROBE_ROWS = 8192
FEWEST_VALUES = 100
"""An input with fewer distinct values is a count or a flag, and has no typical size."""
SIZE_QUANTILES = (0.1, 0.5, 0.9, 0.99)


class Extent(NamedTuple):
    smallest: float | None
    largest: float | None
    low: float | None
    """A value below `low` or above `high` is far outside. All four are None if it never had one."""
    high: float | None
    missing: float
    """The share of rows."""
    least_size: float = 0.0
    """The smallest of `distinct_sizes`."""
    sizes: Sequence[float] = ()
    """Their `SIZE_QUANTILES`, if there are many."""
    class_sizes: Sequence[float] = ()
    """Their median in each class that is too rare and too unlike the rest to show in those."""


def probe(rows: np.ndarray) -> np.ndarray:
    """Some of these, from all along them, as a file may be sorted."""
    return rows[:: len(rows) // PROBE_ROWS + 1]


def extent_of(column: np.ndarray, class_probes: list[np.ndarray]) -> Extent:
    is_missing = np.isnan(column)
    missing = float(np.count_nonzero(is_missing) / len(column))
    if missing == 1:
        return Extent(None, None, None, None, missing)
    present = column[~is_missing] if missing else column
    smallest, largest = float(present.min()), float(present.max())
    values = np.sort(probe(present)).astype(float)
    tail = max(len(values) // 100, min(20, len(values) // 4))
    lower, upper = values[tail], values[-1 - tail]
    step = float((values == values.round()).all())  # the next count is never far
    low = smallest - max(step, _margin(smallest, lower, upper))
    high = largest + max(step, _margin(-largest, -upper, -lower))
    sizes = distinct_sizes(values)
    extent = Extent(smallest, largest, low, high, missing, float(sizes[0]) if len(sizes) else 0)
    if len(sizes) < FEWEST_VALUES:
        return extent
    usual = size_quantiles(sizes)
    by_class = (distinct_sizes(column[rows]) for rows in class_probes)
    medians = [float(each[len(each) // 2]) for each in by_class if len(each)]
    unusual = [median for median in medians if not usual[0] < median < usual[2]]
    return extent._replace(sizes=usual, class_sizes=unusual)


def _margin(smallest: float, lower: float, upper: float) -> float:
    """How far below its smallest value an input may go: further the thinner its tail is."""
    margin = max(2 * (lower - smallest), 0.1 * (upper - lower))
    stops_short_of_zero = smallest > lower / 2 > 0
    return float(min(margin, smallest / 2) if stops_short_of_zero else margin)


def distinct_sizes(values: np.ndarray) -> np.ndarray:
    """Sorted absolute values above 0. Each counts once, so a sentinel counts for nothing."""
    return np.unique(np.abs(values[np.abs(values) > 0]))


def size_quantiles(sizes: np.ndarray) -> list[float]:
    return [float(sizes[int(share * len(sizes))]) for share in SIZE_QUANTILES]
