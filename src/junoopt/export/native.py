"""XGBoost's own format: one booster whose plain `predict` is the final prediction."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xgboost

from junoopt.errors import InputError
from junoopt.runtime.expressions import Node, columns_of, evaluate, walk
from junoopt.runtime.forest import LEAF, Forest
from junoopt.runtime.parts import Part, class_scores
from junoopt.runtime.predictor import Predictor
from junoopt.runtime.purity_trees import MEAN_PURITY, final_trees, voting_forest

ATTRIBUTE = "junoopt"
SQUARED_ERROR = {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}}
OBJECTIVES = {"logistic": "binary:logistic", "exp": "reg:gamma"}
"""Those whose prediction is this function of the margin."""
NO_PARENT = 2**31 - 1
Folded = tuple[Forest, dict[str, Node], dict[str, Any], float]
"""A forest with the part's scaling in its leaves; its outputs, objective and base score."""


def write_xgboost(predictor: Predictor, path: Path) -> None:
    part = predictor.parts[0]
    if not isinstance(forest := part.model, Forest):
        raise InputError(
            "XGBoost's format holds only trees, and this model has none. Use --format onnx."
        )
    if len(predictor.parts) > 1 or part.when:
        raise _cannot_hold("a model for each range, fold, target or quantile, or a filter")
    if columns_of(*part.outputs.values()):
        raise _cannot_hold("the first estimate of `model.relative_to`, which multiplies the trees")
    names = [_column_name(node, predictor) for node in part.inputs]
    fold = _softmax if len(part.outputs) > 1 else _one_output
    forest, outputs, objective, base_score = fold(part, forest)
    booster = as_booster(forest, names, objective, base_score)
    manifest = replace(predictor, parts=[Part(forest, part.inputs, outputs)]).manifest()
    manifest["parts"][0]["model"] = {"kind": "xgboost", "file": ""}
    stored = {"manifest": manifest, "hit_settings": predictor.hit_settings}
    booster.set_attr(**{ATTRIBUTE: json.dumps(stored)})
    # XGBoost reads a file as JSON by this suffix, and any other as UBJSON.
    path.write_bytes(booster.save_raw("json" if path.suffix == ".json" else "ubj"))


def read_xgboost(path: Path) -> Predictor:
    content = path.read_bytes()
    if (stored := xgboost.Booster(model_file=bytearray(content)).attr(ATTRIBUTE)) is None:
        raise InputError(f"{path}: is an XGBoost model, but `junoopt export` did not write it.")
    return Predictor.from_manifest(read=lambda _: content, **json.loads(stored))


def _one_output(part: Part, forest: Forest) -> Folded:
    ((name, output),) = part.outputs.items()
    if trees := final_trees(part):
        forest, output = voting_forest(trees), MEAN_PURITY
    output = ["score"] if output == MEAN_PURITY else output
    link = output[0] if output[0] in OBJECTIVES else None
    offset, scale = _line(output[1] if link else output)
    start = offset + scale * float(forest.start[0])
    factor = np.where(forest.left == LEAF, scale, 1.0)
    forest = replace(forest, value=factor * forest.value)
    if link:  # a base score near 0 or 1 would lose the margin's digits
        forest, start = _started(forest, np.array([start])), 0.0
    output = [link, ["score"]] if link else ["score"]
    objective = SQUARED_ERROR | ({"name": OBJECTIVES[link]} if link else {})
    base_score = evaluate([link, ["number", start]], {}, 1)[0] if link else start
    return forest, {name: output}, objective, base_score


def _softmax(part: Part, forest: Forest) -> Folded:
    if part.outputs != class_scores([name.removeprefix("score_") for name in part.outputs]):
        raise _cannot_hold("several outputs that are not the softmax of the trees' sums")
    classes = {"num_class": str(len(part.outputs))}
    objective = {"name": "multi:softprob", "softmax_multiclass_param": classes}
    return _started(forest, forest.start), part.outputs, objective, 0.0


