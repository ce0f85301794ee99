"""Scores of a regression. Resolution, bias, `mape` and `a_tilde` are in percent."""

from collections.abc import Callable
from dataclasses import asdict, fields
from math import isfinite, nan, sqrt
from typing import Any

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.juno.constants import REPORTED_ENERGIES
from junoopt.metrics import regression_curves
from junoopt.metrics.energies import EnergyGroups
from junoopt.metrics.gaussian import Gaussians
from junoopt.metrics.resolution import FEWEST_POINTS, ResolutionCurve, fit_resolution
from junoopt.records import Assessment
from junoopt.spec import JunoData, Study, Yields

Scorer = Callable[[np.ndarray], float]
MEAN_ERRORS = ("rmse", "mae", "mape")
END_MARGIN = 1.1
"""Validation ã leaves out true values within this factor of either end, as the paper does."""


def scorer(
    objective: str, target: np.ndarray, prediction: np.ndarray, yields: Yields | None = None
) -> Scorer:
    """The validation score as a function of the event weights; NaN where it is undefined.

    Events with no prediction are left out.
    """
    is_known = np.isfinite(prediction)
    if not is_known.any():
        return lambda weight: nan
    if not is_known.all():
        score = scorer(objective, target[is_known], prediction[is_known])
        return lambda weight: score(weight[is_known])
    if objective == "a_tilde":
        return _a_tilde_scorer(target, prediction)
    loss = np.abs(prediction - target)
    if objective == "rmse":
        return lambda weight: sqrt(_mean(loss * loss, weight))
    if objective == "mape":
        loss = 100 * loss / np.where(target == 0, nan, np.abs(target))
    return lambda weight: _mean(loss, weight)


def assess(
    study: Study, samples: dict[str, Sample], predictions: dict[str, np.ndarray]
) -> Assessment:
    result = Assessment({}, {})
    scored = {}
    for role, scores in (("validation", result.validation), ("test", result.test)):
        sample, prediction = samples[role], predictions[role]
        is_known = np.isfinite(prediction)
        if missing := int((~is_known).sum()):
            result.notes.append(f"{missing:,} {role} events have no prediction and are not scored.")
            sample, prediction = sample.take(is_known), prediction[is_known]
        for name in MEAN_ERRORS:
            scores[name] = _number(scorer(name, sample.target, prediction)(sample.weight))
        if not sample.target.all():
            result.notes.append(f"The {role} mape is undefined, as some true values are zero.")
        scores["a_tilde"] = None
        scored[role] = sample, prediction
    is_juno_energy = isinstance(study.data, JunoData) and study.data.target == "true_energy"
    has_a_tilde = is_juno_energy or study.objective == "a_tilde"
    if has_a_tilde:
        sample, prediction = scored["validation"]
        a_tilde = scorer("a_tilde", sample.target, prediction)(sample.weight)
        result.validation["a_tilde"] = _number(a_tilde)
        result.test |= dict.fromkeys(field.name for field in fields(ResolutionCurve))
        if study.objective == "a_tilde" and not isfinite(a_tilde):
            result.notes.append("The validation a_tilde failed: too few energy bins were fitted.")
    sample, prediction = scored["test"]
    if sample.weight.any():
        _add_energies(result, sample, prediction, has_a_tilde)
    return result


def _add_energies(
    result: Assessment, test: Sample, prediction: np.ndarray, has_a_tilde: bool
) -> None:
    groups = EnergyGroups(test.target, prediction)
    fits = groups.fit(test.weight)
    result.per_energy = _rows(groups, fits)
    for failure in dict.fromkeys(filter(None, fits.failure)):
        where = [f"{row['energy']:g}" for row in result.per_energy if row.get("failure") == failure]
        result.notes.append(f"The Gaussian fit failed at {', '.join(where)}: {failure}.")
    if has_a_tilde:
        energies = groups.energies()
        used = _points_to_fit(energies, groups.is_binned)
        if curve := fit_resolution(energies[used], fits.sigma[used], fits.sigma_error[used]):
            result.test |= asdict(curve)
        else:
            result.notes.append(f"The a, b, c fit failed: it needs {FEWEST_POINTS} test energies.")
    result.curves = {
        "residuals": regression_curves.residual_histograms(groups, fits, test.weight),
        "predicted_against_true": regression_curves.predicted_against_true(test.target, prediction),
    }
    if (radius := test.inputs.get("true_r")) is not None and (
        bias := regression_curves.bias_against_radius(radius, test.target, prediction, test.weight)
    ):
        result.curves["bias_against_radius"] = bias


def _rows(groups: EnergyGroups, fits: Gaussians) -> list[dict[str, Any]]:
    upper_edges = [*groups.lower_edges[1:], groups.target.max()]
    rows = []
    for index, energy in enumerate(groups.energies().tolist()):
        row: dict[str, Any] = {
            "energy": energy,
            "resolution": _number(fits.sigma[index]),
            "resolution_error": _number(fits.sigma_error[index]),
            "bias": _number(fits.mean[index]),
            "bias_error": _number(fits.mean_error[index]),
            "events": int(groups.residuals.sizes[index]),
        }
        if groups.is_binned:
            row |= {"low": float(groups.lower_edges[index]), "high": float(upper_edges[index])}
        if fits.failure[index]:
            row["failure"] = fits.failure[index]
        rows.append(row)
    return rows


def _points_to_fit(energies: np.ndarray, is_binned: bool) -> np.ndarray | slice:
    is_reported = np.isclose(energies[:, None], REPORTED_ENERGIES, rtol=1e-4)
    if not is_binned and is_reported.any(axis=0).all():
        return np.nonzero(is_reported)[0]
    # Predictions may pile up at the ends of the range, which makes the end bins falsely narrow.
    return slice(1, -1) if len(energies) >= FEWEST_POINTS + 2 else slice(None)


def _a_tilde_scorer(target: np.ndarray, prediction: np.ndarray) -> Scorer:
    inner = (target > max(target.min(), 0) * END_MARGIN) & (target < target.max() / END_MARGIN)
    if not inner.any():
        return lambda weight: nan
    groups = EnergyGroups(target[inner], prediction[inner])
    # The variance goes mostly as 1/E, so a bin stands at its harmonic mean.
    energies = groups.residuals.sizes / np.bincount(groups.group, 1 / groups.target)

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


def _mean(loss: np.ndarray, weight: np.ndarray) -> float:
    """Signed weights can make either sum negative, and such a mean says nothing."""
    total, summed = weight.sum(), (loss * weight).sum()
    return float(summed / total) if total > 0 and summed >= 0 else nan


def _number(value: float) -> float | None:
    return float(value) if isfinite(value) else None
