"""Models of format 1, which held an XGBoost booster for each part, in today's terms."""

import json
from dataclasses import replace
from typing import Any

from .forest import Forest
from .parts import PREDICTION
from .xgboost_trees import by_node, forest_of


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    parts = [
        {
            "model": {"kind": "xgboost", "file": f"booster-{number}.ubj"},
            "inputs": part["inputs"],
            "outputs": {PREDICTION: part["output"]},
            "when": part["when"],
        }
        for number, part in enumerate(manifest["parts"])
    ]
    return manifest | {"parts": parts}


def read_booster(content: bytes) -> Forest:
    import xgboost

    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(content))
    forest = forest_of(booster)
    if (weights := booster.attr("tree_weights")) is None:
        return forest
    # Purity trees were stored as boosters too, with their own numbers in XGBoost's statistics.
    return replace(
        forest,
        purity=by_node(booster.save_raw("ubj"), "base_weights"),
        events=forest.cover,
        cover=None,
        gain=None,
        tree_weights=json.loads(weights),
    )
