"""Each input's distribution: by class, or against the target."""

from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from junoopt.data.dataset import each_target
from junoopt.metrics.weighted import quantiles, rank_correlations
from junoopt.report.axes import (
    DASHES,
    add_legend,
    brief,
    brief_ticks,
    colour,
    literal,
    make_logarithmic,
    round_ticks,
    set_labels,
    shortened,
    split,
)
from junoopt.report.drawing import Drawing
from junoopt.report.explaining.events import ExplainedEvents
from junoopt.report.shown import ShownTrial

BINS = 30
TICK_LETTERS = 45
"""What fits under a row of panels."""
SHOWN_SHARES = (0.002, 0.998)
IN_A_ROW, IN_A_FIGURE, MOST_INPUTS = 3, 12, 48


class Binning(NamedTuple):
    edges: np.ndarray
    is_log: bool
    left_out: str
    """What a histogram cannot show: missing values, and a sentinel."""


def inputs(trial: ShownTrial) -> Iterator[Drawing]:
    if not (explanation := trial.explanation):
        return
    events, names = explanation.events, explanation.names
    how = "The share of each class in bins of each input"
    if not events.classes:
        target = "the target that it follows most closely" if events.targets[1:] else "the target"
        how = f"Each input and {target}, darker where events are more"
    size = len(explanation.chosen) or IN_A_FIGURE
    for page, first in enumerate(range(0, min(len(names), max(size, MOST_INPUTS)), size)):
        own = names[first : first + size]
        caption = (
            f"{how}, for {len(events):,} weighted test events. The farthest tails are cut off."
        )
        if len(own) < len(names):
            caption += (
                f" By influence, these are {first + 1} to {first + len(own)} of {len(names)}."
            )
        height = 0.6 + 1.7 * ceil(len(own) / _columns(len(own))) + 0.8 * (len(own) < IN_A_ROW)
        plot = partial(_plot, trial, events, own)
        yield Drawing(f"inputs-{page}" if page else "inputs", caption, plot, height, about=page)


def _columns(panels: int) -> int:
    return 2 if panels == 4 else min(panels, IN_A_ROW)


def _plot(trial: ShownTrial, events: ExplainedEvents, names: list[str], axes: Axes) -> None:
    columns, sample, has_several = _columns(len(names)), events.sample, bool(events.targets[1:])
    panels = split(axes, len(names), columns, "" if events.classes or has_several else "y")
    for place, (panel, name) in enumerate(zip(panels, names, strict=True)):
        values = sample.inputs[name].astype(float)
        bins = _binning(values, sample.weight)
        set_labels(panel, shortened(trial.axis_label(name), 72 // columns), title=bins.left_out)
        if events.classes:
            label = "Share"
            _plot_classes(panel, events, values, bins.edges)
        else:
            target, truth = _nearest_target(events, values)
            label = shortened(trial.axis_label(target), 20)
            _plot_against_target(panel, truth, sample.weight, values, bins.edges)
        if has_several or not place % columns:
            set_labels(panel, y=label)
        if bins.is_log:
            make_logarithmic(panel.xaxis, bins.edges[0], bins.edges[-1], most_ticks=3)
        else:
            _few_ticks(panel, bins.edges[0], bins.edges[-1], columns)
    if events.classes:
        add_legend(axes)


def _few_ticks(axes: Axes, low: float, high: float, columns: int) -> None:
    ticks = [it for it in round_ticks(9 // columns).tick_values(low, high) if low <= it <= high]
    if columns * sum(len(brief(tick)) + 1 for tick in ticks) > TICK_LETTERS:
        ticks = [ticks[0], ticks[-1]]
    axes.set_xticks(ticks)
    brief_ticks(axes.xaxis)


def _nearest_target(events: ExplainedEvents, values: np.ndarray) -> tuple[str, np.ndarray]:
    truths = each_target(events.sample.target)
    matrix = rank_correlations(np.array([values, *truths]), events.sample.weight)
    nearest = int(np.nan_to_num(np.abs(matrix[0, 1:])).argmax())
    return events.targets[nearest], truths[nearest]


def _plot_classes(
    axes: Axes, events: ExplainedEvents, values: np.ndarray, edges: np.ndarray
) -> None:
    classes, most = events.by_class(), 0.0
    for number, name in enumerate(classes):
        weight = events.sample.weight[classes[name]]
        shares, _ = np.histogram(values[classes[name]], edges, weights=weight / weight.sum())
        style: dict[str, Any] = {
            "color": colour(number),
            "linestyle": DASHES[number % 2],
            "linewidth": 1.2,
        }
        axes.stairs(shares, edges, label=literal(shortened(name)), **style)
        most = max(most, shares.max())
    if most > 0.5 and len(edges) > 10:
        make_logarithmic(axes.yaxis, 1e-4, 1, most_ticks=5)
        axes.set_ylim(1e-4, 1.5)


def _plot_against_target(
    axes: Axes, target: np.ndarray, weight: np.ndarray, values: np.ndarray, edges: np.ndarray
) -> None:
    of_target = _binning(target, weight)
    shares, *_ = np.histogram2d(values, target, (edges, of_target.edges), weights=weight)
    shares = np.ma.masked_less_equal(shares.T / weight.sum(), 0)
    most = shares.max() if shares.count() else 1
    axes.pcolormesh(edges, of_target.edges, shares, norm=LogNorm(most / 1e3, most), cmap="Blues")
    if of_target.is_log:
        make_logarithmic(axes.yaxis, of_target.edges[0], of_target.edges[-1], most_ticks=4)
    else:
        brief_ticks(axes.yaxis)


def _binning(values: np.ndarray, weight: np.ndarray) -> Binning:
    is_shown, sizes = ~np.isnan(values), np.abs(weight)
    apart = {"missing": ~is_shown}
    distinct = np.unique(values[is_shown])
    if len(distinct) > BINS:
        span = distinct[-2] - distinct[1]
        for end, neighbour in (distinct[:2], distinct[:-3:-1]):
            if abs(end - neighbour) > span and np.count_nonzero(values == end) > 1:
                apart[f"at {brief(end)}"] = values == end
                is_shown &= values != end
    shares = {what: sizes[rows].sum() / sizes.sum() for what, rows in apart.items()}
    left_out = "\n".join(f"{brief(100 * it, 2)}% {what}" for what, it in shares.items() if it)
    if not is_shown.any():
        return Binning(np.array([0.0, 1.0]), False, left_out)
    values = values[is_shown]
    low, middle, high = quantiles(values, sizes[is_shown], [SHOWN_SHARES[0], 0.5, SHOWN_SHARES[1]])
    if low > 0 and middle - low < 0.1 * (high - low) and high > 30 * low:
        return Binning(np.geomspace(low, high, BINS + 1), True, left_out)
    if (values == values.round()).all():  # equally many whole numbers in each bin
        step = ceil((high - low + 1) / BINS)
        edges = low - 0.5 + step * np.arange(ceil((high - low + 1) / step) + 1)
        return Binning(edges, False, left_out)
    if 1 < len(distinct) <= BINS:  # a bin for each
        halves = np.diff(distinct) / 2
        inner = distinct[:-1] + halves
        return Binning(
            np.r_[inner[0] - 2 * halves[0], inner, inner[-1] + 2 * halves[-1]], False, left_out
        )
    margin = 0 if high > low else 0.1 * (abs(low) or 1)
    return Binning(np.linspace(low - margin, high + margin, BINS + 1), False, left_out)
