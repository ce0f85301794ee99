"""An x axis for a searched setting: a range, a list of numbers, or a list of anything else."""

import re
import textwrap
from collections.abc import Callable
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from junoopt.report.axes import (
    brief,
    brief_ticks,
    make_logarithmic,
    name_ticks,
    round_ticks,
    set_labels,
    shortened,
)
from junoopt.spec.plan import show

LETTER_WIDTH = 0.62
"""As a share of the font's size."""
TICK_LETTERS = 5.5


def setting_axis(axes: Axes, path: str, dimension: Any) -> Callable[[Any], float]:
    """Set the axis up, and return where a value of the setting lies on it."""
    points = 72 * axes.bbox.width / axes.figure.dpi
    letters = max(8, int(points / (LETTER_WIDTH * matplotlib.rcParams["font.size"])))
    set_labels(
        axes, shortened(path if len(path) <= letters + 2 else path.split(".", 1)[-1], letters + 2)
    )
    is_numeric = isinstance(dimension, dict) or all(type(it) in (int, float) for it in dimension)
    if is_numeric and isinstance(dimension, list) and _is_logarithmic_from_zero(dimension):
        values = sorted(dimension)
        _name_ticks(axes, list(map(brief, values)), letters)
        return values.index
    if is_numeric:
        _number_ticks(axes, dimension, letters)
        return float
    _name_ticks(axes, dimension, letters)
    return dimension.index


def _is_logarithmic_from_zero(values: list[float]) -> bool:
    """As 0, 1e-5 and 1e-3 are. No scale holds them apart, so they are evenly spaced."""
    lowest, *others = sorted(values)
    return lowest == 0 and bool(others) and 15 * others[0] < others[-1]


def _number_ticks(axes: Axes, dimension: Any, letters: int) -> None:
    axes.margins(x=0.08)
    is_range = isinstance(dimension, dict)
    values = [dimension["low"], dimension["high"]] if is_range else dimension
    low, high = min(values), max(values)
    is_log = dimension["log"] if is_range else 0 < 15 * low < high
    if is_log:
        axes.update_datalim([(low, 0), (high, 0)], updatey=False)  # though no trial got there
        make_logarithmic(axes.xaxis, low, high, max(4, letters // 9))
    else:
        is_whole = all(isinstance(value, int) for value in values)
        most = 5 if letters > 26 or (is_whole and high < 100) else 3
        axes.xaxis.set_major_locator(round_ticks(most, is_whole))
        brief_ticks(axes.xaxis)
    places = np.sort(np.log(values) if is_log else values)
    if not is_range and np.all(np.diff(places) * letters > TICK_LETTERS * np.ptp(places)):
        name_ticks(axes.xaxis, values, map(brief, values))


def _name_ticks(axes: Axes, values: list[Any], letters: int) -> None:
    """On up to three lines each. Too many names are thinned out."""
    stride = ceil(5 * len(values) / letters)
    room = max(4, letters * stride // len(values) - 1)
    names = []
    for value in values[::stride]:
        is_nested = isinstance(value, list | dict)
        name = re.sub(r'["{}\[\]]', "", show(value)) if is_nested else show(value)
        names.append("\n".join(textwrap.wrap(shortened(name, 2 * room), room)[:3]))
    name_ticks(axes.xaxis, range(0, len(values), stride), names, size="small")
    axes.set_xlim(-0.5, len(values) - 0.5)
