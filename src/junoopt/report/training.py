"""The validation curve: the loss after each round of training."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from junoopt.report.axes import (
    add_legend,
    brief,
    literal,
    make_logarithmic,
    round_ticks,
    set_labels,
    shortened,
)
from junoopt.report.drawing import Drawing
from junoopt.report.shown import ShownTrial, with_unit

CAPTION = (
    "The score on validation events after each round of training, with a dot at the lowest. A "
    "model that learns a transformed target or another loss keeps the round that is best by that."
)
MOST_EVEN_ROUNDS = 1000


def validation_curve(trial: ShownTrial) -> Iterator[Drawing]:
    if len(trial.details.validation_curve) > 1:
        yield Drawing("validation-curve", CAPTION, partial(_plot, [trial]), 3.2)


def compared_curves(trials: list[ShownTrial]) -> Iterator[Drawing]:
    if len(trials := [each for each in trials if len(each.details.validation_curve) > 1]) > 1:
        yield Drawing("validation-curve", CAPTION, partial(_plot, trials), 3.4)


def _plot(trials: list[ShownTrial], axes: Axes) -> None:
    is_regression = trials[0].details.settings["task"] == "regression"
    loss = with_unit("RMSE", trials[0].prediction_unit) if is_regression else "log loss"
    set_labels(axes, "Round", f"Validation {loss}")
    for trial in trials:
        losses = np.array(trial.details.validation_curve, float)
        rounds, best = np.arange(1, len(losses) + 1), int(np.nanargmin(losses))
        label = f"{shortened(trial.label)}: {brief(losses[best], 5)} in round {rounds[best]:,}"
        axes.plot(rounds, losses, "-o", markevery=[best], label=literal(label))
    low, high, last = axes.dataLim.y0, axes.dataLim.y1, axes.dataLim.x1
    if last > MOST_EVEN_ROUNDS:
        make_logarithmic(axes.xaxis, 1, last)
    else:
        axes.xaxis.set_major_locator(round_ticks(7, whole=True))
    if 0 < 5 * low < high:
        make_logarithmic(axes.yaxis, low, high)
    add_legend(axes)
