"""Trees as arrays of nodes, and the XGBoost booster that predicts for them."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from junoopt.runtime.expressions import Node
from junoopt.runtime.predictor import Part

LEAF = -1
WEIGHTS_ATTRIBUTE = "tree_weights"
OUTPUT: Node = ["min", ["score"], ["number", 1.0]]  # a sum in float32 can pass 1


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root, and parents come before their children."""

    feature: np.ndarray
    cut: np.ndarray
    """float32. Lower values go left; the rest, missing ones too, go right."""
    left: np.ndarray
    """LEAF, or the left child. The right child is the next node."""
    purity: np.ndarray
    """float32."""
    events: np.ndarray
    """Training events, where known."""
    weight: float = 1.0


def as_part(trees: list[Tree], inputs: list[Node], when: Node | None = None) -> Part:
    """A part that gives the trees' weighted mean purity."""
    weights = [tree.weight for tree in trees]
    total = sum(weights)
    # XGBoost wants a column even for a tree that makes no cut.
    inputs = inputs or [["number", 0.0]]
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "iteration_indptr": list(range(len(trees) + 1)),
        "tree_info": [0] * len(trees),
        "trees": [
            _xgboost_tree(tree, tree.weight / total, len(inputs)) | {"id": number}
            for number, tree in enumerate(trees)
        ],
    }
    learner = {
        "attributes": {WEIGHTS_ATTRIBUTE: json.dumps(weights)},
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {
            "base_score": "[0]",
            "boost_from_average": "0",
            "num_class": "0",
            "num_feature": str(len(inputs)),
            "num_target": "1",
        },
        "objective": {"name": "reg:squarederror", "reg_loss_param": {"scale_pos_weight": "1"}},
    }
    text = json.dumps({"learner": learner, "version": [3, 2, 0]}, separators=(",", ":"))
    return Part(xgboost.Booster(model_file=bytearray(text, "ascii")), inputs, OUTPUT, when)


def trees_of(part: Part) -> list[Tree]:
    """The trees that `as_part` was given; none for any other booster."""
    weights = part.booster.attr(WEIGHTS_ATTRIBUTE)
    if weights is None:
        return []
    model = json.loads(part.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    return [
        Tree(
            np.array(tree["split_indices"]),
            np.array(tree["split_conditions"], np.float32),
            np.array(tree["left_children"]),
            np.array(tree["base_weights"], np.float32),
            np.array(tree["sum_hessian"], np.int64),
            weight,
        )
        for tree, weight in zip(model["trees"], json.loads(weights), strict=True)
    ]


def _xgboost_tree(tree: Tree, share: float, features: int) -> dict[str, Any]:
    is_leaf = tree.left == LEAF
    size = len(is_leaf)
    branches = np.flatnonzero(~is_leaf)
    parents = np.full(size, 2**31 - 1)
    parents[tree.left[branches]] = parents[tree.left[branches] + 1] = branches
    votes = (share * tree.purity.astype(np.float64)).astype(np.float32)
    return {
        "left_children": tree.left.tolist(),
        "right_children": np.where(is_leaf, LEAF, tree.left + 1).tolist(),
        "parents": parents.tolist(),
        "split_indices": np.where(is_leaf, 0, tree.feature).tolist(),
        "split_conditions": np.where(is_leaf, votes, tree.cut).tolist(),
        "split_type": [0] * size,
        "default_left": [0] * size,
        "base_weights": tree.purity.tolist(),
        "sum_hessian": tree.events.astype(float).tolist(),
        "loss_changes": [0.0] * size,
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
