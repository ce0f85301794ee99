"""The top of a classification tree."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from junoopt.report.axes import GUIDE, colour, set_labels, shortened, write
from junoopt.report.drawing import WIDTH, Drawing
from junoopt.report.numbers import Row
from junoopt.report.shown import ShownTrial

LEVELS = 3


def tree(trial: ShownTrial) -> Iterator[Drawing]:
    """One for each range, and for each of several classes."""
    whole = trial.details.model
    ranges = dict(enumerate(whole["ranges"])) if "ranges" in whole else {None: whole}
    tops = [
        (number, class_name, model["top"])
        for number, of_range in ranges.items()
        for class_name, model in of_range.get("classes", {None: of_range}).items()
        if "top" in model
    ]
    for place, (number, class_name, top) in enumerate(tops):
        caption = "The top of the first tree"
        caption += " of the first fold" if trial.is_cross_applied else ""
        caption += "" if class_name is None else f" of {class_name} against the rest"
        caption += "" if number is None else f" for {trial.ranges[number]}"
        name = "tree" if (number, class_name) == (None, None) else f"tree-{place}"
        caption += ", with its training events. A box's colour says which side its purity favours."
        plot = partial(_plot_top, top)
        yield Drawing(name, caption, plot, 4.4, 1.3 * WIDTH, place, partial(_nodes, top))


def _nodes(node: dict[str, Any], path: str = "root") -> Iterator[Row]:
    yield {"node": path} | {key: node.get(key) for key in ("feature", "cut", "events", "purity")}
    for side, word in (("left", "passes"), ("right", "fails")):
        if side in node:
            yield from _nodes(node[side], f"{path}, {word}")


def _plot_top(top: dict[str, Any], axes: Axes) -> None:
    """The root is at the left, so that long expressions have room."""
    axes.set(xlim=(0, LEVELS + 1), ylim=(0, 1), xticks=[], yticks=[], frame_on=False)
    set_labels(axes, "The upper branch passes the cut. The lower one fails it, or has no value.")
    _plot_node(axes, top, level=0, y=0.5)


def _plot_node(axes: Axes, node: dict[str, Any], level: int, y: float) -> None:
    text = f"{node['events']:,} events, purity {node['purity']:.2f}"
    if "feature" in node:
        text = f"{shortened(node['feature'], 18)} < {node['cut']:.4g}\n{text}"
    box = {
        "boxstyle": "round" if "feature" in node else "square",
        "facecolor": axes.get_facecolor(),
        "edgecolor": colour(0 if node["purity"] > 0.5 else 1),
    }
    write(axes, level + 0.5, y, text, ha="center", va="center", size="small", bbox=box)
    for side, direction in (("left", 1), ("right", -1)):
        if side in node and level < LEVELS:
            child = y + direction / 2 ** (level + 2)
            x = level + 0.5
            axes.plot([x, x, x + 1], [y, child, child], **GUIDE)
            _plot_node(axes, node[side], level + 1, child)
