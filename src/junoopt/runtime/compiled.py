"""`Forest.margins` in Numba: ten times as fast, once it has taken half a second to load."""

from collections.abc import Callable
from itertools import islice
from weakref import WeakKeyDictionary

import numpy as np
from numba import njit, uint32, uint64

from .forest import LEAF, Forest

TILE_ROWS = 256
"""So many rows go through all trees together, in the processor's nearest cache."""
SWEPT_LEVELS = 4
FEWEST_ROWS_TO_SWEEP = 48
_PLANS: WeakKeyDictionary[Forest, tuple[np.ndarray, ...]] = WeakKeyDictionary()


def margins(forest: Forest, matrix: np.ndarray) -> np.ndarray:
    if forest not in _PLANS:
        _PLANS[forest] = _plan(forest)
    sums = forest.start[:, None].repeat(matrix.shape[1], axis=1)
    _kernel(*_PLANS[forest], matrix, sums)
    return sums


def _plan(forest: Forest) -> tuple[np.ndarray, ...]:
    """The arguments of `_add_trees`. Unsigned indices spare it the test for negative ones."""
    following, cell, cut = forest.moves
    is_branch, tree = forest.left != LEAF, forest.tree_of_node
    is_used = np.bincount(cell[is_branch], minlength=cell.max() + 1) > 0
    tile_start = (is_used.cumsum() - 1).clip(0)[cell] * TILE_ROWS
    depths = np.zeros(len(forest.roots))
    for depth, nodes in enumerate(forest.levels()):
        depths[tree[nodes]] = depth
    swept = np.sort(np.concatenate([*islice(forest.levels(), SWEPT_LEVELS)]))
    swept = swept[is_branch[swept]]
    first_swept = np.searchsorted(swept, np.append(forest.roots, len(tree)))
    by_tree = forest.roots, forest.adds_to, depths, first_swept
    indices = *by_tree, swept, np.flatnonzero(is_used), following, tile_start
    return *(each.astype(np.uint32) for each in indices), cut, forest.value


def _add_trees(
    roots: np.ndarray,
    adds_to: np.ndarray,
    depths: np.ndarray,
    first_swept: np.ndarray,
    swept: np.ndarray,
    cells: np.ndarray,
    following: np.ndarray,
    tile_start: np.ndarray,
    cut: np.ndarray,
    value: np.ndarray,
    matrix: np.ndarray,
    sums: np.ndarray,
) -> None:
    tile, at = np.empty((len(cells) + 1) * TILE_ROWS, np.float32), np.empty(TILE_ROWS, np.uint32)
    for first in range(0, matrix.shape[1], TILE_ROWS):
        rows = min(TILE_ROWS, matrix.shape[1] - first)
        for place in range(len(cells)):
            feature, if_missing = cells[place] // 2, np.inf if cells[place] % 2 else np.nan
            for row in range(rows):
                x = matrix[feature, uint64(first + row)]
                tile[uint64(place * TILE_ROWS + row)] = x if x == x else np.float32(if_missing)
        for tree in range(len(roots)):
            root, steps, margin = roots[tree], int(depths[tree]), adds_to[tree]
            for row in range(TILE_ROWS):
                at[row] = root
            # Near the root, trying each node on a whole tile is quickest: it runs in vectors.
            if rows >= FEWEST_ROWS_TO_SWEEP:
                steps -= SWEPT_LEVELS
                for place in range(first_swept[tree], first_swept[tree + 1]):
                    node = swept[place]
                    start, limit = uint64(tile_start[node]), cut[node]
                    lower, upper = following[node], uint32(following[node] + 1)
                    for row in range(TILE_ROWS):
                        child = upper if tile[start + uint64(row)] >= limit else lower
                        at[row] = child if at[row] == node else at[row]
            # Below, the rows take one step in turn, so that none waits for the one before.
            for _ in range(steps):
                for row in range(rows):
                    node = at[row]
                    at[row] = following[node] + (tile[tile_start[node] + uint64(row)] >= cut[node])
            for row in range(rows):
                sums[margin, uint64(first + row)] += value[at[row]]


_SIGNATURE = f"void({'u4[::1], ' * 8}f4[::1], f4[::1], f4[:, ::1], f4[:, ::1])"
_kernel: Callable[..., None]
try:
    _kernel = njit(_SIGNATURE, nogil=True, cache=True)(_add_trees)
except (RuntimeError, OSError):  # a served model may have nowhere to write
    _kernel = njit(_SIGNATURE, nogil=True)(_add_trees)
