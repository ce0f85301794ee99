"""The numbers of a figure, as CSV. Unless it lists them itself, they are read off its axes."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.container import ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.patches import StepPatch

from junoopt.io.writers import inert

Row = dict[str, Any]


def as_csv(rows: Iterable[Row]) -> bytes:
    rows, text = list(rows), io.StringIO()
    header = {key: key for row in rows for key in row}
    writer = csv.DictWriter(text, header)
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in (header, *rows))
    return text.getvalue().encode()


def rows_of(columns: Mapping[str, Any], **shared: Any) -> Iterator[Row]:
    for values in zip(*columns.values(), strict=True):
        yield shared | dict(zip(columns, values, strict=True))


def drawn_numbers(figure: Figure) -> Iterator[Row]:
    for axes in figure.axes:
        if axes.get_label() != "<colorbar>":
            labels = {"x_axis": _axis_label(axes, "x"), "y_axis": _axis_label(axes, "y")}
            panel = {"panel": _plain(axes.get_title("left").partition("\n")[0])}
            for series, columns in _series(axes):
                start = (panel if panel["panel"] else {}) | labels | {"series": series}
                yield from rows_of(columns, **start)


def _series(axes: Axes) -> Iterator[tuple[str, dict[str, Any]]]:
    of_bars: set[Artist] = set()
    for bars in axes.containers:
        if isinstance(bars, ErrorbarContainer):
            of_bars |= set(bars.get_children())
            x, y = np.asarray(bars.lines[0].get_xydata()).T
            ends = bars.lines[2][-1].get_segments() if bars.has_yerr else [()] * len(x)
            errors = [np.ptp(np.array(each)[:, 1]) / 2 if len(each) else None for each in ends]
            yield _name(bars), {"x": x, "y": y, "y_error": errors}
    for line in axes.lines:
        if line not in of_bars and line.get_transform() == axes.transData:  # a guide has another
            x, y = np.asarray(line.get_xydata()).T
            yield _name(line), {"x": x, "y": y}
    for steps in axes.patches:
        if isinstance(steps, StepPatch):
            values, edges, _ = steps.get_data()
            yield _name(steps), {"x_low": edges[:-1], "x_high": edges[1:], "y": values}
    for mesh in axes.collections:
        if isinstance(mesh, QuadMesh):
            corners, values = np.asarray(mesh.get_coordinates()), np.ma.array(mesh.get_array())
            is_filled = ~np.ma.getmaskarray(values)
            low, high = corners[:-1, :-1][is_filled].T, corners[1:, 1:][is_filled].T
            cells = {"x_low": low[0], "x_high": high[0], "y_low": low[1], "y_high": high[1]}
            yield _name(mesh), cells | {"value": values.compressed()}


def _name(artist: Any) -> str:
    """What a legend is to leave out has a label that starts with an underscore."""
    label = artist.get_label()
    return "" if label.startswith(("_child", "_container", "_nolegend")) else _plain(label)


def _axis_label(axes: Axes, which: str) -> str:
    """Panels that share an axis name it once."""
    siblings = getattr(axes, f"get_shared_{which}_axes")().get_siblings(axes)
    labels = (getattr(each, f"get_{which}label")() for each in (axes, *siblings))
    return _plain(next(filter(None, labels), ""))


def _plain(text: str) -> str:
    return " ".join(text.removeprefix("_").replace(r"\$", "$").split())


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return inert(value)
    return "" if value is None or value != value else value
