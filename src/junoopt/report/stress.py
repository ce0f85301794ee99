"""How a regression's bias and resolution move under each condition of `stress`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from junoopt.metrics.curves import Target
from junoopt.metrics.measured import Stressed
from junoopt.report.axes import (
    GUIDE,
    MARKERS,
    add_legend,
    colour,
    literal,
    make_logarithmic,
    set_labels,
    shortened,
    split,
)
from junoopt.report.drawing import Drawing
from junoopt.report.measured import shift_name
from junoopt.report.shown import ShownTrial, with_unit
from junoopt.report.target import residual_unit, value_label


def stress(trial: ShownTrial) -> Iterator[Drawing]:
    """One figure for each key, as their effects differ too much in size to share an axis."""
    table = trial.stress
    conditions = table["conditions"] if table and table["nominal"]["per_energy"] else []
    for place, key in enumerate(dict.fromkeys(each["key"] for each in conditions), 1):
        own = [each for each in conditions if each["key"] == key][: len(MARKERS)]
        caption = f"The change in bias and resolution with {key}, for the model as it was trained."
        plot = partial(_plot, own, trial.curves["target"])
        yield Drawing(f"stress-{place}", caption, plot, 3.0, about=key)


def _plot(conditions: list[Stressed], target: Target, axes: Axes) -> None:
    for panel, name in zip(split(axes, 2, 2), ("bias", "resolution"), strict=True):
        label = with_unit(f"Change in {name}", residual_unit(target))
        set_labels(panel, shortened(value_label(target), 30), label)
        panel.axhline(0, **GUIDE)
        for number, each in enumerate(conditions):
            keys, points = ("energy", name, f"{name}_error"), each["change"]["per_energy"]
            x, y, error = np.array([[point[key] for point in points] for key in keys], float)
            style: dict[str, Any] = {
                "fmt": f"{MARKERS[number]}-",
                "color": colour(number),
                "markersize": 3,
            }
            panel.errorbar(x, y, error, label=literal(shortened(shift_name(each))), lw=0.7, **style)
        if 0 < 30 * x[0] < x[-1]:
            make_logarithmic(panel.xaxis, x[0], x[-1], most_ticks=4)
    add_legend(axes)
