"""Resolution and bias against the true value: of one trial, or of several conditions."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from junoopt.metrics.curves import Target
from junoopt.report.axes import (
    GUIDE,
    MARKERS,
    add_legend,
    colour,
    literal,
    make_logarithmic,
    set_labels,
    shortened,
    upper_and_lower,
)
from junoopt.report.drawing import Drawing
from junoopt.report.juno import energy
from junoopt.report.shown import ShownTrial, with_unit
from junoopt.report.target import quantity_name, residual_label, residual_unit, value_label

HEIGHT = 5
FEWEST_WITH_ENDS = 6
Point = dict[str, Any]


def resolution(trial: ShownTrial) -> Iterator[Drawing]:
    if not _fitted(trial):
        return
    target = trial.curves["target"]
    caption = f"The width and mean of a Gaussian fit to {residual_label(target)}."
    if trial.record.resolution_of:
        text = trial.details.settings["data"]["target"]
        caption += f" They are those of {quantity_name(target)}, not of the target {text}."
    caption += (
        " Predictions can pile up at the ends of the training range, which makes the width there "
        "falsely small."
    )
    if energy.is_energy(target):
        caption += f" {energy.PUBLISHED_CAPTION}"
    yield Drawing("resolution", caption, partial(_plot_one, trial), HEIGHT)


def compared_resolutions(
    trials: list[ShownTrial], caption: Callable[[int], str]
) -> Iterator[Drawing]:
    """Percentages and absolute residuals cannot share an axis, so percentages prevail."""
    trials = [trial for trial in trials if _fitted(trial)]
    relative = [trial for trial in trials if trial.curves["target"]["is_relative"]]
    if len(trials := relative or trials) > 1:
        yield Drawing("compare", caption(len(trials)), partial(_plot_several, trials), HEIGHT)


def _plot_one(trial: ShownTrial, axes: Axes) -> None:
    points, target = _fitted(trial), trial.curves["target"]
    panels = _panels(axes, points, target)
    ends = [trial.resolutions[0], trial.resolutions[-1]] if len(points) >= FEWEST_WITH_ENDS else []
    inner = [point for point in points if point not in ends]
    tint = _plot_points(panels, inner, shortened(trial.label), fmt="o")
    if outer := [point for point in points if point in ends]:
        _plot_points(panels, outer, "at the ends of the range", fmt="o", color=tint, mfc="none")
    for number, (name, rows) in enumerate(_baselines(trial), 1):
        label = f"Baseline {shortened(name, 28)}"
        # JUNO's published curves take the third to the sixth colour.
        own = colour(number + 4 * (number > 1 and energy.is_energy(target)))
        _plot_points(panels, rows, label, fmt=MARKERS[number], color=own, markersize=3, lw=0.7)
    energy.plot_fitted_curve(axes, trial, points[0]["energy"], points[-1]["energy"], tint)
    if energy.is_energy(target):
        energy.plot_published(axes)
    if failed := len(trial.resolutions) - len(points):
        set_labels(axes, title=f"The Gaussian fit failed at {failed} more points")
    _add_legend(axes, target)


def _plot_several(trials: list[ShownTrial], axes: Axes) -> None:
    target = trials[0].curves["target"]
    if any(trial.curves["target"] != target for trial in trials):
        target = Target(name="value", unit="", is_relative=target["is_relative"])
    panels = _panels(axes, [point for trial in trials for point in _fitted(trial)], target)
    for trial, marker in zip(trials, MARKERS, strict=False):
        label = ": ".join(filter(None, [shortened(trial.label), energy.a_tilde_text(trial)]))
        _plot_points(panels, _fitted(trial), label, fmt=f"{marker}-", linewidth=0.7)
    _add_legend(axes, target)


def _fitted(trial: ShownTrial) -> list[Point]:
    return [point for point in trial.resolutions if point["resolution"] is not None]


def _baselines(trial: ShownTrial) -> Iterator[tuple[str, list[Point]]]:
    for name, curves in trial.curves.get("baselines", {}).items():
        if rows := [it for it in curves.get("resolutions", []) if it["resolution"] is not None]:
            yield name, rows


def _panels(axes: Axes, points: list[Point], target: Target) -> tuple[Axes, Axes]:
    upper, lower = upper_and_lower(axes)
    unit = residual_unit(target)
    name = "σ/E" if energy.is_energy(target) else f"of {shortened(quantity_name(target), 24)}"
    set_labels(upper, y=with_unit(f"Resolution {name}", unit))
    set_labels(lower, shortened(value_label(target), 60), with_unit("Bias", unit))
    lower.axhline(0, **GUIDE)
    low, high = (pick(point["energy"] for point in points) for pick in (min, max))
    if 0 < 30 * low < high:
        make_logarithmic(lower.xaxis, low, high)
    return upper, lower


def _plot_points(panels: tuple[Axes, Axes], points: list[Point], label: str, **style: Any) -> str:
    """Returns their colour, which is the axes' next unless `style` gives one."""
    for axes, key in zip(panels, ("resolution", "bias"), strict=True):
        x, y, error = ([each[name] for each in points] for name in ("energy", key, f"{key}_error"))
        bars = axes.errorbar(x, y, error, label=literal(label), zorder=3, **style)
        style["color"] = bars.lines[0].get_color()
    return style["color"]


def _add_legend(axes: Axes, target: Target) -> None:
    """An energy resolution leaves the upper right free; any other curve may not."""
    add_legend(axes, "upper right" if energy.is_energy(target) else None)
