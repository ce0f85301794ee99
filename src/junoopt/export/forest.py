"""A booster's trees as plain arrays, for writers that do not call XGBoost."""

import json
from typing import Any, NamedTuple

import numpy as np
import xgboost


class Forest(NamedTuple):
    """All trees' nodes in one numbering. The margin is `start` plus a leaf of each tree."""

    start: float
    roots: np.ndarray
    left: np.ndarray
    """The node for inputs below `value`; -1 in a leaf."""
    right: np.ndarray
    missing_goes_left: np.ndarray
    feature: np.ndarray
    value: np.ndarray
    """Float32: the cut, or the leaf's value."""


def booster_json(booster: xgboost.Booster) -> dict[str, Any]:
    return json.loads(booster.save_raw("json"))


def booster_from(document: dict[str, Any]) -> xgboost.Booster:
    return xgboost.Booster(model_file=bytearray(json.dumps(document), "ascii"))


def trees_in(document: dict[str, Any]) -> list[dict[str, Any]]:
    return document["learner"]["gradient_booster"]["model"]["trees"]


def start_margin(document: dict[str, Any]) -> float:
    """The margin before any tree. XGBoost is asked, as its base score depends on the loss."""
    # It reads the base score of a model with no trees in another way, so one of zeros stays.
    tree = trees_in(document)[0]
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": "1"},
        "iteration_indptr": [0, 1],
        "tree_info": [0],
        "trees": [tree | {"split_conditions": [0.0] * len(tree["split_conditions"])}],
    }
    learner = document["learner"] | {"gradient_booster": {"name": "gbtree", "model": model}}
    bare = booster_from(document | {"learner": learner})
    row = np.zeros((1, bare.num_features()))
    return float(bare.inplace_predict(row, predict_type="margin", validate_features=False)[0])


def read_forest(booster: xgboost.Booster) -> Forest:
    document = booster_json(booster)
    roots: list[int] = []
    nodes: list[tuple[int, int, int, int, float]] = []
    for tree in trees_in(document):
        roots.append(len(nodes))
        reached = [0]  # pruning leaves dead nodes in XGBoost's arrays
        for node in reached:
            value = tree["split_conditions"][node]
            if tree["left_children"][node] < 0:
                nodes.append((-1, -1, 0, 0, value))
                continue
            left = roots[-1] + len(reached)
            reached += [tree["left_children"][node], tree["right_children"][node]]
            nodes.append(
                (left, left + 1, tree["default_left"][node], tree["split_indices"][node], value)
            )
    table = np.array(nodes).reshape(-1, 5).T
    left, right, missing_goes_left, feature = table[:4].astype(np.int64)
    value = table[4].astype(np.float32)
    start = start_margin(document)
    return Forest(start, np.array(roots), left, right, missing_goes_left, feature, value)