def _started(forest: Forest, start: np.ndarray) -> Forest:
    """With `start` added to the leaves of each margin's first tree."""
    added = np.zeros(len(forest.roots))
    added[np.unique(forest.adds_to, return_index=True)[1]] = start
    return replace(forest, value=forest.value + added[forest.tree_of_node] * (forest.left == LEAF))


def as_booster(
    forest: Forest, names: list[str], objective: dict[str, Any], base_score: float
) -> xgboost.Booster:
    trees, margins = len(forest.roots), len(forest.start)
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(trees)},
        "iteration_indptr": [*range(0, trees, margins), trees],
        "tree_info": forest.adds_to.tolist(),
        "trees": [
            _tree(forest, nodes, len(names)) | {"id": number}
            for number, nodes in enumerate(forest.trees())
        ],
    }
    learner = {
        "attributes": {},
        "feature_names": names,
        "feature_types": ["float"] * len(names),
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {
            "base_score": f"[{','.join([f'{base_score:.9E}'] * margins)}]",
            "boost_from_average": "0",
            "num_class": str(margins if margins > 1 else 0),
            "num_feature": str(len(names)),
            "num_target": "1",
        },
        "objective": objective,
    }
    text = json.dumps({"learner": learner, "version": [3, 2, 0]})
    return xgboost.Booster(model_file=bytearray(text, "ascii"))


def _tree(forest: Forest, nodes: slice, features: int) -> dict[str, Any]:
    is_leaf = forest.left[nodes] == LEAF
    left, size = np.where(is_leaf, LEAF, forest.left[nodes] - nodes.start), len(is_leaf)
    parents = np.full(size, NO_PARENT)
    parents[left[~is_leaf]] = parents[left[~is_leaf] + 1] = np.flatnonzero(~is_leaf)

    def statistic(*arrays: np.ndarray | None) -> list[float]:
        known = [array[nodes] for array in arrays if array is not None]
        return [*known, np.zeros(size)][0].astype(float).tolist()

    return {
        "left_children": left.tolist(),
        "right_children": np.where(is_leaf, LEAF, left + 1).tolist(),
        "parents": parents.tolist(),
        "split_indices": forest.feature[nodes].tolist(),
        "split_conditions": forest.value[nodes].tolist(),
        "split_type": [0] * size,
        "default_left": forest.missing_left[nodes].astype(int).tolist(),
        "base_weights": np.where(is_leaf, forest.value[nodes], 0).tolist(),
        "sum_hessian": statistic(forest.cover, forest.events),
        "loss_changes": statistic(forest.gain),
        "categories": [],
        "categories_nodes": [],
        "categories_segments": [],
        "categories_sizes": [],
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(features),
            "num_nodes": str(size),
            "size_leaf_vector": "1",
        },
    }


def _column_name(node: Node, predictor: Predictor) -> str:
    if node[0] != "column":
        raise _cannot_hold(f"an input derived from {', '.join(columns_of(node))}")
    raw = predictor.expressions[node[1]]
    if raw[0] != "column":
        raise _cannot_hold(f"the expression or the `data.missing` of '{node[1]}'")
    if set(raw[1]) & set("[]<"):
        raise _cannot_hold(f"the name '{raw[1]}'")
    return raw[1]


def _line(node: Node) -> tuple[float, float]:
    """The offset and scale of a node that is a straight line in the score."""
    if not any(each[0] == "score" for each in walk(node)):
        return float(evaluate(node, {}, 1)[0]), 0.0
    if node[0] == "score":
        return 0.0, 1.0
    if node[0] in ("add", "mul"):
        (a, a_scale), (b, b_scale) = map(_line, node[1:])
        if node[0] == "add":
            return a + b, a_scale + b_scale
        if not (a_scale and b_scale):
            return a * b, a * b_scale + b * a_scale
    raise _cannot_hold(
        "what this model does to the sum of its trees: a `model.transform` "
        "other than log or none, or a random forest's `class_weight`"
    )


def _cannot_hold(what: str) -> InputError:
    return InputError(f"XGBoost's format cannot hold {what}. Use --format onnx or cpp.")
