from dataclasses import replace

import numpy as np
import pytest
import xgboost

from junoopt.runtime import compiled
from junoopt.runtime.forest import Forest
from junoopt.runtime.xgboost_trees import forest_of

BOOSTERS = {
    "shallow": {"max_depth": 3},
    "deep": {"max_depth": 12},
    "lopsided": {"max_depth": 0, "max_leaves": 90, "grow_policy": "lossguide"},
    "pruned": {"tree_method": "exact", "gamma": 2, "max_depth": 8},
    "no cuts": {"gamma": 1e9},
    "parallel": {"num_parallel_tree": 2, "subsample": 0.5, "objective": "reg:absoluteerror"},
    "logistic": {"objective": "reg:logistic"},
    "classes": {"objective": "multi:softprob", "num_class": 130, "max_depth": 2},
    "quantiles": {"objective": "reg:quantileerror", "quantile_alpha": [0.2, 0.8]},
}


def trained(settings):
    """Few distinct values, so that many inputs tie with a cut."""
    random = np.random.default_rng(1)
    matrix = random.integers(-9, 9, (4, 700)).astype(np.float32)
    label = np.abs(matrix.sum(0) + random.normal(size=700)).round()
    label = label / label.max() if settings.get("objective") == "reg:logistic" else label
    matrix[random.random(matrix.shape) < 0.15] = np.nan
    return xgboost.train(settings | {"nthread": 1}, xgboost.DMatrix(matrix.T, label), 5), matrix


@pytest.mark.parametrize("margins", [Forest.margins, compiled.margins])
@pytest.mark.parametrize("name", BOOSTERS)
def test_a_forest_gives_xgboosts_margins_to_the_last_bit(name, margins):
    booster, matrix = trained(BOOSTERS[name])
    forest = Forest.from_bytes(forest_of(booster).to_bytes())
    forest.check(len(matrix))
    expected = booster.inplace_predict(matrix.T, predict_type="margin").reshape(700, -1).T
    for rows in (700, 30, 1):
        np.testing.assert_array_equal(margins(forest, matrix[:, :rows].copy()), expected[:, :rows])


@pytest.mark.parametrize(
    ("array", "value"),
    [("left", 0), ("left", 10**6), ("left", -2), ("feature", 4), ("adds_to", 1), ("roots", 5)],
)
def test_damaged_trees_are_refused(array, value):
    forest = replace(forest_of(trained(BOOSTERS["shallow"])[0]))
    getattr(forest, array)[0] = value
    with pytest.raises(ValueError, match="damaged"):
        forest.check(4)
