"""The figures of a whole search: the validation objective of its trials."""

import json
from collections.abc import Iterator
from functools import partial
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from junoopt.report.axes import (
    GREY,
    add_legend,
    colour,
    literal,
    name_ticks,
    round_ticks,
    set_labels,
    shortened,
    split,
    write,
)
from junoopt.report.drawing import Drawing
from junoopt.report.numbers import Row
from junoopt.report.setting_axis import setting_axis
from junoopt.report.shown import score_label, shown_conditions, some_conditions

if TYPE_CHECKING:
    from junoopt.results import ConditionResult, RoundResult, TrialResult

MOST_ERROR_BARS = 100
MOST_STEPS_NAMED = 40
PANELS_IN_A_ROW = 3
MARKS: dict[str, tuple[str, dict[str, Any]]] = {
    "pruned": ("pruned", {"marker": "x", "markersize": 3.5, "alpha": 0.6}),
    "": ("behind", {"marker": "o", "markerfacecolor": "none"}),
    "tie": ("ties with the best", {"marker": "o"}),
    "best": ("best", {"marker": "*", "markersize": 12, "mec": "black", "markeredgewidth": 0.5}),
}
"""The legend's word and the style, for each of `ConditionResult.mark`."""


def objective(result: "RoundResult") -> Iterator[Drawing]:
    if not (space := result.round.search["space"]) or not shown_conditions(result):
        return
    caption = (
        "The objective against each searched setting. An error bar is the standard error of the "
        f"difference from the best trial{' of the same condition' * result.is_comparison}."
    )
    columns = 2 if len(space) == 4 else min(len(space), PANELS_IN_A_ROW)
    rows = ceil(len(space) / columns)
    height = (3.2 if rows == 1 else 2.3 * rows) + _legend_height(result)
    plot = partial(_plot_against_settings, result, columns)
    numbers = partial(_numbers, result, _scored(result))
    yield Drawing("objective", caption + some_conditions(result), plot, height, numbers=numbers)


def history(result: "RoundResult") -> Iterator[Drawing]:
    if result.round.method in ("random", "tpe", "auto") and shown_conditions(result):
        caption = "The trials in the order they were started. The line is the best so far."
        if any(trial.state == "small" for trial in result.trials):
            caption += " Small trials, which only rank settings, are left out."
        plot, height = partial(_plot_history, result), 3.2 + _legend_height(result)
        numbers = partial(_numbers, result, _scored(result))
        yield Drawing("history", caption + some_conditions(result), plot, height, numbers=numbers)


def greedy(result: "RoundResult") -> Iterator[Drawing]:
    for condition in shown_conditions(result):
        if condition.steps:
            name, where = "greedy", ""
            if result.is_comparison:
                name, where = f"greedy-{condition.alias}", f" for {condition.label}"
            caption = (
                f"Forward selection{where}. It stops on entering the band. An error bar is the "
                "standard error of the difference from the last step."
            )
            plot = partial(_plot_steps, result, condition)
            numbers = partial(_numbers, result, condition.rows(len(condition.trials)))
            yield Drawing(name, caption, plot, 4.2, about=condition.alias, numbers=numbers)


def _numbers(result: "RoundResult", trials: list["TrialResult"]) -> Iterator[Row]:
    name = result.objective.name
    for trial in trials:
        row: Row = {"trial": trial.number, "state": trial.state}
        for path, value in trial.params.items():
            row[path] = json.dumps(value) if isinstance(value, list | dict) else value
        if result.round.method == "greedy":
            row["features"] = json.dumps(trial.features)
        scores = {"behind_best": trial.distance, "behind_best_error": trial.distance_error}
        yield row | {f"validation_{name}": trial.validation[name]} | scores


def _plot_against_settings(result: "RoundResult", columns: int, axes: Axes) -> None:
    space = result.round.search["space"]
    panels = split(axes, len(space), columns, "y")
    for panel in panels[::columns]:
        set_labels(panel, y=_objective_label(result))
    for panel, (path, dimension) in zip(panels, space.items(), strict=True):
        place_of = setting_axis(panel, path, dimension)
        spread = 0.05 * panel.bbox.width / panel.figure.dpi if isinstance(dimension, list) else 0
        own = (trial for trial in _scored(result) if path in trial.params)
        places = {trial.number: place_of(trial.params[path]) for trial in own}
        _plot_trials(panel, result, places, spread)
    _add_legend(axes, result)


def _plot_history(result: "RoundResult", axes: Axes) -> None:
    set_labels(axes, "Trial", _objective_label(result))
    axes.xaxis.set_major_locator(round_ticks(7, whole=True))
    sign = result.objective.sign
    for number, condition in enumerate(shown_conditions(result)):
        ranked = [trial for trial in condition.trials if trial.distance is not None]
        lowest = sign * np.minimum.accumulate(sign * _scores(ranked, result))
        numbers = [trial.number for trial in (*ranked, condition.trials[-1])]
        axes.step(numbers, [*lowest, lowest[-1]], where="post", color=colour(number), lw=0.8)
    places = {trial.number: float(trial.number) for trial in _scored(result)}
    _plot_trials(axes, result, places, with_errors=False)
    _add_legend(axes, result)


