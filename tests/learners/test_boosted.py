import inspect
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xgboost
from pydantic import ValidationError
from sklearn.metrics import log_loss, root_mean_squared_error
from tree_cases import cached

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.binning import bin_edges
from junoopt.learners.boosting import matrices
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.tree import GlastTree
from junoopt.learners.kinds.xgboost import REFUSED, XGBoost
from junoopt.learners.learning import fit
from junoopt.learners.screen import screen
from junoopt.runtime.parts import predict_parts

NAMES = ["a", "b", "c", "d"]
TASKS = ["regression", "classification"]


def make_job(task="regression", events=2000, seed=0):
    rng = np.random.default_rng(seed)

    def sample(size):
        a, b, *_ = columns = rng.uniform(0, 1, (len(NAMES), size)).astype(np.float32)
        target = 1 + 3.0 * a + np.sin(6 * b) + rng.normal(0.5, 0.1, size)
        if task == "classification":
            target = (target + rng.normal(0, 0.5, size) > 3.3).astype(float)
        return Sample(dict(zip(NAMES, columns, strict=True)), target, np.ones(size))

    return Job(task, NAMES, sample(events), sample(events // 2))


def changed(job, change):
    train, validation = (replace(each, **change(each)) for each in (job.train, job.validation))
    return replace(job, train=train, validation=validation)


def trained(job, **settings):
    result = fit(XGBoost(**settings), job)
    return result, predict_parts(result.parts, job.validation.inputs)


def test_every_scikit_learn_parameter_is_taken_or_refused_with_a_reason():
    theirs = set(inspect.signature(xgboost.XGBModel).parameters) - {"kwargs"}
    ours = set(XGBoost.model_fields) - set(Learner.model_fields)
    assert ours | set(REFUSED) - {"nthread"} == theirs
    with pytest.raises(ValidationError, match="threads follow --workers"):
        XGBoost(n_jobs=8)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 9, "learning_rate": 0.08, "early_stopping_rounds": 5},
        {"max_depth": 0, "max_leaves": 6, "grow_policy": "lossguide", "reg_lambda": 5.0},
        {"max_bin": 16, "min_child_weight": 30.0, "num_parallel_tree": 2},
        {"tree_method": "exact", "max_depth": 2},
        {"monotone_constraints": {"b": 1}, "interaction_constraints": [["a", "c"], ["b"]]},
    ],
)
@pytest.mark.parametrize("task", TASKS)
def test_a_plain_target_is_plain_xgboost(task, settings):
    job = make_job(task, 1000)
    if task == "regression":  # the peer then sees the numbers that our trees see
        mean, spread = job.train.target.mean(), job.train.target.std()
        job = changed(job, lambda each: {"target": (each.target - mean) / spread})
    usual = {"n_estimators": 3000, "max_depth": 5, "learning_rate": 0.15}
    settings = usual | {"early_stopping_rounds": 5} | settings
    result, ours = trained(job, relative_to=None, class_weight=None, **settings)

    def peer(change):
        kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
        train, validation = (
            pd.DataFrame({name: change(name, column) for name, column in each.inputs.items()})
            for each in (job.train, job.validation)
        )
        model = kind(n_jobs=1, **settings)
        watched = [(validation, job.validation.target)]
        model.fit(train, job.train.target, eval_set=watched, verbose=False)
        if task == "regression":
            return model.best_score, model.predict(validation)
        return model.best_score, model.predict_proba(validation).T[1]

    assert min(result.curve) == pytest.approx(peer(lambda _, column: column)[0], rel=0.04)

    # Given the numbers of our bins as its features, XGBoost alone makes the same model.
    def bin_numbers(name, column):
        edges = bin_edges(job.train.inputs[name], slice(None), settings.get("max_bin", 256))
        return column if "tree_method" in settings else np.searchsorted(edges, column, "right")

    loss, theirs = peer(bin_numbers)
    assert np.median(np.abs(ours - theirs)) < 1e-4
    assert min(result.curve) == pytest.approx(loss, rel=0.01)


