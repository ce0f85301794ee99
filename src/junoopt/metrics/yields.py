"""From the weights of a sample to the events that an experiment expects."""

from dataclasses import dataclass, replace

import numpy as np

from junoopt.spec.scoring import Yields


@dataclass(frozen=True)
class ExpectedYields:
    counts: np.ndarray
    """By class and range. An unknown signal sums to 1."""
    has_signal: bool
    constants: Yields

    @classmethod
    def of(
        cls, given: Yields, classes: list[str], weights: np.ndarray, summed: list[float]
    ) -> "ExpectedYields":
        """`weights` are the scored events' by class and range. They share out a joint yield.

        `summed` stands in for a class that is not given; it is empty if the study has no weights.
        """
        shared = given.by_classes(classes)
        signal = given.signal_among(classes)
        has_signal = bool(summed) or (signal,) in shared
        for place in set(range(len(classes))).difference(*shared):
            shared[(place,)] = summed[place] if summed else 1.0
        counts = np.empty(weights.shape)
        with np.errstate(all="ignore"):
            for places, count in shared.items():
                own = weights[list(places)]
                total = own.sum(axis=0 if isinstance(count, list) else None)
                counts[list(places)] = np.multiply(count, own) / total
        return cls(counts, has_signal, given)

    def in_range(self, number: int) -> "ExpectedYields":
        is_inside = np.arange(self.counts.shape[1]) == number
        return replace(self, counts=np.where(is_inside, self.counts, 0))

    def cells(self, target: np.ndarray, range_number: np.ndarray) -> np.ndarray:
        return target.astype(np.intp) * self.counts.shape[1] + range_number

    def weights(self, cells: np.ndarray, weight: np.ndarray) -> np.ndarray | None:
        """Weights that sum to the yields; None if a yield has no events to stand for it."""
        counts = self.counts.ravel()
        with np.errstate(all="ignore"):
            factors = np.where(counts == 0, 0, counts / np.bincount(cells, weight, len(counts)))
        return weight * factors[cells] if (np.isfinite(factors) & (factors >= 0)).all() else None
