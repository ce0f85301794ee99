"""Where a feature's bins begin, for both learners."""

import numpy as np

LARGEST = np.finfo(np.float32).max
"""No edge is this high."""


def bin_edges(column: np.ndarray, probe: np.ndarray | slice, most: int) -> np.ndarray:
    """The value that starts each bin but the first. The rows of `probe` fill the bins evenly."""
    values = _sorted_known(column[probe])
    starts = _starts(values)
    if len(starts) <= most:
        # The probe may have missed rare values, which only the whole column shows.
        values = _sorted_known(column)
        starts = _starts(values)
        if len(starts) <= most:
            return values[starts[1:]]
    # A value that fills many quantiles takes one bin, and leaves the rest to the other values.
    counts = np.diff(starts, append=len(values))
    rising = np.sort(counts)[-most:]
    fair_shares = (len(values) - rising.sum() + rising.cumsum()) / np.arange(1, most + 1)
    counts = np.minimum(counts, fair_shares.min())
    # np.floor, as // is many times slower on floats
    quantile = np.floor((counts.cumsum() - counts / 2) * most / counts.sum())
    return values[starts[1:][quantile[1:] != quantile[:-1]]]


def tail_edges(column: np.ndarray, in_each_tail: int) -> np.ndarray:
    """Edges for the outer 5% at both ends, whose bins hold ever fewer events."""
    values = _sorted_known(column) if in_each_tail else column[:0]
    if len(values) < 60:
        return values[:0]
    places = np.geomspace(3, len(values) / 20, in_each_tail).astype(int)
    return values[np.concatenate([places, -places])]


def _sorted_known(values: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    return values[: np.searchsorted(values, LARGEST)]


def _starts(ordered: np.ndarray) -> np.ndarray:
    """Where each distinct value first stands."""
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(is_new)
