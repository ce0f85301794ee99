"""A few wild targets, such as sentinels, would take all of a squared error's attention.

A value far from the others may also be real, and told by the features. So a second model is
trained without those events, and the validation events choose between the two.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, thinned
from junoopt.learners.robust import EVENTS_TO_JUDGE, FEWEST_EVENTS, fences
from junoopt.learners.wrappers.target import is_automatic
from junoopt.runtime.parts import predict_parts

HARMFUL_SHARE = 0.3
"""Of the summed squares."""
LEAST_GAIN = 0.03
"""Of the mean absolute error of the events that are not wild."""


def leave_out_wild_targets(inner: Fitter, learner: Learner, job: Job) -> Fit:
    if not is_automatic(learner, job) or np.count_nonzero(job.train.weight) < FEWEST_EVENTS:
        return inner(job)
    fit = inner(job)
    # The wildest targets spoil every residual, so they go first.
    if wild := job.remembered("wild", (), lambda: _wild_targets(job)):
        fit, job = _better_without(wild, inner, job, fit)
    if not fit.pruned and (wild := job.course.settle(lambda: _wild_residuals(job, fit))):
        fit, job = _better_without(wild, inner, job, fit)
    return fit


def _wild_targets(job: Job) -> dict[str, np.ndarray] | None:
    return _wild(job, list(job.samples.values()), lambda sample: sample.target)


def _wild_residuals(job: Job, fit: Fit) -> dict[str, np.ndarray] | None:
    some = job.remembered("thinned", (), lambda: thinned(job.train, EVENTS_TO_JUDGE))
    return _wild(job, [some], lambda sample: _residuals(fit, sample, job.threads))


def _wild(
    job: Job, judged: list[Sample], values_of: Callable[[Sample], np.ndarray]
) -> dict[str, np.ndarray] | None:
    """For each role, the events whose values are far out, if they do harm in those `judged`."""
    weight = np.abs(np.concatenate([sample.weight for sample in judged]))
    values = np.concatenate([values_of(sample) for sample in judged])[weight > 0]
    if not len(values):
        return None
    limits = fences(values)
    squares = weight[weight > 0] / weight.max() * (values - np.median(values)) ** 2
    if not squares[limits.exclude(values)].sum() > HARMFUL_SHARE * squares.sum():
        return None
    return {
        role: limits.exclude(values_of(sample)) & (sample.weight != 0)
        for role, sample in job.samples.items()
    }


def _residuals(fit: Fit, sample: Sample, threads: int) -> np.ndarray:
    return sample.target - predict_parts(fit.parts, sample.inputs, threads)


def _better_without(
    wild: dict[str, np.ndarray], inner: Fitter, job: Job, fit: Fit
) -> tuple[Fit, Job]:
    """The better model, and its job."""
    tame = replace(job, cache=None).restated(
        (), lambda role, sample: replace(sample, weight=sample.weight * ~wild[role])
    )
    if not all(sample.weight.sum() > 0 for sample in tame.samples.values()):
        return fit, job
    second = inner(tame)
    before, after = (
        np.abs(_residuals(each, job.validation, job.threads)) for each in (fit, second)
    )
    gain = (np.abs(job.validation.weight) * (before - after)).sum()
    least = LEAST_GAIN * (np.abs(tame.validation.weight) * after).sum()
    if not job.course.settle(lambda: gain > least):
        return fit, job
    left_out = fit.details.get("wild_targets", 0) + int(wild["train"].sum())
    return replace(second, details=second.details | {"wild_targets": left_out}), tame
