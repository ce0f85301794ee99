"""ROC curves with their error bands: of a model and its baselines, or of several models."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from junoopt.metrics.classification import BACKGROUNDS
from junoopt.metrics.curves import RocCurve
from junoopt.records import Scores
from junoopt.report.axes import (
    DASHES,
    GUIDE,
    add_legend,
    literal,
    make_logarithmic,
    set_labels,
    shortened,
)
from junoopt.report.drawing import Drawing
from junoopt.report.numbers import Row, rows_of
from junoopt.report.shown import ShownTrial

BAND = " A band holds 68% of the curves from resampled events."
HUGS_THE_CORNER = 0.97
"""Above this AUC, only a logarithmic axis shows the curve apart from the frame."""


class Named(NamedTuple):
    name: str
    curve: RocCurve
    area: float | None
    is_whole: bool = True
    """Studies of format 1 kept three points of a baseline."""


def roc(trial: ShownTrial) -> Iterator[Drawing]:
    if by_class := trial.curves.get("roc_by_class"):
        test = trial.record.test
        curves = [Named(name, it, test.get(f"auc_{name}")) for name, it in by_class.items()]
        caption = "Each class against all the others, by its own score, on the test events."
        if trial.record.baselines:
            caption += f" A baseline is a score for {trial.curves['signal_class']}."
        labels = "Efficiency of the other classes", "Efficiency of the class"
        yield _drawing("roc", caption, [*curves, *_baselines(trial)], labels)
    elif "roc" in trial.curves:
        curves = [_of_signal(trial), *_baselines(trial)]
        yield _drawing("roc", "The ROC curve of the test events.", curves)


def compared_rocs(trials: list[ShownTrial], caption: Callable[[int], str]) -> Iterator[Drawing]:
    if len(trials := [trial for trial in trials if "roc" in trial.curves]) > 1:
        text = caption(len(trials))
        if signals := {
            it.curves["signal_class"]: 0 for it in trials if "roc_by_class" in it.curves
        }:
            text += f" Of several classes, the signal is {' or '.join(signals)}, against the rest."
        yield _drawing("compare", text, list(map(_of_signal, trials)))


def _of_signal(trial: ShownTrial) -> Named:
    return Named(trial.label, trial.curves["roc"], _area(trial, trial.record.test))


def _area(trial: ShownTrial, test: Scores) -> float | None:
    return test.get(f"auc_{trial.curves['signal_class']}", test.get("auc"))


def _baselines(trial: ShownTrial) -> Iterator[Named]:
    for each in trial.record.baselines:
        name, test = f"Baseline {each['name']}", each["test"]
        if curve := trial.curves.get("baselines", {}).get(each["name"], {}).get("roc"):
            yield Named(name, curve, _area(trial, test))
        elif test.get("auc") is not None:
            kept = [test[f"efficiency_{level}"] or 0 for level in BACKGROUNDS]
            points = RocCurve(
                cut=[],
                signal_efficiency=kept,
                background_efficiency=[*BACKGROUNDS],
                contamination=[],
            )
            yield Named(name, points, test["auc"], is_whole=False)


def _drawing(
    name: str,
    caption: str,
    curves: list[Named],
    labels: tuple[str, str] = ("Background efficiency", "Signal efficiency"),
) -> Drawing:
    caption += BAND if "low" in curves[0].curve else ""
    plot, numbers = partial(_plot, curves, labels), partial(_numbers, curves)
    return Drawing(name, caption, plot, 4, numbers=numbers)


def _plot(curves: list[Named], labels: tuple[str, str], axes: Axes) -> None:
    for number, (name, curve, area, is_whole) in enumerate(curves):
        x, y = curve["background_efficiency"], curve["signal_efficiency"]
        label = literal(shortened(name, 40) + ("" if area is None else f": AUC {area:.4f}"))
        if not is_whole:
            axes.plot(x, y, "s", label=label)
            continue
        (line,) = axes.plot([0, *x], [0, *y], DASHES[number % len(DASHES)], label=label, zorder=3)
        if "low" in curve:
            band: dict[str, Any] = {"color": line.get_color(), "alpha": 0.25, "linewidth": 0}
            axes.fill_between(x, curve["low"], curve["high"], **band)
    set_labels(axes, *labels)
    if max(each.area or 0 for each in curves) > HUGS_THE_CORNER or axes.get_xscale() == "log":
        _zoom_on_the_corner(axes)
    else:
        axes.plot([0, 1], [0, 1], ":", label="Chance", **GUIDE)
        axes.set(xlim=(0, 1), ylim=(0, 1.01))
    add_legend(axes, "lower right")


def _zoom_on_the_corner(axes: Axes) -> None:
    """For all curves on the axes, which may be from earlier calls."""
    curves = [np.asarray(it.get_xydata()).T for it in axes.lines if it.get_label() != "Chance"]
    left = float(np.clip(min(x[x > 0].min() for x, _ in curves), 1e-6, 0.01))
    room = max(1 - min(np.interp(left, np.maximum.accumulate(x), y) for x, y in curves), 0.005)
    make_logarithmic(axes.xaxis, left, 1, most_ticks=7)
    axes.set(xlim=(left, 1), ylim=(max(0, 1 - 1.5 * room), 1 + 0.03 * room))


def _numbers(curves: list[Named]) -> Iterator[Row]:
    keys = ("cut", "background_efficiency", "signal_efficiency", "low", "high")
    for each in curves:
        columns = {key: values for key in keys if (values := each.curve.get(key))}
        yield from rows_of(columns, series=each.name)
