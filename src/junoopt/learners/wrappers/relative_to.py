"""`relative_to`: learn the target over a first estimate of it."""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample, concatenate
from junoopt.learners.base import Learner
from junoopt.learners.estimate import spectrum_lines
from junoopt.learners.estimate.first_estimate import Estimate, first_estimate
from junoopt.learners.estimate.line import ANY_VALUE, Line, fit_line, variance
from junoopt.learners.estimate.recalibration import recalibrated
from junoopt.learners.fitting import Fit, Fitter, Job, thinned
from junoopt.learners.robust import EVENTS_TO_JUDGE
from junoopt.learners.wrappers.target import fit_logarithm, fit_transformed, is_automatic
from junoopt.runtime.expressions import Node

FEWEST_PLAIN_EVENTS = 2000
PLAIN_EVENTS_FOR_A_WILD_ONE = 20


def relative_to(inner: Fitter, learner: Learner, job: Job) -> Fit:
    if named := learner.estimate_column(job.targets[0] if job.targets else ""):
        return _fit_relative(inner, learner, named, job, is_named=True)
    if not is_automatic(learner, job) or learner.is_constrained:
        return inner(job)
    # Only a first estimate keeps a model from snapping to the lines of a target that has them.
    column = job.remembered("lines", list(job.features), lambda: _column_for_lines(job))
    if column is None:
        return inner(job)
    fit = _fit_relative(inner, learner, column, job, is_named=False)
    return replace(fit, details=fit.details | {"relative_to": column})


def _shift(job: Job) -> float:
    """What makes every target positive. It is so large that a ratio is then nearly a difference."""
    targets = np.concatenate([job.train.target, job.validation.target])
    return 0.0 if targets.min() > 0 else float(3 * (np.ptp(targets) or 1) - targets.min())


def _column_for_lines(job: Job) -> str | None:
    """The feature that best resolves the target's lines."""
    events = thinned(job.train, EVENTS_TO_JUDGE)
    if not job.features or not spectrum_lines.may_have_lines(events.target):
        return None
    correlations = spectrum_lines.correlations(events, job.features)
    column = max(correlations, key=correlations.__getitem__)
    if correlations[column] < spectrum_lines.TRACKS_THE_TARGET:
        return None
    events = events.take(~np.isnan(events.inputs[column]) & (events.weight != 0))
    events = replace(events, target=events.target + _shift(job))
    estimate = fit_line(events, column, is_steep=False).values(events)
    has_lines = spectrum_lines.has_lines(np.log(events.target), np.log(estimate))
    return column if has_lines else None


def _fit_relative(inner: Fitter, learner: Learner, column: str, job: Job, is_named: bool) -> Fit:
    if shift := _shift(job):
        return fit_transformed(
            lambda shifted: _fit_relative(inner, learner, column, shifted, is_named),
            job,
            ("shifted", shift),
            lambda target: target + shift,
            lambda node: ["sub", node, ["number", shift]],
        )
    is_smooth = learner.first_estimate == "smooth"
    corrects_afterwards = is_smooth and bool(learner.map_name)
    options = column, is_smooth and not corrects_afterwards, learner.transform != "none"
    key = options, list(job.features)
    first = job.remembered("estimate", key, lambda: first_estimate(job, *options))

    def ratios(role: str, sample: Sample) -> Sample:
        weight = sample.weight * first.precision[role]
        ratio = np.where(weight != 0, sample.target / first.values[role], 1)
        return replace(sample, target=ratio, weight=weight)

    relative = job.restated(
        key,
        ratios,
        lambda role, ratio: first.values[role] * ratio,
        features=first.features,
        has_first_estimate=True,
    )
    takes_log = first.line.is_steep and is_automatic(learner, job)
    fit = fit_logarithm(inner, relative) if takes_log else inner(relative)
    fit = fit.composed(lambda ratio: ["mul", first.node, ratio], **first.details)
    fit = recalibrated(fit, job) if corrects_afterwards else fit
    # A learner's gains are sums of squares over events, of a target of variance 1.
    weight = np.abs(relative.train.weight)
    unit = int(np.count_nonzero(weight)) / (variance(relative.train.target, weight) or 1)
    ranking = {
        name: fit.ranking.get(name, 0.0) + unit * first.gains.get(name, 0.0)
        for name in job.features
    }
    fit = replace(fit, ranking=ranking)
    return _with_plain_part(inner, job, column, first, fit, serves_missing=not is_named)


def _with_plain_part(
    inner: Fitter, job: Job, column: str, first: Estimate, fit: Fit, serves_missing: bool
) -> Fit:
    """Where the column is wild, as when saturated, a model of the plain target takes over.

    So it does where a column is missing that the user did not name.
    """
    is_wild = {
        role: np.isnan(first.values[role]) & (serves_missing | ~np.isnan(sample.inputs[column]))
        for role, sample in job.samples.items()
    }
    count = sum(int(each.sum()) for each in is_wild.values())
    if not (count or serves_missing):
        return fit
    most = max(FEWEST_PLAIN_EVENTS, PLAIN_EVENTS_FOR_A_WILD_ONE * count)
    train, validation = (
        concatenate([sample.take(is_wild[role]), thinned(sample.take(~is_wild[role]), most)])
        for role, sample in job.samples.items()
    )
    value: Node = ["column", column]
    low, high = _fences(job, first.line)
    when: Node = ["or", ["lt", value, ["number", low]], ["gt", value, ["number", high]]]
    plain = inner(job.on_events(train, validation))
    plain = plain.only_where(["alt", when, ["number", int(serves_missing)]])
    details = fit.details | {"wild_in_column": int(is_wild["train"].sum())}
    return replace(fit, parts=plain.parts + fit.parts, details=details)


def _fences(job: Job, line: Line) -> tuple[float, float]:
    """On a side where no wild value was seen, the line goes on for ever."""
    values = np.concatenate([sample.inputs[line.column] for sample in job.samples.values()])
    low, high = line.column_values
    return (
        low if (values < low).any() else ANY_VALUE.low,
        high if (values > high).any() else ANY_VALUE.high,
    )
