import copy
import html
import re

import pytest
from support import junoopt

from junoopt.errors import InputError
from junoopt.report.page import render_page
from junoopt.study.reporting import figure_jobs, write_report
from junoopt.study.summary import conditions_of

MARKUP = "<script>alert(1)</script>"


def page_of(summary, trial):
    return render_page(summary | {"conditions": conditions_of(summary)}, trial, [], [], "here")


def words(page, element="body"):
    inside = re.search(rf"<{element}.*?</{element}>", page, re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"</?(code|b)>", "", inside)).split())


def test_the_report_in_a_browser(finished, results, browser_page, tmp_path):
    summary = results["window"][0]
    junoopt("report", "window", "--workspace", finished, cwd=tmp_path)
    address = (tmp_path / "window.html").as_uri()
    browser_page.goto(address)
    answer = browser_page.locator("#answer")
    box = answer.bounding_box()
    assert box["y"] + box["height"] < 900, "the whole answer is on the first screen"
    assert f"{summary['best']['name']} is best" in answer.inner_text()
    assert 'load_model("models:/window@champion")' in answer.inner_text()
    heading, *rows = (
        row.split("\t") for row in browser_page.locator(".trials tr").all_inner_texts()
    )
    for row, trial in zip(rows, summary["trials"], strict=True):
        cells = dict(zip(heading, row, strict=True))
        assert cells["Trial"] == trial["name"]
        for name, label in {"mae": "MAE [MeV]", "rmse": "RMSE [MeV]", "mape": "MAPE [%]"}.items():
            assert float(cells[f"Test {label}"]) == pytest.approx(trial["test"][name], rel=1e-3)
    assert browser_page.evaluate("[...document.images].map(it => it.naturalWidth)") == [960] * 6
    assert [it for it in browser_page.requested if not it.startswith("data:")] == [address]


def test_the_answer_names_the_ties_and_the_margin(results):
    summary, trial = copy.deepcopy(results["window"])
    tied, behind = (it for it in summary["trials"] if it is not summary["best"])
    tied |= {"distance": 0.00011, "distance_error": 0.0002, "ties": True}
    behind |= {"distance": 0.051, "distance_error": 0.003, "ties": False}
    answer = words(page_of(summary, trial), "section")
    assert f"ties with {tied['name']} (behind by 0.00011 ± 0.00020 MeV)" in answer
    assert f"does not tie is {behind['name']}, behind by 0.0510 ± 0.0030 MeV" in answer


def test_the_answer_counts_the_trials_that_are_not_ranked(results):
    summary, trial = copy.deepcopy(results["window"])
    others = (it for it in summary["trials"] if it is not summary["best"])
    for other, state in zip(others, ("failed", "pruned"), strict=True):
        other |= {"state": state, "distance": None, "distance_error": None, "ties": None}
    answer = words(page_of(summary, trial), "section")
    assert "Not ranked: 1 failed, 1 pruned." in answer
    assert "ties" not in answer


def test_a_study_of_one_trial_has_nothing_to_rank_and_no_figures_of_its_own(results):
    summary, trial = results["window"]
    summary = summary | {"trials": [summary["best"]]}
    assert "The one trial has validation RMSE" in words(page_of(summary, trial), "section")
    assert [run_id for run_id, *_ in figure_jobs(summary, trial)] == [trial["run_id"]]


def test_greedy_and_compared_studies_give_their_own_answers(results):
    summary, trial = results["greedy"]
    assert f"In order: {', '.join(trial['features'])}." in words(page_of(summary, trial), "section")
    summary, trial = results["compare"]
    page = words(page_of(summary, trial))
    assert "is best for select=d < 0.5" in page
    assert all(condition["model_uri"] in page for condition in summary["conditions"])


def test_a_trees_page_has_leaves_the_baseline_and_the_overtraining_check(results):
    summary, trial = copy.deepcopy(results["tree"])
    page = page_of(summary, trial)
    assert page.partition('id="leaves"')[2].count("<tr>") == 1 + len(trial["leaves"])
    assert f"baseline old has AUC {summary['baseline']['test']['auc']:.4f}" in words(page)
    for probability, verdict in ((0.5, "no overtraining"), (1e-4, "a sign of overtraining")):
        trial["test"] |= {"ks_signal": 0.5, "ks_background": probability}
        assert verdict in words(page_of(summary, trial))


def test_users_text_stays_text(results):
    summary, trial = copy.deepcopy(results["tree"])
    for each in (*summary["trials"], trial):
        each |= {"name": MARKUP, "features": [MARKUP], "notes": [MARKUP], "error": MARKUP}
    summary["baseline"]["name"] = summary["settings"]["data"]["target"] = MARKUP
    summary["conditions"] = conditions_of(summary)
    page = render_page(summary, trial, [(f'">{MARKUP}', b"")], [], MARKUP)
    assert "<script" not in page
    assert html.escape(MARKUP) in page


@pytest.mark.parametrize("study", ["window", "greedy", "compare"])
def test_a_study_without_a_best_trial_yet(results, study):
    summary = copy.deepcopy(results[study][0])
    summary |= {"state": "running", "trials": [], "best": None, "model_uri": None}
    for condition in summary.get("conditions", []):
        condition |= {"best": None, "model_uri": None}
    answer = words(page_of(summary, None), "section")
    assert "not finished (running)" in answer
    assert "no best trial yet" in answer
    assert "load_model" not in answer


def test_any_trials_figures_as_png_and_pdf(finished, results, tmp_path):
    summary = results["tree"][0]
    other = next(it["number"] for it in summary["trials"] if it is not summary["best"])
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
        ({"name": "windwo"}, "Did you mean 'window'"),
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
        write_report(**{"name": "window", "workspace": finished} | options | paths)
    assert [file.name for file in tmp_path.iterdir()] == ["taken"]
