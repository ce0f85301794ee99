"""The peer for greedy selection: scikit-learn's forward selection, on the same events."""

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SequentialFeatureSelector
from xgboost import XGBRegressor

from junoopt.machine import usable_cores


class WithChosen(RegressorMixin, BaseEstimator):
    """XGBoost on the columns chosen so far and those offered, stopped early on the last rows."""

    def __init__(self, parameters, chosen, training_rows):
        self.parameters, self.chosen, self.training_rows = parameters, chosen, training_rows

    def fit(self, offered, target):
        features, rows = np.hstack([self.chosen, offered]), self.training_rows
        # The selector runs its folds in parallel, and there is one, so XGBoost takes the cores.
        model = XGBRegressor(**self.parameters, n_jobs=usable_cores())
        validation = [(features[rows:], target[rows:])]
        model.fit(features[:rows], target[:rows], eval_set=validation, verbose=False)
        self.rmse_ = model.best_score
        return self

    def score(self, features, target):
        return -self.rmse_


def select(samples, parameters, epsilon):
    """The chosen columns and their validation RMSE, by the paper's stopping rule."""
    both = zip(samples["train"], samples["validation"], strict=True)
    features, target = map(np.concatenate, both)
    rows, everything = len(samples["train"][1]), np.arange(len(target))
    goal = WithChosen(parameters, features[:, :0], rows).fit(features, target).rmse_ + epsilon
    chosen, reached = [], np.inf
    while reached > goal and len(chosen) < features.shape[1] - 1:
        # A step at a time, since the selector cannot stop at a given score.
        others = [column for column in range(features.shape[1]) if column not in chosen]
        model = WithChosen(parameters, features[:, chosen], rows)
        split = [(everything, everything[rows:])]
        selector = SequentialFeatureSelector(model, n_features_to_select=1, cv=split)
        chosen.append(others[selector.fit(features[:, others], target).get_support(True)[0]])
        reached = model.fit(features[:, chosen[-1:]], target).rmse_
    return chosen, reached
