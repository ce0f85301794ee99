"""Gaussian fits to the core of many groups of residuals at once, without a histogram.

The fit minimises the density power divergence (Basu et al., Biometrika 85, 549) of power β.
At β = 1 that is a least-squares fit of a normal density to an infinitely fine histogram, as in
the JUNO paper. At β = 0 it is maximum likelihood, which needs fewer events but follows the tails.
So β rises to 1 with the number of events.
"""

from dataclasses import dataclass

import numpy as np

from junoopt.metrics.weighted import quantiles

FEWEST_EVENTS = 8
LOWEST_POWER = 0.25
EVENTS_FOR_FULL_POWER = 500
MOST_STEPS = 200
TOLERANCE = 1e-3  # of the width; the last step is still taken


@dataclass(frozen=True)
class Gaussians:
    """One entry for each group. The numbers are NaN where there is a failure."""

    mean: np.ndarray
    mean_error: np.ndarray
    sigma: np.ndarray
    sigma_error: np.ndarray
    failure: list[str | None]


class GroupedValues:
    """Values that are sorted into groups once, and can be fitted with any weights."""

    def __init__(
        self,
        values: np.ndarray,
        group: np.ndarray,
        weight: np.ndarray,
        event: np.ndarray | None = None,
    ) -> None:
        """`group` numbers each value's group from 0, and leaves no number out.

        Every fit starts from the quartiles under these weights. Errors take the values with one
        number in `event` as one draw.
        """
        self.order = np.argsort(group.astype(np.int16), kind="stable")
        self._draws = None
        if event is not None and np.bincount(event).max() > 1:
            pairs = (event * (group.max() + 1) + group)[self.order]
            self._draws = np.unique(pairs, return_inverse=True)[1]
        self.values = values[self.order]
        self.sizes = np.bincount(group)
        self.starts = np.cumsum(self.sizes) - self.sizes
        quartiles = [
            quantiles(values[rows], weight[rows], [0.25, 0.5, 0.75])
            for rows in np.split(self.order, self.starts[1:])
        ]
        low, self.median, high = np.reshape(quartiles, (-1, 3)).T
        self.width = (high - low) / 1.349

    def fit(self, weight: np.ndarray) -> Gaussians:
        with np.errstate(all="ignore"):
            weight = weight[self.order]
            total = self._sums(weight)
            share = weight / self._spread(total)
            events = np.where(total > 0, 1 / self._sums(share**2), 0)
            is_enough = events > FEWEST_EVENTS - 1e-6
            power = np.clip(events / EVENTS_FOR_FULL_POWER, LOWEST_POWER, 1)
            is_usable = is_enough & (self.width > 0)
            mean, sigma, is_settled = self._solve(share, power, is_usable)
            errors = self._errors(share, power, mean, sigma, events)
            # A width about a fitted mean is too small; this undoes that to first order.
            sigma = sigma * (1 + (0.75 + power) / events)
        failure = np.select(
            [~is_enough, ~is_usable, ~(is_settled & np.isfinite(errors).all(axis=0))],
            [
                f"fewer than {FEWEST_EVENTS} effective events",
                "most residuals are equal",
                "the fit did not converge",
            ],
            "",
        )
        found = np.where(failure == "", [mean, sigma * errors[0], sigma, sigma * errors[1]], np.nan)
        return Gaussians(*found, failure=[text or None for text in failure.tolist()])  # type: ignore[misc]

    def _solve(
        self, share: np.ndarray, power: np.ndarray, is_usable: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Fisher scoring, with steps held short so that it cannot leave the core."""
        mean, sigma, is_moving = self.median, self.width, is_usable
        exponent = self._spread(-power / 2)
        for _ in range(MOST_STEPS):
            pull = (self.values - self._spread(mean)) * self._spread(1 / sigma)
            core = share * np.exp(exponent * pull * pull)
            moment = core * pull
            shift = self._sums(moment) * (1 + power) ** 1.5
            excess = self._sums(moment * pull) - self._sums(core) + power / (1 + power) ** 1.5
            stretch = excess * (1 + power) ** 2.5 / (2 + power**2)
            shift, stretch = np.where(is_moving, np.clip([shift, stretch], -0.5, 0.5), 0)
            mean, sigma = mean + 0.9 * shift * sigma, sigma * np.exp(0.9 * stretch)
            is_moving = np.hypot(shift, stretch) > TOLERANCE
            if not is_moving.any():
                break
        return mean, sigma, ~is_moving

    def _errors(
        self,
        share: np.ndarray,
        power: np.ndarray,
        mean: np.ndarray,
        sigma: np.ndarray,
        events: np.ndarray,
    ) -> np.ndarray:
        """Errors of the mean and width, over the width: a sandwich, but no less than a normal's."""
        pull = (self.values - self._spread(mean)) / self._spread(sigma)
        square = pull * pull
        each_power = self._spread(power)
        core = np.exp(-each_power / 2 * square)
        terms = core * pull, core * (square - 1) + self._spread(power / (1 + power) ** 1.5)
        slopes = 1 - each_power * square, square * (2 - each_power * (square - 1))
        sandwich = [
            self._squares(share * term) / self._sums(share * core * slope) ** 2
            for term, slope in zip(terms, slopes, strict=True)
        ]
        width_term = 2 * (1 + power) ** 3 * (1 + 2 * power**2) / (1 + 2 * power) ** 2.5 - power**2
        normal = [
            (1 + power**2 / (1 + 2 * power)) ** 1.5,
            width_term * ((1 + power) / (2 + power**2)) ** 2,
        ]
        return np.sqrt(np.maximum(sandwich, normal / events))

    def _squares(self, values: np.ndarray) -> np.ndarray:
        """In each group, the sum of the squares of each draw's total."""
        totals = values if self._draws is None else np.bincount(self._draws, values)[self._draws]
        return self._sums(values * totals)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts)

    def _spread(self, by_group: np.ndarray) -> np.ndarray:
        return np.repeat(by_group, self.sizes)
