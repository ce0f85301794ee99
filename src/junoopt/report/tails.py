"""What a Gaussian fit leaves out: the residuals on a logarithmic scale, and the share far out."""

from collections.abc import Iterator
from functools import partial
from math import erfc, sqrt

import numpy as np
from matplotlib.axes import Axes

from junoopt.metrics.curves import TAIL_SIGMAS, Tails, Target
from junoopt.report.axes import (
    GUIDE,
    add_legend,
    colour,
    make_logarithmic,
    set_labels,
    shortened,
    split,
)
from junoopt.report.drawing import Drawing
from junoopt.report.listing import with_error
from junoopt.report.shown import ShownTrial
from junoopt.report.target import value_label

GAUSSIAN_TAILS = 100 * erfc(TAIL_SIGMAS / sqrt(2))


def tails(trial: ShownTrial) -> Iterator[Drawing]:
    if found := trial.curves.get("tails"):
        caption = (
            "Each residual, less the mean and over the width of the Gaussian at its true value. "
            "The first and last bins hold all beyond them. A Gaussian has "
            f"{GAUSSIAN_TAILS:.2f}% beyond {TAIL_SIGMAS}σ, half on each side."
        )
        yield Drawing("tails", caption, partial(_plot, found, trial.curves["target"]), 3.2)


def _plot(found: Tails, target: Target, axes: Axes) -> None:
    left, right = split(axes, 2, 2)
    edges, counts = np.array(found["edges"]), np.array(found["counts"])
    centres, is_filled = (edges[1:] + edges[:-1]) / 2, counts > 0
    shown = counts[is_filled]
    left.errorbar(centres[is_filled], shown, np.sqrt(shown), fmt=".", color=colour(0), lw=0.7)
    pulls = np.linspace(-6, 6, 121)
    peak = counts.sum() * (edges[1] - edges[0]) / np.sqrt(2 * np.pi)
    left.plot(pulls, peak * np.exp(-(pulls**2) / 2), color=colour(1), label="_Gaussian")
    for side in (-1, 1):
        left.axvline(side * TAIL_SIGMAS, linestyle=":", **GUIDE)
    ends = 0.5 * min(1, max(shown.min(), 1e-3)), 2 * max(peak, shown.max())
    make_logarithmic(left.yaxis, *ends, most_ticks=6)
    left.set(ylim=ends, xlim=(edges[0], edges[-1]))
    title = f"({with_error(found['share'], found['share_error'])})% beyond {TAIL_SIGMAS}σ"
    set_labels(left, "(residual − μ) / σ", "Test events", title)

    right.axhline(GAUSSIAN_TAILS / 2, label="Gaussian", **GUIDE)
    for number, (name, marker, y, error) in enumerate(
        [
            ("too low", "v", found["below"], found["below_error"]),
            ("too high", "^", found["above"], found["above_error"]),
        ]
    ):
        right.errorbar(
            found["energy"],
            y,
            error,
            fmt=marker,
            lw=1.5 - 0.9 * number,
            color=colour(2 * number),
            label=name,
        )
    if 0 < 30 * found["energy"][0] < found["energy"][-1]:
        make_logarithmic(right.xaxis, found["energy"][0], found["energy"][-1], most_ticks=4)
    right.set_ylim(bottom=-0.03 * right.get_ylim()[1])
    set_labels(right, shortened(value_label(target), 30), f"Share beyond {TAIL_SIGMAS}σ [%]")
    add_legend(right)
