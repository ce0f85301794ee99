"""The look that all figures share, and turning a figure into a file's bytes.

Every study pays for its figures, so margins are set in inches, never measured by a layout pass.
"""

import io
from collections.abc import Callable, Iterable, Sequence
from math import floor, log10
from typing import Any, NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PINK, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#000000", "#777777"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK, GREY)
MARKERS = "osD^vPXp"
DASHES = ("-", "--", "-.", ":") * 2
WIDTH = 6.4
LEFT = 0.95
"""Room for the y axis's label and numbers of eight digits."""
PLOT_WIDTH = WIDTH - LEFT - 0.2
SMALL = 8
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # users write Sum$(a) / Sum$(b)
    "text.usetex": False,
    "text.hinting": "none",
    "axes.formatter.use_mathtext": False,
    "axes.formatter.limits": (-6, 8),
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
    for axis, inches, most in ((axes.xaxis, width, 7), (axes.yaxis, height, 8)):
        axis.set_major_locator(round_ticks(min(most, max(4, int(2.8 * inches)))))
    return axes


def round_ticks(most: int, whole: bool = False) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=2)


def colour_bar(
    figure: Figure, colours: Any, box: Sequence[float], label: str, extend: str = "neither"
) -> None:
    bar = figure.colorbar(colours, cax=place(figure, box), format="{x:g}", extend=extend)
    bar.ax.yaxis.set_minor_locator(NullLocator())
    bar.set_label(label)


def single(x_label: str, y_label: str, height: float = 3.6) -> tuple[Figure, Axes]:
    """One plot, with room above it for a legend of one row or a title."""
    figure = Figure((WIDTH, height))
    return figure, place(figure, (LEFT, 0.55, PLOT_WIDTH, height - 0.9), x_label, y_label)


def legend_above(axes: Axes, handles: list[Any] | None = None) -> None:
    options: dict[str, Any] = {"borderaxespad": 0.2, "columnspacing": 1.2, "handletextpad": 0.4}
    axes.legend(handles=handles, loc="lower left", bbox_to_anchor=(0, 1), ncols=6, **options)


def make_logarithmic(axis: Axis, low: float, high: float, most_ticks: int = 8) -> None:
    """With plain numbers at the ticks, since the usual powers of ten are mathtext."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    powers = range(floor(log10(low)), floor(log10(high)) + 1)
    for steps in ((1, 2, 5), (1, 3), (1,)):
        ticks = [float(f"{step}e{power}") for power in powers for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= most_ticks:
            break
    is_narrow = len(ticks) < 2
    axis.set_major_locator(round_ticks(3) if is_narrow else FixedLocator(ticks, most_ticks))
    axis.set_major_formatter(lambda value, _: brief(value))
    axis.set_minor_locator(NullLocator())


def brief(value: float) -> str:
    """Such as 0.03, 1500 and 2.5e6."""
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:g}"
    digits, power = f"{value:.3e}".split("e")
    return f"{float(digits):g}e{int(power)}"


def shortened(text: str, inches: float, points: float = SMALL) -> str:
    """What fits in this width. The middle goes, as names often differ only at one end."""
    text = shown = " ".join(text.split())
    if len(text) * points / 72 <= inches:  # no letter is wider than the font's size
        return text
    kept = min(len(text) + 1, 200) // 2
    while (width := inches_of(shown[:200], points)) > inches and kept > 1:
        kept = max(1, min(kept - 1, int(kept * inches / width)))
        shown = f"{text[:kept]}…{text[-kept:]}"
    return shown


def inches_of(text: str, points: float = 9) -> float:
    font = FontProperties(size=points)
    return text_to_path.get_text_width_height_descent(text, font, False)[0] / 72


def bars(shares: dict[str, float], x_label: str) -> Figure:
    """Falling shares, as percentages."""
    names = [shortened(name, 2.8, 9) for name in shares]
    left = max(map(inches_of, names)) + 0.25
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
