"""Weights over many decades, as of a steep spectrum, would leave the light regions unlearnt.

Dividing the weights by any function of the features leaves the best prediction as it is. So they
are divided by a smooth fit to their own size, which shares the learner's attention among regions.
"""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, thinned
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.robust import EVENTS_TO_JUDGE, FEWEST_EVENTS
from junoopt.learners.wrappers.target import is_automatic, standardise
from junoopt.learners.wrappers.weights import of_mean_size_one
from junoopt.runtime.parts import predict_parts

HARMLESS_SPAN = np.log(100)
KEPT_SPAN = np.log(10)
"""Heavy regions count most in the scores, so they keep this much of their lead."""
EVENTS_TO_FIT = 50_000


def even_out_weights(inner: Fitter, learner: Learner, job: Job) -> Fit:
    if not is_automatic(learner, job):
        return inner(job)
    key = "even", list(job.features)
    factors = job.remembered("weight factors", key, lambda: _factors(job))
    if factors is None:
        return inner(job)

    def evened(role: str, sample: Sample) -> Sample:
        return replace(sample, weight=of_mean_size_one(sample.weight * factors[role]))

    fit = inner(job.restated(key, evened))
    return replace(fit, details=fit.details | {"evened_weights": True})


def _factors(job: Job) -> dict[str, np.ndarray] | None:
    sizes = np.abs(job.train.weight[job.train.weight != 0])
    if len(sizes) < FEWEST_EVENTS or sizes.min() == sizes.max() or not job.validation.weight.any():
        return None
    if _span(np.log(sizes)) < HARMLESS_SPAN:
        return None
    train, validation = (
        _log_sizes(thinned(sample, most))
        for sample, most in ((job.train, EVENTS_TO_FIT), (job.validation, EVENTS_TO_JUDGE))
    )
    quick = XGBoost(max_depth=3, n_estimators=40, learning_rate=0.3, early_stopping_rounds=3)
    own = Job("regression", job.features, train, validation, threads=job.threads)
    parts = standardise(quick.fit, quick, own).parts
    fitted = {
        role: predict_parts(parts, it.inputs, job.threads) for role, it in job.samples.items()
    }
    if (span := _span(fitted["train"])) < 1.5 * KEPT_SPAN:
        return None
    middle = np.median(fitted["train"])
    return {role: np.exp((middle - it) * (1 - KEPT_SPAN / span)) for role, it in fitted.items()}


def _span(values: np.ndarray) -> float:
    return float(np.ptp(np.quantile(values, [0.01, 0.99])))


def _log_sizes(sample: Sample) -> Sample:
    sample = sample.take(sample.weight != 0)
    return replace(sample, target=np.log(np.abs(sample.weight)), weight=np.ones(len(sample)))
