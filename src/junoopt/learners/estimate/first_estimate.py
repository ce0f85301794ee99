"""The first estimate of `relative_to`: a straight line, times a smooth correction."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.estimate.correction import fit_correction
from junoopt.learners.estimate.line import ANY_VALUE, Line, fit_line, variance
from junoopt.learners.estimate.range_ends import is_inside
from junoopt.learners.estimate.spectrum_lines import (
    TELLS_THE_LINE,
    calibration,
    correlations,
    has_lines,
)
from junoopt.learners.fitting import Job, one_blas_thread, thinned
from junoopt.learners.robust import EVENTS_TO_JUDGE, explains_the_spread, soft_log_if_steep
from junoopt.runtime.expressions import Formula, Node

EVENTS_TO_FIT = 400_000
BLOCK_ROWS = 16_384


@dataclass
class Estimate:
    node: Node
    line: Line
    values: dict[str, np.ndarray]
    """For each event of each role; NaN where the column is missing or wild."""
    precision: dict[str, np.ndarray]
    """The weight of each event's relative error; 0 for one that must not be learnt from."""
    features: list[str]
    """Those that may be learnt from."""
    gains: dict[str, float]
    """The fall in mean square relative error that each column brought."""
    details: dict[str, Any]


def first_estimate(job: Job, column: str, is_smooth: bool, adapts: bool) -> Estimate:
    """If it `adapts`, it sees to steep spectra, lines and wild values of the column."""
    events = _usable(job.train, "training", job, column)
    line = fit_line(events, column, adapts and soft_log_if_steep(events.target) is not None)
    if line.is_steep and not explains_the_spread(*np.log([events.target, line.values(events)])):
        line = fit_line(events, column, is_steep=False)
    if not adapts:
        line = line._replace(column_values=ANY_VALUE)
    events, held = (
        _tame(events, line),
        _tame(_usable(job.validation, "validation", job, column), line),
    )
    some = thinned(events, EVENTS_TO_JUDGE)
    features = job.features
    details: dict[str, Any] = {}
    if is_lines := adapts and has_lines(np.log(some.target), np.log(line.values(some))):
        known = correlations(some, features)
        features = [name for name in features if known[name] < TELLS_THE_LINE and name != column]
        details["features_that_tell_the_line"] = [it for it in job.features if it not in features]

    straight = line.values(events)
    weight = np.abs(events.weight) * line.precision(straight)
    spreads = [variance(np.log(events.target / each), weight) for each in (1, straight)]
    node, gains, ends = line.node, {}, []
    if is_smooth:
        usable = replace(job.on_events(events, held), features=features)
        with one_blas_thread():
            correction = fit_correction(usable, line, is_lines)
        node, gains, ends = ["mul", node, correction.factor], correction.gains, correction.ends
        details["smooth_terms"] = correction.terms
    if is_lines:
        shift = calibration(
            np.log(events.target),
            np.log(straight),
            np.log(events.target / _evaluate(node, events)),
            weight,
        )
        node = ["mul", node, ["exp", shift.node({"": ["log", line.node]})]]
    gains[column] = gains.get(column, 0.0) + max(spreads[0] - spreads[1], 0)
    values, precision = {}, {}
    for role, sample in job.samples.items():
        is_wild = line.column_values.exclude(sample.inputs[column])
        values[role] = estimate = np.where(is_wild, np.nan, _evaluate(node, sample))
        is_known = ~np.isnan(estimate)
        is_learnt = is_known & is_inside(ends, np.log(estimate))
        precision[role] = np.where(
            is_learnt if is_learnt.any() else is_known, line.precision(estimate), 0
        )
        details.setdefault("events_at_ends", int(is_known.sum() - is_learnt.sum()))
    return Estimate(node, line, values, precision, features, gains, details)


def _tame(sample: Sample, line: Line) -> Sample:
    is_wild = line.column_values.exclude(sample.inputs[line.column])
    is_wild |= line.targets.exclude(sample.target)
    return sample if is_wild.all() else _only(sample, ~is_wild)


def _usable(sample: Sample, role: str, job: Job, column: str) -> Sample:
    is_usable = np.isfinite(sample.inputs[column]) & (sample.weight != 0)
    if not sample.weight[is_usable].sum() > 0:
        raise InputError(f"model.relative_to: {column} is missing in the {role} events")
    needed = {name: sample.inputs[name] for name in [*job.features, column]}
    return thinned(_only(replace(sample, inputs=needed, spectators={}), is_usable), EVENTS_TO_FIT)


def _only(sample: Sample, is_kept: np.ndarray) -> Sample:
    return sample if is_kept.all() else sample.take(is_kept)


def _evaluate(node: Node, sample: Sample) -> np.ndarray:
    """In blocks that stay in the processor's cache."""
    formula, starts = Formula(node), range(0, len(sample), BLOCK_ROWS)
    blocks = (sample.take(slice(start, start + BLOCK_ROWS)) for start in starts)
    return np.concatenate([formula(block.inputs, len(block)) for block in blocks], dtype=float)
