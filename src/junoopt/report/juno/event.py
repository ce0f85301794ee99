"""One event on a map of the sphere, and how first-hit times depend on the radius."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, FigureBase

from junoopt.report.axes import (
    DASHES,
    GREY,
    add_legend,
    colour,
    colour_bar,
    literal,
    round_ticks,
    set_labels,
)
from junoopt.report.drawing import our_style, take_over

TIME_LABEL = "First-hit time [ns]"
SHARE_LABEL = "PMTs hit so far [%]"


def event_display(
    title: str,
    positions: np.ndarray,
    charge: np.ndarray,
    time: np.ndarray,
    vertex: np.ndarray | None,
    window_ns: float,
    percentiles: Sequence[float],
    shells: dict[str, list[np.ndarray]],
) -> Figure:
    """A row for each fired PMT, timed from the earliest. `shells` has other events' times."""
    inside = time[time < window_ns]
    with our_style():
        figure = take_over(Figure(), 11, 6.2)
        figure.suptitle(literal(title))
        upper, lower = figure.subfigures(2, squeeze=False)[:, 0]
        _plot_maps(upper, positions, charge, time, inside, vertex)
        histogram, cumulative, radii = lower.subplots(1, 3)
        _plot_histogram(histogram, time, window_ns)
        _plot_percentiles(cumulative, inside, percentiles)
        _plot_shells(radii, shells, window_ns)
        for axes in (cumulative, radii):
            axes.set(xlim=(0, max(1, min(window_ns, time.max()))), ylim=(-3, 103))
    return figure


def _plot_maps(
    figure: FigureBase,
    positions: np.ndarray,
    charge: np.ndarray,
    time: np.ndarray,
    inside: np.ndarray,
    vertex: np.ndarray | None,
) -> None:
    brightest = max(np.quantile(charge, 0.99), charge.min() + 1)
    maps = {
        "Charge [p.e.]": (charge, Normalize(charge.min(), brightest), "viridis_r", 1, "max"),
        TIME_LABEL: (time, Normalize(*np.quantile(inside, [0.05, 0.95])), "plasma", -1, "both"),
    }
    spheres = figure.subplots(1, 2, subplot_kw={"projection": "hammer"})
    size = np.clip(25_000 / len(positions), 3.5, 12)
    for axes, (label, shown) in zip(spheres, maps.items(), strict=True):
        values, scale, colours, order, ends = shown
        axes.set(xticks=np.radians(range(-120, 121, 60)), yticks=np.radians(range(-60, 61, 30)))
        axes.tick_params(labelbottom=False, labelleft=False)
        axes.set_axisbelow(True)
        axes.grid(color=GREY, linewidth=0.3)
        on_top = np.argsort(order * values)
        style: dict[str, Any] = {"c": values[on_top], "norm": scale, "cmap": colours, "s": size}
        dots = axes.scatter(*_on_map(positions[on_top]), linewidths=0, rasterized=True, **style)
        colour_bar(axes, dots, label, extend=ends, shrink=0.8)
        if vertex is not None:
            axes.plot(*_on_map(vertex), "X", markersize=9, color="white", markeredgecolor="black")
    note = "Hammer projection, with +z at the top and +x in the middle."
    note += "" if vertex is None else " The cross is the direction of the true vertex."
    figure.supxlabel(note, size="small", color=GREY)


def _on_map(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Longitude and latitude."""
    x, y, z = positions.T
    return np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))


def _plot_histogram(axes: Axes, time: np.ndarray, window_ns: float) -> None:
    end = max(1, min(time.max(), 3 * window_ns))
    counts, edges = np.histogram(time, round_ticks(150).tick_values(0, end))
    axes.stairs(counts, edges, fill=True)
    axes.set_xlim(0, end)
    set_labels(axes, TIME_LABEL, f"PMTs in {edges[1]:g} ns", "This event, from its earliest hit")
    if window_ns < end:
        axes.axvline(window_ns, color=colour(1), linewidth=0.8, label=f"Window: {window_ns:g} ns")
        add_legend(axes, "upper right")


def _plot_percentiles(axes: Axes, time: np.ndarray, percentiles: Sequence[float]) -> None:
    set_labels(axes, TIME_LABEL, SHARE_LABEL, "This event, within the window")
    axes.plot(*_cumulative([time]))
    for percent, value in zip(percentiles, np.percentile(time, percentiles), strict=True):
        axes.plot(value, percent, "o", color=colour(1))
        text = f"ht_{percent:g}p = {value:.0f} ns"
        axes.annotate(text, (value, percent), (8, 0), textcoords="offset points", va="center")


def _plot_shells(axes: Axes, shells: dict[str, list[np.ndarray]], window_ns: float) -> None:
    set_labels(axes, TIME_LABEL, SHARE_LABEL, "The mean curve at several radii")
    for (label, events), dashes in zip(shells.items(), DASHES, strict=False):
        curve = _cumulative([times[times < window_ns] for times in events])
        axes.plot(*curve, dashes, label=f"{label} ({len(events)})")
    if shells:
        add_legend(axes, "lower right", title="Radius (events)")


def _cumulative(events: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each percentile of the time, averaged over the events."""
    percents = np.linspace(0, 100, 201)
    return np.mean([np.percentile(times, percents) for times in events], axis=0), percents
