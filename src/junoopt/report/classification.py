"""How well a classifier tells its test events apart."""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from junoopt.metrics.curves import RocCurve, ScoreHistograms
from junoopt.records import Confusion
from junoopt.report.axes import (
    DASHES,
    GREY,
    GUIDE,
    MARKERS,
    add_legend,
    colour,
    literal,
    make_logarithmic,
    name_ticks,
    set_labels,
    shortened,
    split,
    write,
)
from junoopt.report.drawing import WIDTH, Drawing
from junoopt.report.shown import ShownTrial

BASELINE_POINTS = (0.01, 0.1, 0.3)
"""The background efficiencies at which a baseline's signal efficiency is recorded."""
SCORES_IN_A_ROW = 3
MOST_CLASSES_NUMBERED = 12


def roc(trial: ShownTrial) -> Iterator[Drawing]:
    if "roc_by_class" in trial.curves:
        caption = "Each class against all the others, by its own score, on the test events."
        yield Drawing("roc", caption, partial(_plot_against_rest, trial), 4)
    elif "roc" in trial.curves:
        yield Drawing("roc", "The ROC curve of the test events.", partial(_plot_rocs, [trial]), 4)


def compared_rocs(trials: list[ShownTrial], caption: Callable[[int], str]) -> Iterator[Drawing]:
    if len(trials := [trial for trial in trials if "roc" in trial.curves]) > 1:
        text = caption(len(trials))
        if "roc_by_class" in trials[0].curves:
            text += f" The signal is {trials[0].curves['signal_class']}, against all the rest."
        yield Drawing("compare", text, partial(_plot_rocs, trials), 4)


def scores(trial: ShownTrial) -> Iterator[Drawing]:
    caption = (
        "Training and test scores of each class. They differ where the model has learned noise."
    )
    if trial.is_cross_applied:
        caption = (
            "Training and test scores of each class, all from models that never saw the event."
        )
    if by_class := trial.curves.get("scores_by_class"):
        height = 0.7 + 2.8 * ceil(len(by_class) / SCORES_IN_A_ROW)
        yield Drawing("scores", caption, partial(_plot_each_score, by_class), height, 1.3 * WIDTH)
    elif "scores" in trial.curves:
        yield Drawing("scores", caption, partial(_plot_signal_score, trial), 3.8)


def confusion(trial: ShownTrial) -> Iterator[Drawing]:
    if matrix := trial.record.confusion:
        caption = (
            "The likeliest class, with all classes taken as equally common, in percent of each "
            "true class's test events."
        )
        yield Drawing("confusion", caption, partial(_plot_confusion, matrix), 4.2)


def _plot_rocs(trials: list[ShownTrial], axes: Axes) -> None:
    for number, trial in enumerate(trials):
        test = trial.record.test
        area = test.get(f"auc_{trial.curves['signal_class']}", test["auc"])
        _plot_roc(axes, trial.curves["roc"], trial.label, area, number)
    if len(trials) == 1:
        _plot_baseline(axes, trials[0])
    _finish_roc(axes, "Background efficiency", "Signal efficiency")


def _plot_against_rest(trial: ShownTrial, axes: Axes) -> None:
    for number, (name, curve) in enumerate(trial.curves["roc_by_class"].items()):
        _plot_roc(axes, curve, name, trial.record.test.get(f"auc_{name}"), number)
    _plot_baseline(axes, trial)
    _finish_roc(axes, "Efficiency of the other classes", "Efficiency of the class")


def _plot_roc(axes: Axes, curve: RocCurve, name: str, area: float | None, number: int) -> None:
    x, y = [0, *curve["background_efficiency"]], [0, *curve["signal_efficiency"]]
    label = shortened(name) + ("" if area is None else f": AUC {area:.4f}")
    (line,) = axes.plot(x, y, DASHES[number % len(DASHES)], label=literal(label), zorder=3)
    line.set(clip_on=False, in_layout=False)  # a perfect curve runs along the frame


def _plot_baseline(axes: Axes, trial: ShownTrial) -> None:
    if not (baseline := trial.record.baseline) or baseline["test"].get("auc") is None:
        return
    test = baseline["test"]
    kept = [test[f"efficiency_{level}"] for level in BASELINE_POINTS]
    label = f"Baseline {shortened(baseline['name'], 28)}: AUC {test['auc']:.4f}"
    axes.plot(BASELINE_POINTS, kept, "s", label=literal(label), clip_on=False)


