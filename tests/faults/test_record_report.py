"""The report and the figures say only what is so."""

import html
import json
import shlex

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pages import page_of, table, words
from support import write_study

import junoopt
from junoopt.study.report_files import write_report


def run(folder, events, name="study", **sections):
    pd.DataFrame(events).to_parquet(folder / "events.parquet")
    return junoopt.run(write_study(folder, name, **sections), workspace=folder, workers=1)


def test_the_settings_show_the_space_and_the_winners_values(finished):
    result = junoopt.load_study("compare", workspace=finished).round_result
    page, number = page_of(result), result.best.number
    assert result.best.params["model.max_depth"] == 3, "not the first of the space"
    row = {
        "Setting": "model.max_depth",
        "": "searched",
        "Values": "1, 3",
        f"In trial {number}": "3",
    }
    assert row in table(page, "varied")
    shown = json.loads(html.unescape(page.rpartition("<pre>")[2].partition("</pre>")[0]))
    assert shown["model"]["max_depth"] == 3


def test_a_comparison_gives_each_condition_and_the_differences_and_no_best(finished):
    result = junoopt.load_study("compare", workspace=finished).round_result
    page = page_of(result)
    reference, other = table(words(page, "section"), "conditions")
    assert [reference["Condition"], other["Condition"]] == ["select=d < 0.5", "select=a > 0.5"]
    scores = [float(row["Validation RMSE"]) for row in (reference, other)]
    difference, error = map(float, other["Difference"].replace("−", "-").split("±"))
    assert difference == pytest.approx(scores[1] - scores[0], abs=error / 10)
    assert (reference[""], other[""].split(", ")[1]) == ("reference", "unpaired")
    assert "is best" not in page
    assert "The best trial" not in page


def test_the_lines_still_load_the_reports_model_after_champion_has_moved(tmp_path):
    random = np.random.default_rng(0)
    a = random.uniform(1, 2, 600)
    y = random.normal(a, 0.1)
    run(tmp_path, {"a": a, "y": y}, features=["a"])
    page = page_of(junoopt.load_study("study", workspace=tmp_path).round_result)
    run(tmp_path, {"a": a, "y": 100 * y}, features=["a"])
    uri = shlex.split(words(page, 'pre id="predict"').partition(">")[2])[2]
    assert f'load_model("{uri}")' in words(page, 'pre id="load"')
    model = junoopt.load_model(uri, workspace=tmp_path)
    assert model.predict(pd.DataFrame({"a": [1.5]})) == pytest.approx([1.5], abs=0.2)


def test_the_figures_contamination_is_under_the_yields(tmp_path):
    random = np.random.default_rng(0)
    label = random.integers(2, size=20_000)
    result = run(
        tmp_path,
        {"a": random.normal(2 * label), "y": label},
        task="classification",
        features=["a"],
        yields={"signal": 1000, "background": 20_000},
    )
    kept, contamination = (
        junoopt.plot.efficiency(result, Figure().add_subplot()).lines[0].get_data()
    )
    # A cut at a = 1 keeps 84.1% of the signal and 15.9% of the background.
    expected = 20_000 * 0.159 / (1000 * 0.841 + 20_000 * 0.159)
    assert np.interp(0.841, kept, contamination) == pytest.approx(expected, abs=0.03)


def test_a_log_targets_resolution_is_called_that_of_the_quantity(tmp_path):
    random = np.random.default_rng(0)
    energy = 10 ** random.uniform(1, 4, 6000)
    events = {"E": energy, "q": energy * np.exp(random.normal(0, 0.2, 6000))}
    result = run(tmp_path, events, data={"target": "log10(E)"}, features=["q"])
    upper, lower = junoopt.plot.resolution(result, Figure().add_subplot()).figure.axes
    assert (upper.get_ylabel(), lower.get_xlabel()) == ("Resolution of E [%]", "True E")
    assert np.median(upper.containers[0].lines[0].get_ydata()) == pytest.approx(20, abs=3)
    page = write_report("study", tmp_path / "a.html", workspace=tmp_path)[0].read_text("utf-8")
    assert "They are those of E, not of the target log10(E)." in words(page)


def test_the_page_has_effective_counts_the_grouping_and_why_nothing_was_registered(tmp_path):
    random = np.random.default_rng(0)
    events = {"a": random.normal(size=2000), "y": random.normal(size=2000)}
    events |= {"event": np.arange(2000) // 4, "w": random.lognormal(0, 2, 2000)}
    result = run(tmp_path, events, data={"weight": "w"}, features=["a"])
    page, weight = page_of(result.round_result), result.predictions("test").weight
    assert "Not registered: trial 0 is no better than a constant" in words(page, "section")
    assert "load_model" not in page
    assert "event" in words(page, 'ul id="notes"')
    effective = table(page, "events")[1]
    assert float(effective["Test"]) == round(weight.sum() ** 2 / (weight**2).sum())


@pytest.mark.parametrize(("signal_weight", "label"), [(1e-5, "score"), (1e5, "1 − score")])
def test_scores_that_crowd_under_cross_section_weights_are_spread_out(
    tmp_path, signal_weight, label
):
    random = np.random.default_rng(0)
    is_signal = random.integers(2, size=6000)
    events = {"a": random.normal(3 * is_signal), "y": is_signal, "w": signal_weight**is_signal}
    sections = {"data": {"weight": "w"}, "features": ["a"], "objective": "asimov"}
    result = run(tmp_path, events, task="classification", **sections)
    axes = junoopt.plot.scores(result, Figure().add_subplot())
    assert (axes.get_xlabel(), axes.get_xscale()) == (label, "log")
    points = [bars.lines[0].get_data() for bars in axes.containers]
    signal, background = (x[density.argmax()] for x, density in points)
    assert (signal / background if label == "score" else background / signal) > 10
