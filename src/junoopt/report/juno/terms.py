"""The three terms of JUNO's energy resolution, and how well their sum fits."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from junoopt.juno.metrics.a_tilde import fitted_rows
from junoopt.report.axes import DASHES, GUIDE, add_legend, colour, set_labels, upper_and_lower
from junoopt.report.drawing import Drawing
from junoopt.report.juno.energy import a_tilde_text
from junoopt.report.listing import score_text
from junoopt.report.shown import ShownTrial
from junoopt.report.target import value_label

TERMS = {"a": ("a / √E", 0.5), "b": ("constant", 0), "c": ("c / E", 1)}
"""Each with its power of 1/E."""


def resolution_terms(trial: ShownTrial) -> Iterator[Drawing]:
    if trial.record.test.get("abc_chi2") is not None:
        caption = (
            "The fit of σ/E = √(a²/E + b² + c²/E²), with E in MeV, to the points that it uses. "
            "The errors of a, b and c are strongly correlated, which that of ã allows for."
        )
        yield Drawing("resolution-terms", caption, partial(_plot, trial), 4.6)


def _plot(trial: ShownTrial, axes: Axes) -> None:
    scores, (upper, lower) = trial.record.test, upper_and_lower(axes)
    x, y, error = fitted_rows(trial.record.per_energy).T

    def terms(energy: np.ndarray) -> np.ndarray:
        return np.array([(scores[name] or 0) / energy**power for name, (_, power) in TERMS.items()])

    upper.errorbar(x, y, error, fmt="o", color=colour(0), label="Test events", zorder=3)
    energies = np.geomspace(x[0], x[-1], 100)
    fit = f"{a_tilde_text(trial)}, χ²/ndf = {scores['abc_chi2']:.1f}/{scores['abc_ndf']:g}"
    upper.plot(energies, np.linalg.norm(terms(energies), axis=0), color=colour(0), label=fit)
    for number, (name, values) in enumerate(zip(TERMS, terms(energies), strict=True), 1):
        label = f"{TERMS[name][0]}: {name} = ({score_text(scores, name)})%"
        upper.plot(energies, values, DASHES[number], color=colour(number), label=label)
    upper.set_ylim(bottom=0)
    set_labels(upper, y="Resolution σ/E [%]")
    add_legend(upper, "upper right")
    lower.axhline(0, **GUIDE)
    lower.errorbar(x, (y - np.linalg.norm(terms(x), axis=0)) / error, 1, fmt="o", color=colour(0))
    set_labels(lower, value_label(trial.curves["target"]), "Pull")
