"""Scores that depended on a scale, had seen the answer, or said what was not so."""

import os
import pickle

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.metrics import roc_auc_score

from junoopt.data.sources import load_dataset
from junoopt.metrics.metric import Metric
from junoopt.plugins import METRICS
from junoopt.records import TrialRecord
from junoopt.runtime.predictor import Predictor
from junoopt.spec.settings import resolve
from junoopt.trial.predictions import prediction_columns
from junoopt.trial.training import run_trial

QUICK = {"n_estimators": 40, "learning_rate": 0.3, "max_depth": 3}
OVERFITTED = {"n_estimators": 30, "max_depth": 8, "early_stopping_rounds": None}


@pytest.fixture
def trained(tmp_path):
    """One trial on a table whose target is y and whose features are named x..."""

    def train(columns, data=None, **settings):
        pd.DataFrame(columns).to_parquet(tmp_path / "events.parquet")
        data = {"source": "table", "train": "events.parquet", "target": "y"} | (data or {})
        given = {"data": data, "features": ["x*"], "model": QUICK} | settings
        study = resolve(given, tmp_path / "study.yaml")
        dataset = load_dataset(study, None)
        outcome = run_trial(dataset, 1, {}, study, TrialRecord(0, "", "", {}, {}), None)
        outcome.study, outcome.dataset = study, dataset
        return outcome

    return train


def two_classes(size, seed=0):
    random = np.random.default_rng(seed)
    label = random.integers(2, size=size)
    return {"y": label, "x": random.normal(2 * label)}


def test_the_resolution_of_a_logarithmic_target_is_that_of_the_energy(trained):
    random = np.random.default_rng(0)
    energy = 10 ** random.uniform(1, 4, 10_000)
    columns = {"E": energy, "x": energy * np.exp(0.2 * random.normal(size=10_000))}
    trial = trained(columns, {"target": "log10(E)"}).trial
    inner = trial.per_energy[2:-2]
    assert trial.resolution_of == "E" and 15 < inner[0]["energy"] < inner[-1]["energy"] < 7000
    assert np.mean([row["resolution"] for row in inner]) == pytest.approx(20, abs=2)
    assert trial.test["mape"] == pytest.approx(20 * np.sqrt(2 / np.pi), abs=2)


def test_rivals_in_train_events_are_scored_on_the_same_events(trained):
    few, many = (
        trained(two_classes(3000), {"folds": 3, "train_events": count}, task="classification")
        for count in (100, 1800)
    )
    assert few.trial.validation_key == many.trial.validation_key
    assert (few.trial.events["train"], many.trial.events["train"]) == (100, 1800)
    assert few.trial.validation["logloss"] > many.trial.validation["logloss"]


@pytest.mark.parametrize(
    "data, model",
    [
        ({}, {}),
        ({"folds": 3}, {}),
        ({"folds": 3, "train_events": 900}, {"top_features": 2}),
        ({"folds": 2}, {"ranges": {"x0": [-9, 0]}}),
        ({}, {"cross_apply": {"folds": 3, "by": "event"}}),
    ],
    ids=["plain", "folds", "top features", "ranges", "cross-applied"],
)
def test_noise_in_repeated_events_scores_at_chance(trained, data, model):
    random, event = np.random.default_rng(0), np.arange(3000) // 3
    columns = {f"x{n}": random.normal(random.normal(size=1000)[event], 0.01) for n in range(6)}
    columns |= {"event": event, "y": random.integers(2, size=1000)[event]}
    yields = {"signal": 100, "background": 2400}
    trial = trained(
        columns, data, task="classification", model=OVERFITTED | model, yields=yields
    ).trial
    groups = 800 if data or model else 160
    assert trial.validation["auc"] == pytest.approx(0.5, abs=3 / np.sqrt(3 * groups))
    assert np.std(trial.resampled) == pytest.approx(1 / np.sqrt(3 * groups), rel=0.25)
    assert trial.test["auc"] == pytest.approx(0.5, abs=3 / np.sqrt(3 * 200))
    assert trial.test["significance"] < 1.15 * 100 / np.sqrt(2500)
    assert not trial.skill["beats_constant"]
    assert bool(trial.overtrained) == ("cross_apply" not in model)


