"""Which figures a trial or a study has, with their names and captions."""

from functools import partial
from typing import Any

from junoopt.report import canvas, classification, regression, studies
from junoopt.report.canvas import Drawing
from junoopt.report.words import is_juno_energy
from junoopt.spec.plan import label

MOST_FEATURES = 15
MOST_TREES = 4


def trial_drawings(trial: dict[str, Any]) -> list[Drawing]:
    """`trial` is its trial.json. What could not be measured has no figure."""
    is_regression = trial["settings"]["task"] == "regression"
    drawings = _regression(trial) if is_regression else _classification(trial)
    ranking = trial["ranking"]
    if (total := sum(ranking.values())) > 0:
        shares = {name: ranking[name] / total for name in list(ranking)[:MOST_FEATURES]}
        caption = "Each feature's share of the improvement of the fit"
        caption += (
            f": the first {len(shares)} of {len(ranking)}." if ranking.keys() - shares else "."
        )
        draw = partial(canvas.bars, shares, "Share of the summed improvement [%]")
        drawings.append(Drawing("ranking", caption, draw))
    return drawings + _trees(trial)


def study_drawings(
    summary: dict[str, Any], importance: dict[str, float], bests: dict[str, dict[str, Any]]
) -> list[Drawing]:
    """`bests` has the trial.json of compared classifiers, by run id."""
    conditions = studies.shown_conditions(summary)
    drawings: list[Drawing] = []
    if not conditions:
        return drawings
    total = len(summary["conditions"])
    some = f" It shows {len(conditions)} of {total:,} conditions." * (total > len(conditions))
    if summary["settings"]["search"]["space"]:
        caption = (
            "The objective against each searched setting. An error bar is the standard error of "
            "the difference from the best trial; within two of them, a trial ties."
        )
        draw = partial(studies.objective_against_settings, summary)
        drawings.append(Drawing("objective", caption + some, draw))
    if len(conditions) > 1:
        caption = f"The best trial of each condition, on its test events.{some}"
        drawings += _compared(summary, conditions, bests, caption)
    for condition in conditions if summary["method"] == "greedy" else ():
        where = f" for {label(condition['values'])}" if condition["values"] else ""
        caption = (
            f"Forward selection{where}. It stops on entering the band. An error bar is the "
            "standard error of the difference from the last step."
        )
        name = f"greedy-{condition['alias']}" if where else "greedy"
        drawings.append(Drawing(name, caption, partial(studies.greedy, summary, condition)))
    if summary["method"] in ("random", "tpe"):
        caption = "The trials in the order they were started. The line is the best so far."
        drawings.append(Drawing("history", caption + some, partial(studies.history, summary)))
    if importance:
        caption = "How much each setting sets the best trials apart from the rest (PED-ANOVA)."
        draw = partial(canvas.bars, importance, "Importance [%]")
        drawings.append(Drawing("importance", caption, draw))
    return drawings


def _compared(
    summary: dict[str, Any],
    conditions: list[dict[str, Any]],
    bests: dict[str, dict[str, Any]],
    caption: str,
) -> list[Drawing]:
    trials = {label(condition["values"]): condition["best"] for condition in conditions}
    if summary["task"] == "regression":
        trials = {name: best for name, best in trials.items() if regression.fitted_points(best)}
        draw = partial(regression.compared_resolutions, trials, summary["settings"])
    else:
        whole = {name: bests.get(best["run_id"], {}) for name, best in trials.items()}
        trials = {name: best for name, best in whole.items() if "roc" in best.get("curves", {})}
        draw = partial(classification.roc, trials)
    return [Drawing("compare", caption, draw)] if len(trials) > 1 else []


def _trees(trial: dict[str, Any]) -> list[Drawing]:
    models = {("tree", ""): trial["model"]}
    for variable, edges in (trial["settings"]["model"].get("ranges") or {}).items():
        spans = [f"to {high:g}" for high in edges[1:]] + ["up"]
        models = {
            (f"tree-{number}", f" for {variable} from {edges[number]:g} {spans[number]}"): model
            for number, model in enumerate(trial["model"]["ranges"][:MOST_TREES])
        }
    return [
        Drawing(
            name,
            f"The top of the first tree{where}, with its training events.",
            partial(classification.tree_top, model["top"]),
        )
        for (name, where), model in models.items()
        if "top" in model
    ]


def _regression(trial: dict[str, Any]) -> list[Drawing]:
    curves, drawings = trial["curves"], []
    if regression.fitted_points(trial):
        caption = (
            "The width and mean of a Gaussian fit to the relative residuals. Predictions can pile "
            "up at the ends of the training range, which makes the width there falsely small."
        )
        if is_juno_energy(trial["settings"]):
            caption += (
                " The published curves (arXiv:2106.02907, 2101.04839) come from JUNO's own "
                "simulation, with 5 million training events: they are a guide, not a fair contest."
            )
        drawings.append(Drawing("resolution", caption, partial(regression.resolution, trial)))
    captions = {
        regression.residuals: "The residuals at each true value, with the fitted Gaussian.",
        regression.predicted_against_true: "Predicted against true. The line marks equality.",
        regression.bias_against_radius: "The mean residual, in shells of equal event count.",
    }
    for draw, caption in captions.items():
        if curves.get(name := draw.__name__):
            drawings.append(Drawing(name.replace("_", "-"), caption, partial(draw, trial)))
    return drawings


def _classification(trial: dict[str, Any]) -> list[Drawing]:
    drawings = []
    if "roc" in trial["curves"]:
        draw = partial(classification.roc, {"This model": trial})
        drawings.append(Drawing("roc", "The ROC curve of the test events.", draw))
        caption = "Efficiency against the bad fraction, in both of its meanings."
        drawings.append(Drawing("efficiency", caption, partial(classification.efficiency, trial)))
    if "scores" in trial["curves"]:
        caption = "Training and test scores. They differ where the model has learned noise."
        drawings.append(Drawing("scores", caption, partial(classification.scores, trial)))
    return drawings
