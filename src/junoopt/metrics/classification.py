"""How well scores tell classes apart. Every figure is weighted, with signs kept."""

from functools import partial
from math import nan

import numpy as np

from junoopt.metrics.metric import CLASSIFICATION, Metric, Scorer, mean_of
from junoopt.metrics.scored import Scored
from junoopt.plugins import METRICS

SMALLEST_PROBABILITY = np.finfo(np.float64).eps
BACKGROUNDS = (0.01, 0.1, 0.3)


def _auc(events: Scored) -> Scorer:
    """With several classes, the mean of each one's against the rest."""

    def mean_area(weight: np.ndarray) -> float:
        curves = [each.roc(weight) for each in events.against_rest.values()]
        return sum(roc.area() if roc else nan for roc in curves) / len(curves)

    return mean_area if _scores_every_class(events) else _undefined


def _log_loss(events: Scored) -> Scorer:
    score = events.prediction
    if score.min() < 0 or score.max() > 1 or not _scores_every_class(events):
        return _undefined
    if score.ndim == 1:
        of_true_class = np.where(events.target == events.signal, score, 1 - score)
    else:
        of_true_class = score[np.arange(len(events)), events.target.astype(np.intp)]
    return mean_of(-np.log(np.maximum(of_true_class, SMALLEST_PROBABILITY)))


def _efficiency(background: float, events: Scored) -> Scorer:
    def efficiency(weight: np.ndarray) -> float:
        roc = events.against_rest[events.signal].roc(weight)
        return roc.efficiency_at(background) if roc else nan

    return efficiency


def _scores_every_class(events: Scored) -> bool:
    """A baseline has one score, however many classes there are."""
    return events.prediction.ndim == 2 or len(events.classes) == 2


def _undefined(weight: np.ndarray) -> float:
    return nan


classification_metric = partial(Metric, tasks=CLASSIFICATION)
METRICS.add(classification_metric("auc", _auc, "maximise", label="AUC", ideal=1))
METRICS.add(
    classification_metric(
        "logloss", _log_loss, "minimise", label="log loss", ideal=0, is_training_loss=True
    )
)
for _level in BACKGROUNDS:
    METRICS.add(
        classification_metric(
            f"efficiency_{_level}",
            partial(_efficiency, _level),
            "maximise",
            label=f"efficiency at {_level:.0%} background",
            ideal=1,
            in_tables=_level == 0.1,
        )
    )
