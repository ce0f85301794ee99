"""Bars of what matters most: a model's features, and a search's settings."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from junoopt.report.axes import (
    GREY,
    brief,
    colour,
    make_logarithmic,
    name_ticks,
    set_labels,
    shortened,
    write,
)
from junoopt.report.drawing import Drawing
from junoopt.report.numbers import rows_of
from junoopt.report.shown import ShownTrial
from junoopt.search.importance import setting_importance

if TYPE_CHECKING:
    from junoopt.results import RoundResult

MOST_FEATURES = 15


def ranking(trial: ShownTrial) -> Iterator[Drawing]:
    gains = trial.details.ranking
    if len(gains) > 1 and (total := sum(gains.values())) > 0:
        shares = {name: gains[name] / total for name in list(gains)[:MOST_FEATURES]}
        caption = "Each feature's share of the improvement of the fit"
        caption += f": the first {len(shares)} of {len(gains)}." if gains.keys() - shares else "."
        yield _bars("ranking", caption, shares, "Share of the improvement [%]")


def importance(result: "RoundResult") -> Iterator[Drawing]:
    if shares := setting_importance(result):
        where = f", for {result.champion.label}" if result.is_comparison else ""
        caption = f"How much each setting sets the best trials apart (PED-ANOVA){where}."
        yield _bars("importance", caption, shares, "Importance [%]")


def _bars(name: str, caption: str, shares: dict[str, float], label: str) -> Drawing:
    numbers = partial(
        rows_of, {"name": list(shares), "percent": [100 * it for it in shares.values()]}
    )
    plot, height = partial(_plot_shares, shares, label), 0.19 * len(shares) + 0.8
    return Drawing(name, caption, plot, height, numbers=numbers)


def _plot_shares(shares: dict[str, float], label: str, axes: Axes) -> None:
    """They come largest first."""
    set_labels(axes, label)
    percents = [100 * share for share in shares.values()]
    rows, low, high = range(len(shares)), 0.0, 1.15 * max(percents)
    if len(percents) > 5 and 0 < 100 * percents[3] < percents[0]:  # bars would show the first only
        low = min(percent for percent in percents if percent > 0) / 2
        high = percents[0] * (percents[0] / low) ** 0.15
        make_logarithmic(axes.xaxis, low, high, most_ticks=6)
        axes.hlines(rows, low, percents, color=GREY, linewidth=0.5)
        axes.plot(percents, rows, "o")
    else:
        axes.hlines(rows, 0, percents, color=colour(0), linewidth=9)
    axes.set(xlim=(low, high), ylim=(len(shares) - 0.4, -0.6))
    name_ticks(axes.yaxis, rows, [shortened(name, 30) for name in shares])
    for row, percent in zip(rows, percents, strict=True):
        text = f"  {brief(percent, 3)}"
        write(axes, max(percent, low), row, text, va="center", size="small", color=GREY)
