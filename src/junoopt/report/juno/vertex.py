"""A vertex's resolution and bias, against the true energy and radius."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from junoopt.report.axes import GUIDE, MARKERS, add_legend, colour, set_labels, upper_and_lower
from junoopt.report.drawing import Drawing
from junoopt.report.shown import ShownTrial

AXES = {"energy": "True visible energy [MeV]", "radius": "True radius [m]"}


def vertex_against(variable: str, trial: ShownTrial) -> Iterator[Drawing]:
    if rows := trial.record.vertex.get(variable):
        caption = "The width and mean of a Gaussian fit to each coordinate, predicted less true."
        plot = partial(_plot, rows, AXES[variable])
        yield Drawing(f"vertex-against-{variable}", caption, plot, 4.4)


def _plot(rows: list[dict[str, Any]], label: str, axes: Axes) -> None:
    upper, lower = upper_and_lower(axes)
    set_labels(upper, y="Resolution [mm]")
    set_labels(lower, label, "Bias [mm]")
    lower.axhline(0, **GUIDE)
    for number, axis in enumerate(axis for axis in "xyzr" if f"sigma_{axis}" in rows[0]):
        for panel, key in ((upper, f"sigma_{axis}"), (lower, f"bias_{axis}")):
            points = np.array([[it["value"], it[key], it[f"{key}_error"]] for it in rows], float)
            style: dict[str, Any] = {
                "fmt": f"{MARKERS[number]}-",
                "color": colour(number),
                "linewidth": 0.7,
            }
            panel.errorbar(*points.T, label=axis, **style)
    upper.set_ylim(bottom=0)
    add_legend(upper)