def test_predictions_under_folds_are_those_that_were_scored(trained, tmp_path):
    outcome = trained(
        two_classes(1000),
        {"folds": 3, "spectators": ["2 * x"]},
        task="classification",
        model=OVERFITTED,
    )
    for name, content in outcome.model_files.items():
        (tmp_path / name).write_bytes(content)
    roles = ["train", "validation", "test"]
    tables = prediction_columns(
        outcome.dataset, outcome.study, Predictor.load(tmp_path), ["x"], roles, 1
    )
    train, validation, test = (pd.DataFrame(tables[role]) for role in roles)
    for rows, role in ((pd.concat([train, validation]), "validation"), (test, "test")):
        expected = getattr(outcome.trial, role)["auc"]
        assert roc_auc_score(rows.target, rows.prediction) == pytest.approx(expected)
        assert (rows["2 * x"] == 2 * two_classes(1000)["x"][rows.row]).all()


def test_the_background_among_kept_events_is_under_the_yields(trained):
    yields = {"signal": 1000, "background": 20_000}
    outcome = trained(two_classes(10_000), task="classification", yields=yields)
    roc = outcome.details["curves"]["roc"]
    # Where 70% of the signal is kept, so is 7.0% of the background.
    at_70 = np.interp(0.7, roc["signal_efficiency"], roc["contamination"])
    assert at_70 == pytest.approx(1400 / 2100, abs=0.05)


def test_a_few_heavy_events_show_in_the_effective_counts(trained):
    columns = two_classes(2000)
    columns["w"] = np.where(np.arange(2000) < 10, 1e6, 1.0)
    outcome = trained(columns, {"weight": "w"}, task="classification")
    train = outcome.dataset.train
    for place, name in enumerate(["background", "signal"]):
        heavy = ((train.weight > 1) & (train.target == place)).sum()
        assert outcome.trial.effective_events["train"][name] == pytest.approx(heavy, rel=0.01)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_feature_that_says_nothing_does_not_beat_a_constant(trained, task):
    columns = two_classes(1000)
    assert trained(columns, task=task).trial.skill["beats_constant"]
    columns["x"] = np.ones(1000)
    assert not trained(columns, task=task).trial.skill["beats_constant"]


def test_a_registered_metric_is_computed_and_travels_with_its_study(trained, monkeypatch):
    def above(events):
        return lambda weight: np.average(events.prediction > 0.5, weights=weight)

    with monkeypatch.context() as patch:
        patch.setitem(METRICS._entries, "above", Metric("above", above, "maximise"))
        first = trained(two_classes(1000), task="classification")
    study = cloudpickle.loads(cloudpickle.dumps(first.study))
    again = run_trial(first.dataset, 1, {}, study, TrialRecord(0, "", "", {}, {}), None)
    assert again.trial.test == first.trial.test
    assert again.trial.test["above"] == pytest.approx(0.5, abs=0.1)


def test_a_trial_leaves_its_process_and_its_events_as_they_were(trained):
    first = trained(two_classes(1000), {"folds": 2}, task="classification")

    def state():
        return pickle.dumps([first.dataset, xgboost.get_config(), np.geterr(), dict(os.environ)])

    before = state()
    run_trial(first.dataset, 2, {}, first.study, TrialRecord(0, "", "", {}, {}), None)
    assert state() == before


def test_yields_from_cross_sections_are_those_of_the_whole_dataset(trained):
    columns = two_classes(3000)
    columns["w"] = np.where(columns["y"], 0.5, 2)
    data = {"weight": "w", "balance": True, "train_events": 500}
    trial = trained(columns, data, task="classification", objective="significance").trial
    point = trial.working_point
    totals = np.bincount(columns["y"], columns["w"])
    assert point["signal"] == pytest.approx(totals[1] * point["signal_efficiency"])
    assert point["background"] == pytest.approx(totals[0] * point["background_efficiency"])
