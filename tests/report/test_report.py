import html
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pages import page_of, table, words
from support import junoopt

from junoopt import InputError, plot
from junoopt.report.page import render_page
from junoopt.report.shown import ShownTrial
from junoopt.results import RoundResult
from junoopt.study.report_files import write_report

MARKUP = "<script>alert(1)</script>"


def test_the_report_in_a_browser(finished, load, browser_page, tmp_path):
    summary = load("window").summary
    junoopt("report", "window", "--workspace", finished, cwd=tmp_path)
    address = (tmp_path / "window.html").as_uri()
    browser_page.goto(address)
    answer = browser_page.locator("#answer")
    box = answer.bounding_box()
    assert box["y"] + box["height"] < 900, "the whole answer is on the first screen"
    assert f"{summary['best']['name']} is best" in answer.inner_text()
    assert 'load_model("models:/window/1")' in answer.inner_text()
    heading, *rows = (
        row.split("\t") for row in browser_page.locator("#trials tr").all_inner_texts()
    )
    for row, trial in zip(rows, summary["trials"], strict=True):
        cells = dict(zip(heading, row, strict=True))
        assert cells["Trial"] == trial["name"]
        for name, label in {"mae": "MAE [MeV]", "rmse": "RMSE [MeV]", "mape": "MAPE [%]"}.items():
            assert float(cells[f"Test {label}"]) == pytest.approx(trial["test"][name], rel=1e-3)
    assert set(browser_page.evaluate("[...document.images].map(it => it.naturalWidth)")) == {960}
    assert "Permutation importance" in browser_page.inner_text("body")
    browser_page.set_viewport_size({"width": 400, "height": 800})
    picture = browser_page.locator("img").first
    for width in (368, 736, 368):  # a tap enlarges it, and only the figure scrolls sideways
        assert picture.bounding_box()["width"] == width
        assert browser_page.evaluate("document.documentElement.scrollWidth") == 400
        picture.click(position={"x": 100, "y": 100})
    assert [it for it in browser_page.requested if not it.startswith("data:")] == [address]


def test_the_answer_names_the_ties_and_the_margin(load):
    result = load("window").round_result
    tied, behind = result.champion.rivals
    tied.distance, tied.distance_error, tied.ties = 0.00011, 0.0002, True
    behind.distance, behind.distance_error, behind.ties = 0.051, 0.003, False
    answer = words(page_of(result), "section")
    assert f"ties with {tied.name} (behind by 0.00011 ± 0.00020 MeV)" in answer
    assert f"does not tie is {behind.name}, behind by 0.0510 ± 0.0030 MeV" in answer


def test_the_answer_counts_the_trials_that_are_not_ranked(load):
    result = load("window").round_result
    for other, state in zip(result.champion.rivals, ("failed", "pruned"), strict=True):
        other.state, other.distance, other.distance_error, other.ties = state, None, None, None
    answer = words(page_of(result), "section")
    assert "Not ranked: 1 failed, 1 pruned." in answer
    assert "ties" not in answer


def test_greedy_and_single_trials_give_their_own_answers(load):
    result = load("greedy").round_result
    assert f"In order: {', '.join(result.best.features)}." in words(page_of(result), "section")
    page = page_of(load("charm").round_result)
    assert "The one trial has validation S/√(S+B)" in words(page, "section")
    assert "best trial" not in page


def test_a_trees_page_has_leaves_the_baseline_and_the_overtraining_check(load):
    result = load("tree").round_result
    page = page_of(result)
    assert len(table(page, "leaves")) == len(result.details(result.best).leaves)
    areas = result.best.test["auc"], result.best.baseline["test"]["auc"]
    assert "AUC {:.4f} against {:.4f}, a gain of".format(*areas) in words(page)
    for probability, verdict in ((0.5, "None is below"), (1e-4, "a sign of overtraining")):
        result.best.test |= {"ks_signal": 0.5, "ks_background": probability}
        assert verdict in words(page_of(result))


def test_an_analysis_page_has_its_samples_ranges_cuts_and_flatness(load, analyses):
    result, events = load("charm"), pd.read_parquet(analyses / "events.parquet")
    page, test = page_of(result.round_result), result.predictions("test")
    weights = 2 * events.query("origin == 2 and pt > 2").w
    assert table(page, "samples")[2] == {
        "Sample": "background",
        "Class": "background",
        "Rows read": "12,000",
        "Cut": f"{12_000 - len(weights):,}",
        "Kept": f"{len(weights):,}",
        "Summed weight": f"{weights.sum():.6g}",
        "Effective events": f"{weights.sum() ** 2 / (weights**2).sum():,.0f}",
    }
    ranges = {"pt from 2 to 4": test[test.pt < 4], "pt from 4 up": test[test.pt >= 4]}
    counts = {row["Range"]: row["Test events"] for row in table(page, "ranges")}
    assert counts == {name: f"{len(inside):,}" for name, inside in ranges.items()}
    cuts = {row[""]: row for row in table(page, "cuts")}
    for name, inside in (ranges | {"All events": test}).items():
        passes = inside.score_prompt[inside["sample"] == "prompt"] >= float(cuts[name]["Cut"])
        assert float(cuts[name]["Signal kept [%]"]) == pytest.approx(100 * passes.mean(), abs=0.01)
    sculpted = [(row["Spectator"], row["Class"]) for row in table(page, "flatness") if row[""]]
    assert sculpted == [("m", "background")]
    assert "The score sculpts m" in words(page, "section")


