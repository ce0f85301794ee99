"""The style of the figures that we make: our own, or an experiment's from mplhep."""

from fnmatch import fnmatchcase
from typing import Any

from cycler import cycler

from junoopt.errors import InputError, did_you_mean

Style = dict[Any, Any]
# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000", "#777777")
OURS: Style = {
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
TAKEN = (
    *("font.family", "font.*serif", "image.cmap", "axes.unicode_minus", "?axis.labellocation"),
    *("?tick.direction", "?tick.minor.visible", "xtick.top", "ytick.right"),
)
"""An experiment's sizes suit one large panel, so ours stay."""


def experiment_style(name: str) -> Style:
    import mplhep

    styles = {key: getattr(mplhep.style, key) for key in mplhep.style.__all__}
    styles = {
        key: style
        for key, style in styles.items()
        if isinstance(style, dict) and "xtick.direction" in style and not style.get("text.usetex")
    }
    theirs = {key.lower(): style for key, style in styles.items()}.get(name.lower())
    if theirs is None:
        hint = did_you_mean(name, styles) or f" There are: {', '.join(styles)}."
        raise InputError(f"--style {name}: mplhep has no such style that does without TeX.{hint}")
    taken = {key: it for key, it in theirs.items() if any(fnmatchcase(key, it) for it in TAKEN)}
    colours = theirs.get("axes.prop_cycle", OURS["axes.prop_cycle"]).by_key()["color"]
    taken["axes.prop_cycle"] = cycler(color=[*colours, *PALETTE[len(colours) :]])
    taken["font.family"] = [taken.get("font.family", "sans-serif"), "DejaVu Sans"]  # for σ and √
    return OURS | taken | {"axes.spines.top": True, "axes.spines.right": True}
