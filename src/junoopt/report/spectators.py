"""What depends on a spectator: a regression's bias, and a classifier's efficiency."""

import re
from collections.abc import Iterator
from functools import partial
from math import ceil

import numpy as np
from matplotlib.axes import Axes

from junoopt.metrics.curves import Efficiencies, Profile
from junoopt.report.axes import (
    GUIDE,
    MARKERS,
    add_legend,
    colour,
    make_logarithmic,
    set_labels,
    shortened,
    split,
)
from junoopt.report.drawing import Drawing
from junoopt.report.shown import ShownTrial
from junoopt.report.target import residual_label

CLASSES_IN_A_ROW = 3


def bias_against_spectator(trial: ShownTrial) -> Iterator[Drawing]:
    for place, (name, profile) in enumerate(
        trial.curves.get("bias_against_spectators", {}).items()
    ):
        caption = f"The mean residual in bins of {name}."
        plot = partial(plot_bias, trial, trial.axis_label(name), profile)
        yield Drawing(_file_name("bias", name, place), caption, plot, 3.2, about=name)


def efficiency_against_spectator(trial: ShownTrial) -> Iterator[Drawing]:
    curves = trial.curves.get("efficiency_against_spectators", {})
    for place, (name, by_class) in enumerate(curves.items()):
        caption = (
            f"The share of each class that passes a cut on the score, in bins of {name}. Points "
            "that follow their lines mean that the cut leaves its distribution as it was. The "
            "variation is the efficiency's relative RMS beyond chance, and p is the probability "
            "of so much variation if the efficiency were flat."
        )
        plot = partial(_plot_efficiencies, trial, name, by_class)
        height = 0.7 + 3.1 * ceil(len(by_class) / CLASSES_IN_A_ROW)
        yield Drawing(_file_name("efficiency", name, place), caption, plot, height, about=name)


def plot_bias(trial: ShownTrial, label: str, profile: Profile, axes: Axes) -> None:
    set_labels(axes, shortened(label, 60), f"Mean {residual_label(trial.curves['target'])}")
    axes.axhline(0, **GUIDE)
    axes.errorbar(profile["value"], profile["bias"], profile["bias_error"], fmt="o")
    _spread_out(axes, profile["value"])


def _file_name(what: str, spectator: str, place: int) -> str:
    """An expression is no name for a file, and `radius` is taken."""
    is_plain = re.fullmatch(r"(?!radius$)[A-Za-z]\w{0,60}", spectator, re.ASCII)
    return f"{what}-against-{spectator if is_plain else f'spectator-{place}'}"


def _plot_efficiencies(
    trial: ShownTrial, spectator: str, by_class: dict[str, Efficiencies], axes: Axes
) -> None:
    columns = min(len(by_class), CLASSES_IN_A_ROW)
    panels = split(axes, len(by_class), columns)
    set_labels(axes, y="Efficiency")
    found = {it["class_name"]: it for it in trial.record.flatness if it["spectator"] == spectator}
    for panel, (name, curve) in zip(panels, by_class.items(), strict=True):
        title = shortened(name, 24)
        if flatness := found.get(name):
            title += f"\nvaries by {flatness['departure']:.1%}\np = {flatness['probability']:.2g}"
        set_labels(panel, shortened(trial.axis_label(spectator), 72 // columns), title=title)
        _plot_cuts(panel, curve)
    add_legend(axes, title="Cuts that keep, of the background:")


def _plot_cuts(axes: Axes, curve: Efficiencies) -> None:
    for number, cut in enumerate(curve["cuts"]):
        label = f"{100 * curve['background_efficiency'][number]:.2g}%"
        label += "" if cut is None else f" (score ≥ {cut:.4g})"
        x, y, error = curve["value"], curve["efficiency"][number], curve["error"][number]
        axes.axhline(curve["mean"][number], color=colour(number), linewidth=0.6)
        axes.errorbar(x, y, error, fmt=MARKERS[number], color=colour(number), label=label)
    _spread_out(axes, curve["value"])
    efficiencies = np.array(curve["efficiency"])
    if min(curve["mean"]) < 0.1 and efficiencies.min() > 0:  # a zero must not vanish
        low = efficiencies.min() / 2
        make_logarithmic(axes.yaxis, low, 1, most_ticks=6)
        axes.set_ylim(low, 1.2)


def _spread_out(axes: Axes, values: list[float]) -> None:
    if 0 < 100 * values[0] < values[-1]:
        make_logarithmic(axes.xaxis, values[0], values[-1], most_ticks=4)
