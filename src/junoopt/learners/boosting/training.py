"""Train XGBoost, for regression or classification."""

import json
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import xgboost

from junoopt.data.dataset import Sample
from junoopt.errors import InputError, did_you_mean
from junoopt.learners.boosting.boosted import boosted_fit, history_of
from junoopt.learners.boosting.flatness import MIN_CHILD_WEIGHT
from junoopt.learners.boosting.matrices import Matrices, matrices
from junoopt.learners.fitting import Fit, Job
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.rounds import SQUARED_ERROR, History
from junoopt.runtime.expressions import Node
from junoopt.runtime.parts import PREDICTION, Part
from junoopt.runtime.xgboost_trees import forest_of

LOGISTIC, SOFTMAX = "binary:logistic", "multi:softprob"
HANDLED_HERE = ("n_estimators", "early_stopping_rounds", "random_state", "scale_pos_weight")


def fit_xgboost(settings: XGBoost, job: Job) -> Fit:
    parameters = _parameters(settings, job)
    objective = parameters["objective"]
    outputs = job.outputs_of_margins
    if objective == LOGISTIC:
        job, margin = _with_scale_pos_weight(settings, job)
        outputs = {PREDICTION: ["logistic", margin]}
        parameters["base_score"] = np.average(job.train.target, weights=job.train.weight)
    events = matrices(job, job.inputs, parameters["max_bin"], parameters["tree_method"] == "hist")
    events.train.set_info(label=job.train.target, weight=np.abs(job.train.weight))
    history = history_of(settings, job, objective)
    try:
        booster = _new_booster(parameters, events)
        _boost(booster, events, history)
    except xgboost.core.XGBoostError as error:
        raise InputError(f"model: XGBoost refused: {_cause(error)}") from error
    booster = booster[: history.rounds_to_keep]
    booster.set_param({"device": "cpu"})
    by_name: dict[str, Any] = booster.get_score(importance_type="total_gain")
    gains = (by_name.get(f"f{place}", 0.0) for place in range(len(job.features)))
    return boosted_fit(Part(forest_of(booster), job.inputs, outputs), gains, history)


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


def _boost(booster: xgboost.Booster, events: Matrices, history: History) -> None:
    loss = history.loss
    gradients = (lambda margin, _: loss.gradients(margin)) if loss.needs_own_gradients else None
    while not history.is_over:
        booster.update(events.train, len(history.curve), gradients)
        history.add(booster.predict(events.validation, output_margin=True, validate_features=False))


def _parameters(settings: XGBoost, job: Job) -> dict[str, Any]:
    given = settings.own_parameters(*HANDLED_HERE)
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
    return parameters | {"seed": job.seed_unless(settings.random_state), "nthread": job.threads}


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
