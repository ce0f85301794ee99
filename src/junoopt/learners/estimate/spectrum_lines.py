"""Targets that take only a few values, as from calibration sources.

A model that can tell the lines apart lowers its error by snapping every event to the nearest one,
which is wrong for any event in between.
"""

from itertools import pairwise

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.estimate.smooth import Ramp, Sum
from junoopt.learners.robust import FEWEST_EVENTS, fences, robust_width

SHARE_IN_LINES = 0.2
LINE_CONTRAST = 4
"""Of the density of targets within σ/10 of an event's, over that within 3 σ."""
RESOLVED_CONTRAST = 1.4
"""The same of estimates within σ: 1 with no gaps between the lines, and 2 if they are apart."""
TELLS_THE_LINE = 0.5
TRACKS_THE_TARGET = 0.9
"""Both are correlations with the target."""
MOST_POINTS = 20
EVENTS_FOR_A_POINT = 20


def has_lines(target: np.ndarray, estimate: np.ndarray) -> bool:
    """Whether many targets lie in peaks that are sharper than the estimate, which resolves them."""
    sigma = robust_width(estimate - target)
    if len(target) < FEWEST_EVENTS or not 0 < 3 * sigma < np.ptp(target):
        return False

    def contrast(values: np.ndarray, reach: float) -> np.ndarray:
        """Around each event, without itself and the few that chance may put there."""
        ordered = np.sort(values)
        near, far = (
            np.searchsorted(ordered, values + each) - np.searchsorted(ordered, values - each)
            for each in (reach, 3 * sigma)
        )
        return (near - 3) / reach / (far / (3 * sigma))

    is_sharp = contrast(target, sigma / 10) > LINE_CONTRAST
    is_resolved = contrast(estimate, sigma) > RESOLVED_CONTRAST
    return bool(np.mean(is_sharp & is_resolved) > SHARE_IN_LINES)


def may_have_lines(target: np.ndarray) -> bool:
    """A quick look before any estimate is made: many targets lie in a sliver of their range."""
    points = np.quantile(target, np.linspace(0.01, 0.99, 99), method="lower")
    steps = np.diff(points)
    return bool(np.mean(steps < steps.max() / 100) > SHARE_IN_LINES)


def calibration(
    target: np.ndarray, line: np.ndarray, residual: np.ndarray, weight: np.ndarray
) -> Sum:
    """Ramps in the straight `line` that take out each spectral line's mean residual. All are logs.

    Events are grouped by their target, so the slope within a line is that between lines.
    """
    width = max(4 * robust_width(residual), np.ptp(target) / MOST_POINTS)
    group = ((target - target.min()) / width).astype(np.intp)
    residual = residual.clip(*fences(residual))
    is_point = np.bincount(group) >= EVENTS_FOR_A_POINT
    totals = np.bincount(group, weight)[is_point]
    places, shifts = (np.bincount(group, weight * it)[is_point] / totals for it in (line, residual))
    if len(places) < 2 or np.diff(places).min() <= 0:
        return Sum([], 0.0, np.zeros(0))
    slopes = np.diff(shifts) / np.diff(places)
    # The outer slopes go on past the outer lines, whose events scatter to both sides.
    knots = [places[0] - width, *places[1:-1], places[-1] + width]
    ramps = [Ramp("", low, high, low) for low, high in pairwise(map(float, knots))]
    start = float(shifts[0] - slopes[0] * width)
    return Sum([(ramp,) for ramp in ramps], start, slopes * np.diff(knots))


def correlations(events: Sample, features: list[str]) -> dict[str, float]:
    """The size of each feature's correlation with the target, with wild values drawn in."""

    def correlation(column: np.ndarray) -> float:
        is_known = ~np.isnan(column)
        if is_known.sum() < len(column) / 2:
            return 0.0
        pair = np.array([column[is_known], events.target[is_known]])
        pair = pair.clip(*np.quantile(pair, [0.01, 0.99], axis=1, keepdims=True))
        return abs(float(np.corrcoef(pair)[0, 1])) if np.ptp(pair, axis=1).all() else 0.0

    return {name: correlation(events.inputs[name]) for name in features}
