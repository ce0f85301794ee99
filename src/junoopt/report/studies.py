"""The figures of a whole search. `summary` is what `--json` prints, always with `conditions`."""

from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from junoopt.records import sign
from junoopt.report import canvas
from junoopt.report.canvas import BLACK, BLUE, GREEN, GREY, LEFT, PLOT_WIDTH, RED, WIDTH
from junoopt.report.setting_axis import is_numeric, setting_axis
from junoopt.report.words import score_label
from junoopt.spec.plan import label

MOST_CONDITIONS = len(canvas.COLOURS)
MOST_ERROR_BARS = 100
MOST_STEPS_NAMED = 40
PANELS_IN_A_ROW = 3
MARKS: dict[str, dict[str, Any]] = {
    "pruned": {"marker": "x", "markersize": 3.5, "alpha": 0.6},
    "behind": {"marker": "o", "markerfacecolor": "white"},
    "ties with the best": {"marker": "o"},
    "best": {"marker": "*", "markersize": 12, "markeredgecolor": BLACK, "markeredgewidth": 0.5},
}
Trial = dict[str, Any]


def shown_conditions(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """As many as there are colours, with the champion among them."""
    scored = [condition for condition in summary["conditions"] if condition["best"]]
    kept = sorted(scored, key=lambda condition: not condition["is_champion"])[:MOST_CONDITIONS]
    return [condition for condition in scored if condition in kept]


def scored_trials(summary: dict[str, Any], condition: dict[str, Any]) -> list[Trial]:
    return [
        trial
        for trial in summary["trials"]
        if trial["condition"] == condition["alias"] and trial["state"] in ("complete", "pruned")
    ]


def objective_against_settings(summary: dict[str, Any]) -> Figure:
    space = summary["settings"]["search"]["space"]
    columns = 2 if len(space) == 4 else min(len(space), PANELS_IN_A_ROW)
    rows = ceil(len(space) / columns)
    pitch, height = (WIDTH - LEFT) / columns, 2.6 if rows == 1 else 1.7
    below = 0.55 if all(map(is_numeric, space.values())) else 0.8
    figure = Figure((WIDTH, rows * (height + below) + _legend_inches(summary)))
    for index, (path, dimension) in enumerate(space.items()):
        row, column = divmod(index, columns)
        box = (
            LEFT + column * pitch,
            below + (rows - 1 - row) * (height + below),
            pitch - 0.2,
            height,
        )
        axes = canvas.place(figure, box, "", _objective_label(summary, short=rows > 1))
        axes.yaxis.set_visible(column == 0)
        spread = 0.05 * pitch if isinstance(dimension, list) else 0
        _plot_trials(axes, summary, setting_axis(axes, path, dimension), spread)
        if index == 0:
            _add_legend(axes, summary)
    return figure


def history(summary: dict[str, Any]) -> Figure:
    figure = Figure((WIDTH, 3.2 + _legend_inches(summary)))
    axes = canvas.place(figure, (LEFT, 0.55, PLOT_WIDTH, 2.6), "Trial", _objective_label(summary))
    axes.xaxis.set_major_locator(canvas.round_ticks(7, whole=True))
    direction = sign(summary["objective"])
    for condition, colour in zip(shown_conditions(summary), canvas.COLOURS, strict=False):
        own = scored_trials(summary, condition)
        ranked = [trial for trial in own if trial["distance"] is not None]
        lowest = np.minimum.accumulate(direction * _scores(ranked, summary))
        numbers = [trial["number"] for trial in (*ranked, own[-1])]
        lowest = direction * np.append(lowest, lowest[-1])
        axes.step(numbers, lowest, where="post", color=colour, linewidth=0.8)
    _plot_trials(axes, summary, lambda trial: trial["number"], with_errors=False)
    _add_legend(axes, summary)
    return figure


def greedy(summary: dict[str, Any], condition: dict[str, Any]) -> Figure:
    trials = {trial["number"]: trial for trial in scored_trials(summary, condition)}
    steps = [trials[step["trial"]] for step in condition["steps"]]
    names = [f"+ {canvas.shortened(step['feature'], 1.6, 9)}" for step in condition["steps"]]
    is_named = len(steps) <= MOST_STEPS_NAMED
    below = max(map(canvas.inches_of, names)) + 0.2 if is_named else 0.55
    figure = Figure((WIDTH, 3 + below))
    x_label = "" if is_named else "Features selected"
    axes = canvas.place(figure, (LEFT, below, PLOT_WIDTH, 2.6), x_label, _objective_label(summary))
    counts, scores = np.arange(1, len(steps) + 1), _scores(steps, summary)
    if is_named:
        axes.set_xticks(counts, names, rotation=90)
    axes.set_xlim(0.5, len(steps) + 0.5)
    errors = [step["distance_error"] or 0 for step in steps]
    axes.errorbar(counts, scores, errors, fmt="o-", color=BLUE, label="Selected so far")
    everything = [trial for trial in trials.values() if trial["name"].endswith("all features")]
    if everything:
        (aim,), epsilon = _scores(everything[:1], summary), summary["settings"]["search"]["epsilon"]
        axes.axhline(
            aim, color=RED, linewidth=0.8, label=f"All {len(everything[0]['features'])} features"
        )
        stop = aim + sign(summary["objective"]) * epsilon
        axes.axhspan(aim, stop, color=GREEN, alpha=0.3, lw=0, label=f"Within ε = {epsilon:g}")
        scores = np.append(scores, [aim, stop])
    # The first steps are far worse than the rest, and would flatten the approach to the band.
    _limit_to_the_bulk(axes, scores, np.array(counts), summary["objective"], max(errors[1:] or [0]))
    canvas.legend_above(axes)
    return figure


def _scores(trials: list[Trial], summary: dict[str, Any]) -> np.ndarray:
    return np.array([trial["validation"][summary["objective"]] for trial in trials], float)


def _objective_label(summary: dict[str, Any], short: bool = False) -> str:
    name = score_label(summary["objective"], summary["settings"])
    return name if len(name) > (12 if short else 20) else f"Validation {name}"


def _mark(trial: Trial, condition: dict[str, Any]) -> str:
    if trial["number"] == condition["best"]["number"]:
        return "best"
    if trial["state"] == "pruned":
        return "pruned"
    return "ties with the best" if trial["ties"] else "behind"


def _plot_trials(
    axes: Axes,
    summary: dict[str, Any],
    position: Callable[[Trial], float],
    spread: float = 0,
    with_errors: bool = True,
) -> None:
    """Conditions are set side by side over `spread` inches, so that none hides another."""
    conditions = shown_conditions(summary)
    everything = [trial for each in conditions for trial in scored_trials(summary, each)]
    for index, (condition, colour) in enumerate(zip(conditions, canvas.COLOURS, strict=False)):
        own = scored_trials(summary, condition)
        aside = ((index + 0.5) / len(conditions) - 0.5) * spread
        shift = axes.transData + ScaledTranslation(aside, 0, axes.figure.dpi_scale_trans)
        for mark, style in MARKS.items():
            if trials := [trial for trial in own if _mark(trial, condition) == mark]:
                x, y = [position(trial) for trial in trials], _scores(trials, summary)
                if len(everything) > MOST_ERROR_BARS and mark != "best":
                    style = style | {"markersize": 2.5, "markeredgewidth": 0.5}
                elif with_errors:
                    errors = np.array([trial["distance_error"] or 0 for trial in trials])
                    axes.vlines(x, y - errors, y + errors, color=colour, lw=0.8, transform=shift)
                    axes.update_datalim(np.column_stack([x * 2, [*(y - errors), *(y + errors)]]))
                axes.plot(x, y, linestyle="", color=colour, transform=shift, **style)
    bests = _scores([condition["best"] for condition in conditions], summary)
    places, scores = np.array(list(map(position, everything))), _scores(everything, summary)
    axes.update_datalim(np.column_stack([places, scores]))
    axes.autoscale_view()
    error = float(np.median([trial["distance_error"] or 0 for trial in everything]))
    _limit_to_the_bulk(
        axes, np.append(scores, bests), places, summary["objective"], error, len(bests)
    )


def _limit_to_the_bulk(
    axes: Axes, scores: np.ndarray, x: np.ndarray, objective: str, error: float, kept: int = 0
) -> None:
    """Far worse scores become arrows at the edge. The last `kept` scores always show."""
    direction = sign(objective)
    costs = direction * scores
    best, third_quartile = costs.min(), np.quantile(costs, 0.75, method="lower")
    edge = max([best + 3 * (third_quartile - best) + 8 * error, *costs[len(costs) - kept :]])
    is_beyond = costs[: len(x)] > edge
    if edge > best and is_beyond.any():
        edge = costs[costs <= edge].max() + 2 * error
        margin = 0.08 * ((edge - best) or 0.01 * abs(best) or 1)
        axes.set_ylim(
            *sorted([direction * (best - margin - error), direction * (edge + 2 * margin)])
        )
        y, marker = (0.97, "^") if direction > 0 else (0.03, "v")
        style: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "color": GREY}
        x, scores = x[is_beyond], scores[: len(x)][is_beyond]
        axes.plot(x, [y] * len(x), marker, **style)
        if len(set(x)) == len(x) <= 3 and axes.bbox.width > axes.figure.bbox.width / 2:
            for place, score in zip(x, scores, strict=True):
                axes.text(place, y, f"  {score:.3g}", va="center", size=canvas.SMALL, **style)


