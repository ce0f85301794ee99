"""The quantiles of a model's error, as functions of the features and of its prediction.

Small boosted models learn from the training events how large the error is, and where each quantile
lies in units of that size. A model does better on those events than on others, so the validation
events, which are too few to learn all that from, then set each quantile's level.
"""

from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.fitting import Fit, Job, random_order
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.quantiles.calibration import calibrated, signed_quantile
from junoopt.learners.wrappers.weights import check_totals, of_mean_size_one
from junoopt.metrics.weighted import quantiles
from junoopt.runtime.expressions import Node
from junoopt.runtime.forest import Forest, side_by_side
from junoopt.runtime.parts import Part, predict_parts

PREDICTED = "\0predicted"
LEAST_TRAINING_ERROR = 0.3
"""Of the validation events' error. Below it, the model has learnt its training events by heart."""
LARGEST_PULL = 4
"""In sizes. An error beyond it says no more of the size than one at it."""
SIGMA = 1.25
"""Of a Gaussian error, in units of its mean size."""
SIZE_TREES = XGBoost(
    max_depth=4, learning_rate=0.15, min_child_weight=30, early_stopping_rounds=10, n_estimators=500
)
SHAPE_TREES = SIZE_TREES.model_copy(update={"max_depth": 3, "min_child_weight": 100})
Values = dict[str, np.ndarray]
"""For the events of each role."""


def fit_error_quantiles(shares: list[float], job: Job) -> Fit:
    """The job's target is the error. The part has an output for each share."""
    job = _with_honest_errors(job)
    check_totals(job)
    # Each role's errors are in a unit of their own, as only their shape is to be learnt.
    units = {role: _typical_size(sample) for role, sample in job.samples.items()}
    errors = {role: sample.target / units[role] for role, sample in job.samples.items()}
    forest, log_size = _boosted(SIZE_TREES, job, errors, _size_gradient)
    pulls = {role: errors[role] / np.exp(log_size[role]) for role in errors}
    size: Node = ["mul", ["number", units["validation"]], ["exp", ["score", 0]]]
    variables = [
        (["score", 0], log_size["validation"]),
        (["column", PREDICTED], job.validation.inputs[PREDICTED]),
    ]
    forests, outputs = [forest], {}
    for number, share in enumerate(shares, 1):
        density = NormalDist().pdf(NormalDist().inv_cdf(share)) / SIGMA
        forest, shape = _shape(job, pulls, share, density)
        left = pulls["validation"] - shape["validation"]
        level = calibrated(left, job.validation.weight, variables, share, density)
        forests.append(forest)
        outputs[str(share)] = ["mul", size, ["add", ["score", number], level]]
    return Fit([Part(side_by_side(forests), job.inputs, outputs)], {})


def _with_honest_errors(job: Job) -> Job:
    train, validation = job.samples.values()
    if _mean_size(train) < LEAST_TRAINING_ERROR * _mean_size(validation):
        train, validation = map(validation.take, np.array_split(random_order(validation), 2))
    train, validation = (
        replace(it, weight=of_mean_size_one(it.weight)) for it in (train, validation)
    )
    return replace(job.on_events(train, validation), cache={}, has_long_tails=True)


def _mean_size(sample: Sample) -> float:
    """Of the errors. The largest count for no more than the tenth that is next to them."""
    sizes = np.abs(sample.target)
    most = quantiles(sizes, sample.weight, 0.9) or np.inf
    return float(np.average(np.minimum(sizes, most), weights=np.abs(sample.weight)))


def _typical_size(sample: Sample) -> float:
    return float(quantiles(np.abs(sample.target), sample.weight, 0.58)) or _mean_size(sample) or 1


def _size_gradient(error: np.ndarray, log_size: np.ndarray) -> np.ndarray:
    return 1 - np.minimum(np.abs(error) * np.exp(-log_size), LARGEST_PULL)


def _shape(job: Job, pulls: Values, share: float, density: float) -> tuple[Forest, Values]:
    """How far the quantile of the pulls lies from that of all events."""
    centred = {
        role: pulls[role] - signed_quantile(pulls[role], sample.weight, share)
        for role, sample in job.samples.items()
    }
    return _boosted(SHAPE_TREES, job, centred, lambda pull, at: ((pull < at) - share) / density)


def _boosted(
    trees: XGBoost,
    job: Job,
    targets: Values,
    gradient: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> tuple[Forest, Values]:
    """All these fits share the job's binned events."""
    samples = {role: replace(it, target=targets[role]) for role, it in job.samples.items()}
    parts = trees.fit(
        replace(job, **samples, loss=lambda *both: (gradient(*both), np.ones(1)))
    ).parts
    forest = parts[0].model
    assert isinstance(forest, Forest)
    return forest, {
        role: predict_parts(parts, it.inputs, job.threads) for role, it in samples.items()
    }
