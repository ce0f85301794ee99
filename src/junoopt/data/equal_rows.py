"""Rows that are the same event, as opposed to rows that agree by chance."""

from collections.abc import Sequence

import numpy as np

from junoopt.data.keys import first_with_key, is_repeated, mix

FIRST_COLUMNS = 4
"""These usually show that no two rows are equal, which spares hashing the rest."""
FEWEST_REAL_VALUES = 50
"""A column of fractions with this many values is a measurement, and not a category."""
MOST_COPIES, LARGEST_SHARE = 50, 0.005
"""More equal rows than both of these are a common value, such as a sentinel, and not one event."""
MOST_MIXED = 0.1
"""Copies share their class. If more of the equal rows differ in it, they are not copies."""


def hash_rows(columns: Sequence[np.ndarray], rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    hashes = np.zeros(len(columns[0][rows]), np.uint64)
    for column in columns:
        hashes = mix(hashes, as_bits(column[rows]))
    return hashes


def copies(columns: Sequence[np.ndarray], classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that repeat an event, and for each the first row of that event."""
    rows = np.flatnonzero(is_repeated(hash_rows(columns[:FIRST_COLUMNS])))
    first = rows[first_with_key(hash_rows(columns, rows))]
    rows, first = rows[rows != first], first[rows != first]
    if not len(rows):
        return rows, first
    originals, event, repeats = np.unique(first, return_inverse=True, return_counts=True)
    most = max(MOST_COPIES, LARGEST_SHARE * len(classes))
    is_measured = np.zeros(len(originals), bool)
    by_chance = np.full(len(originals), float(len(classes)))
    for column in columns:
        if not len(open_ := np.flatnonzero(~is_measured & (repeats < most))):
            break
        values, counts = np.unique(as_bits(column), return_counts=True)
        count = counts[np.searchsorted(values, as_bits(column[originals[open_]]))]
        by_chance[open_] *= count / len(column)
        if len(values) >= FEWEST_REAL_VALUES and (np.modf(column)[0] ** 2 > 0).any():
            is_measured[open_] = count <= most
    is_unlikely = ~is_measured & (by_chance < 1) & (repeats < most)
    is_mixed = (classes[rows] != classes[first])[is_unlikely[event]]
    if is_mixed.sum() > MOST_MIXED * len(is_mixed):
        is_unlikely[:] = False
    is_copy = (is_measured | is_unlikely)[event]
    return rows[is_copy], first[is_copy]


def as_bits(values: np.ndarray) -> np.ndarray:
    """As float32, which any format holds, with one pattern for both zeros and one for all NaN."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32) + np.float32(0)
    return np.where(np.isnan(single), np.uint32(2**32 - 1), single.view(np.uint32))
