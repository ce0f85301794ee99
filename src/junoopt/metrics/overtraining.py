"""Training scores beside test scores: a model that has learned noise makes them differ."""

import numpy as np

from junoopt.metrics.scored import Scored

UNLIKELY = 1e-3
"""A class whose probability is lower counts as overtrained."""


def ks_probability(train: Scored, test: Scored, place: int) -> float | None:
    """Kolmogorov-Smirnov for one class's own score, by each sample's effective events."""
    from scipy.special import kolmogorov

    scores, shares, groups = [], [], []
    for events, sign in ((train, 1), (test, -1)):
        rows = np.flatnonzero(events.target == place)
        weight = events.weight[rows]
        if not weight.sum() > 0:
            return None
        scores.append(events.score_of(place)[rows])
        shares.append(weight * (sign / weight.sum()))
        groups.append(2 * events.group[rows] + (sign > 0))
    _, rank = np.unique(np.concatenate(scores), return_inverse=True)
    signed = np.concatenate(shares)
    distance = np.abs(np.bincount(rank, signed).cumsum()).max()
    variance = _variance(rank, signed) * _design_effect(rank, signed, np.concatenate(groups))
    return float(kolmogorov(distance / np.sqrt(variance)))


def _variance(rank: np.ndarray, weight: np.ndarray) -> float:
    """Σw², or more if the heavy events gather at one end, where the distance then varies more."""
    sizes, squares = (np.bincount(rank, each).cumsum() for each in (np.abs(weight), weight**2))
    below = sizes / sizes[-1]
    at_each_score = squares * (1 - below) ** 2 + (squares[-1] - squares) * below**2
    return max(squares[-1], 4 * at_each_score.max())


def _design_effect(rank: np.ndarray, weight: np.ndarray, group: np.ndarray) -> float:
    """How many events of a group, being alike, count as one."""
    terms = weight * (rank - np.average(rank, weights=np.abs(weight)))
    alone = (terms**2).sum()
    return max(1, (np.bincount(group, terms) ** 2).sum() / alone) if alone else 1
