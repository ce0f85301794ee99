"""Rows of one event that carry no event number, found by a measured value that they share."""

from collections.abc import Mapping

import numpy as np

from junoopt.data.equal_rows import FEWEST_REAL_VALUES, MOST_COPIES, as_bits
from junoopt.data.keys import first_with_key

ROWS_COMPARED = 20_000
FEWEST_PAIRS = 30
SIGMAS = 5
LARGEST_RATIO = 0.5
"""Rows of one event differ by less than this share of what rows of neighbouring values do."""
MOST_FEATURES = 8


def telling_column(
    features: Mapping[str, np.ndarray], targets: Mapping[str, np.ndarray], are_classes: bool
) -> str | None:
    """A column whose exact values a model could learn by heart, as they repeat with the target.

    That is a feature of the whole event, such as missing energy in a table of candidates, or a
    true energy that several rows share.
    """
    some_features = list(features.values())[:MOST_FEATURES]
    sigmas = {
        name: _evidence(column, list(targets.values()), are_classes)
        for name, column in features.items()
    }
    for name, column in {} if are_classes else targets.items():
        sigmas[name] = _evidence(column, some_features, False)
    best = max(sigmas, key=lambda name: sigmas[name], default=None)
    return best if best is not None and sigmas[best] > SIGMAS else None


def rows_sharing(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that repeat a rare value, and for each the first that has it."""
    first = first_with_key(as_bits(column))
    is_rare = np.bincount(first)[first] <= MOST_COPIES
    rows = np.flatnonzero(is_rare & (first != np.arange(len(first))) & ~np.isnan(column))
    return rows, first[rows]


def _evidence(column: np.ndarray, others: list[np.ndarray], are_classes: bool) -> float:
    """How surely equal values go with more alike `others` than neighbouring values do."""
    rows = np.arange(len(column))
    if len(column) > ROWS_COMPARED:  # chosen by value, so that a row comes with its repeats
        scrambled = column.astype(np.float32, copy=False).view(np.uint32) * np.uint32(0x9E3779B1)
        rows = np.flatnonzero(scrambled < 2**32 * ROWS_COMPARED // len(column))
    rows = np.random.default_rng(0).permutation(rows)  # a file may be sorted by its target
    _, place, counts = np.unique(column[rows], return_inverse=True, return_counts=True)
    is_measured = (counts[place] <= MOST_COPIES) & (np.modf(column[rows])[0] ** 2 > 0)
    rows, place = rows[is_measured], place[is_measured]
    order = np.argsort(place, kind="stable")
    is_equal = np.diff(place[order]) == 0
    if is_equal.sum() < FEWEST_PAIRS or (~is_equal).sum() < FEWEST_REAL_VALUES:
        return 0.0
    sigmas = [0.0]
    for other in others:
        steps = np.abs(np.diff(np.unique(other[rows[order]], return_inverse=True)[1]))
        steps = steps.clip(max=1) if are_classes else steps
        equal, neighbours = steps[is_equal], steps[~is_equal]
        if equal.mean() < LARGEST_RATIO * neighbours.mean():
            error = neighbours.std() * np.sqrt(1 / len(equal) + 1 / len(neighbours))
            sigmas.append((neighbours.mean() - equal.mean()) / (error or 1))
    return max(sigmas)
