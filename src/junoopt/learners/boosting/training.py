"""Train XGBoost, for regression or classification."""

import json
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import xgboost

from junoopt.data.dataset import Sample
from junoopt.errors import InputError, did_you_mean
from junoopt.learners.boosting.flatness import MIN_CHILD_WEIGHT, FlatLoss
from junoopt.learners.boosting.losses import Loss, UsersLoss
from junoopt.learners.boosting.matrices import Matrices, matrices
from junoopt.learners.fitting import Fit, Job
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.pruning import is_hopeless
from junoopt.runtime.expressions import Node
from junoopt.runtime.parts import PREDICTION, Part, class_scores
from junoopt.runtime.xgboost_trees import forest_of
from junoopt.spec.model import ModelSettings

SQUARED_ERROR, LOGISTIC, SOFTMAX = "reg:squarederror", "binary:logistic", "multi:softprob"
HANDLED_HERE = {
    *ModelSettings.model_fields,
    *("n_estimators", "early_stopping_rounds", "random_state", "scale_pos_weight"),
}


class History(NamedTuple):
    curve: list[float]
    best_round: int
    """Counted from 1, by the loss being trained."""
    is_pruned: bool


def fit_xgboost(settings: XGBoost, job: Job) -> Fit:
    parameters = _parameters(settings, job)
    objective = parameters["objective"]
    outputs: dict[str, Node] = {PREDICTION: ["score"]}
    if objective == SOFTMAX:
        outputs = class_scores(job.classes)
    elif objective == LOGISTIC:
        job, margin = _with_scale_pos_weight(settings, job)
        outputs = {PREDICTION: ["logistic", margin]}
        parameters["base_score"] = np.average(job.train.target, weights=job.train.weight)
    # XGBoost needs a column even when there is nothing to learn from.
    inputs = job.inputs or [["number", 0]]
    events = matrices(job, inputs, parameters["max_bin"], parameters["tree_method"] == "hist")
    events.train.set_info(label=job.train.target, weight=np.abs(job.train.weight))
    try:
        booster = _new_booster(parameters, events)
        history = _boost(booster, events, _loss(settings, job, objective), settings, job)
    except xgboost.core.XGBoostError as error:
        raise InputError(f"model: XGBoost refused: {_cause(error)}") from error
    booster = booster[: history.best_round] if settings.early_stopping_rounds else booster
    booster.set_param({"device": "cpu"})
    forest = forest_of(booster)
    gains: dict[str, Any] = booster.get_score(importance_type="total_gain")
    return Fit(
        [Part(forest, inputs, outputs)],
        {name: gains.get(f"f{place}", 0.0) for place, name in enumerate(job.features)},
        history.curve,
        history.is_pruned,
        {"trees": len(forest.roots), "negative_weights": int((job.train.weight < 0).sum())},
    )


def _with_scale_pos_weight(settings: XGBoost, job: Job) -> tuple[Job, Node]:
    """The job and the margin. Balancing undoes a class's weight, so it then only moves the odds."""
    if not (factor := settings.scale_pos_weight):
        return job, ["score"]
    if settings.class_weight:
        job = job.restated(factor, lambda _, it: it, lambda _, p: factor * p / (factor * p + 1 - p))
        return job, ["add", ["score"], ["number", float(np.log(factor))]]

    def weighted(_: str, sample: Sample) -> Sample:
        return replace(sample, weight=sample.weight * np.where(sample.target == 1, factor, 1))

    return job.restated(factor, weighted), ["score"]


def _loss(settings: XGBoost, job: Job, objective: str) -> Loss:
    loss = (UsersLoss if job.loss else Loss)(job, objective)
    if loss.needs_own_gradients and objective not in (SQUARED_ERROR, LOGISTIC, SOFTMAX):
        raise InputError(f"model.objective: {objective} cannot take negative weights")
    return FlatLoss(loss, settings.flat_in, settings.learning_rate) if settings.flat_in else loss


