"""The compact histograms from which a regression's figures are drawn."""

import numpy as np

from junoopt.metrics.curves import Map, Profile, ResidualHistogram
from junoopt.metrics.energies import EnergyGroups
from junoopt.metrics.gaussian import Gaussians
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import BLOCKS, bin_edges, bin_means, bin_numbers, rounded

RESIDUAL_BINS = 40
RESIDUAL_SIGMAS = 5
MAP_BINS = 40


def residual_histograms(groups: EnergyGroups, fits: Gaussians) -> list[ResidualHistogram]:
    residuals = groups.residuals
    weights = groups.events.weight[residuals.order]
    histograms = []
    for index, energy in enumerate(groups.energies()):
        if fits.failure[index]:
            continue
        rows = slice(residuals.starts[index], residuals.starts[index] + residuals.sizes[index])
        mean, sigma = float(fits.mean[index]), float(fits.sigma[index])
        low, high = mean - RESIDUAL_SIGMAS * sigma, mean + RESIDUAL_SIGMAS * sigma
        place = _even_bins(residuals.values[rows], low, high, RESIDUAL_BINS)
        weight = weights[rows]
        counts = np.bincount(place, weight, RESIDUAL_BINS + 2) * (weight.sum() / (weight**2).sum())
        histograms.append(
            ResidualHistogram(
                energy=energy,
                low=low,
                high=high,
                counts=counts[1:-1].round(2).tolist(),
                mean=mean,
                sigma=sigma,
                total=float(counts.sum()),
            )
        )
    return histograms


def predicted_against_true(events: Scored) -> Map:
    true, predicted = events.true_and_predicted
    low, high = float(true.min()), float(true.max())
    is_log = low > 0 and high > 30 * low
    if is_log:
        true, predicted = np.log(true), np.log(np.maximum(predicted, low / 1e3))
        low, high = np.log([low, high])
    margin = 0.05 * ((high - low) or abs(high) or 1)
    low, high = low - margin, high + margin
    side = MAP_BINS + 2
    row, column = (_even_bins(values, low, high, MAP_BINS) for values in (true, predicted))
    weight = events.weight / np.abs(events.weight).mean()
    counts = np.bincount(row * side + column, weight, side**2).reshape(side, side)
    edges = np.linspace(low, high, MAP_BINS + 1)
    return {
        "edges": (np.exp(edges) if is_log else edges).tolist(),
        "log": is_log,
        "counts": counts[1:-1, 1:-1].tolist(),
    }


def bias_against(spectator: np.ndarray, events: Scored) -> Profile | None:
    is_known = np.isfinite(spectator)
    if events.quantity.is_relative:
        is_known &= events.true_and_predicted[0] > 0
    if not is_known.any():
        return None
    spectator, weight = spectator[is_known], events.weight[is_known]
    residuals = events.residuals[is_known]
    place = bin_numbers(bin_edges(spectator, weight), spectator)
    total = np.bincount(place, weight)
    is_filled = total > 0
    share = weight / np.where(is_filled, total, np.inf)[place]
    bias = np.bincount(place, share * residuals)
    cell = place * BLOCKS + events.group[is_known] % BLOCKS
    pulls = np.bincount(cell, share * (residuals - bias[place]), len(bias) * BLOCKS)
    return {
        "value": bin_means(place, spectator, weight)[is_filled].tolist(),
        "bias": rounded(bias[is_filled]),
        "bias_error": rounded(np.linalg.norm(pulls.reshape(-1, BLOCKS), axis=1)[is_filled]),
    }


def _even_bins(values: np.ndarray, low: float, high: float, bins: int) -> np.ndarray:
    """From 1 to `bins`, with 0 below the range and `bins + 1` above it."""
    return np.clip((values - low) * (bins / (high - low)) + 1, 0, bins + 1).astype(np.intp)
