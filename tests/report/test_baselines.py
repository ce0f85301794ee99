"""Several baselines, the errors of their differences and of ROC curves, and units."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pages import page_of, words
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from support import write_events, write_study

import junoopt
from junoopt import InputError, plot
from junoopt.metrics.classification_curves import roc_curve
from junoopt.metrics.scored import Scored

NETWORK = {"files": "network.parquet", "column": "E", "on": "key"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The network has a value for two thirds of the rows, in another order."""
    folder, random = tmp_path_factory.mktemp("baselines"), np.random.default_rng(1)
    table = write_events(folder / "events.parquet").assign(key=range(3000))
    table.to_parquet(folder / "events.parquet")
    table[::2].to_parquet(folder / "other.parquet")
    network = table[["key"]].assign(E=table.y + random.normal(0, 0.3, 3000))
    network[["E"]].to_parquet(folder / "friend.parquet")
    network.sample(2000, random_state=0).to_parquet(folder / "network.parquet")
    return folder


def test_named_baselines_have_curves_and_paired_errors(folder):
    friend = {"files": "friend.parquet", "column": "E"}
    settings = {
        "baseline": {"a line": "3.2 + 4 * a", "network": NETWORK, "friend": friend},
        "features": ["*", "!old"],
    }
    result = junoopt.run(write_study(folder, "three", **settings), workspace=folder)
    assert result.best["features"] == list("abcdefgh"), "no pattern takes a baseline's own files"
    line, network, friend = result.summary["baselines"]
    assert result.summary["baseline"] == line
    test, theirs = result.predictions("test"), pd.read_parquet(folder / "network.parquet")
    shared = test.merge(theirs, left_on="row", right_on="key")
    squares = [(shared[name] - shared.target) ** 2 for name in ("prediction", "E")]
    ours, other = (np.sqrt(each.mean()) for each in squares)
    error = (squares[0] / (2 * ours) - squares[1] / (2 * other)).sem()
    gap = network["difference"]
    assert (gap["model"], gap["baseline"], gap["gain"]) == pytest.approx(
        (ours, other, other - ours), rel=1e-4
    )
    assert (gap["events"], gap["error"]) == (len(shared), pytest.approx(error, rel=0.3))
    assert f"{len(test) - len(shared)} of {len(test)} test events" in network["lacks"]
    assert friend["test"]["rmse"] == pytest.approx(0.3, rel=0.1)
    labels = [
        each.get_label() for each in plot.resolution(result, Figure().add_subplot()).containers
    ]
    assert labels[-3:] == ["Baseline a line", "Baseline network", "Baseline friend"]

    units = {"y": "GeV", "a": "mm"}
    again = junoopt.run(write_study(folder, "three", **settings, units=units), workspace=folder)
    assert again.best["run_id"] == result.best["run_id"], "units train nothing"
    again = junoopt.load_study("three", workspace=folder)
    assert f"RMSE {again.best['validation']['rmse']:#.5g} GeV" in words(page_of(again.round_result))
    axes = plot.inputs(again, Figure().add_subplot(), features="a")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("a [mm]", "y [GeV]")


def test_a_baseline_of_the_test_events_alone_that_the_objective_cannot_judge(folder):
    table = pd.read_parquet(folder / "events.parquet")
    table[:2000].to_parquet(folder / "train.parquet")
    table[2000:].to_parquet(folder / "test.parquet")
    table[2000:].assign(E=10 * table.a).to_parquet(folder / "scores.parquet")
    file = write_study(
        folder,
        "classes",
        task="classification",
        data={"train": "train.parquet", "test": "test.parquet", "target": "y > 5"},
        objective="logloss",
        yields={"signal": 10, "background": 100},
        baseline={"late": NETWORK | {"files": "scores.parquet"}},
        stress={"data.test": ["other.parquet"]},
    )
    result = junoopt.run(file, workspace=folder)
    gap, area = (
        result.summary["baseline"]["difference"],
        roc_auc_score(table.y[2000:] > 5, table.a[2000:]),
    )
    assert (gap["metric"], gap["gain"]) == ("auc", pytest.approx(result.best["test"]["auc"] - area))
    curves = {it.get_label(): it for it in plot.roc(result, Figure().add_subplot()).lines}
    x, y = curves[f"Baseline late: AUC {area:.4f}"].get_xydata().T
    assert np.trapezoid(y, x) == pytest.approx(area, abs=1e-3)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"baseline": {"n": NETWORK | {"column": "e"}}}, r"baseline.n.column: .*Did you mean 'E'"),
        ({"baseline": {"n": NETWORK | {"files": "absent.csv"}}}, "baseline.n.files: "),
        ({"baseline": {"n": NETWORK | {"on": None}}}, "baseline.n: .* has 2,000 rows"),
        ({"baseline": {"n": {"file": "network.parquet"}}}, "baseline.n.file: unknown key"),
        ({"baseline": {"n": "older"}}, "baseline.n: there is no column 'older'"),
        ({"baseline": "old", "data": {"target": ["y", "key"]}}, "estimates one target"),
        ({"units": {"Y": "GeV"}}, "units: .*Did you mean 'y'"),
    ],
)
def test_a_bad_baseline_or_unit_is_refused(folder, settings, message):
    with pytest.raises(InputError, match=message):
        junoopt.run(write_study(folder, "bad", **settings), workspace=folder)


@pytest.mark.parametrize("repeats", [1, 4])
def test_a_roc_band_is_the_error_of_the_efficiency_however_often_events_repeat(repeats):
    """For two unit Gaussians, both classes' binomial errors are known."""
    random, count = np.random.default_rng(0), 5000
    target = np.repeat([0.0, 1.0], count)
    columns = target, random.normal(target), np.ones(2 * count), random.permutation(2 * count)
    events = Scored(
        *(each.repeat(repeats) for each in columns),
        np.zeros(2 * count * repeats, np.intp),
        classes=["background", "signal"],
        signal=1,
    )
    curve = roc_curve(events.against_rest[1].roc(events.weight), events, 1)
    kept = np.array(curve["background_efficiency"])
    inside = (kept > 0.05) & (kept < 0.8)
    cut = norm.isf(kept := kept[inside])
    signal, slope = norm.sf(cut - 1), norm.pdf(cut - 1) / norm.pdf(cut)
    expected = np.sqrt((signal * (1 - signal) + slope**2 * kept * (1 - kept)) / count)
    found = np.subtract(curve["high"], curve["low"])[inside] / 2
    assert np.median(found / expected) == pytest.approx(1, abs=0.15)
