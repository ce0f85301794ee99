"""Ends of the training range, and how to keep a model from learning them.

A model that knows that few targets lie beyond an end pulls its predictions inward there. That
says something of the sample, and nothing of the detector.

Targets and estimates are logarithms here, so their differences are relative errors.
"""

from typing import NamedTuple

import numpy as np

from junoopt.learners.estimate.smooth import Ramp, Sum
from junoopt.learners.robust import robust_width

STRAY_SHARE = 0.002
"""The end is put past this share of the events, as a few may lie beyond it."""
ZONE_SIGMAS = 2.5
"""The zone that feels an end reaches this many resolutions inward."""
FEWEST_EVENTS = 20
LARGEST_SHARE = 0.1
"""A zone may take this much of the events, and of the range."""
RAMP_INWARD, RAMP_OUTWARD = 4, 1.5
"""In zones from the end: where the calibration of an end starts, and where it stops growing."""


class End(NamedTuple):
    place: float
    """In log(target)."""
    inner: float
    """The other edge of its zone."""

    def depth(self, values: np.ndarray) -> np.ndarray:
        """In zones: 0 at the end, 1 at `inner`, and negative outside the range."""
        return (values - self.place) / (self.inner - self.place)


def sharp_ends(target: np.ndarray, estimate: np.ndarray) -> list[End]:
    """The ends at which the events stop abruptly, on the scale of the resolution there."""
    order = np.argsort(target)
    ends = []
    for inward, rows in ((1, order), (-1, order[::-1])):
        outermost = rows[: max(FEWEST_EVENTS, len(rows) // 40)]
        zone = ZONE_SIGMAS * robust_width(estimate[outermost] - target[outermost])
        strays = int(STRAY_SHARE * len(rows))
        if zone < 1e-6 or strays + FEWEST_EVENTS > LARGEST_SHARE * len(rows):
            continue
        place = float(target[rows[strays]])
        # Where a spectrum fades out, the zone widens until it holds enough events to calibrate.
        zone = max(zone, abs(float(target[rows[strays + FEWEST_EVENTS]]) - place))
        if zone > LARGEST_SHARE * np.ptp(target):
            continue
        end = End(place, place + inward * zone)
        depth = end.depth(target)
        # A long tail has more events beyond half a zone outside than from there to `inner`.
        within, beyond = ((depth > -0.5) & (depth < 1)).sum(), (depth <= -0.5).sum()
        left_out = max(within, (end.depth(estimate) <= 1).sum())
        if within >= beyond and left_out <= LARGEST_SHARE * len(target):
            ends.append(end)
    return ends


def is_inside(ends: list[End], estimate: np.ndarray) -> np.ndarray:
    """The events to learn from. Choosing by estimate, not by target, biases nothing."""
    inside = np.ones(len(estimate), bool)
    for end in ends:
        inside &= end.depth(estimate) > 1
    return inside


def bias_ramp(
    end: End, target: np.ndarray, line: np.ndarray, residual: np.ndarray, weight: np.ndarray
) -> Sum | None:
    """A squared ramp in the line that takes out the bias of events whose target is near the end.

    They were not learnt from, so a bend in the response there was missed. Picking them by their
    target, and asking only that their mean residual be zero, calibrates without piling up.
    """
    zone = end.inner - end.place
    start, stop = end.place + RAMP_INWARD * zone, end.place - RAMP_OUTWARD * zone
    ramp = Ramp("", min(start, stop), max(start, stop), start)
    by_target, by_line = (ramp.values({"": each}) ** 2 for each in (target, line))
    picked = weight * by_target
    response, bias = picked @ by_line, picked @ residual
    error = np.linalg.norm(picked * residual)
    # A line that cannot tell these events from others would spread the ramp over all of them.
    if abs(bias) <= error or abs(response) <= abs(picked @ by_target) / 2:
        return None
    # As James and Stein would, it trusts a bias less the nearer that is to its error.
    return Sum([(ramp, ramp)], 0.0, np.array([bias / response * (1 - (error / bias) ** 2)]))
