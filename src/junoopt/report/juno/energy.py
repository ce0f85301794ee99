"""What a figure of JUNO's energy resolution adds: the a, b, c curve, and published results."""

import numpy as np
from matplotlib.axes import Axes

from junoopt.juno.constants import REPORTED_ENERGIES
from junoopt.juno.metrics.resolution import resolution_at
from junoopt.metrics.curves import Target
from junoopt.report.axes import DASHES, colour
from junoopt.report.listing import score_text
from junoopt.report.shown import ShownTrial

PUBLISHED = {
    "BDT": (2.83, 2.54, 2.19, 1.98, 1.63, 1.46, 1.35, 1.25, 1.18, 1.12, 1.09, 1.04),
    "ResNet-J": (2.75, 2.54, 2.22, 1.94, 1.67, 1.44, 1.33, 1.22, 1.17, 1.10, 1.08, 1.03),
    "VGG-J": (2.86, 2.62, 2.25, 1.98, 1.64, 1.44, 1.33, 1.22, 1.19, 1.08, 1.08, 1.03),
    "GNN-J": (2.79, 2.55, 2.17, 1.94, 1.64, 1.46, 1.37, 1.25, 1.20, 1.12, 1.09, 1.05),
}
"""Resolutions in percent at `REPORTED_ENERGIES`, all from JUNO's own 2019 simulation with transit
time spread and dark noise. The BDT is that of arXiv:2106.02907, and the networks of 2101.04839."""
PUBLISHED_CAPTION = (
    "The published curves (arXiv:2106.02907, 2101.04839) come from JUNO's own simulation, with "
    "5 million training events: they are a guide, not a fair contest."
)
REQUIRED_AT_1_MEV = 3.0
ENERGY_NAME = "visible energy"


def is_energy(target: Target) -> bool:
    """Only JUNO's sources give the unit: a table's column of this name may hold anything."""
    is_in_mev = target["unit"] == "MeV" and not target.get("is_unit_given")
    return target["name"] == "true_energy" and is_in_mev


def a_tilde_text(trial: ShownTrial) -> str:
    text = score_text(trial.record.test, "a_tilde")
    return text and f"ã = ({text})%"


def plot_fitted_curve(axes: Axes, trial: ShownTrial, low: float, high: float, tint: str) -> None:
    if a_tilde_text(trial):
        a, b, c = (trial.record.test[name] or 0 for name in "abc")
        energies = np.geomspace(low, high, 100)
        text = f"√(a²/E + b² + c²/E²): {a_tilde_text(trial)}\na = {a:.2f}, b = {b:.2f}, c = {c:.2f}"
        axes.plot(energies, resolution_at(energies, a, b, c), color=tint, label=text)


def plot_published(axes: Axes) -> None:
    label = f"JUNO's requirement: {REQUIRED_AT_1_MEV:g}% at 1 MeV"
    ink = axes.xaxis.label.get_color()
    axes.plot(1, REQUIRED_AT_1_MEV, "_", color=ink, markersize=14, markeredgewidth=2, label=label)
    axes.plot([], [], " ", color=ink, label="Published, from another simulation:")
    for number, (name, values) in enumerate(PUBLISHED.items()):
        tint = colour(number + 2)  # the first two are left for models
        axes.plot(REPORTED_ENERGIES, values, DASHES[number], color=tint, lw=0.9, label=name)
