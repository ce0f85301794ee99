"""The figures of a classifier's test events."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from junoopt.report import canvas
from junoopt.report.canvas import BLACK, BLUE, GREY, RED, SMALL, WIDTH

CLASS_COLOURS = {"signal": BLUE, "background": RED}
TREE_LEVELS = 3


def roc(trials: dict[str, dict[str, Any]]) -> Figure:
    """One curve for each label. A lone trial gets its baseline's working points too."""
    figure, axes = canvas.single("Background efficiency", "Signal efficiency", 4)
    axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=0.8, label="Chance")
    styles = zip(trials.items(), canvas.COLOURS, canvas.DASHES, strict=False)
    for (name, trial), colour, dashes in styles:
        curve = trial["curves"]["roc"]
        x, y = ([0, *curve[f"{each}_efficiency"]] for each in ("background", "signal"))
        label = f"{canvas.shortened(name, 2.2)}: AUC {trial['test']['auc']:.4f}"
        axes.plot(x, y, dashes, color=colour, label=label, clip_on=False)
    if len(trials) == 1 and (baseline := trial["baseline"]) and baseline["test"]["auc"]:
        levels = [0.01, 0.1, 0.3]
        kept = [baseline["test"][f"efficiency_{level}"] for level in levels]
        label = (
            f"Baseline {canvas.shortened(baseline['name'], 1.7)}: AUC {baseline['test']['auc']:.4f}"
        )
        axes.plot(levels, kept, "s", color=RED, label=label, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.legend(loc="lower right")
    return figure


def efficiency(trial: dict[str, Any]) -> Figure:
    curve = trial["curves"]["roc"]
    figure, axes = canvas.single("Signal efficiency", "Bad fraction")
    meanings = {
        "contamination": ("-", BLUE, "Background among the kept events"),
        "background_efficiency": ("--", RED, "Background that is kept"),
    }
    kept = np.array(curve["signal_efficiency"])
    for key, (dashes, colour, label) in meanings.items():
        bad = np.ma.masked_less_equal(curve[key], 0)
        axes.plot(kept, bad, dashes, color=colour, label=label, marker="." * (len(kept) < 30))
    lowest = min(value for key in meanings for value in curve[key] if value > 0)
    lowest = min(lowest / 1.5, 0.05)
    canvas.make_logarithmic(axes.yaxis, lowest, 1)
    axes.set(xlim=(0, 1.01), ylim=(lowest, 1.1))
    cut = trial["test"].get("cut")
    if cut is not None and (passes := np.array(curve["cut"]) >= cut).any():
        axes.axvline(kept[passes][-1], color=GREY, linewidth=0.8, label=f"Cut at {cut:.3g}")
    canvas.legend_above(axes)
    return figure


def scores(trial: dict[str, Any]) -> Figure:
    histograms = trial["curves"]["scores"]
    edges = np.array(histograms["edges"])
    figure, axes = canvas.single("Score", "Density of each class", 3.8)
    for (name, colour), marker in zip(CLASS_COLOURS.items(), "os", strict=True):
        if train := histograms.get("train", {}).get(name):
            label = f"{name.capitalize()}, training"
            axes.stairs(train["density"], edges, fill=True, color=colour, alpha=0.3, label=label)
        if test := histograms["test"].get(name):
            agreement = trial["test"].get(f"ks_{name}")
            label = f"{name.capitalize()}, test"
            label += "" if agreement is None else f" (KS probability {agreement:.2g})"
            density = np.ma.masked_equal(test["density"], 0)
            style: dict[str, Any] = {"color": colour, "markersize": 3, "linewidth": 0.8}
            centres = (edges[1:] + edges[:-1]) / 2
            axes.errorbar(centres, density, test["error"], fmt=marker, label=label, **style)
    axes.set_ylim(top=1.15 * axes.get_ylim()[1])
    axes.legend(loc="upper center", ncols=2, bbox_to_anchor=(0.5, 1.1))
    return figure


def tree_top(top: dict[str, Any]) -> Figure:
    """The root is at the left, so that long expressions have room."""
    figure = Figure((1.3 * WIDTH, 4.4))
    axes = figure.add_axes((0.01, 0.06, 0.98, 0.93), xlim=(0, TREE_LEVELS + 1), ylim=(0, 1))
    axes.set_axis_off()
    _draw_node(axes, top, level=0, y=0.5)
    note = "The upper branch passes the cut. The lower one fails it, or has no value."
    note += " Blue boxes are mostly signal."
    figure.text(0.01, 0.02, note, size=SMALL, color=GREY)
    return figure


def _draw_node(axes: Axes, node: dict[str, Any], level: int, y: float) -> None:
    text = f"{node['events']:,} events, purity {node['purity']:.2f}"
    if "feature" in node:
        cut = f"{canvas.shortened(node['feature'], 1.15, 7.5)} < {node['cut']:.4g}"
        text = f"{cut}\n{text}"
    colour = CLASS_COLOURS["signal" if node["purity"] > 0.5 else "background"]
    box = {"boxstyle": "round" if "feature" in node else "square", "fc": "white", "ec": colour}
    axes.text(level + 0.5, y, text, ha="center", va="center", size=7.5, color=BLACK, bbox=box)
    for side, direction in (("left", 1), ("right", -1)):
        if side in node and level < TREE_LEVELS:
            child = y + direction / 2 ** (level + 2)
            x = level + 0.5
            axes.plot([x, x, x + 1], [y, child, child], color=GREY, linewidth=0.8)
            _draw_node(axes, node[side], level + 1, child)
