"""One model for each range of a variable."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.fitting import Fit, Job
from junoopt.runtime.expressions import Node, evaluate

FEWEST_EVENTS = 10


def fit_ranges(fit_one: Callable[[Job], Fit], job: Job, variable: str, edges: list[float]) -> Fit:
    fits, validation_weights = [], []
    for low, high in zip(edges, [*edges[1:], None], strict=True):
        inside = _inside(variable, low, high)
        train, validation = _select(job.train, inside), _select(job.validation, inside)
        try:
            if len(train) < FEWEST_EVENTS or not len(validation):
                raise InputError(
                    f"it has {len(train)} training and {len(validation)} validation events, but "
                    f"needs {FEWEST_EVENTS} and 1. Take an edge out."
                )
            fit = fit_one(
                replace(job, train=train, validation=validation, pruning_threshold=None, cache=None)
            )
        except InputError as error:
            span = f"from {low:g} " + ("up" if high is None else f"to {high:g}")
            raise InputError(f"model.ranges: {variable} {span}: {error}") from None
        for part in fit.parts:
            part.when = ["and", inside, part.when] if part.when else inside
        fits.append(fit)
        validation_weights.append(np.abs(validation.weight).sum())
    ranking: Counter[str] = Counter()
    for fit in fits:
        ranking.update(fit.ranking)
    return Fit(
        [part for fit in fits for part in fit.parts],
        dict(ranking.most_common()),
        _pooled([fit.curve for fit in fits], validation_weights, job.task == "regression"),
        details={"ranges": [fit.details for fit in fits]},
    )


def _inside(variable: str, low: float, high: float | None) -> Node:
    def compared(operation: str, edge: float) -> Node:
        # Inputs are float32, so 0.7 must count as at the edge 0.7, not just below it.
        return [operation, ["column", variable], ["number", float(np.float32(edge))]]

    above = compared("ge", low)
    return above if high is None else ["and", above, compared("lt", high)]


def _select(sample: Sample, inside: Node) -> Sample:
    return sample.take(np.flatnonzero(evaluate(inside, sample.inputs, len(sample)) == 1))


def _pooled(curves: list[list[float]], weights: list[float], is_rmse: bool) -> list[float]:
    """The curve over all ranges; one that has stopped stays at its best value."""
    if not all(curves):
        return []
    rounds, power = max(map(len, curves)), 2 if is_rmse else 1
    padded = np.array([curve + [min(curve)] * (rounds - len(curve)) for curve in curves])
    return (np.average(padded**power, axis=0, weights=weights) ** (1 / power)).tolist()
