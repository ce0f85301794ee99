import json

import awkward
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import mlflow_client, study_in, write_events, write_study

import junoopt
from junoopt.cli.study_text import print_result
from junoopt.data import sources
from junoopt.data.formulas import StudyFormulas
from junoopt.data.paired_events import SEEN, NominalEvents
from junoopt.data.shifts import shifted_formulas
from junoopt.spec.stress import Shift
from junoopt.study.checking import Inspector
from junoopt.study.plans import load_plan
from junoopt.study.report_files import write_report


def run(file, **options):
    return junoopt.run(file, workspace=file.parent, workers=1, **options)


def shifted(folder, key, value, **settings):
    """The study's dataset, and its test events under the shift."""
    shift, study = Shift(key, value), study_in(folder, **settings)
    changes = {path.removeprefix("data."): item for path, item in shift.settings.items()}
    other = study_in(folder, **settings | {"data": settings["data"] | changes})
    formulas = StudyFormulas(sources.open_source(study))
    dataset, nominal = sources.load_dataset(study, None), NominalEvents(formulas)
    assert np.array_equal(nominal.test.identity, dataset.test.identity)
    assert np.array_equal(nominal.test.weight, dataset.test.weight)
    return dataset, nominal.under(
        shift, shifted_formulas(formulas, sources.open_source(other), shift)
    )


def test_a_finished_study_is_stressed_without_training_and_the_table_goes_everywhere(
    tmp_path, capsys
):
    table = write_events(tmp_path / "events.parquet")
    first = run(write_study(tmp_path, "plain"))
    assert first.summary["stress"] is None
    file = write_study(tmp_path, "plain", stress={"columns.A": ["a", "a * 1.05"]})
    result = run(file)
    stress, (same, scaled) = result.summary["stress"], result.summary["stress"]["conditions"]
    assert (result.summary["round"], result.best["run_id"]) == (1, first.best["run_id"])
    assert stress["nominal"]["scores"]["rmse"] == pytest.approx(result.best["test"]["rmse"])
    assert set(same["change"]["scores"].values()) == set(same["change"]["errors"].values()) == {0}

    test = table.iloc[result.predictions().row]
    before, after = (
        np.abs(result.model.predict(test.assign(a=test.a * factor)) - test.y)
        for factor in (1, 1.05)
    )
    change = scaled["change"]
    assert change["scores"]["mae"] == pytest.approx((after - before).mean())
    paired_error = (after - before).std() / np.sqrt(len(test))
    assert change["errors"]["mae"] == pytest.approx(paired_error, rel=0.25)
    assert change["scores"]["bias"] == pytest.approx((20 * test.a / test.y).mean(), rel=0.15)

    client = mlflow_client(tmp_path)
    logged = client.get_run(result.best["run_id"]).data.metrics
    assert logged["stress.2.A_a _ 1.05.bias"] == change["scores"]["bias"]
    figures = client.list_artifacts(result.best["run_id"], "figures")
    assert "figures/stress-1.png" in [each.path for each in figures]
    print_result(junoopt.load_study("plain", tmp_path).round_result, as_json=False)
    assert "A=a * 1.05" in capsys.readouterr().out
    (page,) = write_report("plain", tmp_path / "page.html", workspace=tmp_path)
    assert "A=a * 1.05" in page.read_text()

    changed = run(file, set={"stress.columns.A": ["a - 0.1"]})
    assert [each["value"] for each in changed.summary["stress"]["conditions"]] == ["a - 0.1"]
    removed = run(write_study(tmp_path, "plain"))
    assert (removed.summary["stress"], removed.best["run_id"]) == (None, first.best["run_id"])


@pytest.mark.parametrize("yields", [None, {"signal": 100, "background": 1000}])
def test_a_classifier_keeps_its_cut(tmp_path, yields):
    table = write_events(tmp_path / "events.parquet")
    result = run(
        write_study(
            tmp_path,
            "cut",
            task="classification",
            data={"target": "y > 5", "weight": "1 + d"},
            yields=yields,
            stress={"columns.a": ["a + 0.1"], "data.weight": ["2 + 2 * d"]},
        )
    )
    stress, test = result.summary["stress"], table.iloc[result.predictions().row]
    cut, (moved, doubled) = stress["cut"]["value"], stress["conditions"]
    scores, is_signal = result.model.predict(test.assign(a=test.a + 0.1)), test.y > 5
    weight = 1 + test.d
    for name, own in (("kept_signal", is_signal), ("kept_background", ~is_signal)):
        kept = 100 * np.average(scores[own] >= cut, weights=weight[own])
        assert moved["scores"][name] == pytest.approx(kept)
        assert moved["change"]["scores"][name] > 2 * moved["change"]["errors"][name]
    auc = roc_auc_score(is_signal, scores, sample_weight=weight)
    assert moved["scores"]["auc"] == pytest.approx(auc)
    assert doubled["change"]["scores"]["yield"] == pytest.approx(100)
    if yields:
        assert cut == result.best["working_point"]["cut"]
    else:
        assert 8 < stress["nominal"]["scores"]["kept_background"] <= 10


