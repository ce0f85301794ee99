"""The ROC curve of weighted events, and the figures that are read from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

FEWEST_BACKGROUND_EVENTS = 10
"""A figure of merit never rests on fewer (effective) background events than this."""


@dataclass(frozen=True)
class Roc:
    """Point i keeps the i highest distinct scores, so the curve runs from (0, 0) to (1, 1)."""

    scores: np.ndarray
    """Distinct and falling."""
    signal: np.ndarray
    """The share of the signal's weight that each point keeps."""
    background: np.ndarray
    signal_total: float
    background_total: float

    def area(self) -> float:
        return float(np.diff(self.background) @ (self.signal[1:] + self.signal[:-1]) / 2)

    def efficiency_at(self, background: float) -> float:
        """Interpolated where the curve first passes it; negative weights can turn a curve back."""
        after = int(np.argmax(self.background > background))
        around = slice(after - 1, after + 1)
        return float(np.interp(background, self.background[around], self.signal[around]))

    def cut_at(self, point: int) -> float:
        """Midway between the last score kept and the first one lost."""
        around = self.scores[point - 1 : point + 1]
        middle = around.mean()
        return float(middle if middle > around[-1] else around[0])

    def point_of(self, cut: float) -> int:
        return int(np.count_nonzero(self.scores >= cut))

    def points_to_draw(self) -> np.ndarray:
        """About 250: even steps along the curve, and finer ones where little is kept or lost."""
        signal, background = map(np.maximum.accumulate, (self.signal, self.background))
        little = np.geomspace(1e-5, 0.1, 49)
        points = np.concatenate(
            [
                np.searchsorted(signal + background, np.linspace(0, 2, 161)),
                np.searchsorted(background, little),
                np.searchsorted(signal, 1 - little),
            ]
        )
        return np.union1d(points.clip(1, len(self.scores)), [len(self.scores)])


class SortedScores:
    """Events sorted once, so that each set of weights costs one pass."""

    def __init__(self, is_signal: np.ndarray, score: np.ndarray) -> None:
        negated, rank = np.unique(-score, return_inverse=True)
        self._scores = -negated
        self._slot = rank + 1 + np.where(is_signal, len(negated) + 1, 0)

    def _kept(self, weight: np.ndarray) -> np.ndarray:
        """Background and signal weight kept at each point."""
        sums = np.bincount(self._slot, weight, minlength=2 * (len(self._scores) + 1))
        return sums.reshape(2, -1).cumsum(axis=1)

    def roc(self, weight: np.ndarray) -> Roc | None:
        """None unless both classes have a positive total weight."""
        background, signal = self._kept(weight)
        if signal[-1] <= 0 or background[-1] <= 0:
            return None
        totals = float(signal[-1]), float(background[-1])
        return Roc(self._scores, signal / totals[0], background / totals[1], *totals)

    def cautious_background(self, roc: Roc, weight: np.ndarray) -> np.ndarray:
        """Background efficiency, raised wherever too few events are left to measure it.

        An event counts at the typical weight of those that pass or nearly pass. So a heavy one
        just below the cut is allowed for, and a heavy sample that is rejected outright is not.
        """
        size = np.abs(weight) / roc.background_total
        sizes, squares = (self._kept(each)[0][self._looser] for each in (size, size**2))
        one_event = np.divide(squares, sizes, out=np.ones(len(sizes)), where=sizes > 0)
        return np.maximum(roc.background, np.minimum(FEWEST_BACKGROUND_EVENTS * one_event, 1))

    @cached_property
    def _looser(self) -> np.ndarray:
        """For each point, one that keeps a few more background events."""
        counts = self._kept(np.ones(len(self._slot)))[0]
        wanted = counts + FEWEST_BACKGROUND_EVENTS
        return np.minimum(np.searchsorted(counts, wanted), len(counts) - 1)
