"""Scores on resampled events, the same resamples for every trial."""

from collections.abc import Iterator

import numpy as np

from junoopt.metrics.metric import Scorer
from junoopt.metrics.weighted import BLOCKS, MOST_RESAMPLES, number, poisson_counts

FEWEST_RESAMPLES = 25
MOST_RESAMPLED_EVENTS = 10_000_000


def resampled_scores(
    score: Scorer, weight: np.ndarray, group: np.ndarray, most: int = MOST_RESAMPLES
) -> list[float | None]:
    """`group` is `Sample.group_numbers`: the events of one group are drawn together."""
    weights = resampled_weights(weight, group, min(most, resamples_for(len(weight))))
    with np.errstate(all="ignore"):
        return [number(score(each)) for each in weights]


def resamples_for(events: int) -> int:
    return min(max(FEWEST_RESAMPLES, MOST_RESAMPLED_EVENTS // events), MOST_RESAMPLES)


def resampled_weights(weight: np.ndarray, group: np.ndarray, count: int) -> Iterator[np.ndarray]:
    block = group % BLOCKS
    return (weight * counts[block] for counts in poisson_counts()[:count])
