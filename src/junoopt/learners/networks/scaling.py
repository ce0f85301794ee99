"""Features as a network needs them: near 0, of size 1, and never missing.

Each is an expression, so the model and every export carry it.
"""

import numpy as np

from junoopt.learners.fitting import Job, thinned
from junoopt.learners.robust import EVENTS_TO_JUDGE, soft_log_if_steep
from junoopt.runtime.expressions import Node

REACH = 6
"""In widths. No input goes further out, so a sentinel or a wild value does little harm."""


def scaled_inputs(job: Job) -> list[Node]:
    """A missing value is the middle one, and a further input says that it was missing."""
    probe, inputs = thinned(job.train, EVENTS_TO_JUDGE), []
    for name in job.features:
        column = job.train.inputs[name]
        # Each value counts once, so that one which many events share sets no scale.
        values = _distinct(probe.inputs[name])
        values = values if len(values) > 1 else _distinct(column)
        if len(values) > 1:
            inputs.append(["alt", _scaled(["column", name], values), ["number", 0]])
        if len(values) and np.isnan(column).any():
            inputs.append(["isnan", ["column", name]])
    return inputs


def _distinct(column: np.ndarray) -> np.ndarray:
    return np.unique(column[~np.isnan(column)]).astype(np.float64)


def _scaled(node: Node, values: np.ndarray) -> Node:
    if soft_log := soft_log_if_steep(values):
        node, values = _asinh(_shifted(node, *soft_log)), soft_log.of(values)
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9], method="inverted_cdf").tolist()
    return _squashed(_shifted(node, middle, REACH * (high - low) / 2.5))


def _shifted(node: Node, origin: float, scale: float) -> Node:
    return ["div", ["sub", node, ["number", origin]], ["number", scale]]


def _asinh(node: Node) -> Node:
    size: Node = ["log", ["add", ["abs", node], ["hypot", node, ["number", 1]]]]
    return ["mul", ["where", ["lt", node, ["number", 0]], ["number", -1], ["number", 1]], size]


def _squashed(node: Node) -> Node:
    return ["mul", ["number", REACH], ["tanh", node]]
