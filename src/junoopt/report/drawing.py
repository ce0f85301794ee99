"""A figure before it is drawn, the style of those that we make, and their files' bytes."""

import io
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator

from junoopt.report.axes import OUR_FIGURE, ROUND_STEPS

WIDTH = 6.4
"""In inches, as every size here."""
# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#777777")
STYLE: dict[Any, Any] = {
    "axes.formatter.limits": (-6, 8),
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # spares measuring every tick
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.08,
    "font.size": 9,
    "image.cmap": "viridis_r",
    "legend.columnspacing": 1.2,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handletextpad": 0.4,
    "legend.title_fontsize": 8,
    "lines.linewidth": 1.2,
    "lines.markersize": 4.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "text.hinting": "none",
}


@dataclass(frozen=True)
class Drawing:
    name: str
    """Its files are called so."""
    caption: str
    plot: Callable[[Axes], object]
    """Draws on the axes, in whatever style is in force."""
    height: float = 3.6
    width: float = WIDTH
    about: str | int | None = None
    """What tells several of one kind apart: a condition's alias, a range's number, a spectator."""

    def fill(self, figure: Figure) -> Axes:
        """Draw on a blank figure, in our style."""
        with our_style():
            axes = take_over(figure, self.width, self.height).add_subplot()
            self.plot(axes)
        for panel in figure.axes:
            for axis in (panel.xaxis, panel.yaxis):
                if isinstance(locator := axis.get_major_locator(), AutoLocator):
                    most = min(6, max(3, axis.get_tick_space() - 1))
                    locator.set_params(nbins=most, steps=ROUND_STEPS)
        return axes

    def render(self, formats: Iterable[str], dpi: int) -> dict[str, bytes]:
        self.fill(figure := Figure())
        return files_of(figure, formats, dpi)


def our_style() -> AbstractContextManager[None]:
    return matplotlib.style.context(STYLE, after_reset=True)


def take_over(figure: Figure, width: float, height: float) -> Figure:
    figure.set(size_inches=(width, height), layout_engine="constrained")
    figure.set(gid=OUR_FIGURE, facecolor="white")
    return figure


def files_of(figure: Figure, formats: Iterable[str], dpi: int) -> dict[str, bytes]:
    files = {}
    figure.set_dpi(dpi)
    with our_style():
        for kind in formats:
            file = io.BytesIO()
            if kind == "png":  # `savefig` would draw it twice, and every study logs these
                FigureCanvasAgg(figure).print_png(file, pil_kwargs={"compress_level": 2})
            else:
                figure.savefig(file, format=kind, dpi=dpi)
            files[kind] = file.getvalue()
    return files
