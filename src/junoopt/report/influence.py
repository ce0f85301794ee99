"""How much each input matters to the whole model: SHAP values, or permutation importance."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from junoopt.metrics.weighted import ranks
from junoopt.report.axes import (
    GREY,
    GUIDE,
    brief,
    brief_ticks,
    colour_bar,
    make_logarithmic,
    name_ticks,
    set_labels,
    shortened,
    write,
)
from junoopt.report.drawing import Drawing
from junoopt.report.explaining.influence import SOFT_LOGARITHM, Influence
from junoopt.report.numbers import Row
from junoopt.report.shown import ShownTrial, with_unit

MOST_INPUTS = 15
SWARM_BINS = 80


def influence(trial: ShownTrial) -> Iterator[Drawing]:
    if not trial.explanation:
        return
    found, names = trial.explanation.influence, trial.explanation.names
    names = names if trial.explanation.chosen else names[:MOST_INPUTS]
    is_in_unit = found.measure in ("prediction", "RMSE", "geometric RMSE")
    measure = with_unit(found.measure, trial.prediction_unit if is_in_unit else "")
    on = f"{found.events:,} test events"
    on += ", with all classes taken as equally common" * bool(trial.explanation.events.classes)
    if found.method == "shap":
        caption = (
            f"SHAP values of {on}: what each input adds to an event's {found.measure}. The numbers "
            "are their mean sizes. Grey marks a missing value."
        )
        if found.measure == SOFT_LOGARITHM:
            caption += " In a steep spectrum's tail, 0.01 of that scale is about 1% of the target."
        plot, numbers = partial(_plot_shap, found, names, measure), _shap_numbers
    else:
        caption = (
            f"Permutation importance on {on}: how much worse the {found.measure} gets when one "
            "input is shuffled. That shows what this model relies on, though another might do "
            f"without it. There are no SHAP values, as {found.reason}."
        )
        plot, numbers = partial(_plot_permutation, found, names, measure), _permutation_numbers
    if len(names) < len(found.sizes):
        caption += f" It shows {len(names)} of {len(found.sizes):,} inputs."
    height = 0.24 * max(len(names), 5) + 0.8
    yield Drawing("influence", caption, plot, height, numbers=partial(numbers, found, names))


def _plot_shap(found: Influence, names: list[str], measure: str, axes: Axes) -> None:
    places = [list(found.sizes).index(name) for name in names]
    shap, values = found.shap[places], found.values[places]
    heights = np.arange(len(names))[:, None] + [_swarm(row, np.ptp(shap)) for row in shap]
    shades = np.array([_percentiles(row) for row in values])
    style: dict[str, Any] = {"s": 5, "linewidths": 0, "rasterized": True}
    is_missing = np.isnan(shades)
    axes.scatter(shap[is_missing], heights[is_missing], color=GREY, **style)
    dots = axes.scatter(shap, heights, c=shades, vmin=0, vmax=100, cmap="plasma", **style)
    axes.axvline(0, zorder=0, **GUIDE)
    brief_ticks(axes.xaxis)
    set_labels(axes, f"SHAP value: change in the {measure}")
    _name_rows(axes, [f"{shortened(it, 24)}: {brief(found.sizes[it], 2)}" for it in names])
    colour_bar(axes, dots, "The input's percentile")


def _swarm(values: np.ndarray, span: float) -> np.ndarray:
    """Offsets that spread the dots further where they are more."""
    bins = ((values - values.min()) * SWARM_BINS / (span or 1)).astype(np.intp)
    counts = np.bincount(bins)
    return np.random.default_rng(0).uniform(-0.4, 0.4, len(bins)) * counts[bins] / counts.max()


def _percentiles(values: np.ndarray) -> np.ndarray:
    shares, is_known = np.full(len(values), np.nan), ~np.isnan(values)
    if is_known.any():
        shares[is_known] = ranks(values[is_known], np.ones(is_known.sum()))
    return 100 * shares


def _plot_permutation(found: Influence, names: list[str], measure: str, axes: Axes) -> None:
    sizes, errors = (np.array([each[it] for it in names]) for each in (found.sizes, found.errors))
    rows, largest = np.arange(len(names)), np.sort(sizes)[::-1]
    change = "Fall" if measure == "AUC" else "Rise"
    set_labels(axes, f"Permutation importance: {change.lower()} in {measure}")
    brief_ticks(axes.xaxis)
    low = min(0, (sizes - errors).min())
    if len(names) > 5 and 0 < 30 * largest[3] < largest[0]:  # all but the first would sit at 0
        high = (sizes + errors).max()
        low = max(sizes[sizes > 0].min() / 2, min(high / 1e4, largest[3] / 3))
        make_logarithmic(axes.xaxis, low, high := high * (high / low) ** 0.15, most_ticks=6)
        axes.set_xlim(low, high)
        is_below = sizes < low
        edge = np.full(is_below.sum(), 0.01)
        axes.plot(edge, rows[is_below], "<", color=GREY, transform=axes.get_yaxis_transform())
    else:
        axes.margins(x=0.15)
        axes.axvline(0, **GUIDE)
    axes.errorbar(sizes, rows, xerr=errors, fmt="o")
    for row, (size, error) in enumerate(zip(sizes, errors, strict=True)):
        text = f"  {brief(size, 2)}"
        write(axes, max(size + error, 1.3 * low), row, text, va="center", size="small", color=GREY)
    _name_rows(axes, [shortened(name, 30) for name in names])


def _name_rows(axes: Axes, names: list[str]) -> None:
    name_ticks(axes.yaxis, range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)


def _shap_numbers(found: Influence, names: list[str]) -> Iterator[Row]:
    for name in names:
        place = list(found.sizes).index(name)
        for event, pair in enumerate(zip(found.values[place], found.shap[place], strict=True)):
            row = {"input": name, "event": event, "value": pair[0], "shap": pair[1]}
            yield row | {"mean_size": found.sizes[name]}


def _permutation_numbers(found: Influence, names: list[str]) -> Iterator[Row]:
    for name in names:
        yield {"input": name, "importance": found.sizes[name], "error": found.errors[name]}
