"""LightGBM, the random forest and the dense network."""

import subprocess
import sys
from importlib.util import find_spec

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from other_runtimes import cpp_loop, run_cpp, run_onnx
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score
from trained_models import train_table

import junoopt
from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.boosting.lightgbm_training import trees_of
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.learners.linked_trees import as_forest
from junoopt.plugins import LEARNERS
from junoopt.runtime.parts import predict_parts
from junoopt.serving.exporting import export_model
from junoopt.spec.settings import resolve

NAMES = ["a", "b", "c"]
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs the extra `networks`")
QUICK = {
    "lightgbm": {"kind": "lightgbm", "n_estimators": 30, "learning_rate": 0.3, "num_leaves": 8},
    "forest": {"kind": "forest", "n_estimators": 8, "max_leaf_nodes": 60},
    "mlp": {"kind": "mlp", "epochs": 6, "width": 24, "learning_rate": 0.03},
}
KINDS = ["lightgbm", "forest", pytest.param("mlp", marks=needs_torch)]


def events(rows=2000, seed=0):
    """y spreads by 1.2, and its noise by 0.1. A missing c adds 1 to it."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(np.float32(random.uniform(0.1, 1, (rows, 3))), columns=NAMES)
    table.loc[random.random(rows) < 0.2, "c"] = np.nan
    table["y"] = 1 + 4.0 * table.a + table.b**2 + table.c.isna() + random.normal(0, 0.1, rows)
    table["label"], table["event"] = np.digitize(table.y, [3.2, 4.4]), np.arange(rows)
    return table


def make_job(table, target, weight=1.0, task="regression", **fields):
    inputs = {name: table[name].to_numpy(np.float32, copy=True) for name in NAMES}
    sample = Sample(inputs, np.asarray(target, float), np.ones(len(table)) * weight)
    cut = len(table) * 3 // 4
    return Job(task, NAMES, sample.take(slice(cut)), sample.take(slice(cut, None)), **fields)


def matrix(sample):
    return np.column_stack(list(sample.inputs.values()))


def fitted(job, settings):
    result = fit(LEARNERS[settings["kind"]](**settings), job)
    return result, predict_parts(result.parts, job.validation.inputs)


@pytest.mark.parametrize("classes", [1, 3])
def test_lightgbms_trees_predict_the_same_as_a_forest(classes):
    table = events()
    objective = {"objective": "multiclass", "num_class": 3} if classes > 1 else {}
    data = lightgbm.Dataset(table[NAMES].to_numpy(), table.label)
    booster = lightgbm.train({"verbosity": -1, "num_threads": 1} | objective, data, 10)
    trees = trees_of(booster.model_to_string())
    cuts = np.float32(np.concatenate([tree.threshold for tree in trees]).clip(-9, 9))
    rows = np.random.default_rng(0).choice(
        [*cuts, *np.nextafter(cuts, 9), *np.nextafter(cuts, -9)], (3, 5000)
    )
    rows[2, ::3] = np.nan
    ours = as_forest(trees, np.zeros(classes)).margins(rows)
    np.testing.assert_allclose(ours.T.squeeze(), booster.predict(rows.T, raw_score=True), atol=1e-5)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_on_values_that_need_no_binning_it_is_plain_lightgbm(task):
    table = events().round(dict.fromkeys(NAMES, 1))
    weight = np.random.default_rng(0).uniform(0.5, 1.5, len(table))
    job = make_job(table, table.y if task == "regression" else table.y > 4, weight, task)
    settings = {"n_estimators": 10, "num_leaves": 6, "reg_lambda": 0, "min_child_samples": 1}
    plain = {"kind": "lightgbm", "transform": "none", "class_weight": None}
    result, ours = fitted(job, plain | settings)
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    peer = kind(**settings, verbosity=-1, n_jobs=1)
    peer.fit(matrix(job.train), job.train.target, sample_weight=job.train.weight)
    np.testing.assert_allclose(ours, peer.booster_.predict(matrix(job.validation)), atol=1e-4)
    assert result.curve[-1] == pytest.approx(job.curve_point(ours), rel=1e-5)


@pytest.mark.parametrize("classes", [[], ["background", "signal"], ["low", "middle", "high"]])
def test_the_forest_is_scikit_learns(classes):
    table = events()
    target = table.label.clip(upper=len(classes) - 1) if classes else table.y
    job = make_job(table, target, 1, "classification" if classes else "regression", classes=classes)
    settings = {"n_estimators": 5, "min_samples_leaf": 5, "random_state": 3}
    parts = LEARNERS["forest"](**settings).fit(job).parts
    peer = (RandomForestClassifier if classes else RandomForestRegressor)(
        **settings, max_features=3
    )
    peer.fit(matrix(job.train), job.train.target)
    job.validation.inputs["a"][::5] = np.nan  # which it never was in training
    theirs = (peer.predict_proba if classes else peer.predict)(matrix(job.validation))
    ours = predict_parts(parts, job.validation.inputs)
    np.testing.assert_allclose(ours, theirs[:, 1] if len(classes) == 2 else theirs, atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_any_unit_is_learnt(kind, unit):
    table = events()
    table[[*NAMES, "y"]] *= unit
    result, prediction = fitted(job := make_job(table, table.y, unit), QUICK[kind])
    assert np.std(prediction - job.validation.target) < 0.25 * unit
    assert next(iter(result.ranking)) == "a"


@pytest.mark.parametrize("kind", KINDS)
def test_negative_weights_count_against_the_others_or_are_refused(kind):
    table = events(6000)
    is_negative = np.arange(len(table)) % 5 == 0
    job = make_job(table, table.y + is_negative, np.where(is_negative, -1, 1))
    if kind == "forest":
        with pytest.raises(InputError, match="forest` cannot learn from negative weights"):
            fitted(job, QUICK[kind])
        return
    bias = (fitted(job, QUICK[kind])[1] - table.y[4500:]).mean()
    assert bias == pytest.approx(-1 / 3, abs=0.07)


@pytest.mark.parametrize("kind", ["lightgbm", KINDS[2]])
def test_a_hopeless_fit_is_pruned(kind):
    table = events(600)
    settings = QUICK[kind] | ({"epochs": 40} if kind == "mlp" else {"n_estimators": 200})
    job = make_job(table, table.y, pruning_threshold=0.01)
    result, _ = fitted(job, settings | {"early_stopping_rounds": None})
    assert result.pruned and len(result.curve) < 40


def test_lightgbm_keeps_its_bins_and_needs_no_cut():
    table = events(400)
    job = make_job(table, table.y, cache={})
    first = fitted(job, QUICK["lightgbm"])[1]
    constant = fitted(job, QUICK["lightgbm"] | {"min_child_samples": 1000, "subsample": 1})[1]
    np.testing.assert_allclose(constant, job.train.target.mean())
    np.testing.assert_array_equal(fitted(job, QUICK["lightgbm"])[1], first)


CASES = {
    "wrapped": (
        {},
        {
            "relative_to": "a",
            "first_estimate": "line",
            "ranges": {"b": [0, 0.5]},
            "quantiles": [0.2, 0.8],
        },
    ),
    "folds": ({"target": "y > 4"}, {"cross_apply": {"folds": 2, "by": "event"}, "top_features": 2}),
    "classes": ({"target": "label", "classes": [0, 1, 2]}, {}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_task_and_wrapper_is_learnt_and_exported(kind, tmp_path):
    fresh, expected, loops = events(200, 1), [], ""
    for case, (data, model) in CASES.items():
        task = "classification" if data else "regression"
        folder, _ = train_table(
            tmp_path / case, events(), NAMES, data, QUICK[kind] | model, task=task
        )
        loaded = junoopt.load_model(folder)
        values = np.asarray(loaded.predict(fresh))
        if case == "wrapped":
            assert np.std(values[:, 0] - fresh.y) < 0.35
        else:
            truth = fresh.y > 4 if case == "folds" else fresh.label
            assert roc_auc_score(truth, values, multi_class="ovr") > 0.95
        export_model(folder, "onnx", tmp_path / f"{case}.onnx")
        np.testing.assert_allclose(run_onnx(tmp_path / f"{case}.onnx", fresh), values, atol=1e-4)
        export_model(folder, "cpp", tmp_path / f"{case}.hpp")
        expected += values.ravel().tolist()
        loops += cpp_loop(case, fresh[loaded.columns])
    np.testing.assert_allclose(
        run_cpp(tmp_path, [f"{it}.hpp" for it in CASES], loops), expected, atol=1e-4
    )


@pytest.mark.parametrize("kind", ["lightgbm", "forest"])
def test_trees_export_as_xgboost(kind, tmp_path):
    folder, _ = train_table(tmp_path, table := events(), NAMES, {}, QUICK[kind])
    export_model(folder, "xgboost", tmp_path / "model.json")
    theirs = xgboost.Booster(model_file=tmp_path / "model.json").inplace_predict(table[NAMES])
    np.testing.assert_allclose(theirs, junoopt.load_model(folder).predict(table), rtol=1e-5)


@needs_torch
def test_a_network_predicts_as_in_pytorch_and_without_it(tmp_path):
    import torch

    table, state = events(), torch.random.get_rng_state()
    table.loc[::3, "b"] = -999
    job, settings = make_job(table, table.y), QUICK["mlp"] | {"activation": "relu"}
    result, prediction = fitted(job, settings)
    assert min(result.curve) == pytest.approx(job.curve_point(prediction), rel=1e-5)
    assert min(result.curve) < 0.3 and torch.equal(state, torch.random.get_rng_state())
    np.testing.assert_array_equal(fitted(job, settings)[1], prediction)

    folder, _ = train_table(tmp_path, table, NAMES, {}, settings)
    needed = [line.split("==")[0] for line in (folder / "requirements.txt").read_text().split()]
    assert needed == ["mlflow", "numpy", "onnxruntime", "pandas"]
    script = f"""import sys; sys.modules["torch"] = None
import junoopt
print(junoopt.load_model({str(folder)!r}).predict({{"a": [0.5], "b": [0.5], "c": [0.5]}})[0])"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) == pytest.approx(
        3.25, abs=0.3
    )
    with pytest.raises(InputError, match="holds only trees"):
        export_model(folder, "xgboost", tmp_path / "model.json")


def test_a_missing_extra_gets_one_line_with_its_command(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(
        InputError, match=r'^[^\n]*mlp needs PyTorch.*pip install "\.\[networks\]"[^\n]*$'
    ):
        resolve({"model": {"kind": "mlp"}}, tmp_path / "study.yaml")
