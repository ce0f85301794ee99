"""How often the true value lies between a model's quantiles."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from junoopt.records import Coverage
from junoopt.report.axes import GUIDE, MARKERS, add_legend, colour, set_labels, split
from junoopt.report.drawing import Drawing
from junoopt.report.listing import QUARTERED_BY, interval_name
from junoopt.report.shown import ShownTrial

CAPTION = (
    "The share of test events whose true value lies in its interval, in quarters of equal weight. "
    "The lines are what the quantiles promise. They can keep that promise only for what the model "
    "knows: where errors are as large as the target's spread, the highest and lowest true values "
    "are those with the largest errors, and are covered less."
)


def coverage(trial: ShownTrial) -> Iterator[Drawing]:
    if intervals := trial.record.coverage:
        yield Drawing("coverage", CAPTION, partial(_plot, intervals), 3.2)


def _plot(intervals: list[Coverage], axes: Axes) -> None:
    panels = split(axes, len(QUARTERED_BY), len(QUARTERED_BY))
    set_labels(axes, y="Covered [%]")
    for panel, (key, name) in zip(panels, QUARTERED_BY.items(), strict=True):
        set_labels(panel, f"Quarter by {name}")
        panel.set(xticks=[1, 2, 3, 4], xlim=(0.5, 4.5))
        for number, interval in enumerate(intervals):
            share, error = (
                100 * np.array([[it["share"], it["error"]] for it in interval[key]], float).T
            )
            panel.axhline(100 * interval["expected"], **GUIDE)
            marker, name = MARKERS[number % len(MARKERS)], interval_name(interval)
            panel.errorbar([1, 2, 3, 4], share, error, fmt=marker, color=colour(number), label=name)
    limits = [limit for panel in panels for limit in panel.get_ylim()]
    for panel in panels:
        panel.set_ylim(max(0, min(limits) - 2), min(100, max(limits) + 2))
    add_legend(axes)
