"""Permutation importance: how much worse any whole model gets when one input is shuffled."""

import numpy as np

from junoopt.data.dataset import each_target
from junoopt.metrics.metric import Scorer
from junoopt.metrics.roc import SortedScores
from junoopt.report.explaining.events import ExplainedEvents
from junoopt.report.explaining.influence import Influence
from junoopt.runtime.predictor import Predictor
from junoopt.spec.outputs import target_outputs
from junoopt.trial.bootstrap import FEWEST_RESAMPLES, resampled_weights

MOST_EVENTS, FEWEST_EVENTS = 5000, 1000
MOST_STEPS = 5e8
"""Of events through trees, over all the inputs: a few seconds' worth."""


def permutation_influence(
    predictor: Predictor, events: ExplainedEvents, reason: str, threads: int
) -> Influence:
    affordable = MOST_STEPS / (max(predictor.runner.steps, 1) * len(events.names))
    events = events.at_most(int(np.clip(affordable, FEWEST_EVENTS, MOST_EVENTS)))
    inputs, weight = events.sample.inputs, events.sample.weight
    weights = [weight, *resampled_weights(weight, events.group, FEWEST_RESAMPLES)]
    predictor.runner.expect(len(events) * len(events.names))
    nominal = predictor.predict_inputs(inputs, threads)

    def losses(prediction: np.ndarray) -> np.ndarray:
        loss = (_auc_loss if events.classes else _rmse)(events, prediction, predictor.outputs)
        with np.errstate(all="ignore"):
            return np.array([loss(each) for each in weights])

    # Drawn by weight, or an input's shuffled values would not have its distribution.
    chances = np.abs(weight) / np.abs(weight).sum()
    donors = np.random.default_rng(0).choice(len(events), len(events), p=chances)
    before, sizes, errors = losses(nominal), {}, {}
    for name in events.names:
        shuffled = predictor.predict_inputs(inputs | {name: inputs[name][donors]}, threads)
        gaps = losses(np.where(np.isfinite(shuffled), shuffled, nominal)) - before
        sizes[name] = float(np.nan_to_num(gaps[0]))
        errors[name] = float(np.ma.filled(np.ma.masked_invalid(gaps[1:]).std(ddof=1), 0))
    measure = "AUC" if events.classes else "geometric RMSE" if events.targets[1:] else "RMSE"
    return Influence("permutation", measure, len(events), sizes, errors, reason)


def _auc_loss(events: ExplainedEvents, scores: np.ndarray, _: list[str]) -> Scorer:
    """Of several classes, the mean of each one's against the rest."""
    by_class = dict(enumerate(scores.T)) if scores.ndim > 1 else {1: scores}
    ranked = [SortedScores(events.sample.target == place, it) for place, it in by_class.items()]

    def loss(weight: np.ndarray) -> float:
        curves = (each.roc(weight) for each in ranked)
        return 1 - float(np.mean([roc.area() if roc else np.nan for roc in curves]))

    return loss


def _rmse(events: ExplainedEvents, prediction: np.ndarray, outputs: list[str]) -> Scorer:
    """Of several targets, the geometric mean."""
    columns = dict(zip(outputs, each_target(prediction), strict=True))
    pairs = zip(target_outputs(events.targets), each_target(events.sample.target), strict=True)
    squares = np.array([(columns[name] - target) ** 2 for name, target in pairs])
    return lambda weight: float(np.exp(np.log(squares @ weight / weight.sum()).mean() / 2))
