"""Resolution and bias at each true energy, or in bins of it."""

import numpy as np

from junoopt.metrics.gaussian import Gaussians, GroupedValues

MOST_ENERGIES = 50
MOST_BINS = 20
EVENTS_PER_BIN = 40


class EnergyGroups:
    """Events grouped by true value, with their residuals in percent of it."""

    def __init__(self, target: np.ndarray, prediction: np.ndarray) -> None:
        distinct = np.unique(target)
        self.is_binned = len(distinct) > min(MOST_ENERGIES, len(target) / 2)
        self.lower_edges = equal_count_edges(target) if self.is_binned else distinct
        self.group = np.searchsorted(self.lower_edges, target, side="right") - 1
        self.target = target
        percent = 100 * (prediction - target) / np.where(target > 0, target, np.inf)
        self.residuals = GroupedValues(percent, self.group)

    def energies(self) -> np.ndarray:
        """Each group's mean true value, to six digits, so that float32 1.022 shows as 1.022."""
        means = np.bincount(self.group, self.target) / self.residuals.sizes
        return np.array([float(f"{mean:.6g}") for mean in means])

    def fit(self, weight: np.ndarray) -> Gaussians:
        fits = self.residuals.fit(weight)
        for index in np.flatnonzero(self.lower_edges <= 0):
            fits.failure[index] = "the true value is not positive"
            for values in (fits.mean, fits.mean_error, fits.sigma, fits.sigma_error):
                values[index] = np.nan
        return fits


def equal_count_edges(values: np.ndarray) -> np.ndarray:
    """The lower edges of bins that hold about as many values each; none is empty."""
    bins = min(MOST_BINS, max(1, len(values) // EVENTS_PER_BIN))
    return np.unique(np.sort(values)[np.arange(bins) * len(values) // bins])
