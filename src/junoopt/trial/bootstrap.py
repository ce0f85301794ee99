"""The objective on resampled validation events, the same resamples for every trial."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

RESAMPLES = 100


def resampled_scores(
    score: Callable[[np.ndarray], float], weight: np.ndarray, scored: np.ndarray
) -> list[float | None]:
    """`score` takes weights for the `scored` events: those that have a prediction."""
    counts = _poisson_counts(len(weight))
    if not scored.all():
        weight, counts = weight[scored], counts[:, scored]
    with np.errstate(all="ignore"):
        scores = np.array([score(weight * row) for row in counts], dtype=float)
    return [value if np.isfinite(value) else None for value in scores.tolist()]


@lru_cache(maxsize=1)
def _poisson_counts(events: int) -> np.ndarray:
    """How often each event is drawn into each resample."""
    random = np.random.default_rng(0)
    counts = np.empty((RESAMPLES, events), np.uint8)
    for row in counts:
        row[:] = random.poisson(size=events)
    return counts
