import copy
import io
import pickle
import subprocess
import sys
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

from junoopt.report import canvas
from junoopt.report.catalogue import study_drawings, trial_drawings
from junoopt.report.page import render_page
from junoopt.search.importance import setting_importance
from junoopt.study.reporting import figure_jobs
from junoopt.study.summary import conditions_of

EXPRESSION = r"Sum$(pt_of_each_jet_in_the_barrel) / Length$(\nonsense_{of_the_very_same_jets})"
OF_ANY_REGRESSION = {"resolution", "residuals", "predicted-against-true", "ranking"}


def drawings_of(summary, trial, bests=None):
    whole = summary | {"conditions": conditions_of(summary)}
    of_study = study_drawings(whole, setting_importance(summary), bests or {})
    return {it.name: it for it in [*of_study, *(trial_drawings(trial) if trial else [])]}


def drawn(drawing):
    """The figure and its texts, after checking that none is cut off or lies on another."""
    seen, draw_text = {}, Text.draw

    def note(text, renderer):
        draw_text(text, renderer)
        if text.get_visible() and text.get_text().strip():
            seen[id(text)] = text.get_text(), text.get_window_extent(renderer).padded(-1)

    with matplotlib.rc_context(canvas.STYLE), pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", note)
        figure = drawing.draw()
        FigureCanvasAgg(figure).draw()
    for text, box in seen.values():
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), (drawing.name, text)
    for (first, one), (second, other) in combinations(seen.values(), 2):
        assert not one.overlaps(other), (drawing.name, first, second)
    return figure, "\n".join(text for text, _ in seen.values())


def searched(summary, space, trials, score, conditions=1):
    """The summary of a random search with made-up scores."""
    random, summary = np.random.default_rng(0), copy.deepcopy(summary)

    def sample(item):
        if isinstance(item, list):
            return item[random.integers(len(item))]
        return float(np.exp(random.uniform(np.log(item["low"]), np.log(item["high"]))))

    summary["settings"]["search"]["space"], summary["method"] = space, "random"
    model, summary["trials"], summary["conditions"] = summary["best"], [], []
    for place in range(conditions):
        own = []
        for number in range(place * trials, (place + 1) * trials):
            params = {path: sample(item) for path, item in space.items()}
            trial = model | {"number": number, "params": params, "condition": f"c{place}"}
            trial |= {"validation": {"rmse": score(params) + random.exponential(0.01)}}
            state = ("complete", "complete", "pruned", "failed")[len(own) % 4]
            trial |= {"state": state, "distance": None, "distance_error": None, "ties": None}
            own.append(trial | ({"validation": {}, "test": {}} if state == "failed" else {}))
        complete = [trial for trial in own if trial["state"] == "complete"]
        best = min(complete, key=lambda trial: trial["validation"]["rmse"])
        for trial in complete:
            gap = trial["validation"]["rmse"] - best["validation"]["rmse"]
            trial |= {"distance": gap, "distance_error": 0.002, "ties": gap <= 0.004}
        values = {"data.select": f"{EXPRESSION} > {place}"} if conditions > 1 else {}
        condition = {"values": values, "alias": f"c{place}", "best": best, "baseline": None}
        is_last = place == conditions - 1
        summary["conditions"].append(condition | {"is_champion": is_last, "model_uri": None})
        summary["trials"] += own
    return summary | {"best": best}


@pytest.mark.parametrize(
    ("study", "names"),
    [
        ("window", {*OF_ANY_REGRESSION, "bias-against-radius", "objective"}),
        ("greedy", {*OF_ANY_REGRESSION, "greedy"}),
        ("tpe", {*OF_ANY_REGRESSION, "objective", "history", "importance"}),
        ("compare", {*OF_ANY_REGRESSION, "objective", "compare"}),
        ("tree", {"roc", "efficiency", "scores", "ranking", "tree", "objective"}),
    ],
)
def test_each_study_has_its_figures_and_only_juno_energies_are_in_mev(results, study, names):
    drawings = drawings_of(*results[study])
    assert drawings.keys() == names
    text = "\n".join(drawn(drawing)[1] for drawing in drawings.values())
    for juno_only in ("MeV", "ResNet-J", "another simulation", "3%"):
        assert (juno_only in text) == (study == "window")


def test_the_resolution_figure_shows_the_measured_points_and_their_errors(results):
    trial = results["window"][1]
    lower, upper = drawn(drawings_of(*results["window"])["resolution"])[0].axes
    for axes, key in ((upper, "resolution"), (lower, "bias")):
        bars = [bar for each in axes.containers for bar in each.lines[2][0].get_segments()]
        shown = sorted((x, (low + high) / 2, (high - low) / 2) for (x, low), (_, high) in bars)
        measured = [(it["energy"], it[key], it[f"{key}_error"]) for it in trial["per_energy"]]
        np.testing.assert_allclose(shown, measured, atol=1e-12)


