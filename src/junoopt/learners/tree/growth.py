"""One tree from binned, weighted events: grown, then pruned."""

from typing import NamedTuple

import numpy as np

from junoopt.learners.kinds.tree import GlastTree
from junoopt.learners.tree import kernels
from junoopt.learners.tree.bins import Bins
from junoopt.runtime.forest import LEAF
from junoopt.runtime.purity_trees import Tree


class Grown(NamedTuple):
    tree: Tree
    improvements: np.ndarray
    """Summed for each feature, as if the mean event weight were 1."""
    reached: np.ndarray
    """The leaf of each training event."""


def grow_tree(settings: GlastTree, bins: Bins, label: np.ndarray, weight: np.ndarray) -> Grown:
    events, features = bins.codes.shape
    weight = _summable(weight)
    min_events = min(settings.min_events, events)
    max_depth = min(settings.max_depth or events, events)
    nodes = np.zeros(2 * min(events // min_events, 2 ** min(max_depth, 32)), kernels.NODE)
    nodes["events"][0] = events
    nodes["signal"][0] = weight @ label
    nodes["background"][0] = weight.sum() - nodes["signal"][0]
    rows = np.arange(events, dtype=np.uint32)
    histograms = np.empty((min(events.bit_length(), max_depth) + 1, bins.starts[-1], 3))
    entropy = settings.criterion == "entropy"
    size = kernels.grow(
        bins, label, weight, entropy, min_events, max_depth, nodes, rows, histograms
    )
    nodes = nodes[:size]
    if settings.ccp_alpha:
        nodes = _pruned(nodes, settings.ccp_alpha * weight.sum())

    signal, background = np.maximum(nodes["signal"], 0), np.maximum(nodes["background"], 0)
    purity = (signal / (signal + background)).astype(np.float32)
    feature, cut, left, counts = (nodes[key].copy() for key in ("feature", "cut", "left", "events"))
    is_leaf = left == LEAF
    improvements = np.bincount(feature[~is_leaf], nodes["improvement"][~is_leaf], features)
    leaves = np.flatnonzero(is_leaf)[np.argsort(nodes["start"][is_leaf])]
    reached = np.empty(events, np.intp)
    reached[rows] = np.repeat(leaves, counts[leaves])
    return Grown(Tree(feature, cut, left, purity, counts), improvements / weight.mean(), reached)


def _summable(weight: np.ndarray) -> np.ndarray:
    """Whole numbers in the same proportions, as large as float64 can sum exactly.

    So subtracting histograms leaves no residue, a pure node is exactly pure, equally good cuts
    tie, and the weights' scale plays no part.
    """
    weight = weight / np.abs(weight).max()
    return np.rint(weight * 2 ** np.floor(52 - np.log2(np.abs(weight).sum())))


def _pruned(nodes: np.ndarray, leaf_cost: float) -> np.ndarray:
    """The smallest subtree with the least criterion + leaf_cost * leaves (Breiman et al., 1984)."""
    left = nodes["left"].tolist()
    branches = np.flatnonzero(nodes["left"] != LEAF).tolist()
    profit = np.where(nodes["left"] == LEAF, 0, nodes["improvement"] - leaf_cost).tolist()
    for node in reversed(branches):
        profit[node] = max(profit[node] + profit[left[node]] + profit[left[node] + 1], 0)
    is_kept = np.arange(len(nodes)) == 0
    for node in branches:
        is_kept[left[node] : left[node] + 2] = is_kept[node] and profit[node] > 0
    new_place = is_kept.cumsum() - 1
    nodes["left"] = np.where(np.array(profit) > 0, new_place[nodes["left"]], LEAF)
    return nodes[is_kept]