def _boost(
    booster: xgboost.Booster, events: Matrices, loss: Loss, settings: XGBoost, job: Job
) -> History:
    curve: list[float] = []
    lowest: list[float] = []
    least, best_round = np.inf, 1
    gradients = (lambda margin, _: loss.gradients(margin)) if loss.needs_own_gradients else None
    for rounds in range(1, settings.n_estimators + 1):
        booster.update(events.train, rounds - 1, gradients)
        margin = booster.predict(events.validation, output_margin=True, validate_features=False)
        prediction = loss.prediction(margin)
        curve.append(job.curve_point(prediction))
        lowest.append(min([curve[-1], *lowest[-1:]]))
        if (watched := loss.watched(margin, prediction)) < least:
            least, best_round = watched, rounds
        if rounds - best_round == settings.early_stopping_rounds:
            break
        if (
            job.pruning_threshold is not None
            and rounds < settings.n_estimators
            and is_hopeless(lowest, job.pruning_threshold, settings.learning_rate)
        ):
            return History(curve, best_round, True)
    return History(curve, best_round, False)


def _parameters(settings: XGBoost, job: Job) -> dict[str, Any]:
    given = settings.model_dump(exclude=HANDLED_HERE, exclude_none=True)
    parameters: dict[str, Any] = {"max_bin": 256, "tree_method": "hist", "base_score": 0.0} | given
    if settings.flat_in:
        parameters.setdefault("min_child_weight", MIN_CHILD_WEIGHT)
    usual = SQUARED_ERROR if job.task == "regression" else LOGISTIC
    if usual == LOGISTIC and not job.is_binary:
        usual, parameters["num_class"] = SOFTMAX, len(job.classes)
    objective = parameters.setdefault("objective", usual)
    if objective.split(":")[0] != usual.split(":")[0]:
        raise InputError(f"model.objective: {objective} does not suit this task, as {usual} does")
    if settings.objective and job.loss:
        raise InputError("model.objective: cannot be set beside a loss of your own")
    if settings.scale_pos_weight and objective != LOGISTIC:
        raise InputError("model.scale_pos_weight needs the classes signal and background")
    for key, names in {
        "monotone_constraints": list(settings.monotone_constraints or ()),
        "interaction_constraints": list(chain(*settings.interaction_constraints or ())),
    }.items():
        for name in names:
            if name not in job.train.inputs:
                hint = did_you_mean(name, job.train.inputs)
                raise InputError(f"model.{key}: '{name}' is not a feature.{hint}")
    if signs := parameters.pop("monotone_constraints", None):
        parameters["monotone_constraints"] = tuple(signs.get(name, 0) for name in job.features)
    if groups := parameters.pop("interaction_constraints", None):
        places = [[i for i, name in enumerate(job.features) if name in group] for group in groups]
        parameters["interaction_constraints"] = json.dumps(places)
    seed = job.seed if settings.random_state is None else settings.random_state
    return parameters | {"seed": seed, "nthread": job.threads}


def _new_booster(parameters: dict[str, Any], events: Matrices) -> xgboost.Booster:
    if parameters["device"] == "cpu":
        return xgboost.Booster(parameters, [events.train, events.validation])
    if not xgboost.build_info()["USE_CUDA"]:
        raise InputError(
            "model.device: cuda needs XGBoost's GPU build, and the installed one is for CPUs only."
        )
    booster = xgboost.Booster(parameters, [events.train, events.validation])
    # With no GPU in sight XGBoost only warns, and trains on the CPU.
    if json.loads(booster.save_config())["learner"]["generic_param"]["device"] == "cpu":
        raise InputError("model.device: cuda, but XGBoost finds no GPU on this machine")
    return booster


def _cause(error: Exception) -> str:
    """XGBoost's message, without its time, source line and stack trace."""
    return str(error).split("Stack trace")[0].split(": ", 1)[-1].strip()
