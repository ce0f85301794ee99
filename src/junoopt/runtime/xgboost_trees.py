"""An XGBoost booster as a Forest."""

import re
from typing import TYPE_CHECKING

import numpy as np

from .columns import ModelError
from .forest import LEAF, Forest

if TYPE_CHECKING:
    import xgboost

_UBJSON_TYPES = {b"U": "u1", b"l": ">i4", b"L": ">i8", b"d": ">f4"}


def forest_of(booster: "xgboost.Booster") -> Forest:
    """All its trees, with a margin for each class, target or quantile."""
    saved = booster.save_raw("ubj")
    lefts = _arrays(saved, "left_children")
    left, right = np.concatenate(lefts), by_node(saved, "right_children")
    is_leaf = left == LEAF
    if by_node(saved, "split_type").any() or (right != np.where(is_leaf, right, left + 1)).any():
        raise ModelError("only trees that cut on numbers are supported.")
    sizes = np.array([len(tree) for tree in lefts])
    roots = np.cumsum(sizes) - sizes
    # The base score's meaning depends on the loss, so XGBoost is asked for a sum over no trees.
    start = booster.inplace_predict(
        np.zeros((1, booster.num_features())),
        iteration_range=(1, 1),
        predict_type="margin",
        validate_features=False,
    )
    return Forest(
        start.ravel(),
        roots,
        np.array(_tree_margins(saved, len(roots))),
        np.where(is_leaf, LEAF, left + np.repeat(roots, sizes)),
        np.where(is_leaf, 0, by_node(saved, "split_indices")),
        by_node(saved, "split_conditions"),
        by_node(saved, "default_left"),
        cover=by_node(saved, "sum_hessian"),
        gain=by_node(saved, "loss_changes"),
    ).without_dead_nodes()


def by_node(saved: bytearray, key: str) -> np.ndarray:
    return np.concatenate(_arrays(saved, key))


def _arrays(saved: bytearray, key: str) -> list[np.ndarray]:
    """Each tree's array of this name, from UBJSON. Going through JSON takes ten times as long."""
    headers = re.finditer(key.encode() + rb"\[\$(.)#L(.{8})", saved, re.DOTALL)
    return [
        np.frombuffer(saved, _UBJSON_TYPES[found[1]], int.from_bytes(found[2]), found.end())
        for found in headers
    ]


def _tree_margins(saved: bytearray, trees: int) -> list[int]:
    """Each number in this array has its own type: one byte, or two."""
    first = saved.index(b"tree_info[#L") + len(b"tree_info[#L") + 8
    numbers = re.findall(rb"(?s)i.|I..", saved[first : first + 3 * trees])[:trees]
    return [int.from_bytes(number[1:]) for number in numbers]
