"""Small trials, refits and `method: auto` on real learners."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from support import dataset_in, mlflow_client, run_in, study_in, write_events

from junoopt.data.dataset import Identity, Sample
from junoopt.records import TrialRecord
from junoopt.runtime.predictor import Predictor
from junoopt.spec.attachments import Attachments
from junoopt.spec.settings import with_values
from junoopt.trial.small import run_small_trial, share_of
from junoopt.trial.terms import Terms
from junoopt.trial.training import run_trial

TABLE = {"data": {"train": "events.parquet", "target": "y"}, "features": list("abcd")}
QUICK = {"max_depth": 3, "learning_rate": 0.4, "early_stopping_rounds": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("events")
    table = write_events(folder / "events.parquet", 1500)
    table["event"], table["kind"] = np.arange(len(table)) // 2, pd.qcut(table.y, 3, labels=False)
    table["steep"], table["wild"] = 10 ** (table.y), table.y.mask(table.event % 100 == 0, -999)
    table.to_parquet(folder / "events.parquet")
    return folder


def outcome(folder, settings, terms=Terms(), run=run_trial, share=1.0):  # noqa: B008
    study = study_in(folder, **settings)
    record = TrialRecord(0, "", "", {}, {}, share=share)
    return run(dataset_in(folder, **settings), 1, {}, study, record, None, terms)


def predictions(folder, settings, found):
    for name, content in found.model_files.items():
        (folder / name).write_bytes(content)
    predictor = Predictor.load(folder)
    return predictor.predict_inputs(dataset_in(folder, **settings).test.inputs)


def test_a_refit_is_xgboost_on_both_samples_with_the_rounds_that_validation_chose(tmp_path):
    table = write_events(tmp_path / "events.parquet", 1500)
    table[list("abcd")] = np.floor(20 * table[list("abcd")])  # so that bins cannot differ
    table.to_parquet(tmp_path / "events.parquet")
    first, again = (
        outcome(tmp_path, TABLE | {"model": QUICK | {"refit": refit}}) for refit in (False, True)
    )
    dataset = dataset_in(tmp_path, **TABLE)
    train, validation, test = (
        (np.column_stack([it.inputs[name] for name in "abcd"]), it.target)
        for it in (dataset.train, dataset.validation, dataset.test)
    )
    plain = xgboost.XGBRegressor(
        n_estimators=first.details["model"]["trees"],
        max_depth=3,
        learning_rate=0.4,
        base_score=train[1].mean(),
    ).fit(*(np.concatenate(pair) for pair in zip(train, validation, strict=True)))
    assert predictions(tmp_path, TABLE, again) == pytest.approx(plain.predict(test[0]), abs=1e-4)
    assert again.trial.validation == first.trial.validation
    assert again.trial.events["train"] == len(dataset.train) + len(dataset.validation)


def absolute_error(target, prediction):
    return np.tanh(prediction - target), np.ones(len(target))


CLASSES = {"task": "classification", "data": {"target": "kind", "classes": [0, 1, 2]}}
BINARY = {"task": "classification", "data": {"target": "kind == 2"}}
CASES = {
    "relative": {"model": {"relative_to": "a", "top_features": 2}, "data": {"weight": "1 + h"}},
    "steep": {"data": {"target": "steep"}, "model": {"kind": "lightgbm"}},
    "wild": {"data": {"target": "wild"}},
    "quantiles": {"model": {"quantiles": [0.16, 0.84]}, "data": {"folds": 2}},
    "targets": {"data": {"target": ["y", "y + b"]}, "model": {"ranges": {"c": [0, 0.5]}}},
    "classes": CLASSES | {"model": {"cross_apply": {"folds": 2, "by": "event"}}},
    "flat": BINARY | {"model": {"flat_in": "c"}},
    "loss": {"attachments": Attachments(loss=absolute_error), "model": {"relative_to": "a"}},
}


@pytest.mark.parametrize("case", CASES)
def test_a_trial_cut_short_and_refitted_later_is_repeated_by_its_settings(folder, case):
    given = CASES[case]
    model = {"max_depth": 2, "learning_rate": 0.3, "refit": True} | given.get("model", {})
    settings = TABLE | given | {"model": model, "data": TABLE["data"] | given.get("data", {})}
    small = outcome(folder, settings, run=run_small_trial, share=0.5)
    assert (small.trial.state, small.trial.test, small.model_files) == ("small", {}, {})

    first = outcome(folder, settings, Terms(1e-9, leaves_refit=True))
    assert first.trial.params == {"model.n_estimators": 10}
    assert first.settings["model"]["refit"] is False
    settings["model"] |= {"n_estimators": 10}
    later = outcome(folder, settings, Terms(first_fit=first.first_fit))
    alone = outcome(folder, settings)
    assert later.settings == alone.settings
    assert later.trial.validation == alone.trial.validation == first.trial.validation
    before, after, expected = (predictions(folder, settings, it) for it in (first, later, alone))
    assert np.array_equal(after, expected)
    assert not np.array_equal(after, before)
    assert np.corrcoef(after.ravel(), before.ravel())[0, 1] > 0.9
    for key in ("transform", "top_features"):
        assert later.details["model"].get(key) == first.details["model"].get(key)


@pytest.mark.parametrize(
    ("seconds", "spare", "rate", "refits"),
    [(1e4, 1e4, 0.05, True), (1e-9, 1e4, 0.05, False), (1e-9, 0, 0.4, True)],
)
def test_a_trial_takes_the_rate_that_its_time_allows(folder, seconds, spare, rate, refits):
    settings = TABLE | {"model": {"n_estimators": 40, "max_depth": 2, "refit": True}}
    params = {"model.learning_rate": 0.3}
    record = TrialRecord(0, "", "learning_rate=0.3", {}, params)
    terms = Terms(seconds, summed_rate=2, refit_seconds=spare)
    dataset, study = dataset_in(folder, **settings), study_in(folder, **settings)
    timed = run_trial(dataset, 1, {}, study, record, None, terms)
    assert timed.trial.name == f"learning_rate={rate}"
    assert timed.settings["model"]["refit"] is refits
    again = outcome(folder, with_values(settings, timed.trial.params))
    assert again.trial.test == timed.trial.test


def test_a_share_keeps_groups_whole_rare_classes_in_and_sums_right():
    chance, rows = np.random.default_rng(0), np.arange(60_000)
    group = chance.integers(2**63, size=20_000).astype(np.uint64).repeat(3)
    weight = chance.lognormal(0, 2, 20_000).repeat(3)
    sample = Sample({}, (rows < 60) * 1.0, weight, Identity(rows, rows, rows, group))
    small, larger = (share_of(sample, share, by_class=True) for share in (1 / 16, 1 / 4))
    assert 0.9 < len(small) / 3750 < 2
    assert set(np.unique(small.identity.group, return_counts=True)[1]) == {3}
    assert set(small.identity.row) < set(larger.identity.row)
    assert small.target.sum() >= 45
    assert small.weight.sum() == pytest.approx(weight.sum(), rel=0.05)


def test_auto_registers_a_refit_of_a_full_trial_which_its_settings_repeat(tmp_path):
    write_events(tmp_path / "events.parquet", 1000)
    study = TABLE | {"search": {"method": "auto", "minutes": 10, "trials": 3}}
    result = run_in(tmp_path, **study)
    best, trials = result.best, result.summary["trials"]
    small = [trial for trial in trials if trial["state"] == "small"]
    assert len(small) == 3 and not any(trial["test"] or trial["distance"] for trial in small)
    assert {trial["params"]["model.kind"] for trial in small} == {"xgboost", "lightgbm"}
    (default,) = (trial for trial in trials if trial["params"] == {"model.kind": "xgboost"})
    assert best["validation"]["rmse"] <= default["validation"]["rmse"]
    assert best["events"]["train"] == default["events"]["train"] + default["events"]["validation"]
    run = mlflow_client(tmp_path).get_run(small[0]["run_id"])
    assert run.info.status == "FINISHED" and "validation_rmse" not in run.data.metrics

    again = outcome(tmp_path, TABLE | {"model": result.summary["settings"]["model"]})
    assert (again.trial.validation, again.trial.test) == (best["validation"], best["test"])


def test_a_search_refits_each_conditions_winner_and_again_when_it_has_grown(tmp_path):
    write_events(tmp_path / "events.parquet", 600)

    def run(depths):
        search = {"space": {"model.max_depth": depths}, "compare": {"model.refit": [False, True]}}
        model = {"n_estimators": 5, "refit": True}
        return run_in(tmp_path, **TABLE, model=model, search=search).summary

    assert [trial["name"] for trial in run([1, 2])["trials"][4:]] == [
        "refit=true max_depth=2, refitted"
    ]
    grown = run([1, 2, 4])
    assert (grown["round"], len(grown["trials"])) == (1, 8)
    plain, refitted = (each["best"] for each in grown["conditions"])
    assert refitted["name"] == "refit=true max_depth=4, refitted"
    assert refitted["validation"] == plain["validation"] and refitted["test"] != plain["test"]
