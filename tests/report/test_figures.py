"""The figures that we make ourselves: for MLflow, the page and `--figures`."""

import io
import pickle
import subprocess
import sys
from dataclasses import fields, replace
from itertools import combinations

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from pages import page_of
from PIL import Image
from support import mlflow_client

from junoopt.plugins import TASKS
from junoopt.records import ConditionRecord, TrialRecord
from junoopt.report.catalogue import OF_A_TASK, explaining_drawings, study_drawings, trial_drawings
from junoopt.report.numbers import as_csv, drawn_numbers
from junoopt.report.shown import ShownTrial
from junoopt.results import RoundResult
from junoopt.search.importance import setting_importance
from junoopt.study.explanations import explanation
from junoopt.study.reporting import figure_jobs

EXPRESSION = r"Sum$(pt_of_each_jet_in_the_barrel) / Length$(\nonsense_{of_the_very_same_jets})"
OF_ANY_REGRESSION = {"tails", "resolution", "residuals", "predicted-against-true", "ranking"}
OF_A_CUT = {"roc", "efficiency", "scores", "ranking", "merit"}
NAMES = {
    "window": {*OF_ANY_REGRESSION, "bias-against-radius", "objective", "resolution-terms"}
    | {"resolution-against-radius", "resolution-against-theta"},
    "greedy": {*OF_ANY_REGRESSION, "greedy"},
    "tpe": {*OF_ANY_REGRESSION, "objective", "history", "importance"},
    "compare": {*OF_ANY_REGRESSION, "objective", "compare"},
    "tree": {*OF_A_CUT, "tree", "objective"},
    "signed": {*OF_ANY_REGRESSION, "compare", "bias-against-pt", "bias-against-spectator-1"}
    | {"stress-1"},
    "charm": {*OF_A_CUT, "confusion", "merit-0", "merit-1"}
    | {"efficiency-against-m", "efficiency-against-pt"},
}


def drawings_of(result):
    of_trial = trial_drawings(ShownTrial.of(result, result.best))
    return {drawing.name: drawing for drawing in [*study_drawings(result), *of_trial]}


def drawn(drawing):
    """Its texts, after checking that none is cut off or lies on another."""
    seen, draw_text = {}, Text.draw

    def note(text, renderer):
        draw_text(text, renderer)
        if text.get_visible() and text.get_text().strip():
            seen[id(text)] = text.get_text(), text.get_window_extent(renderer).padded(-1)

    drawing.fill(figure := Figure())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Text, "draw", note)
        FigureCanvasAgg(figure).draw()
    assert as_csv(drawing.numbers() if drawing.numbers else drawn_numbers(figure)).count(b"\n") > 1
    for text, box in seen.values():
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), (drawing.name, text)
    for (first, one), (second, other) in combinations(seen.values(), 2):
        assert not one.overlaps(other), (drawing.name, first, second)
    return "\n".join(text for text, _ in seen.values()).replace(r"\$", "$")


def searched(result, space, trials, score, conditions=1):
    """A random search with made-up scores, whose every trial has the best one's figures."""
    random, model = np.random.default_rng(0), result.best

    def sample(item):
        if isinstance(item, list):
            return item[random.integers(len(item))]
        return float(np.exp(random.uniform(np.log(item["low"]), np.log(item["high"]))))

    compared, records = [], []
    for place in range(conditions):
        values = {"data.select": f"{EXPRESSION} > {place}"} if conditions > 1 else {}
        compared.append(ConditionRecord(values, f"c{place}", place == conditions - 1, []))
        for number in range(trials):
            params = {path: sample(item) for path, item in space.items()} | values
            rmse = score(params) + random.exponential(0.01)
            record = {field.name: getattr(model, field.name) for field in fields(TrialRecord)}
            record |= {"number": len(records), "params": params, "condition": values}
            record["state"] = ("complete", "complete", "pruned", "failed")[number % 4]
            record["validation"] = {} if record["state"] == "failed" else {"rmse": rmse}
            record["resampled"] = (rmse + random.normal(0, 0.002, 5)).tolist()
            records.append(TrialRecord(**record))
    search = result.round.search | {"space": space, "method": "random"}
    identity = result.round.identity | {"search": search}
    round_ = replace(result.round, conditions=compared, identity=identity)
    return RoundResult.of(round_, records, "finished", "", result.workspace, result.read_details)


@pytest.mark.parametrize("study", NAMES)
def test_each_study_has_its_figures_and_only_juno_energies_are_in_mev(load, study):
    drawings = drawings_of(load(study).round_result)
    assert drawings.keys() == NAMES[study]
    result = load(study).round_result
    shown = replace(
        ShownTrial.of(result, result.best), explanation=explanation(result, result.best)
    )
    everything = [*drawings.values(), *explaining_drawings(shown)[:4]]
    text = "\n".join(map(drawn, everything))
    for juno_only in ("MeV", "ResNet-J", "another simulation", "requirement"):
        assert (juno_only in text) == (study == "window")


def test_every_figure_that_a_task_names_can_be_drawn():
    assert {name for task in TASKS.values() for name in task.figures} == OF_A_TASK.keys()


