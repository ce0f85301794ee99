"""The look that all figures share, and turning a figure into a file's bytes.

Every study pays for its figures, so margins are set in inches, never measured by a layout pass.
"""

import io
from collections.abc import Callable, Iterable, Sequence
from math import log10
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#777777"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK, GREY)
MARKERS = "osD^vPXp"
DASHES = ("-", "--", "-.", ":") * 2
WIDTH = 6.4
SMALL = 8
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users write Sum$(a) / Sum$(b)
    "text.usetex": False,
    "text.hinting": "none",
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # spares measuring every tick
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "font.size": 9,
    "legend.fontsize": SMALL,
    "legend.title_fontsize": SMALL,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "xtick.minor.visible": False,
    "ytick.minor.visible": False,
}


class Drawing(NamedTuple):
    """A figure that is not drawn yet."""

    name: str
    caption: str
    draw: Callable[[], Figure]

    def render(self, formats: Iterable[str], dpi: int) -> dict[str, bytes]:
        files = {}
        with matplotlib.rc_context(STYLE):
            figure = self.draw()
            for kind in formats:
                quick: dict[str, Any] = (
                    {"pil_kwargs": {"compress_level": 2}} if kind == "png" else {}
                )
                figure.savefig(file := io.BytesIO(), format=kind, dpi=dpi, **quick)
                files[kind] = file.getvalue()
        return files


def place(
    figure: Figure, box: Sequence[float], x_label: str = "", y_label: str = "", **options: Any
) -> Axes:
    """Axes at (left, bottom, width, height), in inches."""
    left, bottom, width, height = box
    across, up = figure.get_size_inches()
    axes = figure.add_axes((left / across, bottom / up, width / across, height / up), **options)
    axes.set_xlabel(x_label)
    axes.set_ylabel(y_label)
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords(-0.58 / width, 0.5)
    for axis, inches in ((axes.xaxis, width), (axes.yaxis, height)):
        axis.set_major_locator(round_ticks(min(8, max(4, int(2.8 * inches)))))
    return axes


def round_ticks(most: int, whole: bool = False) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=2)


def colour_bar(figure: Figure, colours: Any, box: Sequence[float], label: str, extend: str = "neither") -> None:
    bar = figure.colorbar(colours, cax=place(figure, box), format="{x:g}", extend=extend)
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.set_label(label)
    bar.ax.yaxis.set_label_coords(1 + 0.48 / box[2], 0.5)


def single(x_label: str, y_label: str, height: float = 3.6) -> tuple[Figure, Axes]:
    """One plot, with room above it for a legend of one row or a title."""
    figure = Figure((WIDTH, height))
    return figure, place(figure, (0.8, 0.55, WIDTH - 1, height - 0.9), x_label, y_label)


def legend_above(axes: Axes, handles: list[Any] | None = None) -> None:
    options: dict[str, Any] = {"borderaxespad": 0.2, "columnspacing": 1.2, "handletextpad": 0.4}
    axes.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=6, **options)


def make_logarithmic(axis: Axis, low: float, high: float, most_ticks: int = 8) -> None:
    """With plain numbers at the ticks, since the usual powers of ten are mathtext."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    room = most_ticks / log10(high / low)
    steps = (1, 2, 5) if room >= 3 else (1, 3) if room >= 2 else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=most_ticks + 2))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def shortened(text: str, length: int) -> str:
    """Names that begin alike often differ at their ends, so the middle goes."""
    text = " ".join(text.split())
    tail = (length - 1) // 2
    return (
        text if len(text) <= length else f"{text[: length - 1 - tail]}…{text[len(text) - tail :]}"
    )


def inches_of(text: str, points: float = 9) -> float:
    font = FontProperties(size=points)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / 72


def bars(shares: dict[str, float], x_label: str) -> Figure:
    """Falling shares, as percentages."""
    names = [shortened(name, 40) for name in shares]
    left = min(max(map(inches_of, names)) + 0.25, WIDTH - 2)
    height = 0.19 * len(names) + 0.1
    figure = Figure((WIDTH, height + 0.7))
    axes = place(figure, (left, 0.55, WIDTH - left - 0.2, height), x_label)
    axes.yaxis.set_visible(False)  # a text costs a third of a tick
    percents = [100 * share for share in shares.values()]
    rows, low, high = range(len(names)), 0.0, 1.15 * max(percents)
    if len(percents) > 5 and 0 < 100 * percents[3] < percents[0]:  # bars would show the first only
        low = min(percent for percent in percents if percent > 0) / 2
        high = percents[0] * (percents[0] / low) ** 0.15
        make_logarithmic(axes.xaxis, low, high, most_ticks=6)
        axes.hlines(rows, low, percents, color=GREY, linewidth=0.5)
        axes.plot(percents, rows, "o", color=BLUE)
    else:
        axes.hlines(rows, 0, percents, color=BLUE, linewidth=9)
    axes.set(xlim=(low, high), ylim=(len(names) - 0.4, -0.6))
    for row, name, percent in zip(rows, names, percents, strict=True):
        axes.text(low, row, f"{name}  ", ha="right", va="center")
        axes.text(max(percent, low), row, f"  {percent:.3g}", va="center", size=SMALL, color=GREY)
    return figure
