"""Measures of shape that a few wild values do not move, and that no unit or offset changes."""

from typing import NamedTuple

import numpy as np

from junoopt.runtime.expressions import Node

TAIL = 0.025
"""The bulk is what lies between these shares of the events at either end."""
FAR_OUT = 2
"""In widths of the bulk, beyond its end: 9.8 σ for a Gaussian."""
STEEP = 4
"""Upper over lower half of the bulk: 4.5 for an exponential, 9 for two log-uniform decades."""
PEAKED = 8
"""The bulk over its central half: 2.9 for a Gaussian, 12.7 for a Breit-Wigner."""
FEWEST_EVENTS = 100
EVENTS_TO_JUDGE = 10_000
"""A shape is judged from between this few and this many events."""


def robust_width(values: np.ndarray) -> float:
    """σ, if the values are Gaussian."""
    return float(1.4826 * np.median(np.abs(values - np.median(values))))


def explains_the_spread(target: np.ndarray, estimate: np.ndarray) -> bool:
    """Half the variance of a steep target, transformed. If not, its long tail is mostly noise, and
    learning the logarithm would pull predictions far below the mean.
    """
    return len(target) > 0 and robust_width(estimate - target) < robust_width(target) / 2**0.5


class Fences(NamedTuple):
    low: float
    high: float

    def exclude(self, values: np.ndarray) -> np.ndarray:
        return (values < self.low) | (values > self.high)


def fences(values: np.ndarray) -> Fences:
    """Beyond these, a value is far out of the bulk."""
    low, high = np.quantile(values, [TAIL, 1 - TAIL]).tolist()
    reach = FAR_OUT * (high - low) or np.inf
    return Fences(low - reach, high + reach)


class SoftLog(NamedTuple):
    """asinh((value - origin) / scale): a logarithm that takes values on both sides of 0."""

    origin: float
    scale: float

    def of(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.origin) / self.scale)

    def inverse(self, node: Node) -> Node:
        return ["add", ["number", self.origin], ["mul", ["number", self.scale], ["sinh", node]]]


def soft_log_if_steep(values: np.ndarray) -> SoftLog | None:
    """The transform that evens out values which span decades, in one tail or in both."""
    if len(values) < FEWEST_EVENTS:
        return None
    shares = [TAIL, (TAIL + 0.5) / 2, 0.5, (1.5 - TAIL) / 2, 1 - TAIL]
    points = np.quantile(values, shares).tolist()
    if len(set(points)) < len(points):
        return None  # a quarter of the events share a value, which no transform spreads
    low, lower, median, upper, high = points
    for end, quartile, far_end in ((low, lower, high), (high, upper, low)):
        near, half = quartile - end, median - end
        if (far_end - median) / half > STEEP:
            # From this origin, the end, the quartile and the median are in geometric progression.
            offset = half * min(1, (near / half) ** 2 / max(1 - 2 * near / half, 1e-9))
            return SoftLog(end - offset, abs(offset) / 4)
    if high - low > PEAKED * (upper - lower):
        distances = np.abs(values - median)
        return SoftLog(median, float(np.quantile(distances[distances > 0], 0.1)))
    return None
