"""Train XGBoost, for regression or classification."""

import json
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
import xgboost

from junoopt.errors import InputError, did_you_mean
from junoopt.learners.fitting import Fit, Job
from junoopt.learners.lessons import Lesson, make_lesson
from junoopt.learners.matrices import Matrices, matrices
from junoopt.learners.pruning import is_hopeless
from junoopt.runtime.expressions import Node
from junoopt.runtime.predictor import Part
from junoopt.spec import XGBoostSettings

USUAL_LOSS = {"regression": "reg:squarederror", "classification": "binary:logistic"}
HANDLED_HERE = {
    "kind", "ranges", "top_features", "relative_to", "first_estimate", "n_estimators",
    "early_stopping_rounds", "random_state", "scale_pos_weight", "transform", "class_weight",
    "cross_apply", "flat_in",
}  # fmt: skip


def fit_xgboost(settings: XGBoostSettings, job: Job) -> Fit:
    lesson = make_lesson(job, settings)
    parameters = _parameters(settings, job)
    # XGBoost needs a column even when there is nothing to learn from.
    inputs: list[Node] = [["column", name] for name in job.features] or [["number", 0]]
    events = matrices(job, inputs, parameters["max_bin"], parameters["tree_method"] == "hist")
    weight = lesson.weight
    if settings.scale_pos_weight:
        weight = np.where(lesson.label == 1, weight * settings.scale_pos_weight, weight)
    is_logistic = job.task == "classification"
    parameters["base_score"] = np.average(lesson.label, weights=weight) if is_logistic else 0.0
    events.train.set_info(label=lesson.label, weight=np.abs(weight))
    negative = int((job.train.weight < 0).sum())
    if negative and parameters["objective"] != USUAL_LOSS[job.task]:
        raise InputError(f"model.objective: {settings.objective} cannot take negative weights")
    gradients = _signed_gradients(lesson.label, weight, is_logistic) if negative else None
    try:
        booster = _new_booster(parameters, events)
        curve, is_pruned = _boost(
            booster, events, lesson, gradients, settings, job.pruning_threshold
        )
    except xgboost.core.XGBoostError as error:
        raise InputError(f"model: XGBoost refused: {_cause(error)}") from error
    rounds = int(np.argmin(curve)) + 1 if settings.early_stopping_rounds else len(curve)
    booster = booster[:rounds]
    booster.set_param({"device": "cpu"})
    gains: dict[str, Any] = booster.get_score(importance_type="total_gain")
    ranking = {
        name: gains.get(f"f{place}", 0.0) + lesson.gains.get(name, 0.0)
        for place, name in enumerate(job.features)
    }
    details = {"trees": rounds * (settings.num_parallel_tree or 1), "negative_weights": negative}
    return Fit(
        [Part(booster, inputs, lesson.output)],
        dict(sorted(ranking.items(), key=lambda item: -item[1])),
        curve,
        is_pruned,
        details | lesson.details,
    )


Gradients = Callable[[np.ndarray, xgboost.DMatrix], tuple[np.ndarray, np.ndarray]]


def _boost(
    booster: xgboost.Booster,
    events: Matrices,
    lesson: Lesson,
    gradients: Gradients | None,
    settings: XGBoostSettings,
    pruning_threshold: float | None,
) -> tuple[list[float], bool]:
    """The validation curve, and whether it was pruned."""
    curve: list[float] = []
    lowest: list[float] = []
    patience = settings.early_stopping_rounds or settings.n_estimators
    for number in range(settings.n_estimators):
        booster.update(events.train, number, gradients)
        score = booster.predict(events.validation, output_margin=True, validate_features=False)
        curve.append(lesson.validation_loss(score))
        lowest.append(min([curve[-1], *lowest[-1:]]))
        if number >= patience and lowest[-1] == lowest[-1 - patience]:
            break
        is_last = number + 1 == settings.n_estimators
        if (
            pruning_threshold is not None
            and not is_last
            and is_hopeless(lowest, pruning_threshold, settings.learning_rate)
        ):
            return curve, True
    return curve, False


def _signed_gradients(label: np.ndarray, weight: np.ndarray, is_logistic: bool) -> Gradients:
    """The gradient keeps each weight's sign, so boosting heads for the signed optimum.

    The curvature takes each weight's size, which only shortens the steps where weights cancel.
    """
    size = np.abs(weight)

    def gradients(score: np.ndarray, _: xgboost.DMatrix) -> tuple[np.ndarray, np.ndarray]:
        if not is_logistic:
            return weight * (score - label), size
        chance = 0.5 + 0.5 * np.tanh(score / 2)
        return weight * (chance - label), size * np.maximum(chance * (1 - chance), 1e-16)

    return gradients


def _parameters(settings: XGBoostSettings, job: Job) -> dict[str, Any]:
    given = settings.model_dump(exclude=HANDLED_HERE, exclude_none=True)
    parameters: dict[str, Any] = {"max_bin": 256, "tree_method": "hist"} | given
    parameters.setdefault("objective", USUAL_LOSS[job.task])
    if (parameters["objective"] == "binary:logistic") != (job.task == "classification"):
        raise InputError(f"model.objective: {settings.objective} does not suit task: {job.task}")
    if settings.scale_pos_weight and job.task != "classification":
        raise InputError("model.scale_pos_weight needs `task: classification`")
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
            "model.device: cuda needs XGBoost's GPU build. Install xgboost in place of xgboost-cpu."
        )
    booster = xgboost.Booster(parameters, [events.train, events.validation])
    # With no GPU in sight XGBoost only warns, and trains on the CPU.
    if json.loads(booster.save_config())["learner"]["generic_param"]["device"] == "cpu":
        raise InputError("model.device: cuda, but XGBoost finds no GPU on this machine")
    return booster


def _cause(error: Exception) -> str:
    """XGBoost's message, without its time, source line and stack trace."""
    return str(error).split("Stack trace")[0].split(": ", 1)[-1].strip()
