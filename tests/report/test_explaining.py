"""What explains a model: its inputs, their correlations and their influence."""

import csv
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

import junoopt
from junoopt import InputError, plot
from junoopt.data.dataset import Sample
from junoopt.metrics.weighted import rank_correlations
from junoopt.report.catalogue import explaining_drawings
from junoopt.report.explaining.events import ExplainedEvents
from junoopt.report.shown import ShownTrial
from junoopt.study.explanations import explanation
from junoopt.study.report_files import write_report


def explained(result):
    return explanation(result.round_result, result.round_result.best)


def rows_of(drawing):
    return list(csv.DictReader(io.StringIO(drawing.render(["csv"], 50)["csv"].decode())))


def test_shap_values_are_the_terms_of_a_sum(load):
    """y = 2 + 4a + 2b² + c, with uniform inputs."""
    found = explained(load("tpe")).influence
    shap, values = (dict(zip(found.sizes, it, strict=True)) for it in (found.shap, found.values))
    assert (found.method, found.measure) == ("shap", "prediction")
    assert np.std(shap["a"] - 4 * values["a"]) < 0.1
    assert np.std(shap["b"] - 2 * values["b"] ** 2) < 0.1
    assert found.sizes["a"] == pytest.approx(1, abs=0.06)
    assert max(found.sizes[name] for name in "defgh") < 0.02


@pytest.mark.parametrize(
    ("model", "measure"),
    [
        ({"kind": "lightgbm", "cross_apply": {"folds": 2, "by": "event"}}, "log-odds of signal"),
        ({"kind": "forest", "max_depth": 4}, "sum of the trees"),
    ],
)
def test_shap_values_add_up_to_the_prediction_of_a_frame_that_has_gone(tmp_path, model, measure):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(2000, 3)), columns=list("abc"))
    frame["event"], frame["y"] = (
        range(2000),
        frame.a * frame.b + frame.a + random.normal(size=2000) > 0,
    )
    frame.loc[::7, "b"] = np.nan
    study = {"task": "classification", "data": {"target": "y"}, "features": list("abc")}
    study |= {"name": "study", "model": model | {"n_estimators": 10}}
    junoopt.run(study, data=frame, workspace=tmp_path)
    result = junoopt.load_study("study", workspace=tmp_path)
    found, test = explained(result).influence, result.predictions("test")
    assert (found.measure, list(found.sizes)) == (measure, list("abc"))
    np.testing.assert_allclose(found.values[0], frame.a[test.row], rtol=1e-6)
    total = found.shap.sum(axis=0)
    if measure == "log-odds of signal":
        rest = np.log(test.prediction / (1 - test.prediction)) - total
        assert rest.groupby(test.row % 2).std().max() < 1e-5, "each fold has its own constant"
    else:
        assert np.diff(total[np.argsort(test.prediction)]).min() > -1e-5
        assert np.ptp(total) == pytest.approx(np.ptp(test.prediction), abs=0.02)


def test_permutation_importance_is_the_fall_in_auc(load, analyses):
    result = load("charm")
    found, test = explained(result).influence, result.predictions("test")
    events = pd.read_parquet(analyses / "events.parquet").iloc[test.row].reset_index()
    weight = test.weight / test.groupby("sample").weight.transform("sum")

    def mean_area(table):
        scores = result.model.predict(table)
        return np.mean(
            [
                roc_auc_score(test["sample"] == name[6:], scores[name], sample_weight=weight)
                for name in scores
            ]
        )

    assert found.method == "permutation"
    for name in "ab":
        shuffled = events.assign(**{name: np.random.default_rng(1).permutation(events[name])})
        fall = mean_area(events) - mean_area(shuffled)
        assert found.sizes[name] == pytest.approx(fall, abs=4 * found.errors[name])
        assert 0.002 < found.errors[name] < 0.02


def test_histograms_and_correlations_are_those_of_the_test_events(load, analyses):
    result = load("charm")
    test, round_result = result.predictions("test"), result.round_result
    events = pd.read_parquet(analyses / "events.parquet").iloc[
        test.row[test["sample"] == "background"]
    ]
    shown = replace(ShownTrial.of(round_result, round_result.best), explanation=explained(result))
    drawings = {each.name: each for each in explaining_drawings(shown)}
    bins = [
        it
        for it in rows_of(drawings["inputs"])
        if (it["x_axis"], it["series"]) == ("a", "background")
    ]
    edges = [float(it["x_low"]) for it in bins] + [float(bins[-1]["x_high"])]
    shares = np.histogram(events.a.astype("f4"), edges, weights=events.w / events.w.sum())[0]
    np.testing.assert_allclose([float(it["y"]) for it in bins], shares, atol=1e-6)
    (cell,) = [
        it for it in rows_of(drawings["correlations-2"]) if it["first"] + it["second"] == "ab"
    ]
    assert float(cell["correlation_percent"]) == pytest.approx(
        100 * events.a.corr(events.b, method="spearman"), abs=3
    )


def test_a_weight_counts_as_repeats_in_rank_correlations():
    random = np.random.default_rng(0)
    columns, weight = random.integers(9, size=(3, 200)).cumsum(axis=0), random.integers(1, 5, 200)
    expected = pd.DataFrame(columns.T.repeat(weight, axis=0)).corr("spearman")
    np.testing.assert_allclose(rank_correlations(1.0 * columns, 1.0 * weight), expected)


def test_a_draw_keeps_a_rare_class_and_the_shape_under_wild_weights():
    random, rows = np.random.default_rng(0), 100_000
    x, target = random.normal(size=rows), 1.0 * (np.arange(rows) < 50)
    sample = Sample({"x": x}, target, np.exp(2 * x))
    drawn = ExplainedEvents(sample, np.arange(rows), ["x"], ["background", "signal"], []).at_most(
        4000
    )
    signal, background = map(drawn.sample.take, drawn.by_class().values())
    assert (len(signal), len(background)) == (50, 2000)
    mean = np.average(background.inputs["x"], weights=background.weight)
    assert mean == pytest.approx(np.average(x, weights=sample.weight), abs=4 / np.sqrt(2000))


def test_chosen_features_are_drawn_alone(load):
    figure = plot.inputs(load("tpe"), Figure().add_subplot(), features=["h", "a"]).figure
    assert [axes.get_xlabel() for axes in figure.axes] == ["h", "a"]
    with pytest.raises(InputError, match=r"no input 'A'\. Did you mean 'a'"):
        plot.influence(load("tpe"), features="A")


def test_a_report_outlives_the_inputs(tmp_path):
    frame = pd.DataFrame(
        np.random.default_rng(0).normal(size=(500, 2)).cumsum(1), columns=["a", "y"]
    )
    frame.to_parquet(file := tmp_path / "events.parquet")
    study = {"data": {"source": "table", "train": str(file), "target": "y"}, "features": ["a"]}
    result = junoopt.run(
        study | {"name": "study", "model": {"n_estimators": 5}}, workspace=tmp_path
    )
    file.rename(aside := tmp_path / "aside")
    (page,) = write_report("study", tmp_path / "a.html", workspace=tmp_path)
    assert "Its inputs are not shown" in page.read_text("utf-8")
    aside.rename(file)
    sizes = explained(result).influence.sizes
    file.unlink()
    assert explained(result).influence.sizes == sizes