@pytest.mark.parametrize(
    ("task", "relative_to"), [(TASKS[0], None), (TASKS[0], "a"), (TASKS[1], None)]
)
def test_the_stored_model_is_the_best_round_of_its_curve(task, relative_to):
    job = changed(make_job(task), lambda each: {"weight": 0.1 + each.inputs["c"].astype(float)})
    result, prediction = trained(job, relative_to=relative_to, learning_rate=0.5)
    loss = root_mean_squared_error if task == "regression" else log_loss
    scored = loss(job.validation.target, prediction, sample_weight=job.validation.weight)
    assert scored == pytest.approx(result.curve[result.details["trees"] - 1], rel=1e-5)
    assert scored == pytest.approx(min(result.curve), rel=0.005)
    assert len(result.curve) == result.details["trees"] + 20
    assert set(list(result.ranking)[:2]) == {"a", "b"}


def test_without_early_stopping_every_round_is_kept():
    result, _ = trained(make_job(), n_estimators=60, early_stopping_rounds=None, learning_rate=1)
    assert len(result.parts[0].model.roots) == 60


@pytest.mark.parametrize("relative_to", [None, "a"])
@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40])
def test_the_units_of_target_and_weights_change_nothing(scale, relative_to):
    job = changed(make_job(), lambda each: {"weight": 0.1 + each.inputs["c"].astype(float)})
    scaled = changed(
        job, lambda each: {"target": each.target * scale, "weight": each.weight * scale}
    )
    settings = {"relative_to": relative_to, "gamma": 0.01, "n_estimators": 30}
    assert trained(scaled, **settings)[1] / scale == pytest.approx(trained(job, **settings)[1])


@pytest.mark.parametrize("relative_to", [None, "a"])
def test_threads_change_nothing(relative_to):
    job = make_job(events=6000)
    settings = {"relative_to": relative_to, "subsample": 0.7, "n_estimators": 5}
    assert (trained(job, **settings)[1] == trained(replace(job, threads=2), **settings)[1]).all()


@pytest.mark.parametrize(("task", "expected"), [(TASKS[0], 0.25), (TASKS[1], 0.25)])
def test_negative_weights_keep_their_sign(task, expected):
    # Where x is 1 the signed mean is (2 - 1) / (3 + 2 - 1); by the weights' sizes it would be 0.5.
    x, target, weight = np.tile([[1, 1, 1, 0, 0], [0, 1, 1, 0, 1], [3, 2, -1, 1, 4]], 100)
    sample = Sample({"x": x.astype(np.float32)}, target.astype(float), weight.astype(float))
    result, prediction = trained(Job(task, ["x"], sample, sample), n_estimators=100)
    assert prediction == pytest.approx(np.where(x, expected, 0.8), abs=1e-3)
    assert result.details["negative_weights"] == 100


@pytest.mark.parametrize("task", TASKS)
def test_no_features_give_the_mean(task):
    job = replace(make_job(task), features=[])
    assert trained(job)[1] == pytest.approx(job.train.target.mean(), rel=1e-5)


def test_a_cached_matrix_is_reused_and_changes_nothing():
    job = make_job()
    cache = replace(job, cache={})
    trained(cache, max_depth=2, n_estimators=5)
    held = cached(cache.cache, "matrices")
    assert (trained(cache, n_estimators=5)[1] == trained(job, n_estimators=5)[1]).all()
    assert cached(cache.cache, "matrices") is held
    for settings in (
        {"max_bin": 8},
        {"relative_to": "a"},
        {"relative_to": "b"},
        {"transform": "log"},
        {"subsample": 0.5},
        {},
    ):
        settings |= {"n_estimators": 5}
        assert (trained(cache, **settings)[1] == trained(job, **settings)[1]).all()


