"""What figures do to their axes. All of it follows the style in force, and changes none of it."""

from collections.abc import Iterable, Sequence
from math import floor, log10
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_hex
from matplotlib.gridspec import GridSpec
from matplotlib.ticker import FixedLocator, Formatter, MaxNLocator, NullLocator

from junoopt.errors import printable

OUR_FIGURE = "junoopt"
"""The id of a figure that we made, and whose margins are ours to use."""
GREY = "#777777"
"""For guides and asides. It shows on light and dark alike."""
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8}
MARKERS = "osD^vPXp"
DASHES = ("-", "--", "-.", ":") * 2
ROUND_STEPS = (1, 2, 5, 10)
LEGEND_LETTERS = 105
"""What fits in a row above a figure of ours."""
Corner = Literal["upper right", "lower right"]
_NO_TEX: dict[str, Any] = {"parse_math": True, "usetex": False}


def colour(number: int) -> str:
    """Of the style's cycle, looked up now, as the figure may be saved under another style."""
    return to_hex(f"C{number}")


def literal(text: str) -> str:
    """Users write Sum$(a) / Sum$(b). Escaping leaves them free to relabel with mathematics."""
    text = text.replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text  # which a legend would leave out


def write(axes: Axes, x: float, y: float, text: str, **style: Any) -> None:
    """A text within the axes, which the layout need not measure."""
    axes.text(x, y, literal(text), in_layout=False, **_NO_TEX | style)


def set_labels(axes: Axes, x: str = "", y: str = "", title: str = "") -> None:
    for text, setter in ((x, axes.set_xlabel), (y, axes.set_ylabel), (title, axes.set_title)):
        if text:
            setter(literal(text), **_NO_TEX)


def name_ticks(axis: Axis, places: Iterable[float], names: Iterable[str], **style: Any) -> None:
    axis.set_ticks(list(places), list(map(literal, names)), **_NO_TEX | style)
    axis.set_minor_locator(NullLocator())


def add_legend(
    axes: Axes, corner: Corner | None = None, handles: Sequence[Any] = (), title: str | None = None
) -> None:
    """Of all that is labelled on the axes, or of `handles`. Labels have to be `literal`.

    With no corner that is sure to be free, it goes above our own figure, or where the style says.
    """
    handles = handles or [*axes.containers, *axes.get_legend_handles_labels()[0]]
    named = {it.get_label(): it for it in handles if not it.get_label().startswith("_")}
    entries = list(named.values()), list(named)
    if corner is None and axes.figure.get_gid() == OUR_FIGURE:
        for earlier in list(axes.figure.legends):
            earlier.remove()
        columns = max(1, LEGEND_LETTERS // (max(map(len, named)) + 6))
        legend = axes.figure.legend(*entries, loc="outside upper center", ncols=columns)
    else:
        legend = axes.legend(*entries, loc=corner)
        legend.set_in_layout(False)
    legend.set_title(title or "")
    for text in (*legend.get_texts(), legend.get_title()):
        text.set(**_NO_TEX)


def split(
    axes: Axes, count: int, columns: int, share: str = "", heights: Sequence[float] | None = None
) -> list[Axes]:
    """Panels in the place of `axes`, which becomes the first. They share the axis `x` or `y`."""
    if count == 1:
        return [axes]
    figure, place = axes.figure, axes.get_subplotspec()
    is_placed_by_hand = place is None
    if place is None:
        left, bottom, right, top = axes.get_position().extents
        place = GridSpec(1, 1, axes.figure, left, bottom, right, top)[0]  # type: ignore[arg-type]
        axes.set_axes_locator(None)  # type: ignore[arg-type]
    grid = place.subgridspec(-(-count // columns), columns, height_ratios=heights)
    axes.set_subplotspec(grid[0])
    current, shared = figure.gca(), {f"share{share}": axes} if share else {}
    panels = [axes, *(figure.add_subplot(grid[index], **shared) for index in range(1, count))]
    figure.sca(current)
    for index, panel in enumerate(panels):
        panel.set_in_layout(not is_placed_by_hand)
        if share == "y" and index % columns:
            panel.tick_params(labelleft=False)
        if share == "x" and index + columns < count:
            panel.tick_params(labelbottom=False)
    return panels


def upper_and_lower(axes: Axes) -> tuple[Axes, Axes]:
    """A second plot on the same axes finds the lower panel of the first, and is overlaid."""
    gid = f"below-{id(axes)}"
    for sibling in axes.figure.axes:
        if sibling.get_gid() == gid:
            return axes, sibling
    upper, lower = split(axes, 2, 1, "x", heights=(2.6, 1))
    lower.set_gid(gid)
    axes.figure.align_ylabels([upper, lower])
    return upper, lower


def colour_bar(axes: Axes, colours: Any, label: str, **options: Any) -> None:
    bar = axes.figure.colorbar(colours, ax=axes, format="{x:g}", **options)
    bar.minorticks_off()
    set_labels(bar.ax, y=label)


def round_ticks(most: int, whole: bool = False) -> MaxNLocator:
    return MaxNLocator(most, steps=ROUND_STEPS, integer=whole, min_n_ticks=2)


def make_logarithmic(axis: Axis, low: float, high: float, most_ticks: int = 8) -> None:
    """With plain numbers at the ticks: the usual powers of ten start a slow mathematics parser."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    powers = range(floor(log10(low)), floor(log10(high)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = [float(f"{step}e{power}") for power in powers for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= most_ticks:
            break
    is_narrow = len(ticks) < 2
    axis.set_major_locator(round_ticks(3) if is_narrow else FixedLocator(ticks, most_ticks))
    brief_ticks(axis)
    axis.set_minor_locator(NullLocator())


def brief_ticks(axis: Axis) -> None:
    axis.set_major_formatter(lambda value, _: Formatter.fix_minus(brief(value)))


def brief(value: float, digits: int = 6) -> str:
    """Such as 0.03, 1500 and 2.5e6."""
    value = float(f"{value:.{digits}g}")
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:g}"
    mantissa, power = f"{value:.3e}".split("e")
    return f"{float(mantissa):g}e{int(power)}"


def shortened(text: str, letters: int = 36) -> str:
    """The middle goes, as names often differ only at one end."""
    text = printable(" ".join(text.split()))
    kept = max(1, (letters - 1) // 2)
    return text if len(text) <= letters else f"{text[:kept]}…{text[-kept:]}"
