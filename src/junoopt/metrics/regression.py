"""The mean errors of a regression."""

from collections.abc import Callable
from math import nan, sqrt
from typing import Any

import numpy as np

from junoopt.metrics.metric import REGRESSION, TARGET_UNIT, Metric, Scorer, mean_of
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


def error_metric(name: str, scorer: Callable[[Scored], Scorer], **facts: Any) -> Metric:
    return METRICS.add(Metric(name, scorer, "minimise", tasks=REGRESSION, ideal=0, **facts))


error_metric("rmse", _rmse, label="RMSE", unit=TARGET_UNIT, is_training_loss=True)
error_metric("mae", _mae, label="MAE", unit=TARGET_UNIT)
error_metric("mape", _mape, label="MAPE", unit="%", is_relative=True)
