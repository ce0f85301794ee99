"""From Python: dicts, tables in memory, own functions, and predictions with their identity."""

import subprocess
import sys
from functools import partial

import awkward as ak
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score
from support import write_events, write_study

import junoopt

QUICK = {"n_estimators": 15, "learning_rate": 0.4, "max_depth": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("api")


@pytest.fixture(scope="module")
def frame(folder):
    table = write_events(folder / "events.parquet", rows=1500)
    table = table.assign(event=np.arange(1500) + 2**60, w=1 + table.h)
    return table.set_axis(np.arange(1500)[::-1] * 2)  # `row` is a place, whatever the index says


@pytest.fixture
def run(folder, frame, monkeypatch):
    monkeypatch.setattr("junoopt.study.registration.figure_jobs", lambda _: [])  # which are slow

    def run_named(name, settings=None, /, **options):
        study = {"name": name, "features": ["a", "b", "c"], "data": {"target": "y"}, "model": QUICK}
        usual = {"data": frame, "workspace": folder, "workers": 1}
        return junoopt.run(study, set=settings, **usual | options)

    return run_named


def test_predictions_are_those_that_were_scored_and_find_their_rows(run, frame, folder):
    data = {"target": "y > 5", "weight": "w", "select": "d > 0.2", "spectators": ["event", "e"]}
    before = frame.copy()
    result = run("rows", {"task": "classification", "data": data})
    pd.testing.assert_frame_equal(frame, before)
    tables = {role: result.predictions(role) for role in ("train", "validation", "test")}
    rows = np.concatenate([table.row for table in tables.values()])
    assert sorted(rows) == list(np.flatnonzero(frame.d > 0.2))
    test = tables["test"]
    source = frame.iloc[test.row]
    assert list(test.event) == list(source.event)
    assert list(test.target) == list(source.y > 5)
    np.testing.assert_allclose(test.weight, source.w)
    np.testing.assert_allclose(test.prediction, result.model.predict(source))
    auc = roc_auc_score(test.target, test.prediction, sample_weight=test.weight)
    assert auc == pytest.approx(result.best["test"]["auc"])
    later = junoopt.load_study("rows", folder)
    pd.testing.assert_frame_equal(later.predictions("test"), test)
    assert later.summary == result.summary
    assert "<table" in later._repr_html_()
    with pytest.raises(junoopt.InputError, match="train, validation, test"):
        result.predictions("testing")


def test_every_kind_of_table_gives_the_same_scores(run, frame):
    table = frame.reset_index(drop=True)
    expected = run("pandas").best["test"]
    assert run("arrow", data=pa.Table.from_pandas(table)).best["test"] == expected
    assert run("awkward", data=ak.Array(dict(table.items()))).best["test"] == expected


@pytest.mark.parametrize(
    "settings", [{"data.folds": 3}, {"model.cross_apply": {"folds": 3, "by": "event"}}]
)
def test_with_folds_no_prediction_has_seen_its_row(run, settings):
    memorising = {"model.max_depth": 12, "model.early_stopping_rounds": None}
    result = run(f"folds-{len(str(settings))}", settings | memorising)
    pool = pd.concat([result.predictions("train"), result.predictions("validation")])
    rmse = np.sqrt(np.mean((pool.prediction - pool.target) ** 2))
    assert rmse == pytest.approx(result.best["validation"]["rmse"])
    assert rmse > 0.2  # the noise


def test_predictions_never_come_from_a_changed_file(folder, tmp_path):
    events = write_events(tmp_path / "events.parquet", rows=600)
    file = write_study(tmp_path, "from-file", model=QUICK)
    junoopt.run(file, workspace=folder, workers=1)
    later = junoopt.load_study("from-file", folder)
    test = later.predictions()
    assert set(test.file) == {"events.parquet"}
    np.testing.assert_allclose(test.target, events.y.iloc[test.row])
    events[::-1].to_parquet(tmp_path / "events.parquet")
    with pytest.raises(junoopt.InputError, match=r"events\.parquet has changed"):
        later.predictions()


def test_a_changed_table_or_function_starts_a_round_and_nothing_else_does(run, frame):
    def scaled(rows, power):
        return rows.b**power

    def round_of(power=2, **options):
        features = {"mine": partial(scaled, power=power)}
        return run("changing", features=features, **options).summary["round"]

    assert [round_of(), round_of(data=frame.copy())] == [1, 1]
    assert round_of(power=3) == 2
    assert round_of(power=3, data=frame.assign(a=frame.a.round(2))) == 3


def test_the_users_metric_picks_the_best_and_shows_without_it(run, folder):
    def worst_miss(target, prediction, weight):
        return np.abs(target - prediction).max()

    result = run("metric", {"search.space": {"model.max_depth": [1, 3]}}, objective=worst_miss)
    validation = result.predictions("validation")
    expected = (validation.target - validation.prediction).abs().max()
    assert result.best["validation"]["worst_miss"] == pytest.approx(expected)
    assert expected == pytest.approx(result.trials["validation.worst_miss"].min())
    later = junoopt.load_study("metric", folder)
    assert later.best == result.best
    assert "validation.worst_miss" in later._repr_html_()


def test_the_users_loss_is_what_is_trained(run):
    def mostly_above(target, prediction):
        weight = np.where(prediction < target, 20.0, 1.0)
        return weight * (prediction - target), weight

    test = run("loss", loss=mostly_above).predictions()
    assert (test.prediction > test.target).mean() > 0.7


def test_a_model_with_the_users_feature_needs_the_function(run, frame, folder):
    features = {"whole": lambda rows: 4 * rows.a + 2 * rows.b**2 + rows.c}
    result = run("function", {"features": ["d"]}, features=features)
    assert (result.model.predict(frame) - frame.y).std() < 0.3
    with pytest.raises(junoopt.InputError, match="whole"):
        junoopt.load_study("function", folder).model.predict(frame)
    again = junoopt.load_study("function", folder, features=features)
    assert list(again.model.predict(frame)) == list(result.model.predict(frame))


def test_the_result_keeps_its_own_model_when_the_champion_moves(run, capsys):
    first = run("moving")
    run("moving", {"features": ["a"]})
    assert (
        f"version 1 (validation rmse {first.best['validation']['rmse']:.4g})"
        in capsys.readouterr().err
    )
    assert first.model.columns == ["a", "b", "c"]


def test_studies_without_a_name_keep_their_own_champions(run, frame, folder):
    for own in ({"data": {"target": "y"}}, {"task": "classification", "data": {"target": "y > 5"}}):
        study = {"features": ["a"], "model": QUICK} | own
        junoopt.run(study, data=frame, workspace=folder, workers=1)
    assert junoopt.load_model("regression-y", folder).predict(frame).min() > 2
    assert junoopt.load_model("classification-y-5", folder).predict(frame).max() < 1


def test_a_model_that_was_not_registered_says_why(run):
    result = run("useless", {"features": ["e"]})
    assert result.model_uri is None
    assert len(result.predictions()) == result.best["events"]["test"]
    with pytest.raises(junoopt.StudyError, match="no better than a constant"):
        _ = result.model


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"study": 3}, "study: should be"),
        ({"study": "absent.yaml"}, "absent.yaml"),
        ({"study": {"objective": len}}, "objective="),
        ({"study": {"data": {"train": pd.DataFrame()}}}, "data="),
        ({"study": {"features": ["a"], "data": {"target": "z"}}}, "'z'"),
        ({"data": "events.parquet"}, "no named columns"),
        ({"data": np.zeros((5, 2))}, "no named columns"),
        ({"data": pd.DataFrame({"a": [], "y": []})}, "data"),
        ({"features": ["a"]}, "features: should be a dict"),
        ({"features": {"mine": "a + b"}}, "features: mine"),
        ({"features": {"my feature": len}}, "my feature"),
        ({"features": {"mine": lambda rows: rows.absent}}, "features: mine"),
        ({"objective": 3}, "objective"),
        ({"objective": "rsme"}, "Did you mean 'rmse'"),
        ({"loss": "huber"}, "loss: should be a function"),
        ({"set": ["seed=1"]}, "set: should be a dict"),
        ({"workers": "2"}, "workers"),
        ({"workers": 0}, "workers"),
        ({"workspace": 3}, "workspace"),
    ],
)
def test_bad_arguments_are_named_and_nothing_is_written(frame, tmp_path, arguments, message):
    good = {"study": {"features": ["a"], "data": {"target": "y"}}, "data": frame}
    with pytest.raises(junoopt.InputError, match=message):
        junoopt.run(**good | {"workspace": tmp_path} | arguments)
    assert not list(tmp_path.iterdir())


def test_only_the_five_interfaces_can_be_registered():
    with pytest.raises(junoopt.InputError, match="Metric, Task, Learner, Source, FeatureSet"):
        junoopt.register(len)


def test_the_package_loads_its_parts_only_when_asked():
    script = "import sys, junoopt; assert not {'numpy', 'pydantic'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert all(getattr(junoopt, name) for name in junoopt.__all__)
