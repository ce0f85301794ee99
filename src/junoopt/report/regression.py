"""The figures of a regression's test events."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from junoopt.juno.constants import REPORTED_ENERGIES
from junoopt.metrics.resolution import ResolutionCurve
from junoopt.report import canvas
from junoopt.report.juno import published
from junoopt.report.canvas import BLACK, BLUE, GREY, RED, SMALL, WIDTH
from junoopt.report.words import is_juno_energy, target_label

MOST_HISTOGRAMS = 50
HISTOGRAMS_IN_A_ROW = 5


def fitted_points(trial: dict[str, Any]) -> list[dict[str, Any]]:
    return [point for point in trial["per_energy"] if point["resolution"] is not None]


def resolution(trial: dict[str, Any]) -> Figure:
    points, settings = fitted_points(trial), trial["settings"]
    figure, upper, lower = _resolution_axes(points, settings)
    ends = [trial["per_energy"][index] for index in (0, -1)] if len(points) > 5 else []
    inner = [point for point in points if point not in ends]
    handles = [_plot_points(upper, lower, inner, "This model", color=BLUE, marker="o")]
    if outer := [point for point in points if point in ends]:
        style = {"color": BLUE, "marker": "o", "markerfacecolor": "white"}
        handles.append(_plot_points(upper, lower, outer, "at the ends of the range", **style))
    if curve := _fitted_curve(trial):
        energies = np.geomspace(points[0]["energy"], points[-1]["energy"], 100)
        text = (
            f"√(a²/E + b² + c²/E²): ã = ({curve.a_tilde:.3f} ± {curve.a_tilde_error:.3f})%\n"
            f"a = {curve.a:.2f}, b = {curve.b:.2f}, c = {curve.c:.2f}"
        )
        handles += upper.plot(energies, curve.at(energies), color=BLUE, label=text)
    if is_juno_energy(settings):
        handles += _plot_published(upper)
    if failed := len(trial["per_energy"]) - len(points):
        upper.set_title(f"The Gaussian fit failed at {failed} more points")
    _make_room_for_legend(upper, is_juno_energy(settings), len(handles))
    upper.legend(handles=handles, loc="upper right")
    return figure


def compared_resolutions(trials: dict[str, dict[str, Any]], settings: dict[str, Any]) -> Figure:
    """The best trial of each condition, by its label."""
    everything = [point for trial in trials.values() for point in fitted_points(trial)]
    figure, upper, lower = _resolution_axes(everything, settings)
    styles = zip(trials.items(), canvas.COLOURS, canvas.MARKERS, strict=False)
    for (name, trial), colour, marker in styles:
        name = canvas.shortened(name, 2.2)
        if curve := _fitted_curve(trial):
            name += f": ã = ({curve.a_tilde:.3f} ± {curve.a_tilde_error:.3f})%"
        style = {"color": colour, "marker": marker, "markersize": 3.5, "linestyle": "-"}
        _plot_points(upper, lower, fitted_points(trial), name, linewidth=0.7, **style)
    _make_room_for_legend(upper, is_juno_energy(settings), len(trials))
    upper.legend(loc="upper right")
    return figure


def residuals(trial: dict[str, Any]) -> Figure:
    """A grid of histograms in one Axes, as twenty Axes would take ten times as long."""
    histograms = trial["curves"]["residuals"][:MOST_HISTOGRAMS]
    columns = min(HISTOGRAMS_IN_A_ROW, len(histograms))
    rows = ceil(len(histograms) / columns)
    height = 1.2 * rows + 0.4
    figure = Figure((WIDTH, height))
    axes = figure.add_axes((0.01, 0.3 / height, 0.98, 1 - 0.35 / height), frameon=False)
    axes.set(xlim=(0, columns), ylim=(-rows, 0))
    axes.set_axis_off()
    name, unit = ("", " MeV") if is_juno_energy(trial["settings"]) else ("true ", "")
    areas, errors, gaussians, rules = [], [], [], []
    pulls = np.linspace(-5, 5, 61)
    for index, histogram in enumerate(histograms):
        left, base = index % columns + 0.05, -(index // columns) - 0.83
        low, high, mean, sigma = (histogram[key] for key in ("low", "high", "mean", "sigma"))
        counts = np.maximum(histogram["counts"], 0)
        edges = left + np.linspace(0, 0.9, len(counts) + 1)
        peak = histogram["total"] * (high - low) / len(counts) / (sigma * np.sqrt(2 * np.pi))
        scale = 0.52 / max(peak, (counts + np.sqrt(counts)).max())
        outline = base + scale * np.r_[0, counts.repeat(2), 0]
        areas.append(np.column_stack([edges.repeat(2), outline]))
        centres = (edges[1:] + edges[:-1]) / 2
        bars = np.maximum(counts + np.sqrt(counts) * [[-1], [1]], 0).T * scale + base
        bars = np.column_stack([bars, np.full(len(counts), np.nan)])  # NaN lifts the pen
        errors.append(np.column_stack([centres.repeat(3), bars.ravel()]))
        x = left + 0.9 * (mean + sigma * pulls - low) / (high - low)
        gaussians.append(np.column_stack([x, base + scale * peak * np.exp(-(pulls**2) / 2)]))
        rules.append([(left, base), (left + 0.9, base)])
        for value in canvas.round_ticks(4).tick_values(mean - 4 * sigma, mean + 4 * sigma):
            if abs(value - mean) < 4.6 * sigma:
                tick = left + 0.9 * (value - low) / (high - low)
                rules.append([(tick, base - 0.03), (tick, base + (0 if value else 0.52))])
                text = f"{value:g}".replace("-", "−")
                axes.text(tick, base - 0.12, text, ha="center", size=6, color=GREY)
        text = f"{name}{histogram['energy']:.5g}{unit}\nμ {mean:+.2f}  σ {sigma:#.3g}"
        axes.text(left + 0.45, base + 0.55, text, ha="center", va="bottom", size=7)
    for collection in (
        PolyCollection(areas, facecolors="#B3D5E8"),
        LineCollection(errors, colors=BLUE, linewidths=0.5),
        LineCollection(rules, colors=GREY, linewidths=0.6),
        LineCollection(gaussians, colors=RED, linewidths=1),
    ):
        axes.add_collection(collection, autolim=False)
    figure.text(0.5, 0.1 / height, "(predicted − true) / true [%]", ha="center")
    return figure


def predicted_against_true(trial: dict[str, Any]) -> Figure:
    grid, settings = trial["curves"]["predicted_against_true"], trial["settings"]
    edges, counts = grid["edges"], np.ma.masked_equal(grid["counts"], 0).T
    figure = Figure((WIDTH, 4.4))
    labels = target_label(settings), target_label(settings, "Predicted")
    axes = canvas.place(figure, (1.2, 0.55, 3.7, 3.7), *labels)
    most = max(10, np.max(grid["counts"]))
    mesh = axes.pcolormesh(edges, edges, counts, norm=LogNorm(1, most), cmap="viridis_r")
    axes.plot(edges[:: len(edges) - 1], edges[:: len(edges) - 1], color=RED, linewidth=0.8)
    for axis in (axes.xaxis, axes.yaxis) if grid["log"] else ():
        canvas.make_logarithmic(axis, edges[0], edges[-1])
    canvas.colour_bar(figure, mesh, (5.05, 0.55, 0.15, 3.7), "Test events")
    return figure


def bias_against_radius(trial: dict[str, Any]) -> Figure:
    curve = trial["curves"]["bias_against_radius"]
    figure, axes = canvas.single("True radius [m]", "Mean (predicted − true) / true [%]", 3.2)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.errorbar(curve["radius"], curve["bias"], curve["bias_error"], fmt="o", color=BLUE)
    return figure


def _resolution_axes(
    points: list[dict[str, Any]], settings: dict[str, Any]
) -> tuple[Figure, Axes, Axes]:
    figure, left, width = Figure((WIDTH, 5)), canvas.LEFT, canvas.PLOT_WIDTH
    is_energy = is_juno_energy(settings)
    name = "Resolution σ/E [%]" if is_energy else "Resolution σ/true [%]"
    lower = canvas.place(figure, (left, 0.55, width, 1.1), target_label(settings), "Bias [%]")
    upper = canvas.place(figure, (left, 1.8, width, 2.95), "", name, sharex=lower)
    upper.xaxis.set_visible(False)
    figure.align_ylabels()
    lower.axhline(0, color=GREY, linewidth=0.6)
    low, high = (pick(point["energy"] for point in points) for pick in (min, max))
    if high > 30 * low:
        canvas.make_logarithmic(lower.xaxis, low, high)
    return figure, upper, lower


def _plot_points(
    upper: Axes, lower: Axes, points: list[dict[str, Any]], label: str, **style: Any
) -> Any:
    style.setdefault("linestyle", "")

    def plot(axes: Axes, key: str) -> Any:
        x, y, error = (
            [point[name] for point in points] for name in ("energy", key, f"{key}_error")
        )
        return axes.errorbar(x, y, error, label=label, zorder=3, **style)

    plot(lower, "bias")
    return plot(upper, "resolution")


def _plot_published(axes: Axes) -> list[Any]:
    requirement: dict[str, Any] = {
        "color": BLACK,
        "marker": "_",
        "markersize": 14,
        "markeredgewidth": 2,
    }
    label = f"JUNO's requirement: {published.REQUIRED_AT_1_MEV:g}% at 1 MeV"
    handles = axes.plot(1, published.REQUIRED_AT_1_MEV, linestyle="", label=label, **requirement)
    handles += axes.plot([], [], linestyle="", label="Published, from another simulation:")
    styles = zip(published.RESOLUTIONS.items(), canvas.COLOURS[1:], canvas.DASHES, strict=False)
    for (name, values), colour, dashes in styles:
        handles += axes.plot(REPORTED_ENERGIES, values, dashes, color=colour, lw=0.9, label=name)
    return handles


def _make_room_for_legend(axes: Axes, curve_falls: bool, entries: int) -> None:
    """An energy resolution leaves the upper right free; any other curve may not."""
    if not curve_falls:
        low, high = axes.get_ylim()
        axes.set_ylim(low, low + (high - low) / (0.92 - entries * SMALL * 0.0072))


def _fitted_curve(trial: dict[str, Any]) -> ResolutionCurve | None:
    values = [trial["test"].get(name) for name in ("a", "b", "c", "a_tilde", "a_tilde_error")]
    return None if None in values else ResolutionCurve(*values)
