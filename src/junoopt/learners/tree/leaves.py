"""Each leaf's purity on events that it was not trained on."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.fitting import Fit
from junoopt.learners.tree.kernels import find_leaves
from junoopt.runtime.expressions import Node, evaluate, evaluate_input
from junoopt.runtime.forest import LEAF
from junoopt.runtime.parts import Part
from junoopt.runtime.purity_trees import Tree


def matrix_of(sample: Sample, inputs: list[Node]) -> np.ndarray:
    """float32[inputs, events]."""
    return np.array([evaluate_input(node, sample.inputs, len(sample)) for node in inputs])


@dataclass
class TreePart(Part):
    first_tree: Tree | None = None
    """With its purities under the user's weights, which the leaves of boosted trees do not hold."""


def leaf_purities(fit: Fit, test: Sample) -> list[dict[str, Any]]:
    """A row for each leaf of each part's first tree.

    `test_purity` is None where the test events in a leaf have no positive weight.
    """
    rows = []
    waiting = np.ones(len(test), bool)
    for number, part in enumerate(fit.parts):
        served = waiting & (evaluate(part.when or ["number", 1], test.inputs, len(test)) > 0)
        waiting &= ~served
        if isinstance(part, TreePart) and (tree := part.first_tree):
            reached = find_leaves(tree.feature, tree.cut, tree.left, matrix_of(test, part.inputs))
            events, signal, background = (
                np.bincount(reached, weight * served, len(tree.left)).clip(min=0).tolist()
                for weight in (1, test.weight * test.target, test.weight * (1 - test.target))
            )
            for leaf in np.flatnonzero(tree.left == LEAF).tolist():
                total = signal[leaf] + background[leaf]
                rows.append(
                    {
                        "range": number,
                        "leaf": leaf,
                        "train_events": int(tree.events[leaf]),
                        "train_purity": float(tree.purity[leaf]),
                        "test_events": int(events[leaf]),
                        "test_purity": signal[leaf] / total if total else None,
                    }
                )
    return rows
