"""A smooth correction that follows the fit, for a learner that knows far more than its estimate.

A first estimate from one column is too rough to tell which events lie at the ends of the range. A
correction fitted to it would learn those ends, and one fitted to the whole model need not.
"""

import numpy as np

from junoopt.learners.estimate.spectrum_lines import calibration
from junoopt.learners.fitting import Fit, Job, thinned
from junoopt.runtime.expressions import Node
from junoopt.runtime.parts import predict_parts

MOST_EVENTS = 200_000


def recalibrated(fit: Fit, job: Job) -> Fit:
    """With no mean relative error in any band of the target, which must be positive."""
    events = thinned(job.train, MOST_EVENTS)
    prediction = predict_parts(fit.parts, events.inputs, job.threads)
    is_usable = (prediction > 0) & (events.weight != 0)
    if not is_usable.any():
        return fit
    target, found = np.log(events.target[is_usable]), np.log(prediction[is_usable])
    shift = calibration(target, found, target - found, np.abs(events.weight[is_usable]))

    def corrected(node: Node) -> Node:
        return ["mul", node, ["exp", shift.node({"": ["log", node]})]]

    return fit.composed(corrected)
