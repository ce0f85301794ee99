"""Efficiency against a spectator: does a cut on the score change the spectator's shape?"""

from typing import NamedTuple

import numpy as np

from junoopt.metrics.curves import Efficiencies
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import (
    BLOCKS,
    bin_means,
    bin_numbers,
    effective_events,
    quantiles,
    rounded,
)

BACKGROUND_KEPT = (0.5, 0.2, 0.05, 0.01)
MOST_BINS = 10
EVENTS_PER_BIN = 50
FEWEST_EVENTS = 20
"""A cut is judged only with this many effective events on each side."""
UNLIKELY = 1e-3
HARMLESS_DEPARTURE = 0.05


class Departure(NamedTuple):
    size: float
    """The RMS of efficiency / its mean - 1 over the events kept, less what chance would give."""
    probability: float

    @property
    def sculpts(self) -> bool:
        return self.probability < UNLIKELY and self.size > HARMLESS_DEPARTURE


class BackgroundCuts:
    """Ever tighter cuts on the signal's score. Each keeps one share of every range's background."""

    def __init__(self, events: Scored, backgrounds: list[int]) -> None:
        self.events = events
        score, is_background = events.score_of(events.signal), np.isin(events.target, backgrounds)
        enough = FEWEST_EVENTS / max(effective_events(events.weight[is_background]), 1)
        kept = np.array([share for share in BACKGROUND_KEPT if share >= enough])
        cuts = np.full((events.range_number.max() + 1, len(kept)), np.inf)
        for number in np.unique(events.range_number[is_background]):
            rows = is_background & (events.range_number == number)
            own = score[rows]
            # A score of few values may have no cut that keeps so little; then it keeps its highest.
            second_highest = own.max(where=own < own.max(), initial=own.min())
            lost = np.minimum(quantiles(own, events.weight[rows], 1 - kept), second_highest)
            cuts[number] = np.nextafter(lost, np.inf)
        passes = score >= cuts[events.range_number].T
        counts = passes[:, is_background].sum(axis=1)
        is_new = (np.diff(counts, prepend=-1) != 0) & (counts > 0)
        self.passes = passes[is_new]
        self.cuts = cuts[0, is_new].tolist() if len(cuts) == 1 else [None] * len(self.passes)
        self.kept = _efficiencies(self.passes[:, is_background], events.weight[is_background])

    def against(
        self, spectator: np.ndarray, place: int
    ) -> tuple[Efficiencies, Departure | None] | None:
        """For the class at `place`. None if it has too few events, or too few values."""
        rows = np.flatnonzero((self.events.target == place) & np.isfinite(spectator))
        values, weight = spectator[rows], self.events.weight[rows]
        events = effective_events(weight)
        if events < 2 * FEWEST_EVENTS or not self.cuts:
            return None
        bins = int(np.clip(events // EVENTS_PER_BIN, 2, MOST_BINS))
        edges = _edges(values, weight, bins)
        place_of = bin_numbers(edges, values)
        if len(edges) < 2 or np.bincount(place_of, weight).min() <= 0:
            return None
        table = _Table(self.events.group[rows] % BLOCKS, place_of, self.passes[:, rows], weight)
        highest = np.full(len(edges), -np.inf)
        np.maximum.at(highest, place_of, values)
        curve = Efficiencies(
            low=edges.tolist(),
            high=highest.tolist(),
            value=bin_means(place_of, values, weight).tolist(),
            cuts=self.cuts,
            background_efficiency=rounded(self.kept),
            mean=rounded(table.mean),
            efficiency=[rounded(row) for row in table.efficiency.T],
            error=[rounded(row) for row in np.sqrt(table.variance).T],
        )
        is_judged = events * np.minimum(table.mean, 1 - table.mean) >= FEWEST_EVENTS / 2
        return curve, table.departure(is_judged) if is_judged.any() else None


def _efficiencies(passes: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return (passes * weight).sum(axis=1) / (weight.sum() or 1)


def _edges(values: np.ndarray, weight: np.ndarray, bins: int) -> np.ndarray:
    """The lower edges of bins of equal weight, with one at the gap between two sidebands."""
    edges = quantiles(values, weight, np.arange(bins) / bins)
    distinct = np.unique(values)
    if len(distinct) <= bins:
        return distinct
    edges[0] = distinct[0]
    low, high = quantiles(values, weight, [0.05, 0.95])
    inner = distinct[(distinct >= low) & (distinct <= high)]
    gaps = np.diff(inner)
    if len(gaps) and gaps.max() > np.median(np.diff(edges)) / 2:
        after_gap = inner[1 + gaps.argmax()]
        # The edge that moves is the nearest by weight, so that no bin is left almost empty.
        below = np.average(values < after_gap, weights=np.abs(weight))
        edges[np.clip(round(below * bins), 1, bins - 1)] = after_gap
    return np.unique(edges)


class _Table:
    """Summed weights by block of groups, bin, and number of cuts passed."""

    def __init__(
        self, block: np.ndarray, place: np.ndarray, passes: np.ndarray, weight: np.ndarray
    ) -> None:
        shape = block.max() + 1, place.max() + 1, len(passes) + 1
        cell = np.ravel_multi_index((block, place, passes.sum(axis=0)), shape)
        share = weight / weight.sum()
        self.sums = np.bincount(cell, share, np.prod(shape)).reshape(shape)
        self.squares = np.bincount(cell, share**2, np.prod(shape)).reshape(shape).sum(axis=0)
        at_least = self.sums[..., ::-1].cumsum(axis=2)[..., ::-1]
        whole, kept = at_least[..., :1], at_least[..., 1:]
        self.bin_shares = whole.sum(axis=0)
        self.efficiency = kept.sum(axis=0) / self.bin_shares
        self.variance = ((kept - whole * self.efficiency) ** 2).sum(axis=0) / self.bin_shares**2
        self.mean = kept.sum(axis=(0, 1))

    def departure(self, is_judged: np.ndarray) -> Departure:
        shares = self.bin_shares
        excess = (self.efficiency - self.mean) ** 2 - self.variance * (1 - shares)
        mean = self.mean[is_judged]
        square = ((shares * excess).sum(axis=0)[is_judged] / mean).sum() / mean.sum()
        return Departure(float(np.sqrt(max(square, 0))), self._probability(is_judged))

    def _probability(self, is_judged: np.ndarray) -> float:
        """Pearson's test that bin and score are independent, with the second-order correction for
        weights and groups of Rao and Scott, Ann. Statist. 12 (1984) 46.
        """
        from scipy.special import chdtrc

        starts = np.r_[0, 1 + np.flatnonzero(is_judged)]
        sums = np.add.reduceat(self.sums, starts, axis=2)
        squares = np.add.reduceat(self.squares, starts, axis=1)
        by_bin, by_score = (
            _contrasts(sums.sum(axis=(0, other + 1)), squares.sum(axis=other)) for other in (1, 0)
        )
        terms = (by_bin.T @ sums @ by_score).reshape(len(sums), -1)
        own = (terms**2).sum(axis=1)
        # The statistic's mean is the blocks' own squares, and its spread comes from their pairs.
        half_variance = ((terms.T @ terms) ** 2).sum() - (own**2).sum()
        if not half_variance > 0:
            return 1.0
        scale = half_variance / own.sum()
        return float(chdtrc(own.sum() / scale, (terms.sum(axis=0) ** 2).sum() / scale))


def _contrasts(shares: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Row i: how an event of category i differs from the mean event, in standard errors."""
    return (np.eye(len(shares)) - shares) / np.sqrt(np.where(squares > 0, squares, np.inf))
