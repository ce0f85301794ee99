"""Resolution and bias across the detector."""

import numpy as np

from junoopt.metrics.curves import Band
from junoopt.metrics.gaussian import GroupedValues
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import bin_means, bin_numbers, number, rounded

MOST_BANDS, MOST_BINS = 3, 12
EVENTS_PER_FIT = 100


def against_position(events: Scored, by_value: bool) -> dict[str, list[Band]]:
    """Against the true radius in metres and θ in degrees; if `by_value`, in bands of the target."""
    radius, z = events.spectators["true_r"], events.spectators["true_z"]
    with np.errstate(invalid="ignore"):
        coordinates = {"radius": radius, "theta": np.degrees(np.arccos(z / radius))}
    found = {name: _bands(events, values, by_value) for name, values in coordinates.items()}
    return {name: bands for name, bands in found.items() if bands}


def _bands(events: Scored, coordinate: np.ndarray, by_value: bool) -> list[Band]:
    known = np.flatnonzero(np.isfinite(coordinate))
    if (fits := len(known) // EVENTS_PER_FIT) < 2:
        return []
    true, coordinate = events.true_and_predicted[0][known], coordinate[known]
    weight = events.weight[known]
    band = _equal_bins(true, min(MOST_BANDS, fits // 4) if by_value else 1)
    place = _equal_bins(coordinate, min(MOST_BINS, fits // (band.max() + 1)))
    cells, cell = np.unique(band * MOST_BINS + place, return_inverse=True)
    fit = GroupedValues(events.residuals[known], cell, weight, events.group[known]).fit(weight)
    centres, bands = bin_means(cell, coordinate, weight), []
    for each in range(band.max() + 1):
        own, inside = cells // MOST_BINS == each, true[band == each]
        low, high = rounded(np.array([inside.min(), inside.max()]))
        bands.append(
            Band(
                low=low,
                high=high,
                value=rounded(centres[own]),
                resolution=list(map(number, fit.sigma[own])),
                resolution_error=list(map(number, fit.sigma_error[own])),
                bias=list(map(number, fit.mean[own])),
                bias_error=list(map(number, fit.mean_error[own])),
            )
        )
    return bands


def _equal_bins(values: np.ndarray, bins: int) -> np.ndarray:
    places = np.arange(max(bins, 1)) * len(values) // max(bins, 1)
    return bin_numbers(np.unique(np.sort(values)[places]), values)
