"""Trees as LightGBM and scikit-learn keep them, turned into a Forest."""

from typing import NamedTuple

import numpy as np

from junoopt.learners.binning import LARGEST
from junoopt.runtime.forest import LEAF, Forest


class LinkedTree(NamedTuple):
    """Node 0 is the root. The others come in any order."""

    left: np.ndarray
    """The child for inputs up to and including `threshold`; LEAF in a leaf."""
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    """float64, perhaps infinite."""
    missing_left: np.ndarray
    value: np.ndarray
    cover: np.ndarray


def as_forest(trees: list[LinkedTree], start: np.ndarray) -> Forest:
    """The trees add to the margins in turn."""
    nodes = LinkedTree(*map(np.concatenate, zip(*trees, strict=True)))
    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    root, is_leaf = np.repeat(roots, sizes), nodes.left == LEAF
    children = np.column_stack([nodes.left, nodes.right]) + root[:, None]
    levels = [roots]
    while len(levels[-1]):
        levels.append(children[levels[-1][~is_leaf[levels[-1]]]].ravel())
    order = np.concatenate(levels)
    order = order[np.argsort(root[order], kind="stable")]
    number = np.empty_like(order)
    number[order] = np.arange(len(order))
    return Forest(
        start,
        roots,
        np.arange(len(trees)) % len(start),
        np.where(is_leaf, LEAF, number[children[:, 0]])[order],
        np.where(is_leaf, 0, nodes.feature)[order],
        np.where(is_leaf, nodes.value, _next_above(nodes.threshold))[order],
        nodes.missing_left[order],
        cover=nodes.cover[order],
    )


def _next_above(threshold: np.ndarray) -> np.ndarray:
    """A float32 input is below this cut just if it is at most the threshold."""
    nearest = threshold.clip(-LARGEST, LARGEST).astype(np.float32)
    return np.where(nearest > threshold, nearest, np.nextafter(nearest, LARGEST))
