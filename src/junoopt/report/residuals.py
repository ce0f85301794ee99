"""A regression's test events themselves: their residuals, and predicted against true."""

from collections.abc import Iterator
from functools import partial
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import LogNorm

from junoopt.metrics.curves import Map, ResidualHistogram, Target
from junoopt.report.axes import (
    GREY,
    brief,
    colour,
    colour_bar,
    make_logarithmic,
    round_ticks,
    set_labels,
    shortened,
    write,
)
from junoopt.report.drawing import Drawing
from junoopt.report.numbers import Row, rows_of
from junoopt.report.shown import ShownTrial
from junoopt.report.target import quantity_name, residual_label, value_label

MOST_HISTOGRAMS = 50
HISTOGRAMS_IN_A_ROW = 5


def residuals(trial: ShownTrial) -> Iterator[Drawing]:
    if histograms := trial.curves.get("residuals", [])[:MOST_HISTOGRAMS]:
        caption = "The residuals at each true value, or in bins of it, with the fitted Gaussian."
        plot = partial(_plot_residuals, histograms, trial.curves["target"])
        height = 1.2 * ceil(len(histograms) / HISTOGRAMS_IN_A_ROW) + 0.4
        yield Drawing("residuals", caption, plot, height, numbers=partial(_numbers, histograms))


def predicted_against_true(trial: ShownTrial) -> Iterator[Drawing]:
    if grid := trial.curves.get("predicted_against_true"):
        caption = "Predicted against true. The line marks equality."
        plot = partial(_plot_map, grid, trial.curves["target"])
        yield Drawing("predicted-against-true", caption, plot, 4.4)


def _plot_residuals(histograms: list[ResidualHistogram], target: Target, axes: Axes) -> None:
    """A grid of histograms in one Axes, as twenty Axes would take ten times as long."""
    columns = min(HISTOGRAMS_IN_A_ROW, len(histograms))
    rows = ceil(len(histograms) / columns)
    axes.set(xlim=(0, columns), ylim=(-rows, 0), xticks=[], yticks=[], frame_on=False)
    set_labels(axes, f"{shortened(quantity_name(target))}: {residual_label(target)}")
    areas, errors, gaussians, rules = [], [], [], []
    pulls = np.linspace(-5, 5, 61)
    for index, histogram in enumerate(histograms):
        left, base = index % columns + 0.05, -(index // columns) - 0.83
        low, high = histogram["low"], histogram["high"]
        mean, sigma = histogram["mean"], histogram["sigma"]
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
        ticks = round_ticks(4 if 0.01 < sigma < 100 else 2)
        for value in ticks.tick_values(mean - 4 * sigma, mean + 4 * sigma):
            if abs(value - mean) < 4.6 * sigma:
                tick = left + 0.9 * (value - low) / (high - low)
                rules.append([(tick, base - 0.03), (tick, base + (0 if value else 0.52))])
                text = brief(value).replace("-", "−")
                write(axes, tick, base - 0.12, text, ha="center", size="x-small", color=GREY)
        title = _title(histogram, target)
        write(axes, left + 0.45, base + 0.55, title, ha="center", va="bottom", size="x-small")
    for collection in (
        PolyCollection(areas, facecolors=colour(0), alpha=0.3),
        LineCollection(errors, colors=colour(0), linewidths=0.5),
        LineCollection(rules, colors=GREY, linewidths=0.6),
        LineCollection(gaussians, colors=colour(1), linewidths=1),
    ):
        axes.add_collection(collection, autolim=False)


def _numbers(histograms: list[ResidualHistogram]) -> Iterator[Row]:
    for each in histograms:
        edges = np.linspace(each["low"], each["high"], len(each["counts"]) + 1)
        bins = {"residual_low": edges[:-1], "residual_high": edges[1:], "events": each["counts"]}
        yield from rows_of(bins, true=each["energy"], mean=each["mean"], sigma=each["sigma"])


def _title(histogram: ResidualHistogram, target: Target) -> str:
    value = f"{histogram['energy']:.5g}"
    where = f"{value} {target['unit']}" if target["unit"] else f"true {value}"
    mean, sigma = brief(histogram["mean"], 2), brief(histogram["sigma"], 3)
    return f"{where}\nμ {mean}  σ {sigma}".replace("-", "−")


def _plot_map(grid: Map, target: Target, axes: Axes) -> None:
    edges, counts = grid["edges"], np.ma.masked_less_equal(grid["counts"], 0).T
    set_labels(axes, *(shortened(value_label(target, each), 50) for each in ("True", "Predicted")))
    most = max(10, counts.max())
    least = np.clip(counts.min(), most / 1e6, 1)
    mesh = axes.pcolormesh(edges, edges, counts, norm=LogNorm(least, most))
    ends = edges[0], edges[-1]
    axes.plot(ends, ends, color=colour(1), linewidth=0.8, label="_equality")
    for axis in (axes.xaxis, axes.yaxis) if grid["log"] else ():
        make_logarithmic(axis, *ends)
    colour_bar(axes, mesh, "Test events")
