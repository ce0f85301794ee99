"""The compact histograms from which a regression's figures are drawn."""

from typing import Any

import numpy as np

from junoopt.metrics.energies import EnergyGroups, equal_count_edges
from junoopt.metrics.gaussian import Gaussians

RESIDUAL_BINS = 40
RESIDUAL_SIGMAS = 5
MAP_BINS = 40


def residual_histograms(
    groups: EnergyGroups, fits: Gaussians, weight: np.ndarray
) -> list[dict[str, Any]]:
    """For each fitted energy, weighted counts of the residual in percent, from `low` to `high`.

    `total` includes the events outside, so that the fitted density can be scaled to the counts.
    """
    residuals = groups.residuals
    weight = weight[residuals.order] / np.abs(weight).mean()
    histograms = []
    for index, energy in enumerate(groups.energies().tolist()):
        if fits.failure[index]:
            continue
        rows = slice(residuals.starts[index], residuals.starts[index] + residuals.sizes[index])
        mean, sigma = float(fits.mean[index]), float(fits.sigma[index])
        low, high = mean - RESIDUAL_SIGMAS * sigma, mean + RESIDUAL_SIGMAS * sigma
        place = _bin_numbers(residuals.values[rows], low, high, RESIDUAL_BINS)
        counts = np.bincount(place, weight[rows], RESIDUAL_BINS + 2)
        fitted = {"mean": mean, "sigma": sigma, "total": float(counts.sum())}
        shown = {"low": low, "high": high, "counts": counts[1:-1].round(2).tolist()}
        histograms.append({"energy": energy} | shown | fitted)
    return histograms


def predicted_against_true(target: np.ndarray, prediction: np.ndarray) -> dict[str, Any]:
    """`counts[i][j]` events have their true value in bin i and their prediction in bin j."""
    low, high = float(target.min()), float(target.max())
    is_log = low > 0 and high > 30 * low
    if is_log:
        target, prediction = np.log(target), np.log(np.maximum(prediction, low / 1e3))
        low, high = np.log([low, high])
    margin = 0.05 * ((high - low) or abs(high) or 1)
    low, high = low - margin, high + margin
    side = MAP_BINS + 2
    true, predicted = (_bin_numbers(values, low, high, MAP_BINS) for values in (target, prediction))
    counts = np.bincount(true * side + predicted, minlength=side**2).reshape(side, side)
    edges = np.linspace(low, high, MAP_BINS + 1)
    return {
        "edges": (np.exp(edges) if is_log else edges).tolist(),
        "log": is_log,
        "counts": counts[1:-1, 1:-1].tolist(),
    }


def bias_against_radius(
    radius: np.ndarray, target: np.ndarray, prediction: np.ndarray, weight: np.ndarray
) -> dict[str, list[float]] | None:
    """The mean residual in percent, in shells of equal event count."""
    is_known = np.isfinite(radius) & (target > 0)
    if not is_known.any():
        return None
    radius, weight = radius[is_known], weight[is_known]
    percent = 100 * (prediction[is_known] / target[is_known] - 1)
    shell = np.searchsorted(equal_count_edges(radius), radius, side="right") - 1
    total = np.bincount(shell, weight)
    is_filled = total > 0
    share = weight / np.where(is_filled, total, np.inf)[shell]
    bias = np.bincount(shell, share * percent)
    curve = {
        "radius": np.bincount(shell, radius) / np.bincount(shell),
        "bias": bias,
        "bias_error": np.sqrt(np.bincount(shell, (share * (percent - bias[shell])) ** 2)),
    }
    return {name: values[is_filled].round(5).tolist() for name, values in curve.items()}


def _bin_numbers(values: np.ndarray, low: float, high: float, bins: int) -> np.ndarray:
    """From 1 to `bins`, with 0 below the range and `bins + 1` above it."""
    return np.clip((values - low) * (bins / (high - low)) + 1, 0, bins + 1).astype(np.intp)
