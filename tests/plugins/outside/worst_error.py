"""A metric from outside the package."""

import numpy as np

import junoopt


def scorer(events):
    errors = np.abs(events.prediction - events.target)
    return lambda weight: errors[weight > 0].max()


junoopt.register(junoopt.Metric("worst_error", scorer, "minimise", tasks=("regression",)))
