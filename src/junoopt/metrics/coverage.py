"""How often the truth lies between a model's quantiles."""

import numpy as np

from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import number, ranks
from junoopt.records import Coverage, Covered

QUARTERS = 4


def coverages(events: Scored) -> list[Coverage]:
    """Quantiles pair up from the outside in. One that is left over stands for all below it."""
    shares = list(events.quantiles)
    pairs = zip(shares[: (len(shares) + 1) // 2], reversed(shares), strict=False)
    return [_coverage(events, None if low == high else low, high) for low, high in pairs]


def _coverage(events: Scored, low: float | None, high: float) -> Coverage:
    upper = events.quantiles[high]
    lower = events.prediction if low is None else events.quantiles[low]
    is_inside = (events.target <= upper) & ((events.target >= lower) | (low is None))

    def in_quarters(values: np.ndarray) -> list[Covered]:
        quarter = (QUARTERS * ranks(values, events.weight)).astype(int).clip(max=QUARTERS - 1)
        return [_covered(is_inside, events, quarter == each) for each in range(QUARTERS)]

    return Coverage(
        low=low,
        high=high,
        expected=round(high - (low or 0), 12),
        all=_covered(is_inside, events, np.ones(len(events), bool)),
        by_true=in_quarters(events.target),
        by_predicted=in_quarters(events.prediction),
        by_width=in_quarters(np.abs(upper - lower)),
    )


def _covered(is_inside: np.ndarray, events: Scored, rows: np.ndarray) -> Covered:
    weight, is_inside = events.weight[rows], is_inside[rows]
    if not (total := weight.sum()) > 0:
        return Covered(share=None, error=None)
    share = weight[is_inside].sum() / total
    pulls = np.bincount(events.group[rows], weight / total * (is_inside - share))
    return Covered(share=number(share), error=number(np.sqrt((pulls**2).sum())))
