"""The quantiles of a model's error, as functions of the features and of its prediction.

Small boosted models learn from the training events how large the error is, and where each quantile
lies in units of that size. A model does better on those events than on others, so the validation
events, which are too few to learn all that from, then set each quantile's level.
"""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.estimate.smooth import Ramp, Sum, Term
from junoopt.learners.fitting import Fit, Job
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.quantiles.calibration import calibrated, signed_quantile
from junoopt.learners.wrappers.weights import check_totals, of_mean_size_one
from junoopt.metrics.weighted import bin_numbers, quantiles
from junoopt.runtime.expressions import Node
from junoopt.runtime.forest import Forest, side_by_side
from junoopt.runtime.parts import Part, predict_parts

PREDICTED, LOG_SIZE = "\0predicted", "\0size"
LEADING_FEATURES = 2
"""Trees fall short in these features' tails, so the levels may vary with them."""
CORNER_SHARES = (0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.85, 0.94, 0.98)
EVENTS_FOR_A_CORNER = 300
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
    check_totals(job)
    samples = (replace(it, weight=of_mean_size_one(it.weight)) for it in job.samples.values())
    job = replace(job.on_events(*samples), cache={}, has_long_tails=True)
    trend = _log_size_against_prediction(job.train)
    flattened = {
        role: replace(it, target=it.target / np.exp(trend.values(_predicted(it))))
        for role, it in job.samples.items()
    }
    # Each role's errors are in a unit of their own, as only their shape is to be learnt.
    units = {role: _typical_size(sample) for role, sample in flattened.items()}
    errors = {role: sample.target / units[role] for role, sample in flattened.items()}
    forest, log_size = _boosted(SIZE_TREES, job, errors, _size_gradient)
    pulls = {role: errors[role] / np.exp(log_size[role]) for role in errors}
    exponent: Node = ["add", ["score", 0], trend.node({PREDICTED: ["column", PREDICTED]})]
    size: Node = ["mul", ["number", units["validation"]], ["exp", exponent]]
    names = [PREDICTED, *_leading_features(forest, job)]
    variables = {name: job.validation.inputs[name] for name in names}
    variables[LOG_SIZE] = log_size["validation"]
    nodes: dict[str, Node] = {name: ["column", name] for name in names} | {LOG_SIZE: ["score", 0]}
    forests, outputs = [forest], {}
    for number, share in enumerate(shares, 1):
        density = NormalDist().pdf(NormalDist().inv_cdf(share)) / SIGMA
        forest, shape = _shape(job, pulls, share, density)
        left = pulls["validation"] - shape["validation"]
        level = calibrated(left, job.validation.weight, variables, share, density)
        forests.append(forest)
        outputs[str(share)] = ["mul", size, ["add", ["score", number], level.node(nodes)]]
    return Fit([Part(side_by_side(forests), job.inputs, outputs)], {})


def _leading_features(forest: Forest, job: Job) -> list[str]:
    gains = np.bincount(forest.feature, forest.gain)[: len(job.features)]
    return [job.features[place] for place in np.argsort(-gains)[:LEADING_FEATURES]]


def _predicted(sample: Sample) -> dict[str, np.ndarray]:
    return {PREDICTED: sample.inputs[PREDICTED]}


def _log_size_against_prediction(sample: Sample) -> Sum:
    """A broken line. Trees would turn the rounding of another runtime's prediction into steps."""
    predicted = sample.inputs[PREDICTED]
    least = EVENTS_FOR_A_CORNER / len(sample)
    shares = [0.0]
    for share in CORNER_SHARES:
        if share - shares[-1] >= least <= 1 - share:
            shares.append(share)
    place = bin_numbers(np.unique(np.quantile(predicted, shares, method="lower")), predicted)
    groups = [sample.take(place == number) for number in range(place.max() + 1)]
    corners = [float(np.median(group.inputs[PREDICTED])) for group in groups]
    sizes = np.log([max(mean_size(it), 1e-6 * _typical_size(sample)) for it in groups])
    ramps: list[Term] = [(Ramp(PREDICTED, low, high, low),) for low, high in pairwise(corners)]
    return Sum(ramps, float(sizes[0]), np.diff(sizes))


def mean_size(sample: Sample) -> float:
    """Of the errors. The largest count for no more than the tenth that is next to them."""
    sizes = np.abs(sample.target)
    most = quantiles(sizes, sample.weight, 0.9) or np.inf
    return float(np.average(np.minimum(sizes, most), weights=np.abs(sample.weight)))


def _typical_size(sample: Sample) -> float:
    return float(quantiles(np.abs(sample.target), sample.weight, 0.58)) or mean_size(sample) or 1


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
        replace(
            job,
            train=samples["train"],
            validation=samples["validation"],
            loss=lambda *both: (gradient(*both), np.ones(1)),
        )
    ).parts
    forest = parts[0].model
    assert isinstance(forest, Forest)
    return forest, {
        role: predict_parts(parts, it.inputs, job.threads) for role, it in samples.items()
    }
