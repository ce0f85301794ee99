"""A user's function as a metric."""

import inspect
import re
import warnings
from collections.abc import Callable
from functools import partial
from math import nan
from typing import Any

import numpy as np

from junoopt.errors import InputError
from junoopt.metrics.metric import SEVERAL_TARGETS, Direction, Metric, Scorer
from junoopt.metrics.scored import Scored
from junoopt.plugins import METRICS

WEIGHT_NAMES = ("sample_weight", "weight", "weights", "w")
PROBE_EVENTS = 2000
_STATE_IT = 'State it: objective=junoopt.Metric.of(function, "minimise") or "maximise".'


def as_metric(given: Any, task: str, classes: int) -> Metric:
    """A Metric as it is; a function with the direction that made-up predictions show."""
    if isinstance(given, Metric):
        if task not in given.tasks:
            raise InputError(f"objective: {given.name} does not suit a {task} task.")
        return given
    function = UserFunction(given)
    return function.as_metric(_direction(function, task, classes))


class UserFunction:
    """One that takes (target, prediction), and perhaps weights: third, or as `sample_weight`."""

    def __init__(self, function: Callable[..., float]) -> None:
        self.function = function
        name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
        name = "custom" if name == "<lambda>" else re.sub(r"\W", "_", name, flags=re.ASCII)
        self.name = f"user_{name}" if name in METRICS or name == "cut" else name
        try:
            parameters = inspect.signature(function).parameters
        except (TypeError, ValueError):
            raise InputError(f"objective: should be a function, not {function!r}.") from None
        if "estimator" in parameters:
            raise InputError("objective: give the function, not a scikit-learn scorer of it.")
        third = list(parameters.values())[2:3]
        self.takes_third = any(
            each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in third
        )
        self.keyword = next((name for name in WEIGHT_NAMES if name in list(parameters)[2:]), None)

    def __call__(self, target: np.ndarray, prediction: np.ndarray, weight: np.ndarray) -> float:
        if self.takes_third:
            return float(self.function(target, prediction, weight))
        keywords = {self.keyword: weight} if self.keyword and (weight != 1).any() else {}
        return float(self.function(target, prediction, **keywords))

    def as_metric(self, direction: Direction, **facts: Any) -> Metric:
        facts.setdefault("tasks", (*Metric.tasks, *SEVERAL_TARGETS))
        return Metric(facts.pop("name", self.name), partial(_scorer, self), direction, **facts)


def _scorer(function: UserFunction, events: Scored) -> Scorer:
    if not (function.takes_third or function.keyword) and np.ptp(events.weight) > 0:
        raise InputError(
            f"objective: the events have weights, but {function.name} takes none. "
            "Give it the arguments (target, prediction, weight)."
        )
    target = events.target.astype(np.intp) if events.classes else events.target

    def score(weight: np.ndarray) -> float:
        # Resampled rows are repeated, which serves a function that pays no heed to weights.
        rows = np.arange(len(events)).repeat(np.rint(weight / events.weight).astype(np.intp))
        try:
            return function(target[rows], events.prediction[rows], events.weight[rows])
        except Exception as error:
            if events.is_baseline or weight is not events.weight:
                return nan
            raise InputError(f"objective: {function.name} failed: {error!r}") from error

    return score


def _direction(function: UserFunction, task: str, classes: int) -> Direction:
    """It must change one way as predictions get worse, and not reward a bias."""
    target, ever_worse, biased = _probes(task, classes)
    try:
        with warnings.catch_warnings(action="ignore"):
            falling, shifted = (
                np.array([function(target.copy(), each, np.ones(len(target))) for each in probes])
                for probes in (ever_worse, biased)
            )
    except Exception as error:
        raise InputError(
            f"objective: {function.name}(target, prediction, weight) failed on the made-up events "
            f"that show whether it is better low or high: {error!r}. {_STATE_IT}"
        ) from error
    for direction, sign in (("minimise", 1), ("maximise", -1)):
        costs, span = sign * falling, sign * (falling[-1] - falling[0])
        is_steady = span > 0 and (np.diff(costs) >= 0).all()
        if is_steady and (sign * shifted > costs[0] - span / 4).all():
            return direction  # type: ignore[return-value]
    raise InputError(
        f"objective: it is not clear whether {function.name} is better low or high. {_STATE_IT}"
    )


def _probes(task: str, classes: int) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
    """Targets; predictions from good to bad; and the good ones with a bias either way."""
    random = np.random.default_rng(0)
    if not classes:
        target, noise = random.uniform(1, 10, PROBE_EVENTS), random.normal(size=PROBE_EVENTS)
        ever_worse = [target * np.exp(width * noise) for width in (0.02, 0.1, 0.4)]
        return target, ever_worse, [ever_worse[0] * factor for factor in (0.7, 1.3)]
    labels, noise = np.arange(PROBE_EVENTS) % classes, random.normal(size=(PROBE_EVENTS, classes))
    odds = [np.exp(noise + gap * np.eye(classes)[labels]) for gap in (3, 1.5, 0)]
    scores = [each / each.sum(axis=1, keepdims=True) for each in odds]
    return labels, [each[:, 1] if task == "binary" else each for each in scores], []
