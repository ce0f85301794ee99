"""Features whose units or offset would lose them their digits in float32, which trees see."""

import numpy as np

from junoopt.runtime.expressions import Node

VALUES_COMPARED = 2000
FEWEST_STEPS = 256
"""Fewer float32 values than this across a feature's range are coarser than the trees' bins."""
LARGEST_EXPONENT = 100
"""Of 2. float32 ends at 127, and wants room for a feature's tails."""


def fitted_to_float32(node: Node, values: np.ndarray) -> Node:
    """The feature, shifted and scaled if these first values of it show that it has to be."""
    if values.dtype != np.float64:
        return node
    values = np.sort(values[:: -(-len(values) // VALUES_COMPARED) or 1])
    values = values[np.isfinite(values) & (values != 0)]
    if not len(values):
        return node
    low, middle, high = values[[len(values) // 4, len(values) // 2, 3 * len(values) // 4]].tolist()
    # Whole numbers that large are ids or time stamps, which are refused. Under 1e-12 is rounding.
    is_measured = (values % 1).any() and high - low > 1e-12 * abs(middle)
    if is_measured and high - low < FEWEST_STEPS * 2.0**-23 * abs(middle):
        node, values = ["sub", node, ["number", middle]], values - middle
    exponent = int(np.frexp(np.median(np.abs(values)))[1])
    return (
        ["mul", node, ["number", 2.0**-exponent]]
        if LARGEST_EXPONENT < abs(exponent) < 1000
        else node
    )