@pytest.mark.parametrize("split", [{}, {"split": "even-odd"}])
def test_a_shift_moves_events_across_a_cut_and_never_between_roles(tmp_path, split):
    table = write_events(tmp_path / "events.parquet", rows=12_000)
    table = table.assign(event=np.arange(len(table)) // 3 * 7)
    table.to_parquet(tmp_path / "events.parquet")
    data = {"train": "events.parquet", "target": "y", "select": "twice > 1", "weight": "a"} | split
    dataset, (sample, *_) = shifted(
        tmp_path, "columns.a", "a * 2", data=data, features=["b", {"twice": "2 * a"}]
    )
    rows = table.iloc[sample.identity.row]
    assert sample.inputs["twice"] == pytest.approx(4 * rows.a)
    assert sample.weight == pytest.approx(2 * rows.a)
    assert set(dataset.test.identity.row) < set(rows.index)
    for seen in (dataset.train, dataset.validation):
        assert not set(rows.event) & set(table.event[seen.identity.row])
    share = len(dataset.test) / (table.a > 0.5).sum()
    assert (rows.a < 0.5).sum() / table.a.between(0.25, 0.5).sum() == pytest.approx(share, rel=0.12)


def test_a_shift_reaches_lists_and_functions_and_spares_sentinels(tmp_path):
    random = np.random.default_rng(0)
    sizes, x = random.integers(1, 4, 200), np.where(np.arange(200) % 5, random.random(200), -999)
    cells = awkward.unflatten(random.random(sizes.sum()), sizes)
    columns = {"x": x, "cells": cells, "gain": random.random(200), "y": random.random(200)}
    awkward.to_parquet(awkward.Array(columns), tmp_path / "events.parquet")
    settings = {
        "data": {"train": "events.parquet", "target": "y", "missing": -999},
        "features": ["x", "x == -999", "cells[0]", "Sum$(cells)"],
        "attachments": junoopt.spec.Attachments(features={"own": lambda frame: frame.x}),
    }
    dataset, (sample, *_) = shifted(tmp_path, "columns.x", "x * 2", **settings)
    for name, factor in (("x", 2), ("own", 2), ("x == -999", 1)):
        assert sample.inputs[name] == pytest.approx(factor * dataset.test.inputs[name], nan_ok=True)
    _, (sample, *_) = shifted(tmp_path, "columns.cells", "cells * gain", **settings)
    gain = columns["gain"][sample.identity.row]
    for name in ("cells[0]", "Sum$(cells)"):
        assert sample.inputs[name] == pytest.approx(gain * dataset.test.inputs[name])


@pytest.mark.parametrize("has_key", [True, False])
def test_other_files_of_the_same_events_lose_those_that_trained(tmp_path, has_key):
    table = write_events(tmp_path / "events.parquet")
    other, independent = (
        table.assign(a=table.a * 1.02),
        write_events(tmp_path / "new.parquet", seed=1),
    )
    if has_key:
        table["event"] = other["event"] = independent["event"] = np.arange(len(table))
        other = other.sample(frac=1, random_state=0)
    for name, frame in (("events", table), ("up", other), ("new", independent)):
        frame.to_parquet(tmp_path / f"{name}.parquet", index=False)
    settings = {
        "task": "classification",
        "data": {"train": "events.parquet", "target": "y > 5", "balance": True},
        "features": ["a", "b"],
    }
    dataset, (sample, paired, counts) = shifted(tmp_path, "data.test", "up.parquet", **settings)
    order = np.argsort(other.index[sample.identity.row])
    assert np.array_equal(other.index[sample.identity.row][order], dataset.test.identity.row)
    assert np.array_equal(sample.identity.group[order], dataset.test.identity.group)
    assert np.array_equal(sample.weight[order], dataset.test.weight)
    assert (paired, counts) == (600, {SEEN: 2400})
    _, (sample, paired, counts) = shifted(tmp_path, "data.test", "new.parquet", **settings)
    assert (len(sample), paired, counts) == (3000, 0, {})


def test_a_shift_that_leaves_no_event_has_no_scores(tmp_path):
    table = write_events(tmp_path / "events.parquet")
    study = json.loads(write_study(tmp_path, "none").read_text())
    study |= {"data": {"target": "y", "select": "d < 2"}, "stress": {"columns.d": "d + 5"}}
    result = junoopt.run(study, data=table, workspace=tmp_path, workers=1)
    (found,) = json.loads(json.dumps(result.summary, allow_nan=False))["stress"]["conditions"]
    assert (found["events"], found["scores"]["rmse"]) == (0, None)
    assert found["change"]["scores"]["yield"] == pytest.approx(-100)


@pytest.mark.parametrize(
    ("stress", "message"),
    [
        ({"model.max_depth": [2]}, "model.max_depth is no condition.*search.compare"),
        ({"data.detector.dark_scale": [2]}, "is no condition.*columns.NAME, data.test"),
        ({"columns.a": []}, "stress.columns.a: .*at least 1"),
        ({"columns.a": ["a + 1", "a + 1"]}, "lists a value twice"),
        ({"columns.a": [f"a + {n}" for n in range(101)]}, "the limit is 100"),
        ({"columns.aa": ["a"]}, "stress: columns.aa: a: there is no column"),
        ({"columns.a": ["a * z"]}, r"stress: columns.a: a \* z: .*z"),
        ({"columns.a": [1.02]}, r"a \* 1.02"),
        ({"columns.old": ["old * 2"]}, "nothing in the study reads"),
        ({"data.test": ["gone.parquet"]}, "stress: data.test: gone.parquet: "),
        ({"data.test": ["narrow.parquet"]}, "stress: data.test: narrow.parquet: .*'?b'?"),
        ({"data.test": ["events.parquet"]}, "also under"),
        (["columns.a"], "stress: should hold `key: value` lines"),
    ],
)
def test_check_refuses_bad_stress(tmp_path, stress, message):
    write_events(tmp_path / "events.parquet", rows=200)
    pd.DataFrame({"a": [1.0], "y": [1.0]}).to_parquet(tmp_path / "narrow.parquet")
    with pytest.raises(junoopt.InputError, match=message):
        plan = load_plan(write_study(tmp_path, "bad", stress=stress), {}, lambda name: None)
        Inspector().describe(plan)
