"""The first estimate of `relative_to`: a straight line, times a smooth correction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.correction import fit_correction
from junoopt.learners.fitting import Job, one_blas_thread, thinned
from junoopt.learners.range_ends import is_inside
from junoopt.runtime.expressions import Formula, Node

EVENTS_TO_FIT = 400_000
LINE_PASSES = 3
BLOCK_ROWS = 16_384


@dataclass
class Estimate:
    node: Node
    train: np.ndarray
    """For each training event; NaN where the column is missing."""
    validation: np.ndarray
    is_taught: np.ndarray
    """The training events that the trees may learn from."""
    gains: dict[str, float]
    """The fall in mean square relative error that each column brought."""
    details: dict[str, Any]


def first_estimate(job: Job, column: str, is_smooth: bool) -> Estimate:
    cache = {} if job.cache is None else job.cache
    key = column, is_smooth, list(job.features), job.seed
    if cache.get("estimate", [None])[0] != key:
        with one_blas_thread():
            cache["estimate"] = key, _fit(job, column, is_smooth)
    return cache["estimate"][1]


def _fit(job: Job, column: str, is_smooth: bool) -> Estimate:
    events = _usable(job.train, "training", job, column)
    usable = replace(
        job, train=events, validation=_usable(job.validation, "validation", job, column)
    )
    node = _line(events, column)
    line = _evaluate(node, events)
    weight = np.abs(events.weight) * line
    spreads = [_variance(np.log(events.target / each), weight) for each in (1, line)]
    gains: dict[str, float] = {}
    details, ends = {}, []
    if is_smooth:
        correction = fit_correction(usable, column, node)
        node, gains, ends = ["mul", node, correction.factor], correction.gains, correction.ends
        details["smooth_terms"] = correction.terms
    gains[column] = gains.get(column, 0.0) + max(spreads[0] - spreads[1], 0)
    train = _evaluate(node, job.train)
    is_known = np.isfinite(train)
    is_taught = is_known & is_inside(ends, np.log(train))
    details["events_at_ends"] = int(is_known.sum() - is_taught.sum())
    return Estimate(node, train, _evaluate(node, job.validation), is_taught, gains, details)


def _usable(sample: Sample, role: str, job: Job, column: str) -> Sample:
    if bad := int((sample.target <= 0).sum()):
        raise InputError(
            f"model.relative_to needs a positive target, but it is zero or less in {bad:,} "
            f"{role} events. Set it to null, or leave them out with data.select."
        )
    is_usable = np.isfinite(sample.inputs[column]) & (sample.weight != 0)
    if not sample.weight[is_usable].sum() > 0:
        raise InputError(f"model.relative_to: {column} is missing in the {role} events")
    needed = {name: sample.inputs[name] for name in [*job.features, column]}
    events = Sample(needed, sample.target, sample.weight)
    return thinned(events, EVENTS_TO_FIT, job.seed, None if is_usable.all() else is_usable)


def _line(events: Sample, column: str) -> Node:
    """Weighted as for a count, whose variance grows with its expected value."""
    x, y = events.inputs[column].astype(float), events.target
    floor = float(y.min()) / 2
    expected = y
    for _ in range(LINE_PASSES):
        weight = np.abs(events.weight) / expected
        x_mean, y_mean = np.average(x, weights=weight), np.average(y, weights=weight)
        covariance = np.average((x - x_mean) * (y - y_mean), weights=weight)
        slope = float(covariance / _variance(x, weight)) if np.ptp(x) else 0.0
        intercept = float(y_mean - slope * x_mean)
        expected = np.maximum(intercept + slope * x, 2 * floor)
    line = ["add", ["number", intercept], ["mul", ["number", slope], ["column", column]]]
    return ["max", line, ["number", floor]]


def _variance(values: np.ndarray, weight: np.ndarray) -> float:
    return float(np.average((values - np.average(values, weights=weight)) ** 2, weights=weight))


def _evaluate(node: Node, sample: Sample) -> np.ndarray:
    """In blocks that stay in the processor's cache."""
    formula, starts = Formula(node), range(0, len(sample), BLOCK_ROWS)
    blocks = (sample.take(slice(start, start + BLOCK_ROWS)) for start in starts)
    return np.concatenate([formula(block.inputs, len(block)) for block in blocks], dtype=float)
