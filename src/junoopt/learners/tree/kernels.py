"""The loops over events and bins. A histogram's row holds background, signal and a count."""

from functools import partial
from math import log

import numpy as np
from numba import njit

from junoopt.learners.binning import LARGEST
from junoopt.learners.tree.bins import Bins
from junoopt.runtime.forest import LEAF
from junoopt.startup import cached_njit

BACKGROUND, SIGNAL, COUNT = range(3)
ROUNDING = 1e-13
"""An improvement below this share of a node's weight is rounding error."""

NODE = np.dtype(
    [
        ("feature", np.int64),
        ("cut", np.float32),
        ("left", np.int64),
        ("depth", np.int64),
        ("start", np.int64),  # its events are rows[start : start + events]
        ("events", np.int64),
        ("background", np.float64),
        ("signal", np.float64),
        ("improvement", np.float64),
    ],
    align=True,
)


@partial(cached_njit, nogil=True, error_model="numpy")
def grow(
    bins: Bins,
    label: np.ndarray,
    weight: np.ndarray,
    entropy: bool,
    min_events: int,
    max_depth: int,
    nodes: np.ndarray,
    rows: np.ndarray,
    histograms: np.ndarray,
) -> int:
    """Split the root in `nodes` for as long as that helps, and return the number of nodes.

    `rows` ends up sorted by leaf. Only the smaller child's histogram is filled; the larger one's
    is its parent's less that. The smaller is split first, so at most log2(events) nodes wait.
    """
    spare = np.empty(len(rows), np.uint32)
    waiting = np.empty(len(histograms), np.int64)
    waiting[0], top, size = 0, 0, 1
    _fill(histograms[0], bins, label, weight, rows)
    while top >= 0:
        node, histogram = nodes[waiting[top]], histograms[top]
        node.left = LEAF
        if not (
            _may_split(node, min_events, max_depth)
            and _choose_cut(node, nodes[size], histogram, bins, entropy, min_events)
        ):
            top -= 1
            continue
        left, right = nodes[size], nodes[size + 1]
        left.depth = right.depth = node.depth + 1
        left.start, right.start = node.start, node.start + left.events
        right.events = node.events - left.events
        right.background = node.background - left.background
        right.signal = node.signal - left.signal
        _partition(rows[node.start : node.start + node.events], spare, bins, node.feature, node.cut)

        node.left = size
        smaller = size + (right.events < left.events)
        waiting[top], waiting[top + 1] = 2 * size + 1 - smaller, smaller
        top, size = top + 1, size + 2
        if _may_split(left, min_events, max_depth) or _may_split(right, min_events, max_depth):
            child = nodes[smaller]
            _fill(histograms[top], bins, label, weight, rows[child.start :][: child.events])
            for place in range(len(histogram)):
                for column in range(3):
                    histogram[place, column] -= histograms[top, place, column]
    return size


@njit(inline="always")
def _may_split(node: np.record, min_events: int, max_depth: int) -> bool:
    is_mixed = node.signal > 0 and node.background > 0
    return is_mixed and node.events >= 2 * min_events and node.depth < max_depth


@njit
def _fill(
    histogram: np.ndarray, bins: Bins, label: np.ndarray, weight: np.ndarray, rows: np.ndarray
) -> None:
    codes, starts = bins.codes, bins.starts
    histogram[:] = 0
    for row in rows:
        its_class, its_weight = label[row], weight[row]
        for feature in range(codes.shape[1]):
            place = starts[feature] + codes[row, feature]
            histogram[place, its_class] += its_weight
            histogram[place, COUNT] += 1


@njit(error_model="numpy")
def _criterion(signal: float, background: float, entropy: bool) -> float:
    if signal <= 0 or background <= 0:
        return 0.0
    total = signal + background
    if entropy:
        return -signal * log(signal / total) - background * log(background / total)
    return 2 * signal * background / total


@njit(error_model="numpy")
def _choose_cut(
    node: np.record,
    left: np.record,
    histogram: np.ndarray,
    bins: Bins,
    entropy: bool,
    min_events: int,
) -> bool:
    """Give the node its best cut and the left child its sums, if any cut helps."""
    all_signal, all_background, most_events = node.signal, node.background, node.events - min_events
    before = _criterion(all_signal, all_background, entropy)
    margin = ROUNDING * (all_signal + all_background)
    best, last_left = before, np.int64(-1)
    for feature in range(len(bins.starts) - 1):
        signal = background = events = 0.0
        for place in range(bins.starts[feature], bins.starts[feature + 1]):
            signal += histogram[place, SIGNAL]
            background += histogram[place, BACKGROUND]
            events += histogram[place, COUNT]
            if events > most_events:
                break
            if events < min_events or histogram[place, COUNT] == 0:
                continue
            after = _criterion(signal, background, entropy)
            after += _criterion(all_signal - signal, all_background - background, entropy)
            # Negative weights may not leave a side with no weight.
            if after < best - margin and 0 < signal + background < all_signal + all_background:
                best, last_left, node.feature = after, np.int64(place), feature
                left.signal, left.background, left.events = signal, background, events
    if last_left < 0:
        return False
    first_right = last_left + 1
    while histogram[first_right, COUNT] == 0:
        first_right += 1
    below, above = bins.highest[last_left], bins.lowest[first_right]
    middle = np.float32(below / 2 + above / 2)
    node.cut = middle if below < middle and above < LARGEST else above
    node.improvement = before - best
    return True


@njit
def _partition(rows: np.ndarray, spare: np.ndarray, bins: Bins, feature: int, cut: float) -> None:
    """Put the events that go left first. Each side stays in order, which memory reads fastest."""
    codes, lowest = bins.codes, bins.lowest[bins.starts[feature] :]
    lefts = rights = 0
    for row in rows:
        goes_left = lowest[codes[row, feature]] < cut
        rows[lefts] = spare[rights] = row
        lefts += goes_left
        rights += 1 - goes_left
    for place in range(rights):
        rows[lefts + place] = spare[place]


@partial(cached_njit, nogil=True)
def find_leaves(
    feature: np.ndarray, cut: np.ndarray, left: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """The leaf that each event reaches; `values` is [features, events]."""
    leaves = np.empty(values.shape[1], np.int64)
    for event in range(len(leaves)):
        node = 0
        while left[node] != LEAF:
            node = left[node] + 1 - (values[feature[node], event] < cut[node])
        leaves[event] = node
    return leaves
