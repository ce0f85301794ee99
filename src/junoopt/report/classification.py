"""How well a classifier tells its test events apart."""

from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from junoopt.metrics.curves import ScoreHistograms
from junoopt.records import Confusion
from junoopt.report.axes import (
    GREY,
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
from junoopt.report.numbers import Row, rows_of
from junoopt.report.shown import ShownTrial

SCORES_IN_A_ROW = 3
MOST_CLASSES_NUMBERED = 12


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
        numbers = partial(_confusion_numbers, matrix)
        yield Drawing("confusion", caption, partial(_plot_confusion, matrix), 4.2, numbers=numbers)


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
        style: dict[str, Any] = {
            "fill": is_filled,
            "color": tint,
            "alpha": 0.35 if is_filled else 1,
        }
        axes.stairs(train["density"], edges, label=f"_{name}, training events", **style)
    test, marker = histograms["test"][name], MARKERS[number % len(MARKERS)]
    low, high = edges[:-1], edges[1:]
    centres = np.sqrt(low * high) if histograms.get("log") else (low + high) / 2
    points = centres, np.ma.masked_equal(test["density"], 0), test["error"]
    width = 0.8 if is_filled else 0.3
    axes.errorbar(*points, fmt=marker, color=tint, ms=2.5, lw=width, label=literal(label))
    if histograms.get("log"):
        make_logarithmic(axes.xaxis, edges[0], edges[-1], most_ticks=4)


def _confusion_numbers(matrix: Confusion) -> Iterator[Row]:
    for name, shares in zip(matrix["classes"], matrix["shares"], strict=True):
        columns = {"likeliest_class": matrix["classes"], "percent": 100 * np.array(shares)}
        yield from rows_of(columns, true_class=name)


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
