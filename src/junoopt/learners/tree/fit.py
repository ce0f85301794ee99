"""A single tree, or AdaBoost as GLAST's classifier package has it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from junoopt.learners.fitting import Fit, Job
from junoopt.learners.kinds.tree import GlastTree
from junoopt.learners.tree.bins import Bins, bin_features
from junoopt.learners.tree.growth import Grown, grow_tree
from junoopt.learners.tree.kernels import find_leaves
from junoopt.learners.tree.leaves import TreePart, matrix_of
from junoopt.runtime.forest import LEAF
from junoopt.runtime.purity_trees import Tree, as_part

SMALLEST_FACTOR = 1.001
"""Boosting ends at a tree that is no better than this."""
SMALLEST_CELL = 100
"""Cells much smaller would set negative weights apart, not cancel them."""
LEVELS_SHOWN = 3


def fit_tree(settings: GlastTree, job: Job) -> Fit:
    """`details` has `trees`, `leaves`, `tree_weights`, `negative_weights` and `top` (see _top)."""
    label, weight = job.train.target.astype(np.uint8), job.train.weight
    key = list(job.features), settings.max_bin
    bins = job.remembered("tree bins", key, lambda: bin_features(job.train, *key))
    trees, improvements = [], np.zeros(len(job.features))
    for grown in _boosted(settings, bins, label, weight):
        trees.append(grown.tree)
        improvements += grown.improvements
    odds = 1.0 if job.priors is None else job.priors[1] / job.priors[0]
    purity = trees[0].purity.astype(np.float64)
    first = replace(trees[0], purity=odds * purity / (odds * purity + (1 - purity)))
    part = as_part(trees, job.inputs)
    return Fit(
        parts=[TreePart(part.model, part.inputs, part.outputs, first_tree=first)],
        ranking=dict(zip(job.features, improvements.tolist(), strict=True)),
        curve=_validation_curve(trees, job),
        details={
            "trees": len(trees),
            "leaves": sum(int(np.count_nonzero(tree.left == LEAF)) for tree in trees),
            "tree_weights": [tree.weight for tree in trees],
            "negative_weights": int(np.count_nonzero(weight < 0)),
            "top": _top(first, job.features),
        },
    )


def _boosted(
    settings: GlastTree, bins: Bins, label: np.ndarray, weight: np.ndarray
) -> Iterator[Grown]:
    if settings.boost < 2:
        yield grow_tree(settings, bins, label, weight)
        return
    if weight.min() < 0:
        weight = _cancelled(settings.min_events, bins, label, weight)
    least_error = 0.5 / len(label)
    for number in range(settings.boost):
        weight = weight / weight.sum()
        grown = grow_tree(settings, bins, label, weight)
        is_wrong = (grown.tree.purity > 0.5)[grown.reached] != label
        error = float(weight @ is_wrong)
        bounded = min(max(error, least_error), 0.5)
        factor = ((1 - bounded) / bounded) ** settings.beta
        if factor >= SMALLEST_FACTOR or number == 0:
            yield grown._replace(tree=replace(grown.tree, weight=factor))
        weight = weight * np.where(is_wrong, factor, 1)
        if factor < SMALLEST_FACTOR or error == 0:
            return


def _cancelled(min_events: int, bins: Bins, label: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Weights that are not negative, with the same net total in each neighbourhood of each class.

    Boosting would raise a misclassified negative weight without bound. So a tree that tells the
    signs apart makes cells, and each cell's events share its net weight in proportion to |weight|.
    """
    cancelled = np.abs(weight)
    cells = GlastTree(min_events=max(min_events, SMALLEST_CELL))
    for rows in (np.flatnonzero(label == each) for each in (0, 1)):
        is_positive = (weight[rows] > 0).astype(np.uint8)
        grown = grow_tree(
            cells, bins._replace(codes=bins.codes[rows]), is_positive, cancelled[rows]
        )
        net, gross = (
            np.bincount(grown.reached, each[rows])[grown.reached] for each in (weight, cancelled)
        )
        kept = cancelled[rows] * np.divide(net, gross, out=np.zeros(len(rows)), where=net > 0)
        cancelled[rows] = kept * (weight[rows].sum() / kept.sum())
    return cancelled


def _validation_curve(trees: list[Tree], job: Job) -> list[float]:
    """The log loss after each tree."""
    values = matrix_of(job.validation, job.inputs)
    votes, total, curve = np.zeros(len(job.validation)), 0.0, []
    for tree in trees:
        leaves = find_leaves(tree.feature, tree.cut, tree.left, values)
        votes += (tree.weight * tree.purity.astype(np.float64))[leaves]
        total += tree.weight
        curve.append(job.curve_point(votes / total))
    return curve


def _top(tree: Tree, features: list[str], node: int = 0, level: int = 0) -> dict[str, Any]:
    """`events` and `purity`; for a branch `feature` and `cut`; near the root `left` and `right`."""
    top: dict[str, Any] = {"events": int(tree.events[node]), "purity": float(tree.purity[node])}
    if tree.left[node] != LEAF:
        top |= {"feature": features[tree.feature[node]], "cut": float(tree.cut[node])}
        if level < LEVELS_SHOWN:
            top["left"] = _top(tree, features, tree.left[node], level + 1)
            top["right"] = _top(tree, features, tree.left[node] + 1, level + 1)
    return top
