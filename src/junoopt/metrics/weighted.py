"""Counts, quantiles, ranks and bins of weighted events."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

MOST_BINS = 20
EVENTS_PER_BIN = 40
MOST_BINS_MERGED = 4
BLOCKS = 512
"""To save time, errors treat the groups of events as this many random blocks of groups."""
MOST_RESAMPLES = 100


@cache
def poisson_counts() -> np.ndarray:
    """How often each block is drawn into each resample."""
    return np.random.default_rng(0).poisson(size=(MOST_RESAMPLES, BLOCKS)).astype(np.uint8)


def effective_events(weight: np.ndarray) -> float:
    """(Σw)² / Σw²: how many unweighted events would be as precise."""
    total = weight.sum()
    return float(1 / ((weight / total) ** 2).sum()) if total > 0 else 0.0


def quantiles(values: np.ndarray, weight: np.ndarray, shares: ArrayLike) -> np.ndarray:
    """For each share, the first value at which the sizes of the weights add up to more."""
    order = np.argsort(values)
    sizes = np.abs(weight[order])
    summed = np.cumsum(sizes / sizes.max())
    places = np.searchsorted(summed, np.multiply(shares, summed[-1]), side="right")
    return values[order[np.minimum(places, len(values) - 1)]]


def ranks(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The share of the weights' sizes that lies below each value; ties count half."""
    _, place = np.unique(values, return_inverse=True)
    sums = np.bincount(place, np.abs(weight))
    return ((sums.cumsum() - sums / 2) / sums.sum())[place]


def rank_correlations(columns: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Of [columns, events]. A pair's is of the events that have both; a constant has none."""
    is_known, centred = ~np.isnan(columns), np.zeros(columns.shape)
    for row, column, known in zip(centred, columns, is_known, strict=True):
        if known.any():
            row[known] = ranks(column[known], weight[known]) - 0.5
    with np.errstate(all="ignore"):
        totals = (is_known * weight) @ is_known.T
        means = (centred * weight) @ is_known.T / totals
        variances = (centred**2 * weight) @ is_known.T / totals - means**2
        variances[variances < 1e-12] = np.nan
        covariances = (centred * weight) @ centred.T / totals - means * means.T
        return (covariances / np.sqrt(variances * variances.T)).clip(-1, 1)


def bin_edges(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The lower edges of bins of equal count, merged where uneven weights leave too few events."""
    bins = min(MOST_BINS, max(1, len(values) // EVENTS_PER_BIN))
    edges = np.unique(np.sort(values)[np.arange(bins) * len(values) // bins])
    place = bin_numbers(edges, values)
    sums, squares = np.bincount(place, weight), np.bincount(place, weight**2)
    kept, start = [], 0
    while start < len(edges):
        kept.append(start)
        merged = slice(start, start + MOST_BINS_MERGED)
        is_enough = sums[merged].cumsum() ** 2 >= squares[merged].cumsum() * EVENTS_PER_BIN / 2
        start += 1 + int(is_enough.argmax())
    return edges[kept]


def bin_numbers(lower_edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.searchsorted(lower_edges, values, side="right") - 1


def bin_means(place: np.ndarray, values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """By the sizes of the weights, so that a mean lies within its bin."""
    sizes = np.abs(weight)
    return np.bincount(place, values * sizes) / np.bincount(place, sizes)


def rounded(values: np.ndarray) -> list[float]:
    """To six digits, in whatever unit: records stay small, and float32 1.022 shows as 1.022."""
    return [float(f"{value:.6g}") for value in values.tolist()]


def number(value: float) -> float | None:
    """As JSON can hold it."""
    return float(value) if np.isfinite(value) else None
