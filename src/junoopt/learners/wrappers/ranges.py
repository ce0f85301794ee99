"""`ranges`: one model for each range of a variable."""

import numpy as np

from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, combined
from junoopt.runtime.expressions import Node, evaluate

FEWEST_EVENTS = 10


def split_into_ranges(inner: Fitter, learner: Learner, job: Job) -> Fit:
    if not learner.ranges:
        return inner(job)
    ((variable, edges),) = learner.ranges.items()
    fits, weights = [], []
    for low, high in zip(edges, [*edges[1:], None], strict=True):
        inside = _inside(variable, low, high)
        train, validation = (
            each.take(np.flatnonzero(evaluate(inside, each.inputs, len(each)) == 1))
            for each in job.samples.values()
        )
        try:
            if len(train) < FEWEST_EVENTS or not len(validation):
                raise InputError(
                    f"it has {len(train)} training and {len(validation)} validation events, but "
                    f"needs {FEWEST_EVENTS} and 1. Take an edge out."
                )
            fits.append(inner(job.on_events(train, validation)).only_where(inside))
        except InputError as error:
            span = f"from {low:g} " + ("up" if high is None else f"to {high:g}")
            raise InputError(f"model.ranges: {variable} {span}: {error}") from None
        weights.append(np.abs(validation.weight).sum())
    return combined(fits, weights, job.task, {"ranges": [fit.details for fit in fits]})


def _inside(variable: str, low: float, high: float | None) -> Node:
    def compared(operation: str, edge: float) -> Node:
        # Inputs are float32, so 0.7 must count as at the edge 0.7, not just below it.
        return [operation, ["column", variable], ["number", float(np.float32(edge))]]

    above = compared("ge", low)
    return above if high is None else ["and", above, compared("lt", high)]
