"""A user's scikit-learn estimator as the learner."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from other_runtimes import run_onnx
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from trained_models import train_table

import junoopt
from junoopt.errors import InputError
from junoopt.serving.exporting import export_model
from junoopt.spec.attachments import Attachments

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(np.float32(RANDOM.uniform(0, 1, (600, 3))), columns=["a", "b", "w"])
TABLE["c"] = TABLE.w.where(RANDOM.random(600) < 0.7)
TABLE["y"] = 3 * TABLE.a + TABLE.b**2 + 2 * TABLE.c.isna() + RANDOM.normal(0, 0.1, 600)


def trained(folder, estimator, features=("a", "b"), task="regression", **data):
    attachments = Attachments(learner=estimator)
    return train_table(
        folder, TABLE, list(features), {"weight": "w"} | data, {}, attachments, task=task
    )


class OwnMean(RegressorMixin, BaseEstimator):
    def fit(self, table, target, sample_weight=None):
        return self

    def predict(self, table):
        return np.zeros(len(table))


@pytest.mark.parametrize("is_classifier", [False, True])
def test_a_pipeline_predicts_as_if_trained_by_hand(is_classifier, tmp_path):
    by_name = make_column_transformer((StandardScaler(), ["b", "a"]))
    pipeline = make_pipeline(by_name, LogisticRegression() if is_classifier else Ridge())
    settings = {"task": "classification", "target": "y > 2"} if is_classifier else {}
    folder, dataset = trained(tmp_path, pipeline, **settings)
    train = dataset.train
    weight = {f"{pipeline.steps[-1][0]}__sample_weight": train.weight / train.weight.mean()}
    peer = clone(pipeline).fit(pd.DataFrame(train.inputs), train.target, **weight)
    expected = peer.predict_proba(TABLE)[:, 1] if is_classifier else peer.predict(TABLE)
    np.testing.assert_allclose(junoopt.load_model(folder).predict(TABLE), expected, atol=1e-3)
    export_model(folder, "onnx", tmp_path / "model.onnx")
    np.testing.assert_allclose(run_onnx(tmp_path / "model.onnx", TABLE), expected, atol=1e-3)
    with pytest.raises(InputError, match="Use --format onnx"):
        export_model(folder, "cpp", tmp_path / "model.hpp")


@pytest.mark.parametrize(
    "estimator",
    [
        ExtraTreesRegressor(10),
        GridSearchCV(HistGradientBoostingRegressor(max_iter=10), {"learning_rate": [0.5]}, cv=2),
    ],
)
def test_trees_learn_from_a_value_being_missing(estimator, tmp_path):
    folder, _ = trained(tmp_path, estimator, "abc")
    assert (junoopt.load_model(folder).predict(TABLE) - TABLE.y).std() < 0.25


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (KNeighborsRegressor(), "takes no sample_weight"),
        (LogisticRegression(), "is no regressor"),
        (xgboost.XGBRegressor(), "write `model.kind: xgboost`"),
        (OwnMean(), "OwnMean cannot be stored"),
    ],
)
def test_what_cannot_serve_is_refused_with_the_reason(estimator, words, tmp_path):
    with pytest.raises(InputError, match=words):
        trained(tmp_path, estimator)
