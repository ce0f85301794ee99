"""The compact histograms from which a regression's figures are drawn."""

import numpy as np

from junoopt.metrics.curves import TAIL_SIGMAS, Map, Profile, ResidualHistogram, Tails
from junoopt.metrics.energies import EnergyGroups
from junoopt.metrics.gaussian import Gaussians
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import (
    BLOCKS,
    bin_edges,
    bin_means,
    bin_numbers,
    effective_events,
    rounded,
)

RESIDUAL_BINS = 40
RESIDUAL_SIGMAS = 5
MAP_BINS = 40
PULL_BINS, FARTHEST_PULL = 64, 8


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


def tails(groups: EnergyGroups, fits: Gaussians) -> Tails | None:
    fitted, events = np.flatnonzero(np.isfinite(fits.sigma)), groups.events
    if not len(fitted):
        return None
    rows = np.flatnonzero(np.isfinite(fits.sigma)[groups.group])
    place, weight, group = groups.group[rows], events.weight[rows], events.group[rows]
    pulls = (events.residuals[rows] - fits.mean[place]) / fits.sigma[place]

    def shares(is_far: np.ndarray, place: np.ndarray, shown: np.ndarray) -> list[list[float]]:
        """An empty tail is as uncertain as one event."""
        share, error = (each[shown] for each in _means(100.0 * is_far, place, weight, group))
        sums, squares = (np.bincount(place, each)[shown] for each in (weight, weight**2))
        return [rounded(share), rounded(np.where(share == 0, 100 * squares / sums**2, error))]

    below = shares(pulls < -TAIL_SIGMAS, place, fitted)
    above = shares(pulls > TAIL_SIGMAS, place, fitted)
    share, error = shares(np.abs(pulls) > TAIL_SIGMAS, np.zeros_like(place), np.array([0]))
    bins = _even_bins(pulls, -FARTHEST_PULL, FARTHEST_PULL, PULL_BINS).clip(1, PULL_BINS) - 1
    counts = np.bincount(bins, weight / weight.sum(), PULL_BINS) * effective_events(weight)
    return Tails(
        edges=np.linspace(-FARTHEST_PULL, FARTHEST_PULL, PULL_BINS + 1).tolist(),
        counts=rounded(counts),
        share=share[0],
        share_error=error[0],
        energy=np.array(groups.energies())[fitted].tolist(),
        below=below[0],
        below_error=below[1],
        above=above[0],
        above_error=above[1],
    )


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
    place = bin_numbers(bin_edges(spectator, weight), spectator)
    is_filled = np.bincount(place, weight) > 0
    bias, error = _means(events.residuals[is_known], place, weight, events.group[is_known])
    return {
        "value": bin_means(place, spectator, weight)[is_filled].tolist(),
        "bias": rounded(bias[is_filled]),
        "bias_error": rounded(error[is_filled]),
    }


def _means(
    values: np.ndarray, place: np.ndarray, weight: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In each bin, with their errors; 0 where the weights do not add up to more."""
    total = np.bincount(place, weight)
    share = weight / np.where(total > 0, total, np.inf)[place]
    means = np.bincount(place, share * values)
    cell = place * BLOCKS + group % BLOCKS
    pulls = np.bincount(cell, share * (values - means[place]), len(means) * BLOCKS)
    return means, np.linalg.norm(pulls.reshape(-1, BLOCKS), axis=1)


def _even_bins(values: np.ndarray, low: float, high: float, bins: int) -> np.ndarray:
    """From 1 to `bins`, with 0 below the range and `bins + 1` above it."""
    return np.clip((values - low) * (bins / (high - low)) + 1, 0, bins + 1).astype(np.intp)
