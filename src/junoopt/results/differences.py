"""How much worse one trial is than another, and whether that may be chance."""

from dataclasses import dataclass
from functools import reduce
from operator import add

from junoopt.records import MetricFacts, TrialRecord

TIE_ERRORS = 2
"""A trial within this many standard errors of another ties with it."""
TIE_RATIO = 1.5
"""But never one that is this many times as far from a perfect score. A few wild predictions give
an error as large as the difference that they make, however large that is."""


@dataclass(frozen=True)
class Difference:
    value: float
    """Of the validation objective; positive if worse."""
    error: float | None
    ties: bool | None
    is_paired: bool
    """Whether both were scored on the same events, whose luck then cancels."""


def difference(trial: TrialRecord, other: TrialRecord, objective: MetricFacts) -> Difference:
    costs = trial.cost(objective)[1], other.cost(objective)[1]
    value = costs[0] - costs[1]
    is_paired = trial.condition == other.condition or (
        bool(trial.validation_key) and trial.validation_key == other.validation_key
    )
    # On different events the resamples are independent, and their variances add by themselves.
    pairs = zip(trial.resampled, other.resampled, strict=False)
    gaps = [own - theirs for own, theirs in pairs if own is not None and theirs is not None]
    if len(gaps) < 2:
        return Difference(value, None, None, is_paired)
    # Python's sum() rounds otherwise from 3.12 on, and a stored study must show the same digits.
    mean = reduce(add, gaps) / len(gaps)
    error = (reduce(add, ((gap - mean) ** 2 for gap in gaps)) / (len(gaps) - 1)) ** 0.5
    ideal = objective.sign * (objective.ideal or 0)
    nearer, farther = sorted(abs(cost - ideal) for cost in costs)
    ties = abs(value) <= TIE_ERRORS * error and farther <= TIE_RATIO * nearer
    return Difference(value, error, ties, is_paired)
