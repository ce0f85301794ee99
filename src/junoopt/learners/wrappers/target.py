"""Target transforms. The model undoes them, so it predicts in the target's own units."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, thinned
from junoopt.learners.robust import EVENTS_TO_JUDGE, explains_the_spread, soft_log_if_steep
from junoopt.learners.wrappers.weights import check_totals, of_mean_size_one
from junoopt.runtime.expressions import Formula, Node
from junoopt.runtime.parts import predict_parts


def is_automatic(learner: Learner, job: Job) -> bool:
    """A user's own loss says what to learn, so nothing is decided for them."""
    return learner.transform == "auto" and job.loss is None


def transform_target(inner: Fitter, learner: Learner, job: Job) -> Fit:
    if learner.transform == "log":
        _check_positive(job)
        return fit_logarithm(inner, job)
    if not is_automatic(learner, job):
        return inner(job)
    target, weight = job.train.target, job.train.weight
    if soft_log := job.remembered("steep", (), lambda: soft_log_if_steep(target[weight != 0])):
        fit = fit_transformed(
            inner, job, soft_log, soft_log.of, soft_log.inverse, has_long_tails=True
        )
        held = thinned(job.validation.take(job.validation.weight != 0), EVENTS_TO_JUDGE)
        prediction = predict_parts(fit.parts, held.inputs, job.threads)
        both = soft_log.of(held.target), soft_log.of(prediction)
        if job.course.settle(lambda: explains_the_spread(*both)):
            return replace(fit, details=fit.details | {"transform": "asinh"})
    return inner(job)


def fit_logarithm(inner: Fitter, job: Job) -> Fit:
    fit = fit_transformed(inner, job, "log", np.log, lambda it: ["exp", it], has_long_tails=True)
    return replace(fit, details=fit.details | {"transform": "log"})


def _check_positive(job: Job) -> None:
    for role, sample in (("training", job.train), ("validation", job.validation)):
        if bad := int((sample.target <= 0).sum()):
            raise InputError(
                f"model.transform: log needs a positive target, but it is zero or less in {bad:,} "
                f"{role} events. Use auto, or leave them out with data.select."
            )


def fit_transformed(
    inner: Fitter,
    job: Job,
    key: object,
    forward: Callable[[np.ndarray], np.ndarray],
    inverse: Callable[[Node], Node],
    **fields: Any,
) -> Fit:
    formula = Formula(inverse(["column", ""]))
    transformed = job.restated(
        key,
        lambda _, sample: replace(sample, target=forward(sample.target)),
        lambda _, prediction: formula({"": prediction}, len(prediction)),
        **fields,
    )
    return inner(transformed).composed(inverse)


def standardise(inner: Fitter, learner: Learner, job: Job) -> Fit:
    """Learners' thresholds are absolute, so a tiny target or weight would give a constant model."""
    check_totals(job)
    mean, scale = 0.0, 1.0
    if learner.takes_standard_target:
        mean, scale = job.remembered("moments", (), lambda: _moments(job.train))

    def standard(_: str, sample: Sample) -> Sample:
        target = np.where(sample.weight != 0, (sample.target - mean) / (scale or 1), 0)
        return replace(sample, target=target, weight=of_mean_size_one(sample.weight))

    fit = inner(job.restated((mean, scale), standard, lambda _, values: mean + scale * values))
    return fit.composed(lambda it: ["add", ["number", mean], ["mul", ["number", scale], it]])


def _moments(sample: Sample) -> tuple[float, float]:
    target, weight = sample.target[sample.weight != 0], sample.weight[sample.weight != 0]
    mean = float(np.average(target, weights=weight))
    return mean, float(np.sqrt(np.average((target - mean) ** 2, weights=np.abs(weight))))
