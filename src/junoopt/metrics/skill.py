"""Whether predictions know anything of the truth, which a constant does not.

It goes by ranks, so that neither a steep spectrum, a wild value nor a rare class decides it.
"""

from math import hypot

import numpy as np

from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import ranks
from junoopt.records import Skill

ERRORS_ON_TEST = 2
ERRORS_ON_BOTH = 3
"""More, since validation events have chosen the model."""


def skill(validation: Scored, test: Scored) -> Skill | None:
    on_validation, on_test = _correlation(validation), _correlation(test)
    if on_validation is None or on_test is None:
        value, error = on_test or on_validation or (None, 0)
        return None if value is None else _skill(value, error, False)
    sized = [len(validation) * np.array(on_validation), len(test) * np.array(on_test)]
    values, errors = np.transpose(sized)
    return _skill(*on_test, bool(values.sum() > ERRORS_ON_BOTH * hypot(*errors)))


def _skill(value: float, error: float, is_clear_on_both: bool) -> Skill:
    beats_constant = is_clear_on_both or value > ERRORS_ON_TEST * error
    return {"correlation": value, "error": error, "beats_constant": beats_constant}


def _correlation(events: Scored) -> tuple[float, float] | None:
    """Spearman's, and its error: the bootstrap's over groups, to first order."""
    weight = events.weight
    if not weight.sum() > 0 or not np.ptp(events.target, axis=0).any():
        return None
    if not events.classes:
        parts = [
            _terms(ranks(each.target, weight), each.prediction, weight / weight.sum())
            for each in events.each_target()
            if np.ptp(each.target)
        ]
    else:
        parts = []
        for place in events.scored_classes:
            is_own = events.target == place
            totals = np.bincount(is_own, weight, 2)
            if totals.min() > 0:
                share = weight / (2 * np.where(is_own, totals[1], totals[0]))
                parts.append(_terms(is_own.astype(float), events.score_of(place), share))
    if not parts:
        return None
    values, pulls = zip(*parts, strict=True)
    by_group = np.bincount(events.group, sum(pulls) / len(parts))
    return float(np.mean(values)), float(np.sqrt((by_group**2).sum()))


def _terms(truth: np.ndarray, score: np.ndarray, share: np.ndarray) -> tuple[float, np.ndarray]:
    """The correlation, and each event's pull on it."""
    if np.ptp(score) == 0:
        return 0.0, np.zeros(len(score))
    products = _standard(truth, share) * _standard(ranks(score, share), share)
    correlation = float((share * products).sum())
    return correlation, share * (products - correlation)


def _standard(values: np.ndarray, share: np.ndarray) -> np.ndarray:
    centred = values - (share * values).sum()
    return centred / np.sqrt(np.average(centred**2, weights=np.abs(share)))
