"""Train LightGBM. It only grows the trees: the loss and its gradients are ours."""

import re
from typing import Any

import lightgbm
import numpy as np

from junoopt.learners.boosting.boosted import boosted_fit, history_of, mean_margins
from junoopt.learners.fitting import Fit, Job
from junoopt.learners.kinds.lightgbm import LightGBM
from junoopt.learners.linked_trees import LinkedTree, as_forest
from junoopt.learners.matrix import edge_table, stack
from junoopt.runtime.forest import LEAF
from junoopt.runtime.parts import Part

FIXED = {
    "verbosity": -1,
    "objective": "none",
    "metric": "none",
    "deterministic": True,
    "force_col_wise": True,
    # The bins come from a small table, which says nothing of how many events each will hold.
    "min_data_in_bin": 1,
    "feature_pre_filter": False,
    "enable_bundle": False,
    "is_enable_sparse": False,
}
MISSING_GOES_LEFT = 2
"""A bit of `decision_type`."""


def fit_lightgbm(settings: LightGBM, job: Job) -> Fit:
    shared = FIXED | {"max_bin": settings.max_bin, "num_threads": job.threads}
    train, validation = job.remembered(
        "lightgbm bins", (job.inputs, settings.max_bin), lambda: _binned(job, shared)
    )
    booster = lightgbm.Booster(_parameters(settings, job) | shared, train)
    booster.add_valid(validation, "validation")
    history, start = history_of(settings, job), mean_margins(job)

    def watch(margin: np.ndarray, _: object) -> list[Any]:
        history.add(margin + start)
        return []

    # A round that finds no cut adds no trees.
    kept_by_round = []
    while not history.is_over:
        booster.update(fobj=lambda margin, _: history.loss.gradients(margin + start))
        booster.eval_valid(watch)
        kept_by_round.append(booster.current_iteration())
    kept = kept_by_round[history.rounds_to_keep - 1]
    forest = as_forest(trees_of(booster.model_to_string(kept)), start)
    gains = booster.feature_importance("gain", kept).tolist()
    return boosted_fit(Part(forest, job.inputs, job.outputs_of_margins), gains, history)


def _parameters(settings: LightGBM, job: Job) -> dict[str, Any]:
    return settings.own_parameters("n_estimators", "early_stopping_rounds", "random_state") | {
        "seed": job.seed_unless(settings.random_state) % 2**31,
        "subsample_freq": int(settings.draws_rows),
        "num_class": job.margins,
    }


def _binned(job: Job, parameters: dict[str, Any]) -> tuple[lightgbm.Dataset, lightgbm.Dataset]:
    """With XGBoost's bins, which follow the weights, and are found far quicker than LightGBM's."""
    # LightGBM sets bins aside for zero and for missing values, and the table has both ends.
    edges = edge_table(job, job.inputs, max(parameters["max_bin"] - 3, 2))
    edges = np.vstack([edges, np.full_like(edges[0], np.nan)])
    bins = lightgbm.Dataset(edges, params=parameters)
    train, validation = (
        lightgbm.Dataset(stack(sample, job.inputs), reference=bins, params=parameters).construct()
        for sample in job.samples.values()
    )
    return train, validation


def trees_of(text: str) -> list[LinkedTree]:
    """From LightGBM's model file, which is read ten times as fast as its JSON."""
    blocks = text.partition("end of trees")[0].split("\nTree=")[1:]
    return [_tree(dict(re.findall(r"(?m)^(\w+)=(.*)$", block))) for block in blocks]


def _tree(lines: dict[str, str]) -> LinkedTree:
    """Branches come first, and then the leaves, which a child's number k < 0 counts as ~k."""

    def numbers(key: str) -> np.ndarray:
        return np.fromstring(lines[key], sep=" ")

    value = numbers("leaf_value")
    branches = len(value) - 1

    def of_branches(values: np.ndarray, in_leaves: int = 0) -> np.ndarray:
        return np.concatenate([values, np.full(len(value), in_leaves)])

    left, right, feature, decision = (
        numbers(key).astype(int)
        for key in ("left_child", "right_child", "split_feature", "decision_type")
    )
    cover = np.concatenate([numbers("internal_weight"), numbers("leaf_weight")])
    return LinkedTree(
        of_branches(np.where(left < 0, branches + ~left, left), LEAF),
        of_branches(np.where(right < 0, branches + ~right, right), LEAF),
        of_branches(feature),
        of_branches(numbers("threshold")),
        of_branches(decision & MISSING_GOES_LEFT),
        np.concatenate([np.zeros(branches), value]),
        cover if branches else np.zeros(1),
    )