def _plot_steps(result: "RoundResult", condition: "ConditionResult", axes: Axes) -> None:
    steps, everything, epsilon = condition.steps, condition.all_features, condition.epsilon
    assert steps and everything and epsilon is not None
    counts, scores = np.arange(1, len(steps) + 1), _scores(steps, result)
    set_labels(axes, "Features selected", _objective_label(result))
    if len(steps) <= MOST_STEPS_NAMED:
        names = [f"+ {shortened(step.features[-1], 20)}" for step in steps]
        name_ticks(axes.xaxis, counts, names, rotation=90)
    axes.set_xlim(0.5, len(steps) + 0.5)
    errors = [step.distance_error or 0 for step in steps]
    axes.errorbar(counts, scores, errors, fmt="o-", label="Selected so far")
    (aim,) = _scores([everything], result)
    stop = aim + result.objective.sign * epsilon
    axes.axhline(aim, color=colour(1), lw=0.8, label=f"All {len(everything.features)} features")
    axes.axhspan(aim, stop, color=colour(2), alpha=0.3, lw=0, label=f"Within ε = {epsilon:.3g}")
    # The first steps are far worse than the rest, and would flatten the approach to the band.
    scores = np.append(scores, [aim, stop])
    _limit_to_the_bulk(axes, scores, counts, result.objective.sign, max(errors[1:] or [0]), 2)
    add_legend(axes)


def _scored(result: "RoundResult") -> list["TrialResult"]:
    conditions = shown_conditions(result)
    return [trial for each in conditions for trial in each.trials if each.mark(trial) in MARKS]


def _scores(trials: list["TrialResult"], result: "RoundResult") -> np.ndarray:
    return np.array([trial.validation[result.objective.name] for trial in trials], float)


def _objective_label(result: "RoundResult") -> str:
    name = shortened(score_label(result.objective, result))
    return name if len(name) > 12 else f"Validation {name}"


def _plot_trials(
    axes: Axes,
    result: "RoundResult",
    places: dict[int, float],
    spread: float = 0,
    with_errors: bool = True,
) -> None:
    """Conditions are set side by side over `spread` inches, so that none hides another."""
    conditions = shown_conditions(result)
    if not (everything := [trial for trial in _scored(result) if trial.number in places]):
        return
    for number, condition in enumerate(conditions):
        aside = ((number + 0.5) / len(conditions) - 0.5) * spread
        shift = axes.transData + ScaledTranslation(aside, 0, axes.figure.dpi_scale_trans)
        own: dict[str, Any] = {"color": colour(number), "transform": shift}
        for mark, (_, style) in MARKS.items():
            placed = (trial for trial in condition.trials if trial.number in places)
            if trials := [trial for trial in placed if condition.mark(trial) == mark]:
                x, y = [places[trial.number] for trial in trials], _scores(trials, result)
                if len(everything) > MOST_ERROR_BARS and mark != "best":
                    style = style | {"markersize": 2.5, "markeredgewidth": 0.5}
                elif with_errors:
                    errors = np.array([trial.distance_error or 0 for trial in trials])
                    axes.vlines(x, y - errors, y + errors, lw=0.8, **own)
                    axes.update_datalim(np.column_stack([x * 2, [*(y - errors), *(y + errors)]]))
                axes.plot(x, y, linestyle="", **own, **style)
    bests = _scores([condition.best for condition in conditions if condition.best], result)
    along, scores = np.array(list(places.values())), _scores(everything, result)
    axes.update_datalim(np.column_stack([along, scores]))
    axes.autoscale_view()
    error = float(np.median([trial.distance_error or 0 for trial in everything]))
    sign = result.objective.sign
    _limit_to_the_bulk(axes, np.append(scores, bests), along, sign, error, len(bests))


def _limit_to_the_bulk(
    axes: Axes, scores: np.ndarray, x: np.ndarray, sign: int, error: float, kept: int
) -> None:
    """Far worse scores become arrows at the edge. The last `kept` scores always show."""
    costs = sign * scores
    best, third_quartile = costs.min(), np.quantile(costs, 0.75, method="lower")
    edge = max([best + 3 * (third_quartile - best) + 8 * error, *costs[-kept:]])
    is_beyond = costs[: len(x)] > edge
    if edge > best and is_beyond.any():
        edge = costs[costs <= edge].max() + 2 * error
        margin = 0.08 * ((edge - best) or 0.01 * abs(best) or 1)
        axes.set_ylim(*sorted([sign * (best - margin - error), sign * (edge + 2 * margin)]))
        y, marker = (0.97, "^") if sign > 0 else (0.03, "v")
        style: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "color": GREY}
        x, scores = x[is_beyond], scores[: len(x)][is_beyond]
        axes.plot(x, [y] * len(x), marker, label="off the scale", **style)
        if len(set(x)) == len(x) <= 3 and axes.bbox.width > axes.figure.bbox.width / 2:
            for place, score in zip(x, scores, strict=True):
                write(axes, place, y, f"  {score:.3g}", va="center", size="small", **style)


def _legend_height(result: "RoundResult") -> float:
    return 0.3 + 0.1 * len(shown_conditions(result)) * result.is_comparison


def _add_legend(axes: Axes, result: "RoundResult") -> None:
    conditions = shown_conditions(result)
    used = {each.mark(trial) for each in conditions for trial in each.trials}
    tint = GREY if result.is_comparison else colour(0)
    handles: list[Artist] = [
        Line2D([], [], linestyle="", color=tint, label=word, **style)
        for mark, (word, style) in reversed(MARKS.items())
        if mark in used
    ]
    handles += axes.get_legend_handles_labels()[0]
    if result.is_comparison:
        handles[0].set_label("best of its condition")
        for number, condition in enumerate(conditions):
            label = literal(shortened(condition.label))
            handles.append(Line2D([], [], color=colour(number), lw=4, label=label))
    add_legend(axes, handles=handles)