def test_binning_in_batches_learns_as_well(monkeypatch):
    job = make_job()
    whole = min(trained(job)[0].curve)
    monkeypatch.setattr(matrices, "BATCH_ROWS", 300)
    assert min(trained(job)[0].curve) == pytest.approx(whole, rel=0.02)


def test_pruning_stops_the_hopeless_and_spares_a_slow_winner():
    job = make_job()
    job = replace(job, pruning_threshold=min(trained(job, learning_rate=0.3)[0].curve))
    hopeless, _ = trained(job, max_depth=1, max_bin=3, early_stopping_rounds=None)
    assert hopeless.pruned and len(hopeless.curve) < 100
    slow, _ = trained(job, learning_rate=0.01, max_depth=3)
    assert not slow.pruned and min(slow.curve) < job.pruning_threshold


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine without a GPU")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_cuda_never_falls_back_in_silence():
    with pytest.raises(InputError, match="device: cuda"):
        trained(make_job(), device="cuda")


@pytest.mark.parametrize(
    ("task", "settings", "words"),
    [
        ("regression", {"objective": "binary:logistic"}, "does not suit"),
        ("regression", {"monotone_constraints": {"A": 1}}, "Did you mean 'a'"),
        ("regression", {"tree_method": "exact", "max_depth": 0, "max_leaves": 4}, "refused"),
        ("regression", {"ranges": {"a": [0, 2]}}, "a from 2 up: it has 0 training"),
        ("classification", {"ranges": {"y": [0, 1]}}, "y from 0 to 1: .* no signal"),
    ],
)
def test_what_cannot_be_learnt_is_a_clear_error(task, settings, words):
    job = changed(make_job(task), lambda each: {"inputs": each.inputs | {"y": each.target}})
    with pytest.raises(InputError, match=words):
        trained(job, **settings)


@pytest.mark.parametrize("kind", [XGBoost(n_estimators=10), GlastTree()])
def test_each_range_is_the_model_of_its_own_events(kind):
    job = make_job("classification")
    job.validation.inputs["c"][:3] = np.nan, 0.7, 0.1
    ranged = fit(kind.model_copy(update={"ranges": {"c": [0.2, 0.7]}}), job)
    prediction = predict_parts(ranged.parts, job.validation.inputs)
    c = job.validation.inputs["c"]
    assert (np.isnan(prediction) == ~(c >= 0.2)).all()
    train, validation = (each.take(each.inputs["c"] >= 0.7) for each in (job.train, job.validation))
    alone = fit(kind, replace(job, train=train, validation=validation))
    assert (prediction[c >= 0.7] == predict_parts(alone.parts, validation.inputs)).all()
    assert ranged.details["ranges"][1] == alone.details


@pytest.mark.parametrize("kind", [XGBoost(), GlastTree()])
def test_top_features_trains_again_on_the_best(kind):
    top = fit(kind.model_copy(update={"top_features": 2}), make_job("classification"))
    assert set(top.ranking) == set(top.details["top_features"]) == {"a", "b"}


@pytest.mark.parametrize("task", TASKS)
def test_the_screen_finds_what_helps_only_beside_a_selected_feature(task):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(30, 6000)).astype(np.float32)
    columns[1] = columns[0] + 1e-3 * columns[1]
    columns[2, ::3], columns[3], columns[4] = np.nan, np.nan, 1
    target = columns[0] * columns[17] + rng.normal(size=6000)
    target = target if task == "regression" else (target > 0).astype(float)
    sample = Sample({f"x{i}": column for i, column in enumerate(columns)}, target, np.ones(6000))
    job = Job(task, ["x0"], sample.take(slice(4000)), sample.take(slice(4000, None)))
    assert screen(XGBoost(), job, list(sample.inputs)[1:], 3)[0] == "x17"


def test_the_screen_starts_from_nothing():
    assert screen(XGBoost(), replace(make_job(), features=[]), NAMES, 2) == ["a", "b"]