def test_the_best_trials_run_has_its_figures(load, analyses):
    files = mlflow_client(analyses).list_artifacts(load("charm").best["run_id"], "figures")
    assert {file.path for file in files} == {f"figures/{name}.png" for name in NAMES["charm"]}


def test_jobs_pickle_and_the_driver_never_imports_matplotlib(load, finished):
    code = (
        "import pickle, sys, junoopt; from junoopt.study.reporting import figure_jobs\n"
        "pickle.dumps(figure_jobs(junoopt.load_study('tpe').round_result))\n"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=finished, check=True)
    result = load("compare").round_result
    jobs = pickle.loads(pickle.dumps(figure_jobs(result)))
    with matplotlib.rc_context({"figure.facecolor": "black", "text.usetex": True}):  # a notebook's
        files = {run_id: function(*arguments) for run_id, function, arguments in jobs}
    picture = Image.open(io.BytesIO(files[result.round.run_id]["figures/compare.png"]))
    assert (picture.width, picture.getpixel((0, 0))) == (640, (255, 255, 255, 255))
    assert "figures/resolution.png" in files[result.best.run_id]


def test_a_study_of_one_trial_has_no_figures_of_its_own(load):
    result = load("charm").round_result
    assert [run_id for run_id, *_ in figure_jobs(result)] == [result.best.run_id]


def test_dollars_and_long_names_stay_text(load):
    result = load("tree").round_result
    details = result.details(result.best)
    details.ranking.clear()
    details.ranking.update({EXPRESSION: 2.0, "W" * 300: 1.0, "Sum$(a)/Sum$(b)": 0.0})
    details.model["top"]["feature"] = result.best.baseline["name"] = EXPRESSION
    drawings = drawings_of(result)
    assert "Sum$(a)/Sum$(b)" in drawn(drawings["ranking"])
    assert "Sum$(pt" in drawn(drawings["tree"])
    assert "Sum$(pt" in drawn(drawings["roc"])


@pytest.mark.parametrize(("trials", "conditions"), [(2000, 1), (2, 1), (12, 11)])
def test_large_and_awkward_searches(load, trials, conditions):
    space = {
        "model.learning_rate": {"low": 1e-6, "high": 1.0, "log": True, "step": None},
        "model.subsample": {"low": 0.8, "high": 0.9, "log": True, "step": None},
        "model.ranges": [None, {"nHits": [0, 6500, 12000]}, {"nHits": [0, 6500, 13000]}],
        "features": [[EXPRESSION, str(place)] for place in range(30)],
        "model.a_setting_with_a_very_long_name": [True, False],
        "model.max_depth": [4],
        "model.n_estimators": [100, 101, 1_000_000],
    }

    def score(params):
        return 1 + (np.log10(params["model.learning_rate"]) + 1) ** 2

    result = searched(load("window").round_result, space, trials, score, conditions)
    drawings = {drawing.name: drawing for drawing in study_drawings(result)}
    texts = {name: drawn(drawing) for name, drawing in drawings.items()}
    assert {"objective", "history"} <= texts.keys()
    assert len(page_of(result)) < 200_000
    if trials == 2000:
        assert setting_importance(result)["model.learning_rate"] > 0.8
    if conditions > 1:
        assert "> 10" in texts["compare"], "the champion is among those drawn"
        assert "8 of 11" in drawings["compare"].caption


@pytest.mark.parametrize("fitted", [0, 1, 7])
def test_failed_fits_are_left_out_and_counted(load, fitted):
    result = load("window").round_result
    for point in result.best.per_energy[fitted:]:
        point |= dict.fromkeys(["resolution", "resolution_error", "bias", "bias_error"])
    result.best.test |= dict.fromkeys(["a", "b", "c", "a_tilde", "a_tilde_error"])
    del result.details(result.best).curves["residuals"][fitted:]
    drawings = drawings_of(result)
    assert ("resolution" in drawings) == ("residuals" in drawings) == bool(fitted)
    if fitted:
        assert f"failed at {20 - fitted} more" in drawn(drawings["resolution"])
        assert drawn(drawings["residuals"]).count("MeV") == fitted


def test_no_cell_of_a_csv_file_is_a_formula():
    assert as_csv([{"=a": "-x", "b": -1.5}]) == b"'=a,b\r\n'-x,-1.5\r\n"


@pytest.mark.parametrize(
    ("dimension", "ticks"),
    [
        ({"low": 1e-3, "high": 10.0, "log": True, "step": None}, {"0.001", "0.1", "10"}),
        ([0, 1e-5, 1e-4, 1e-3], {"0", "1e-5", "1e-4", "0.001"}),
    ],
)
def test_a_settings_axis_tells_its_decades_apart(load, dimension, ticks):
    space = {"model.gamma": dimension, "model.max_depth": [4]}
    result = searched(load("window").round_result, space, 2, lambda params: 1)
    assert ticks <= set(drawn(study_drawings(result)[0]).splitlines())


def test_compared_classifiers_overlay_their_roc_curves(load):
    result = load("tree").round_result
    result.conditions = [
        replace(result.champion, values={"seed": seed}, alias=str(seed), best=trial)
        for seed, trial in enumerate(result.trials)
    ]
    text = drawn(drawings_of(result)["compare"])
    for seed, condition in enumerate(result.conditions):
        assert f"seed={seed}: AUC {condition.best.test['auc']:.4f}" in text
