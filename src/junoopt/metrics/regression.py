"""The mean errors of a regression."""

from collections.abc import Callable
from functools import partial
from math import nan, prod, sqrt
from statistics import fmean
from typing import Any

import numpy as np

from junoopt.metrics.metric import REGRESSION, SEVERAL_TARGETS, TARGET_UNIT, Metric, Scorer, mean_of
from junoopt.metrics.scored import Scored
from junoopt.plugins import METRICS


def _rmse(events: Scored) -> Scorer:
    mean_square = mean_of((events.prediction - events.target) ** 2)
    return lambda weight: sqrt(mean_square(weight))


def _mae(events: Scored) -> Scorer:
    return mean_of(np.abs(events.prediction - events.target))


def _mape(events: Scored) -> Scorer:
    true, predicted = events.true_and_predicted
    return mean_of(100 * np.abs((predicted - true) / np.where(true == 0, nan, true)))


def _over_targets(
    scorer: Callable[[Scored], Scorer], mean: Callable[[list[float]], float], events: Scored
) -> Scorer:
    scores = list(map(scorer, events.each_target()))
    return lambda weight: mean([score(weight) for score in scores])


def _geometric_mean(values: list[float]) -> float:
    return prod(value ** (1 / len(values)) for value in values)


def error_metric(name: str, scorer: Callable[[Scored], Scorer], **facts: Any) -> Metric:
    facts.setdefault("tasks", REGRESSION)
    return METRICS.add(Metric(name, scorer, "minimise", ideal=0, **facts))


_AVERAGED: dict[str, Any] = {"unit": TARGET_UNIT, "tasks": REGRESSION + SEVERAL_TARGETS}
error_metric(
    "rmse", partial(_over_targets, _rmse, fmean), label="RMSE", is_training_loss=True, **_AVERAGED
)
error_metric("mae", partial(_over_targets, _mae, fmean), label="MAE", **_AVERAGED)
# No choice of a target's unit changes which model this prefers.
error_metric(
    "geometric_rmse",
    partial(_over_targets, _rmse, _geometric_mean),
    label="geometric RMSE",
    tasks=SEVERAL_TARGETS,
)
error_metric("mape", _mape, label="MAPE", unit="%", is_relative=True)
