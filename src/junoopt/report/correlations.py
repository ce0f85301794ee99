"""How the most influential inputs go together, and with the target."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from junoopt.data.dataset import each_target
from junoopt.metrics.weighted import rank_correlations
from junoopt.report.axes import colour_bar, name_ticks, set_labels, shortened, write
from junoopt.report.drawing import Drawing
from junoopt.report.numbers import Row
from junoopt.report.shown import ShownTrial

MOST_INPUTS, MOST_NUMBERED = 15, 18


def correlations(trial: ShownTrial) -> Iterator[Drawing]:
    """One for each class: in a mixture, any two inputs that tell classes apart go together."""
    if not (explanation := trial.explanation):
        return
    events, names = explanation.events, explanation.chosen or explanation.names[:MOST_INPUTS]
    columns = dict(zip(events.targets, each_target(events.sample.target), strict=False))
    columns |= {name: events.sample.inputs[name] for name in names}
    for place, (name, rows) in enumerate(events.by_class().items() if len(columns) > 1 else ()):
        own = np.array([column[rows] for column in columns.values()], float)
        matrix = 100 * rank_correlations(own, events.sample.weight[rows])
        caption = f"Weighted rank correlations, in {len(rows):,} test events"
        caption += f" of {name}." if name else "."
        if len(names) < len(events.names):
            caption += f" It shows {len(names)} of {len(events.names):,} inputs."
        yield Drawing(
            f"correlations-{place}" if name else "correlations",
            caption,
            partial(_plot, list(columns), matrix, name),
            2.2 + 0.22 * min(len(columns), MOST_NUMBERED),
            about=name or None,
            numbers=partial(_numbers, list(columns), matrix),
        )


def _plot(names: list[str], matrix: np.ndarray, class_name: str, axes: Axes) -> None:
    labels, edges = [shortened(name, 18) for name in names], np.arange(len(names) + 1) - 0.5
    mesh = axes.pcolormesh(edges, edges, matrix, vmin=-100, vmax=100, cmap="RdBu_r")
    axes.set_ylim(edges[-1], edges[0])
    set_labels(axes, title=shortened(class_name))
    is_crowded = len(labels) * (max(map(len, labels)) + 1) > 50
    name_ticks(axes.xaxis, range(len(names)), labels, rotation=90 if is_crowded else 0)
    name_ticks(axes.yaxis, range(len(names)), labels)
    size = "small" if len(names) <= 10 else "x-small"
    for (row, column), percent in np.ndenumerate(matrix) if len(names) <= MOST_NUMBERED else ():
        if np.isfinite(percent):
            style = {"color": "white" if abs(percent) > 60 else "black", "size": size}
            text = str(round(percent)).replace("-", "−")
            write(axes, column, row, text, ha="center", va="center", **style)
    colour_bar(axes, mesh, "Rank correlation [%]")


def _numbers(names: list[str], matrix: np.ndarray) -> Iterator[Row]:
    for (row, column), percent in np.ndenumerate(matrix):
        yield {"first": names[row], "second": names[column], "correlation_percent": percent}
