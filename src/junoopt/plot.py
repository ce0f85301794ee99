"""Every figure of a study, for notebooks and papers.

Each function takes the result of `junoopt.run` or `junoopt.load_study`, and returns the axes.
On your `ax` it draws in your style; without one it opens a pyplot figure in ours. A figure of
several panels divides the place of `ax`, which becomes its first. `trial` is a trial's number,
and the default is the best one. `target` is one of several targets, and the default is the first.
A figure that the study does not have raises `InputError`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from junoopt.errors import InputError
from junoopt.report.choosing import find_drawing, find_overlay, plot_on
from junoopt.report.shown import chosen_trial
from junoopt.results import RoundResult

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes

    from junoopt.study.result import StudyResult

__all__ = [
    "bias_against_radius",
    "bias_against_spectator",
    "compare",
    "confusion",
    "correlations",
    "coverage",
    "efficiency",
    "efficiency_against_spectator",
    "greedy",
    "history",
    "importance",
    "influence",
    "inputs",
    "merit",
    "objective",
    "predicted_against_true",
    "ranking",
    "residuals",
    "resolution",
    "resolution_against_radius",
    "resolution_against_theta",
    "resolution_terms",
    "roc",
    "scores",
    "stress",
    "tails",
    "tree",
    "validation_curve",
    "vertex_against_energy",
    "vertex_against_radius",
]


def resolution(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    target: str | None = None,
) -> Axes:
    """Resolution and bias against the true value."""
    return _plot("resolution", result, ax, trial, target)


def residuals(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    target: str | None = None,
) -> Axes:
    """The residual histogram and its Gaussian at each true value."""
    return _plot("residuals", result, ax, trial, target)


def predicted_against_true(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    target: str | None = None,
) -> Axes:
    """Event counts in both."""
    return _plot("predicted-against-true", result, ax, trial, target)


def coverage(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    target: str | None = None,
) -> Axes:
    """How often the true value lies between the model's quantiles."""
    return _plot("coverage", result, ax, trial, target)


def bias_against_radius(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    target: str | None = None,
) -> Axes:
    """The mean residual in shells of JUNO's true radius."""
    return _plot("bias-against-radius", result, ax, trial, target)


def resolution_against_radius(
    result: StudyResult, ax: Axes | None = None, *, trial: int | None = None
) -> Axes:
    """Resolution and bias against JUNO's true radius, in bands of energy."""
    return _plot("resolution-against-radius", result, ax, trial)


def resolution_against_theta(
    result: StudyResult, ax: Axes | None = None, *, trial: int | None = None
) -> Axes:
    """Resolution and bias against JUNO's true polar angle, in bands of energy."""
    return _plot("resolution-against-theta", result, ax, trial)


def vertex_against_energy(
    result: StudyResult, ax: Axes | None = None, *, trial: int | None = None
) -> Axes:
    """The resolution and bias of a JUNO vertex, in mm, at each true energy."""
    return _plot("vertex-against-energy", result, ax, trial)


def vertex_against_radius(
    result: StudyResult, ax: Axes | None = None, *, trial: int | None = None
) -> Axes:
    """The resolution and bias of a JUNO vertex, in mm, in shells of the true radius."""
    return _plot("vertex-against-radius", result, ax, trial)


def resolution_terms(
    result: StudyResult, ax: Axes | None = None, *, trial: int | None = None
) -> Axes:
    """The a, b and c terms of an energy resolution, with their errors and the fit's pulls."""
    return _plot("resolution-terms", result, ax, trial)


def tails(result: StudyResult, ax: Axes | None = None, *, trial: int | None = None) -> Axes:
    """Residuals on a logarithmic scale, and the share beyond 3σ at each true value."""
    return _plot("tails", result, ax, trial)


def stress(
    result: StudyResult, ax: Axes | None = None, *, trial: int | None = None, key: str | None = None
) -> Axes:
    """The change in bias and resolution under one key of `stress`; by default, the first."""
    return _plot("stress", result, ax, trial, key)


def bias_against_spectator(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    spectator: str | None = None,
) -> Axes:
    """The mean residual in bins of a spectator; by default, the first."""
    return _plot("bias-against-spectator", result, ax, trial, spectator)


def roc(result: StudyResult, ax: Axes | None = None, *, trial: int | None = None) -> Axes:
    """The ROC curve, or one for each of several classes against the rest."""
    return _plot("roc", result, ax, trial)


