"""A figure before it is drawn, the style of those that we make, and their files' bytes."""

import io
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator

from junoopt.report.axes import OUR_FIGURE, ROUND_STEPS
from junoopt.report.numbers import Row, as_csv, drawn_numbers
from junoopt.report.styles import OURS, Style

WIDTH = 6.4
"""In inches, as every size here."""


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
    numbers: Callable[[], Iterable[Row]] | None = None
    """For its CSV file, where they cannot be read off its axes."""

    def fill(self, figure: Figure, style: Style = OURS) -> Axes:
        """Draw on a blank figure."""
        with our_style(style):
            axes = take_over(figure, self.width, self.height).add_subplot()
            self.plot(axes)
        for panel in figure.axes:
            for axis in (panel.xaxis, panel.yaxis):
                if isinstance(locator := axis.get_major_locator(), AutoLocator):
                    most = min(6, max(3, axis.get_tick_space() - 1))
                    locator.set_params(nbins=most, steps=ROUND_STEPS)
        return axes

    def render(self, formats: Collection[str], dpi: int, style: Style = OURS) -> dict[str, bytes]:
        self.fill(figure := Figure(), style)
        files = files_of(figure, [kind for kind in formats if kind != "csv"], dpi, style)
        if "csv" in formats:
            files["csv"] = as_csv(self.numbers() if self.numbers else drawn_numbers(figure))
        return files


def our_style(style: Style = OURS) -> AbstractContextManager[None]:
    return matplotlib.style.context(style, after_reset=True)


def take_over(figure: Figure, width: float, height: float) -> Figure:
    figure.set(size_inches=(width, height), layout_engine="constrained")
    figure.set(gid=OUR_FIGURE, facecolor="white")
    return figure


def files_of(
    figure: Figure, formats: Iterable[str], dpi: int, style: Style = OURS
) -> dict[str, bytes]:
    files = {}
    figure.set_dpi(dpi)
    with our_style(style):
        for kind in formats:
            file = io.BytesIO()
            if kind == "png":  # `savefig` would draw it twice, and every study logs these
                FigureCanvasAgg(figure).print_png(file, pil_kwargs={"compress_level": 2})
            else:
                figure.savefig(file, format=kind, dpi=dpi)
            files[kind] = file.getvalue()
    return files
