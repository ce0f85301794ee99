"""An x axis for a searched setting: a range, a list of numbers, or a list of anything else."""

import re
import textwrap
from collections.abc import Callable
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from junoopt.report import canvas
from junoopt.spec.plan import show

LETTERS_AN_INCH = 13
TICK_INCHES = 0.42


def is_numeric(dimension: Any) -> bool:
    return isinstance(dimension, dict) or all(type(value) in (int, float) for value in dimension)


def setting_axis(axes: Axes, path: str, dimension: Any) -> Callable[[dict[str, Any]], float]:
    """Set the axis up, and return where a trial lies on it."""
    width, height = np.array(axes.bbox.size) / axes.figure.dpi
    axes.set_xlabel(canvas.shortened(path, width, 9))
    if is_numeric(dimension):
        _number_ticks(axes, dimension, width)
        return lambda trial: trial["params"][path]
    lines = _name_ticks(axes, dimension, width)
    axes.xaxis.set_label_coords(0.5, -(0.17 + 0.13 * lines) / height)
    return lambda trial: dimension.index(trial["params"][path])


def _number_ticks(axes: Axes, dimension: Any, width: float) -> None:
    axes.margins(x=0.08)
    is_range = isinstance(dimension, dict)
    values = [dimension["low"], dimension["high"]] if is_range else dimension
    low, high = min(values), max(values)
    is_log = dimension["log"] if is_range else 0 < 15 * low < high
    if is_log:
        canvas.make_logarithmic(axes.xaxis, low, high, max(4, int(1.5 * width)))
    else:
        is_whole = all(isinstance(value, int) for value in values)
        most = 5 if width > 2 or (is_whole and high < 100) else 3
        axes.xaxis.set_major_locator(canvas.round_ticks(most, is_whole))
        axes.xaxis.set_major_formatter(lambda value, _: canvas.brief(value))
    places = np.sort(np.log(values) if is_log else values)
    if not is_range and np.all(np.diff(places) * width > TICK_INCHES * np.ptp(places)):
        axes.set_xticks(values, list(map(canvas.brief, values)))


def _name_ticks(axes: Axes, values: list[Any], width: float) -> int:
    """Returns how many lines the longest name takes. Too many names are thinned out."""
    letters = int(width * LETTERS_AN_INCH)
    stride = ceil(5 * len(values) / letters)
    room = max(4, letters * stride // len(values) - 1)
    wrapped = []
    for value in values[::stride]:
        name = (
            re.sub(r'["{}\[\]]', "", show(value)) if isinstance(value, list | dict) else show(value)
        )
        wrapped.append(textwrap.wrap(canvas.shortened(name, 0.17 * room), room)[:3])
    axes.set_xticks(range(0, len(values), stride), map("\n".join, wrapped), size=canvas.SMALL)
    axes.set_xlim(-0.5, len(values) - 0.5)
    return max(map(len, wrapped))
