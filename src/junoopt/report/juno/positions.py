"""Resolution and bias across the detector."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from junoopt.metrics.curves import Band, Target
from junoopt.report.axes import GUIDE, MARKERS, add_legend, colour, set_labels, upper_and_lower
from junoopt.report.drawing import Drawing
from junoopt.report.shown import ShownTrial, with_unit
from junoopt.report.target import residual_unit

AXES = {"radius": "True radius [m]", "theta": "True θ [°]"}


def resolution_against(coordinate: str, trial: ShownTrial) -> Iterator[Drawing]:
    if bands := trial.curves.get("against_position", {}).get(coordinate):
        caption = "The width and mean of a Gaussian fit to the residuals, in bins of equal count."
        plot = partial(_plot, bands, AXES[coordinate], trial.curves["target"])
        yield Drawing(f"resolution-against-{coordinate}", caption, plot, 4.4)


def _plot(bands: list[Band], label: str, target: Target, axes: Axes) -> None:
    upper, lower = upper_and_lower(axes)
    set_labels(upper, y=with_unit("Resolution", residual_unit(target)))
    set_labels(lower, label, with_unit("Bias", residual_unit(target)))
    lower.axhline(0, **GUIDE)
    for number, band in enumerate(bands):
        ends = dict.fromkeys(f"{band[end]:.4g}" for end in ("low", "high"))
        name = f"{' to '.join(ends)} {target['unit']}"
        for panel, points in (
            (upper, [band["resolution"], band["resolution_error"]]),
            (lower, [band["bias"], band["bias_error"]]),
        ):
            y, error = np.array(points, float)
            style: dict[str, Any] = {
                "fmt": f"{MARKERS[number]}-",
                "color": colour(number),
                "linewidth": 0.7,
            }
            panel.errorbar(band["value"], y, error, label=name, **style)
    if target["unit"]:
        add_legend(upper)