def efficiency(result: StudyResult, ax: Axes | None = None, *, trial: int | None = None) -> Axes:
    """Signal efficiency against the bad fraction, with the chosen cut."""
    return _plot("efficiency", result, ax, trial)


def scores(result: StudyResult, ax: Axes | None = None, *, trial: int | None = None) -> Axes:
    """Training and test scores overlaid."""
    return _plot("scores", result, ax, trial)


def confusion(result: StudyResult, ax: Axes | None = None, *, trial: int | None = None) -> Axes:
    """For several classes, the likeliest one against the true one."""
    return _plot("confusion", result, ax, trial)


def merit(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    range: int | None = None,
) -> Axes:
    """The figure of merit against the cut: for all events, or for one of `model.ranges`, from 0."""
    return _plot("merit", result, ax, trial, range)


def efficiency_against_spectator(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    spectator: str | None = None,
) -> Axes:
    """Each class's efficiency at several cuts, in bins of a spectator; by default, the first."""
    return _plot("efficiency-against-spectator", result, ax, trial, spectator)


def ranking(result: StudyResult, ax: Axes | None = None, *, trial: int | None = None) -> Axes:
    """The features with the largest share of the fit's improvement."""
    return _plot("ranking", result, ax, trial)


def tree(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    number: int | None = None,
) -> Axes:
    """The top of the first tree. Each range and class has its own, counted by `number` from 0."""
    return _plot("tree", result, ax, trial, number)


def validation_curve(
    result: StudyResult, ax: Axes | None = None, *, trial: int | None = None
) -> Axes:
    """The loss on validation events after each round of training."""
    return _plot("validation-curve", result, ax, trial)


def influence(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    features: str | Sequence[str] = (),
) -> Axes:
    """SHAP values, or else permutation importance; by default, of the 15 inputs that lead."""
    return _explain("influence", result, ax, trial, features)


def inputs(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    features: str | Sequence[str] = (),
) -> Axes:
    """Each input by class, or against the target; by default, the 12 most influential."""
    return _explain("inputs", result, ax, trial, features)


def correlations(
    result: StudyResult,
    ax: Axes | None = None,
    *,
    trial: int | None = None,
    features: str | Sequence[str] = (),
    class_name: str | None = None,
) -> Axes:
    """Rank correlations of inputs and targets, or of the inputs within a class."""
    return _explain("correlations", result, ax, trial, features, class_name)


def objective(result: StudyResult, ax: Axes | None = None) -> Axes:
    """The validation objective against each searched setting."""
    return _plot("objective", result, ax)


def compare(
    result: StudyResult | Sequence[StudyResult],
    ax: Axes | None = None,
    *,
    target: str | None = None,
) -> Axes:
    """The resolution or ROC curve of each condition, or of each study in a list."""
    if isinstance(result, list | tuple):
        return plot_on(ax, find_overlay(list(map(_round_of, result)), target))
    return plot_on(ax, find_drawing(_round_of(result), "compare", None, target))


def greedy(result: StudyResult, ax: Axes | None = None, *, condition: str | None = None) -> Axes:
    """The score after each added feature; by default, for the champion's condition."""
    return _plot("greedy", result, ax, about=condition)


def history(result: StudyResult, ax: Axes | None = None) -> Axes:
    """The trials in order, and the best so far."""
    return _plot("history", result, ax)


def importance(result: StudyResult, ax: Axes | None = None) -> Axes:
    """How much each searched setting matters."""
    return _plot("importance", result, ax)


def _plot(
    kind: str,
    result: StudyResult,
    ax: Axes | None,
    trial: int | None = None,
    about: str | int | None = None,
) -> Axes:
    return plot_on(ax, find_drawing(_round_of(result), kind, trial, about))


def _explain(
    kind: str,
    result: StudyResult,
    ax: Axes | None,
    trial: int | None,
    features: str | Sequence[str],
    about: str | None = None,
) -> Axes:
    from junoopt.study.explanations import explanation

    round_result, found = _round_of(result), None
    if chosen := chosen_trial(round_result, trial):
        found = explanation(round_result, chosen, result._plan)
    names = [features] if isinstance(features, str) else list(features)
    return plot_on(ax, find_drawing(round_result, kind, trial, about, found and found.only(names)))


def _round_of(result: object) -> RoundResult:
    round_result = getattr(result, "round_result", None)
    if not isinstance(round_result, RoundResult):
        raise InputError(
            f"result: should come from junoopt.run or junoopt.load_study, not be a "
            f"{type(result).__name__}."
        )
    return round_result
