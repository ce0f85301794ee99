"""JUNO's effective resolution ã, in percent, and what else is assessed on its events."""

from dataclasses import asdict, fields
from math import nan
from typing import Any

import numpy as np

from junoopt.juno.constants import REPORTED_ENERGIES
from junoopt.juno.metrics.positions import against_position
from junoopt.juno.metrics.resolution import FEWEST_POINTS, ResolutionCurve, fit_resolution
from junoopt.juno.metrics.vertex import assess_vertex, leave_to_the_vertex
from junoopt.juno.settings import COORDINATES
from junoopt.metrics.energies import EnergyGroups
from junoopt.metrics.gaussian import Gaussians
from junoopt.metrics.metric import Scorer
from junoopt.metrics.regression import error_metric
from junoopt.metrics.regression_curves import bias_against
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import number
from junoopt.spec import Study
from junoopt.tasks.task import Assessment

END_MARGIN = 1.1
"""Validation ã leaves out true values within this factor of either end, as the paper does."""


def assess_detector(study: Study, events: dict[str, Scored], result: Assessment) -> None:
    """For a regression on JUNO's events: how it fares across the detector, and an energy's ã."""
    test = events["test"]
    if test.classes:
        return
    if len(test.each_target()) == len(study.data.targets):  # not just one of several
        assess_vertex(study.data.targets, test, result)
    if test.target.ndim > 1:
        return
    if test.quantity.name.lower() in COORDINATES[:3]:
        return leave_to_the_vertex(result)
    if test.quantity.name == "true_energy":
        result.curves["target"]["unit"] = "MeV"
        if study.metric.name != A_TILDE.name:
            result.validation[A_TILDE.name] = number(A_TILDE.score(events["validation"]))
            _fit_test_events(result)
    if "true_r" in test.spectators and (bias := bias_against(test.spectators["true_r"], test)):
        result.curves["bias_against_radius"] = {
            "radius": bias["value"],
            "bias": bias["bias"],
            "bias_error": bias["bias_error"],
        }
    if len(test) and {"true_r", "true_z"} <= test.spectators.keys():
        is_energy = test.quantity.name == "true_energy"
        if is_energy and 2 * len(inner := _away_from_ends(test)) > len(test):
            test = test.take(inner)
        result.curves["against_position"] = against_position(test, by_value=is_energy)


def _assess_objective(study: Study, events: dict[str, Scored], result: Assessment) -> None:
    if result.validation[A_TILDE.name] is None:
        result.notes.append("The validation a_tilde failed: too few energy bins were fitted.")
    _fit_test_events(result)


def _fit_test_events(result: Assessment) -> None:
    if curve := fit_resolution(*fitted_rows(result.per_energy).T):
        result.test |= asdict(curve)
    else:
        result.test |= dict.fromkeys(field.name for field in fields(ResolutionCurve))
        result.notes.append(f"The a, b, c fit failed: it needs {FEWEST_POINTS} test energies.")


def fitted_rows(per_energy: list[dict[str, Any]]) -> np.ndarray:
    """The energy, the resolution and its error, of each point that the a, b, c fit uses."""
    keys = ("energy", "resolution", "resolution_error")
    table = np.array([[row[key] for key in keys] for row in per_energy], float).reshape(-1, 3)
    return table[_points_to_fit(table[:, 0], any("low" in row for row in per_energy))]


def _points_to_fit(energies: np.ndarray, is_binned: bool) -> np.ndarray | slice:
    is_reported = np.isclose(energies[:, None], REPORTED_ENERGIES, rtol=1e-4)
    if not is_binned and is_reported.any(axis=0).all():
        return np.nonzero(is_reported)[0]
    # Predictions may pile up at the ends of the range, which makes the end bins falsely narrow.
    return slice(1, -1) if len(energies) >= FEWEST_POINTS + 2 else slice(None)


def _away_from_ends(events: Scored) -> np.ndarray:
    true = events.true_and_predicted[0]
    return np.flatnonzero((true > true.min() * END_MARGIN) & (true < true.max() / END_MARGIN))


def _scorer(events: Scored) -> Scorer:
    inner = _away_from_ends(events)
    if not len(inner) or not events.quantity.is_relative:
        return lambda weight: nan
    groups = EnergyGroups(events.take(inner))
    # The variance goes mostly as 1/E, so a bin stands at its harmonic mean.
    energies = 1 / groups.means(1 / groups.true)

    def score(weight: np.ndarray) -> float:
        fits = groups.fit(weight[inner])
        # With the bias in it, shrinking or flattening the predictions cannot lower the score.
        width = np.hypot(fits.sigma, fits.mean)
        # Errors follow a first curve, not the points, lest one narrow bin outweigh the rest.
        first = fit_resolution(energies, width, np.ones_like(width))
        if first is None:
            return nan
        curve = fit_resolution(energies, width, first.at(energies) * fits.sigma_error / fits.sigma)
        return curve.a_tilde if curve else nan

    return score


def _of_resolutions(energies: np.ndarray, fits: Gaussians, is_binned: bool) -> float:
    used = _points_to_fit(energies, is_binned)
    curve = fit_resolution(energies[used], fits.sigma[used], fits.sigma_error[used])
    return curve.a_tilde if curve else nan


A_TILDE = error_metric(
    "a_tilde",
    _scorer,
    label="ã",
    unit="%",
    is_relative=True,
    assessment=_assess_objective,
    of_resolutions=_of_resolutions,
)
