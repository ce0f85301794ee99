"""Train scikit-learn's random forest."""

from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from junoopt.learners.fitting import Fit, Job
from junoopt.learners.kinds.forest import RandomForest
from junoopt.learners.linked_trees import LinkedTree, as_forest
from junoopt.learners.matrix import stack
from junoopt.runtime.parts import Part

MOST_DRAWN = 50_000
"""A tree's time and size grow with its events, and the forest still sees them all."""
FEWEST_FEATURES = 3


def fit_forest(settings: RandomForest, job: Job) -> Fit:
    table, units = job.remembered("table", job.inputs, lambda: _in_large_units(job))
    share = settings.max_samples
    parameters = settings.own_parameters() | {
        "max_features": settings.max_features or max(FEWEST_FEATURES, len(units) // 3),
        "max_samples": max(1, int(share * len(table))) if share else min(len(table), MOST_DRAWN),
        "random_state": job.seed_unless(settings.random_state),
    }
    kind = RandomForestRegressor if job.task == "regression" else RandomForestClassifier
    weight = job.train.weight if np.ptp(job.train.weight) else None
    model = kind(**parameters, n_jobs=job.threads).fit(table, job.train.target, weight)
    columns = [1] if job.task != "regression" and job.is_binary else range(job.margins)
    trees = [
        _linked(each.tree_, units, each.tree_.value[:, 0, column] / settings.n_estimators)
        for each in model.estimators_
        for column in columns
    ]
    gains = np.mean([_gains(each.tree_) for each in model.estimators_], axis=0) * len(table)
    return Fit(
        [Part(as_forest(trees, np.zeros(job.margins)), job.inputs, job.outputs_of_means)],
        dict(zip(job.features, gains.tolist(), strict=False)),
        details={"trees": settings.n_estimators},
    )


def _in_large_units(job: Job) -> tuple[np.ndarray, np.ndarray]:
    """scikit-learn cuts no gap below 1e-7, so small features are scaled by powers of 2."""
    table = stack(job.train, job.inputs)
    units = np.ones(table.shape[1])
    for place, column in enumerate(table.T):
        if len(sizes := np.abs(column[np.abs(column) > 0])):
            # The sum of all values must stay finite in float32.
            wanted = min(1 / float(np.quantile(sizes, 0.01)), 1e25 / float(sizes.max()))
            units[place] = 2.0 ** -max(0, np.ceil(np.log2(wanted)))
            column /= units[place]
    return table, units


def _linked(tree: Any, units: np.ndarray, value: np.ndarray) -> LinkedTree:
    return LinkedTree(
        tree.children_left,
        tree.children_right,
        tree.feature,
        tree.threshold * units[tree.feature.clip(0)],
        tree.missing_go_to_left,
        value,
        tree.weighted_n_node_samples,
    )


def _gains(tree: Any) -> np.ndarray:
    """How much each feature lowers the impurity, for each event."""
    return tree.compute_feature_importances(normalize=False)
