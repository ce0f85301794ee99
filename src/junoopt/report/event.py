"""One event on a map of the sphere, and how first-hit times depend on the radius."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from junoopt.report import canvas
from junoopt.report.canvas import BLUE, GREY, RED, SMALL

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
    figure = Figure((11, 6.6))
    figure.text(0.02, 0.965, title, size=11)
    inside = time[time < window_ns]
    brightest = max(np.quantile(charge, 0.99), charge.min() + 1)
    maps = {
        "Charge [p.e.]": (charge, Normalize(charge.min(), brightest), "viridis_r", 1, "max"),
        TIME_LABEL: (time, Normalize(*np.quantile(inside, [0.05, 0.95])), "plasma", -1, "both"),
    }
    for column, (label, (values, scale, colours, order, ends)) in enumerate(maps.items()):
        axes = canvas.place(figure, (0.2 + 5.4 * column, 3.75, 4.3, 2.3), frameon=False)
        on_top = np.argsort(order * values)
        style = {"c": values[on_top], "norm": scale, "cmap": colours}
        dots = _plot_sphere(axes, positions[on_top], vertex, style)
        canvas.colour_bar(figure, dots, (4.65 + 5.4 * column, 3.85, 0.12, 2.1), label, ends)
    note = "Hammer projection, with +z at the top and +x in the middle."
    note += "" if vertex is None else " The cross is the direction of the true vertex."
    figure.text(0.02, 0.535, note, size=SMALL, color=GREY)

    boxes = [(0.8 + 3.6 * column, 0.55, 2.75, 2.4) for column in range(3)]
    _plot_histogram(canvas.place(figure, boxes[0], TIME_LABEL, "PMTs"), time, window_ns)
    cumulative, radii = (canvas.place(figure, box, TIME_LABEL, SHARE_LABEL) for box in boxes[1:])
    cumulative.set_title("This event, within the window")
    cumulative.plot(*_cumulative([inside]), color=BLUE)
    for percent, value in zip(percentiles, np.percentile(inside, percentiles), strict=True):
        cumulative.plot(value, percent, "o", color=RED)
        cumulative.annotate(
            f"ht_{percent:g}p = {value:.0f} ns",
            (value, percent),
            (8, 0),
            textcoords="offset points",
            size=SMALL,
            va="center",
        )
    radii.set_title("The mean curve at several radii")
    styles = zip(shells.items(), canvas.COLOURS, canvas.DASHES, strict=False)
    for (label, events), colour, dashes in styles:
        curve = _cumulative([times[times < window_ns] for times in events])
        radii.plot(*curve, dashes, color=colour, label=f"{label} ({len(events)})")
    if shells:
        radii.legend(loc="lower right", title="Radius (events)", handlelength=1.6, borderaxespad=0)
    for axes in (cumulative, radii):
        axes.set(xlim=(0, max(1, min(window_ns, time.max()))), ylim=(-3, 103))
    return figure


def hammer(longitude: Any, latitude: Any) -> tuple[np.ndarray, np.ndarray]:
    """An equal-area map, 4 wide and 2 high."""
    shrink = np.sqrt(1 + np.cos(latitude) * np.cos(longitude / 2))
    return 2 * np.cos(latitude) * np.sin(longitude / 2) / shrink, np.sin(latitude) / shrink


def _on_map(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    x, y, z = positions.T
    return hammer(np.arctan2(y, x), np.arctan2(z, np.hypot(x, y)))


def _plot_sphere(
    axes: Axes, positions: np.ndarray, vertex: np.ndarray | None, style: dict[str, Any]
) -> Any:
    axes.set(xlim=(-2.05, 2.05), ylim=(-1.05, 1.05), aspect="equal")
    axes.set_axis_off()
    half_turn = np.linspace(-np.pi / 2, np.pi / 2, 60)
    for longitude in np.linspace(-np.pi, np.pi, 7):
        axes.plot(*hammer(longitude, half_turn), color=GREY, linewidth=0.3, zorder=0)
    for latitude in np.radians([-60, -30, 0, 30, 60]):
        axes.plot(*hammer(2 * half_turn, latitude), color=GREY, linewidth=0.3, zorder=0)
    if vertex is not None:
        axes.plot(*_on_map(vertex), "X", markersize=9, color="white", markeredgecolor="black")
    size = np.clip(25_000 / len(positions), 3.5, 12)
    return axes.scatter(*_on_map(positions), s=size, linewidths=0, rasterized=True, **style)


def _plot_histogram(axes: Axes, time: np.ndarray, window_ns: float) -> None:
    end = max(1, min(time.max(), 3 * window_ns))
    counts, edges = np.histogram(time, canvas.round_ticks(150).tick_values(0, end))
    axes.stairs(counts, edges, fill=True, color=BLUE)
    axes.set(xlim=(0, end), ylabel=f"PMTs in {edges[1]:g} ns")
    axes.set_title("This event, from its earliest hit")
    if window_ns < end:
        axes.axvline(window_ns, color=RED, linewidth=0.8, label=f"Window: {window_ns:g} ns")
        axes.legend(loc="upper right", handlelength=1, borderaxespad=0)


def _cumulative(events: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each percentile of the time, averaged over the events."""
    percents = np.linspace(0, 100, 201)
    return np.mean([np.percentile(times, percents) for times in events], axis=0), percents