def _legend_inches(summary: dict[str, Any]) -> float:
    conditions = len(shown_conditions(summary))
    return 0.3 + (0.18 * ceil(conditions / 2) if conditions > 1 else 0)


def _add_legend(axes: Axes, summary: dict[str, Any]) -> None:
    conditions = shown_conditions(summary)
    used = {_mark(trial, each) for each in conditions for trial in scored_trials(summary, each)}
    colour = BLUE if len(conditions) == 1 else GREY
    marks = [
        axes.plot([], [], linestyle="", color=colour, label=mark, **style)[0]
        for mark, style in reversed(MARKS.items())
        if mark in used
    ]
    if any(line.get_marker() in ("^", "v") for line in axes.lines):
        arrow = "^" if sign(summary["objective"]) > 0 else "v"
        marks += axes.plot([], [], arrow, color=GREY, label="off the scale")
    canvas.legend_above(axes, marks)
    if len(conditions) > 1:
        names = [canvas.shortened(label(condition["values"]), 2.1) for condition in conditions]
        lines = [axes.plot([], [], color=each, lw=4)[0] for each in canvas.COLOURS[: len(names)]]
        axes.figure.legend(
            lines, names, loc="upper left", ncols=2, bbox_to_anchor=(LEFT / WIDTH, 1)
        )
