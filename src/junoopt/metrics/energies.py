"""Resolution and bias at each true energy, or in bins of it."""

from typing import Any

import numpy as np

from junoopt.metrics.gaussian import Gaussians, GroupedValues
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import bin_edges, bin_means, bin_numbers, number, rounded

MOST_ENERGIES = 50


class EnergyGroups:
    """Events grouped by true value, with their residuals."""

    def __init__(self, events: Scored) -> None:
        self.events = events
        self.true = true = events.true_and_predicted[0]
        distinct = np.unique(true)
        self.is_binned = len(distinct) > min(MOST_ENERGIES, len(true) / 2)
        self.lower_edges = bin_edges(true, events.weight) if self.is_binned else distinct
        self.group = bin_numbers(self.lower_edges, true)
        self.residuals = GroupedValues(events.residuals, self.group, events.weight, events.group)

    def means(self, values: np.ndarray) -> np.ndarray:
        return bin_means(self.group, values, self.events.weight)

    def energies(self) -> list[float]:
        return rounded(self.means(self.true))

    def fit(self, weight: np.ndarray) -> Gaussians:
        fits = self.residuals.fit(weight)
        for index in np.flatnonzero(self.events.quantity.is_relative & (self.lower_edges <= 0)):
            fits.failure[index] = "the true value is not positive"
            for values in (fits.mean, fits.mean_error, fits.sigma, fits.sigma_error):
                values[index] = np.nan
        return fits

    def rows(self, fits: Gaussians) -> list[dict[str, Any]]:
        upper_edges = [*self.lower_edges[1:], self.true.max()]
        rows = []
        for index, energy in enumerate(self.energies()):
            row: dict[str, Any] = {
                "energy": energy,
                "resolution": number(fits.sigma[index]),
                "resolution_error": number(fits.sigma_error[index]),
                "bias": number(fits.mean[index]),
                "bias_error": number(fits.mean_error[index]),
                "events": int(self.residuals.sizes[index]),
            }
            if self.is_binned:
                row |= {"low": float(self.lower_edges[index]), "high": float(upper_edges[index])}
            if fits.failure[index]:
                row["failure"] = fits.failure[index]
            rows.append(row)
        return rows