def _finish_roc(axes: Axes, x_label: str, y_label: str) -> None:
    set_labels(axes, x_label, y_label)
    axes.plot([0, 1], [0, 1], ":", label="Chance", **GUIDE)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    add_legend(axes, "lower right")


def _plot_signal_score(trial: ShownTrial, axes: Axes) -> None:
    histograms = trial.curves["scores"]
    set_labels(axes, _score_label("score", histograms), "Density of each class")
    for number, name in enumerate(sorted(histograms["test"], key=lambda name: name != "signal")):
        agreement = trial.record.test.get(f"ks_{name}")
        label = name + ("" if agreement is None else f" (KS probability {agreement:.2g})")
        _plot_densities(axes, histograms, name, label, number, is_filled=True)
    _add_legend(axes, Patch(color=GREY, alpha=0.35, lw=0, label="training events"))


def _plot_each_score(by_class: dict[str, ScoreHistograms], axes: Axes) -> None:
    panels = split(axes, len(by_class), min(len(by_class), SCORES_IN_A_ROW), "y")
    set_labels(axes, y="Density of each class")
    for panel, (scored, histograms) in zip(panels, by_class.items(), strict=True):
        set_labels(panel, _score_label(shortened(f"score_{scored}", 24), histograms))
        for number, name in enumerate(histograms["test"]):
            _plot_densities(panel, histograms, name, shortened(name), number, is_filled=False)
    most = 2 * max(max(it["density"]) for each in by_class.values() for it in each["test"].values())
    make_logarithmic(axes.yaxis, most / 1e3, most, most_ticks=5)
    axes.set_ylim(most / 1e3, most)
    _add_legend(axes, Line2D([], [], color=GREY, lw=1, label="training events"))


def _score_label(name: str, histograms: ScoreHistograms) -> str:
    return f"1 − {name}" if histograms.get("complement") else name


def _add_legend(axes: Axes, training: Artist) -> None:
    test = Line2D([], [], color=GREY, marker="o", ms=2.5, linestyle="", label="test events")
    add_legend(axes, handles=[*axes.containers, training, test])


def _plot_densities(
    axes: Axes, histograms: ScoreHistograms, name: str, label: str, number: int, is_filled: bool
) -> None:
    edges, tint = np.array(histograms["edges"]), colour(number)
    if train := histograms.get("train", {}).get(name):
        alpha = 0.35 if is_filled else 1
        axes.stairs(train["density"], edges, fill=is_filled, color=tint, alpha=alpha)
    test, marker = histograms["test"][name], MARKERS[number % len(MARKERS)]
    low, high = edges[:-1], edges[1:]
    centres = np.sqrt(low * high) if histograms.get("log") else (low + high) / 2
    points = centres, np.ma.masked_equal(test["density"], 0), test["error"]
    width = 0.8 if is_filled else 0.3
    axes.errorbar(*points, fmt=marker, color=tint, ms=2.5, lw=width, label=literal(label))
    if histograms.get("log"):
        make_logarithmic(axes.xaxis, edges[0], edges[-1], most_ticks=4)


def _plot_confusion(matrix: Confusion, axes: Axes) -> None:
    names = [shortened(name, 20) for name in matrix["classes"]]
    percents, places = 100 * np.array(matrix["shares"]), range(len(names))
    edges = np.arange(len(names) + 1) - 0.5
    axes.pcolormesh(edges, edges, percents, vmin=0, vmax=100, cmap="Blues")
    axes.set_ylim(edges[-1], edges[0])
    set_labels(axes, "Likeliest class", "True class")
    is_crowded = len(names) * (max(map(len, names)) + 1) > 60
    name_ticks(axes.xaxis, places, names, rotation=90 if is_crowded else 0)
    name_ticks(axes.yaxis, places, names)
    if len(names) <= MOST_CLASSES_NUMBERED:
        for (row, column), percent in np.ndenumerate(percents):
            ink = "white" if percent > 55 else "black"
            write(axes, column, row, f"{percent:.1f}", ha="center", va="center", color=ink)
