"""What the trees are asked to learn, and how their score becomes a prediction."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.first_estimate import Estimate, first_estimate
from junoopt.learners.fitting import Job
from junoopt.runtime.expressions import Node
from junoopt.spec import XGBoostSettings


@dataclass
class Lesson:
    label: np.ndarray
    """0 or 1, or a value of mean 0 and variance 1: XGBoost's thresholds are absolute."""
    weight: np.ndarray
    """Signed, with a mean size of 1."""
    output: Node
    """The prediction, from ["score"]."""
    validation_loss: Callable[[np.ndarray], float]
    """RMSE in target units, or log loss, from the validation events' scores."""
    gains: dict[str, float] = field(default_factory=dict)
    """What each feature brought to the first estimate, in the units of the trees' gains."""
    details: dict[str, Any] = field(default_factory=dict)


def make_lesson(job: Job, settings: XGBoostSettings) -> Lesson:
    for role, sample in (("training", job.train), ("validation", job.validation)):
        if not sample.weight.sum() > 0:
            raise InputError(f"the {len(sample)} {role} events have no positive total weight")
    if job.task == "classification":
        return _classification(job)
    if settings.relative_to is None:
        return _regression(job, job.train.target, job.train.weight, None)
    first = first_estimate(job, settings.relative_to, settings.first_estimate == "smooth")
    ratio = np.where(first.is_taught, job.train.target / first.train, 1)
    weight = np.where(first.is_taught, job.train.weight * first.train, 0)
    return _regression(job, ratio, weight, first)


def _classification(job: Job) -> Lesson:
    train, validation = job.train, job.validation
    for label, name in enumerate(("background", "signal")):
        if not train.weight[train.target == label].sum() > 0:
            raise InputError(f"the training events hold no {name} of positive total weight")
    sign, share = 1 - 2 * validation.target, validation.weight / validation.weight.sum()

    def log_loss(score: np.ndarray) -> float:
        wrong = sign * score
        return float((share * (np.maximum(wrong, 0) + np.log1p(np.exp(-np.abs(wrong))))).sum())

    return Lesson(train.target, _unit(train.weight), ["logistic", ["score"]], log_loss)


def _regression(job: Job, wanted: np.ndarray, weight: np.ndarray, first: Estimate | None) -> Lesson:
    weight = _unit(weight)
    offset = float(np.average(wanted, weights=weight))
    scale = float(np.sqrt(np.average((wanted - offset) ** 2, weights=np.abs(weight))))
    label = (wanted - offset) / (scale or 1)
    output: Node = ["add", ["number", offset], ["mul", ["number", scale], ["score"]]]
    factor = first.validation if first else np.ones(len(job.validation))
    rmse = _rmse(job.validation, factor * offset, factor * scale)
    if first is None:
        return Lesson(label, weight, output, rmse)
    unit = float(np.abs(weight).sum()) / (scale or 1) ** 2
    gains = {name: gain * unit for name, gain in first.gains.items()}
    return Lesson(label, weight, ["mul", first.node, output], rmse, gains, first.details)


def _rmse(sample: Sample, start: np.ndarray, slope: np.ndarray) -> Callable[[np.ndarray], float]:
    is_known = np.isfinite(start)
    share = np.where(is_known, sample.weight, 0)
    share /= share.sum()
    start, slope = np.where(is_known, [start - sample.target, slope], 0)
    return lambda score: float(np.sqrt(max((share * (start + slope * score) ** 2).sum(), 0)))


def _unit(weight: np.ndarray) -> np.ndarray:
    return weight / np.abs(weight[weight != 0]).mean()
