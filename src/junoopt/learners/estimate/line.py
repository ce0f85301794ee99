"""A straight line from a column to a positive target, which wild values in either do not move."""

from typing import NamedTuple

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.binning import LARGEST
from junoopt.learners.robust import Fences, robust_width
from junoopt.runtime.expressions import Node

PASSES = 3
OUTLIER_SIGMAS = 8
SMALLEST_OUTLIER = 0.5
"""In log(target / line). Closer events may be a bend in the response, which the line must span."""
ANY_VALUE = Fences(-float(LARGEST), float(LARGEST))


class Line(NamedTuple):
    column: str
    intercept: float
    slope: float
    is_steep: bool
    targets: Fences
    """From half the lowest to twice the highest target of the events that follow the line."""
    column_values: Fences = ANY_VALUE
    """Beyond these the line is well outside `targets`, and no training event follows it."""

    @property
    def floor(self) -> float:
        return self.targets.low

    @property
    def node(self) -> Node:
        product = ["mul", ["number", self.slope], ["column", self.column]]
        return ["max", ["add", ["number", self.intercept], product], ["number", self.floor]]

    def values(self, events: Sample) -> np.ndarray:
        column = events.inputs[self.column].astype(float)
        return np.maximum(self.intercept + self.slope * column, self.floor)

    def precision(self, estimate: np.ndarray) -> np.ndarray:
        """The weight of a relative error: as for a count, or equal if the target spans decades."""
        return np.ones_like(estimate) if self.is_steep else estimate


def fit_line(events: Sample, column: str, is_steep: bool) -> Line:
    """Each of the events has a value in the column, and a weight."""
    x, y = events.inputs[column].astype(float), events.target
    start = _through_quartiles(x, y) or _least_squares(x, y, np.abs(events.weight))
    line = Line(column, *start, is_steep, _around(y))
    for _ in range(PASSES):
        expected = line.values(events)
        residual = np.log(y / expected)
        limit = max(OUTLIER_SIGMAS * robust_width(residual), SMALLEST_OUTLIER)
        follows = np.abs(residual - np.median(residual)) <= limit
        expected = np.maximum(expected, 2 * line.floor)
        weight = np.abs(events.weight) * line.precision(expected) / expected**2
        coefficients = _least_squares(x[follows], y[follows], weight[follows])
        line = Line(column, *coefficients, is_steep, _around(y[follows]))
    if not line.slope:
        return line
    beyond = (np.array([line.floor / 2, line.targets.high]) - line.intercept) / line.slope
    ends = np.clip([*beyond, x[follows].min(), x[follows].max()], *ANY_VALUE).astype(np.float32)
    return line._replace(column_values=Fences(float(ends.min()), float(ends.max())))


def _around(target: np.ndarray) -> Fences:
    return Fences(float(target.min()) / 2, float(target.max()) * 2)


def _through_quartiles(x: np.ndarray, y: np.ndarray) -> tuple[float, float] | None:
    (x_low, x_middle, x_high), (y_low, y_middle, y_high) = (
        np.quantile(each, [0.25, 0.5, 0.75]).tolist() for each in (x, y)
    )
    if x_low == x_high or y_low == y_high:
        return None
    if np.mean(np.sign(x - x_middle) * np.sign(y - y_middle)) < 0:
        x_low, x_high = x_high, x_low
    slope = (y_high - y_low) / (x_high - x_low)
    return y_low - slope * x_low, slope


def _least_squares(x: np.ndarray, y: np.ndarray, weight: np.ndarray) -> tuple[float, float]:
    x_mean, y_mean = np.average(x, weights=weight), np.average(y, weights=weight)
    covariance = np.average((x - x_mean) * (y - y_mean), weights=weight)
    slope = float(covariance / variance(x, weight)) if np.ptp(x) else 0.0
    return float(y_mean - slope * x_mean), slope


def variance(values: np.ndarray, weight: np.ndarray) -> float:
    return float(np.average((values - np.average(values, weights=weight)) ** 2, weights=weight))
