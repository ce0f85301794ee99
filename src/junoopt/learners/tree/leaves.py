"""Each leaf's purity on events that it was not trained on."""

from typing import Any

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.fitting import Fit
from junoopt.learners.tree.kernels import find_leaves
from junoopt.runtime.expressions import Node, evaluate, evaluate_input
from junoopt.runtime.forest import LEAF
from junoopt.runtime.parts import PREDICTION, Part
from junoopt.runtime.purity_trees import trees_of


def matrix_of(sample: Sample, inputs: list[Node]) -> np.ndarray:
    """float32[inputs, events]."""
    return np.array([evaluate_input(node, sample.inputs, len(sample)) for node in inputs])


def with_odds(purity: np.ndarray, odds: float) -> np.ndarray:
    """The purities once the signal's weights are multiplied by `odds`."""
    purity = purity.astype(np.float64)
    return odds * purity / (odds * purity + (1 - purity))


def _prior_odds(part: Part) -> float:
    """A score of 1/2 says nothing of an event, so the model turns it into the prior."""
    output = part.outputs_of_columns()[PREDICTION]
    prior = evaluate(output, {part.margin_names[0]: np.array([0.5])}, 1)[0]
    return prior / max(1 - prior, np.finfo(float).eps)


def leaf_purities(fit: Fit, test: Sample) -> list[dict[str, Any]]:
    """A row for each leaf of each part's first tree.

    `test_purity` is None where the test events in a leaf have no positive weight.
    """
    rows = []
    waiting = np.ones(len(test), bool)
    for number, part in enumerate(fit.parts):
        served = waiting & (evaluate(part.when or ["number", 1], test.inputs, len(test)) > 0)
        waiting &= ~served
        for tree in trees_of(part)[:1]:
            reached = find_leaves(tree.feature, tree.cut, tree.left, matrix_of(test, part.inputs))
            events, signal, background = (
                np.bincount(reached, weight * served, len(tree.left)).clip(min=0).tolist()
                for weight in (1, test.weight * test.target, test.weight * (1 - test.target))
            )
            purity = with_odds(tree.purity, _prior_odds(part))
            for leaf in np.flatnonzero(tree.left == LEAF).tolist():
                total = signal[leaf] + background[leaf]
                rows.append(
                    {
                        "range": number,
                        "leaf": leaf,
                        "train_events": int(tree.events[leaf]),
                        "train_purity": float(purity[leaf]),
                        "test_events": int(events[leaf]),
                        "test_purity": signal[leaf] / total if total else None,
                    }
                )
    return rows