def test_a_signed_target_has_residuals_in_its_own_unit(load):
    result = load("signed")
    test, rows = result.predictions("test"), table(page_of(result.round_result), "resolutions")
    assert list(rows[0]) == ["True shift", "Events", "Resolution", "Bias"]
    middle = re.fullmatch(r"\((\S+) ± \S+\)(e-06)", rows[len(rows) // 2]["Resolution"])
    assert float(middle[1] + middle[2]) == pytest.approx(
        (test.prediction - test.target).std(), rel=0.4
    )


def test_users_text_stays_text(load):
    result = load("charm").round_result
    trial, details = result.best, result.details(result.best)
    trial.name = trial.error = result.champion.not_registered = MARKUP
    trial.features, trial.notes, trial.data_notes = [MARKUP], [MARKUP], [MARKUP]
    details.samples[0]["name"] = trial.working_point["output"] = MARKUP
    for found in trial.flatness:
        found |= {"spectator": MARKUP, "class_name": MARKUP}
    result.round.best_settings["data"]["select"] = MARKUP
    result.workspace, result.champion.values = Path(MARKUP), {"data.select": MARKUP}
    page = render_page(result, ShownTrial.of(result, trial), [(f'">{MARKUP}', b"")], [])
    assert "<script" not in page
    assert html.escape(MARKUP) in page


@pytest.mark.parametrize("study", ["window", "greedy", "compare"])
def test_a_study_without_a_best_trial_yet(load, study):
    round_ = replace(load(study).round_result.round, state="unfinished")
    answer = words(page_of(RoundResult.of(round_, [], "running", "", Path())), "section")
    assert "not finished (running)" in answer
    assert "no best trial" in answer
    assert "load_model" not in answer


def test_an_unfinished_study_counts_its_trials_to_come(load):
    result = load("compare").round_result
    unfinished = RoundResult.of(result.round, [], "running", "", Path())
    unfinished.conditions[0].trials = result.conditions[0].trials[:1]
    assert "1 trial has ended, and 3 are to come." in words(page_of(unfinished), "section")


def test_studies_overlay_in_an_experiments_style(finished, load, tmp_path):
    arguments = "tpe", "greedy", "--style", "atlas", "--figures", "plots", "--workspace", finished
    junoopt("report", *arguments, cwd=tmp_path)
    first, second = (load(name).best for name in arguments[:2])
    row = table((tmp_path / "tpe+greedy.html").read_text("utf-8"), "studies")[1]
    value, error = map(float, row["Difference"].replace("−", "-").split(" ± "))
    assert value == pytest.approx(
        second["validation"]["rmse"] - first["validation"]["rmse"], abs=error / 10
    )
    assert b"Heros" in (tmp_path / "plots/tpe+greedy-compare.pdf").read_bytes(), "ATLAS's font"
    numbers = pd.read_csv(tmp_path / "plots/tpe+greedy-compare.csv")
    drawn = numbers.query("series == 'greedy' and y_axis == 'Resolution of y [%]'")
    measured = pd.DataFrame(second["per_energy"]).dropna(subset="resolution")
    np.testing.assert_allclose(
        drawn[["x", "y", "y_error"]], measured[["energy", "resolution", "resolution_error"]]
    )
    axes = plot.compare([load("tpe"), load("greedy")], Figure().add_subplot())
    assert [each.get_label() for each in axes.containers] == ["tpe", "greedy"]


def test_a_workspace_of_format_1_gets_its_whole_report(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "study" / "format-1.tar.xz", tmp_path)
    page = write_report("stored", tmp_path / "a.html", workspace=tmp_path)[0].read_text("utf-8")
    assert page.count("<img") == 6
    assert "Its inputs are not shown" in page
    assert '"models:/stored/1"' in words(page)


def test_the_contamination_of_format_1_follows_the_yields(load):
    result = load("tree")
    curves = result.round_result.details(result.round_result.best).curves
    expected = curves["roc"]["contamination"]
    curves["roc"]["contamination"] = [0.5] * len(expected)
    del curves["signal_class"]
    shown = plot.efficiency(result, Figure().add_subplot()).lines[0].get_ydata()
    np.testing.assert_allclose(np.ma.filled(shown, 0), expected, atol=1e-6)


def test_any_trials_figures_as_png_and_pdf(finished, load, tmp_path):
    other = load("tree").round_result.champion.rivals[0].number
    page, *files = write_report(
        "tree", tmp_path / "a.html", tmp_path / "new/place", other, finished
    )
    assert f"Trial {other}: " in page.read_text(encoding="utf-8")
    starts = {file.name: file.read_bytes()[:4] for file in files}
    for stem in ("tree-objective", f"tree-trial-{other}-roc"):
        assert (starts[f"{stem}.png"], starts[f"{stem}.pdf"]) == (b"\x89PNG", b"%PDF")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": "windwo"}, "Did you mean 'window'"),
        ({"names": ["window", "tree"]}, "a regression and tree a classification"),
        ({"names": ["tpe", "tpe"]}, "named twice"),
        ({"names": ["tpe", "greedy"], "trial": 0}, "--trial"),
        ({"style": "ATLS"}, "Did you mean 'ATLAS'"),
        ({"trial": 3}, "It has trials 0 to 2"),
        ({"page": "window.yaml"}, "should end in .html"),
        ({"page": "absent/a.html"}, "no folder"),
        ({"figures": "taken"}, "should be a folder"),
    ],
)
def test_bad_options_write_nothing(finished, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").touch()
    paths = {key: tmp_path / options[key] for key in options.keys() & {"page", "figures"}}
    with pytest.raises(InputError, match=message):
        write_report(**{"names": "window", "workspace": finished} | options | paths)
    assert [file.name for file in tmp_path.iterdir()] == ["taken"]