def test_the_best_is_marked_where_it_lies_and_within_the_axes(results):
    summary = results["window"][0]
    (axes,) = drawn(drawings_of(summary, None)["objective"])[0].axes
    (star,) = [it for it in axes.lines if it.get_marker() == "*" and len(it.get_xdata())]
    best = summary["best"]["params"]["data.window_ns"], summary["best"]["validation"]["rmse"]
    assert tuple(star.get_xydata()[0]) == best
    assert axes.viewLim.contains(*best)


def test_jobs_pickle_and_the_driver_never_imports_matplotlib(results, tmp_path):
    summary, trial = results["tpe"]
    (tmp_path / "given").write_bytes(pickle.dumps((summary, trial)))
    code = (
        "import pickle, sys; from junoopt.study.reporting import figure_jobs\n"
        "pickle.dumps(figure_jobs(*pickle.load(open('given', 'rb'))))\n"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    jobs = pickle.loads(pickle.dumps(figure_jobs(summary, trial)))
    files = {run_id: function(*arguments) for run_id, function, arguments in jobs}
    assert Image.open(io.BytesIO(files[summary["run_id"]]["figures/history.png"])).width == 640
    assert "figures/resolution.png" in files[trial["run_id"]]


def test_dollars_and_long_names_stay_text_whatever_the_users_settings(results):
    trial = copy.deepcopy(results["tree"][1])
    trial["ranking"] = {EXPRESSION: 2.0, "W" * 300: 1.0, "Sum$(a)/Sum$(b)": 0.0}
    trial["model"]["top"]["feature"] = trial["baseline"]["name"] = EXPRESSION
    with matplotlib.rc_context({"text.usetex": True}):
        texts = {drawing.name: drawn(drawing)[1] for drawing in trial_drawings(trial)}
        assert matplotlib.rcParams["text.usetex"]
    assert "Sum$(a)/Sum$(b)" in texts["ranking"]
    assert "Sum$(pt" in texts["tree"]
    assert "Sum$(pt" in texts["roc"]


@pytest.mark.parametrize(("trials", "conditions"), [(2000, 1), (2, 1), (12, 11)])
def test_large_and_awkward_searches(results, trials, conditions):
    space = {
        "model.learning_rate": {"low": 1e-6, "high": 1.0, "log": True},
        "model.subsample": {"low": 0.8, "high": 0.9, "log": True},
        "model.ranges": [None, {"nHits": [0, 6500, 12000]}, {"nHits": [0, 6500, 13000]}],
        "features": [[EXPRESSION, str(place)] for place in range(30)],
        "model.a_setting_with_a_very_long_name": [True, False],
        "model.max_depth": [4],
        "model.n_estimators": [100, 101, 1_000_000],
    }

    def score(params):
        return 1 + (np.log10(params["model.learning_rate"]) + 1) ** 2

    summary = searched(results["window"][0], space, trials, score, conditions)
    drawings = drawings_of(summary, None)
    texts = {name: drawn(drawing)[1] for name, drawing in drawings.items()}
    assert {"objective", "history"} <= texts.keys()
    assert len(render_page(summary, None, [], [], "here")) < 200_000
    if trials == 2000:
        assert setting_importance(summary)["model.learning_rate"] > 0.8
    if conditions > 1:
        assert "> 10" in texts["compare"], "the champion is among those drawn"
        assert "8 of 11" in drawings["compare"].caption


@pytest.mark.parametrize("fitted", [0, 1, 7])
def test_failed_fits_are_left_out_and_counted(results, fitted):
    trial = copy.deepcopy(results["window"][1])
    for point in trial["per_energy"][fitted:]:
        point |= dict.fromkeys(["resolution", "resolution_error", "bias", "bias_error"])
    trial["test"] |= dict.fromkeys(["a", "b", "c", "a_tilde", "a_tilde_error"])
    del trial["curves"]["residuals"][fitted:]
    texts = {drawing.name: drawn(drawing)[1] for drawing in trial_drawings(trial)}
    assert ("resolution" in texts) == ("residuals" in texts) == bool(fitted)
    if fitted:
        assert f"failed at {20 - fitted} more" in texts["resolution"]


def test_compared_classifiers_overlay_their_roc_curves(results):
    summary, trial = results["tree"]
    summary = summary | {"conditions": []}
    for seed in (0, 1):
        condition = {"values": {"seed": seed}, "alias": "champion", "best": summary["best"]}
        summary["conditions"].append(condition | {"is_champion": bool(seed)})
    _, (_, _, (_, bests)) = figure_jobs(summary, trial, {trial["run_id"]: trial}.get)
    text = drawn(drawings_of(summary, None, bests)["compare"])[1]
    assert f"seed=0: AUC {trial['test']['auc']:.4f}" in text
    assert "seed=1: AUC" in text
