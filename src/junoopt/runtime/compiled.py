"""`Forest.margins` in Numba: several times as fast, once it has taken half a second to load."""

import numpy as np
from numba import int32, njit, uint32

from .forest import Forest

ROWS_AT_ONCE = 256
SWEPT_NODES = 63


def margins(forest: Forest, matrix: np.ndarray) -> np.ndarray:
    sums = np.repeat(forest.start[:, None], matrix.shape[1], axis=1)
    trees = forest.roots, forest.ends, forest.adds_to
    _kernel(*trees, forest.left, forest.feature, forest.value, forest.missing_left, matrix, sums)
    return sums


def _add_trees(
    roots: np.ndarray,
    ends: np.ndarray,
    adds_to: np.ndarray,
    left: np.ndarray,
    feature: np.ndarray,
    value: np.ndarray,
    missing_left: np.ndarray,
    matrix: np.ndarray,
    sums: np.ndarray,
) -> None:
    at, walking = np.empty(ROWS_AT_ONCE, np.int32), np.empty(ROWS_AT_ONCE, np.int32)
    for first in range(0, matrix.shape[1], ROWS_AT_ONCE):
        rows = min(ROWS_AT_ONCE, matrix.shape[1] - first)
        for tree in range(len(roots)):
            for row in range(rows):
                at[row] = roots[tree]
            # Near the root, trying each node on all rows is quickest: it runs in vector registers.
            swept = min(ends[tree], roots[tree] + min(rows // 2, SWEPT_NODES))
            for node in range(roots[tree], swept):
                here, lower, upper, cut = (
                    int32(node),
                    left[node],
                    int32(left[node] + 1),
                    value[node],
                )
                if lower < 0:
                    continue
                inputs, if_missing = matrix[feature[node], first:], missing_left[node]
                for row in range(rows):
                    is_lower = not inputs[row] >= cut if if_missing else inputs[row] < cut
                    child = lower if is_lower else upper
                    at[row] = child if at[row] == here else at[row]
            # Below, all rows that are not yet in a leaf take one step in turn, with no jumps.
            count = 0
            for row in range(rows if swept < ends[tree] else 0):
                walking[uint32(count)] = row
                count += left[uint32(at[row])] >= 0
            while count:
                count, waiting = 0, count
                for place in range(waiting):
                    walker = uint32(walking[place])
                    branch = uint32(at[walker])
                    x = matrix[uint32(feature[branch]), uint32(first + walker)]
                    is_lower = (x < value[branch]) | ((x != x) & missing_left[branch])
                    at[walker] = left[branch] + 1 - is_lower
                    walking[uint32(count)] = walker
                    count += left[uint32(at[walker])] >= 0
            margin = sums[adds_to[tree], first:]
            for row in range(rows):
                margin[row] += value[uint32(at[row])]


_SIGNATURE = f"void({'i4[::1], ' * 5}f4[::1], b1[::1], f4[:, ::1], f4[:, ::1])"
try:
    _kernel = njit(_SIGNATURE, nogil=True, cache=True)(_add_trees)
except (RuntimeError, OSError):  # a served model may have nowhere to write
    _kernel = njit(_SIGNATURE, nogil=True)(_add_trees)
