"""Setting a quantile's level on validation events, so that the right share lies below it."""

from itertools import pairwise

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from junoopt.learners.estimate.smooth import Columns, Ramp, Sum
from junoopt.learners.fitting import one_blas_thread
from junoopt.metrics.weighted import effective_events, quantiles

KNOTS = [0.005, 0.04, 0.125, 0.375, 0.625, 0.875, 0.96, 0.995]
"""The shares of the events below the corners of each broken line."""
USUAL_STEP = 0.06
"""From corner to corner. Few events cannot show a step much larger than this."""
SMOOTHING = 0.05
"""The width over which the loss's kink is rounded."""


def signed_quantile(values: np.ndarray, weight: np.ndarray, share: float) -> float:
    """Negative weights count against the others."""
    order = np.argsort(values)
    below = int(np.count_nonzero(weight[order].cumsum() < share * weight.sum()))
    return float(values[order[min(below, len(values) - 1)]])


def calibrated(
    values: np.ndarray, weight: np.ndarray, variables: Columns, share: float, density: float
) -> Sum:
    """The quantile of values of size 1, as a constant and a broken line in each variable.

    `density` is about that of the values at the quantile.
    """
    ramps = []
    for name, column in variables.items():
        if (known := ~np.isnan(column)).any():
            knots = np.unique(quantiles(column[known], weight[known], KNOTS)).tolist()
            middle = knots[len(knots) // 2]
            ramps += [Ramp(name, *ends, sorted([*ends, middle])[1]) for ends in pairwise(knots)]
    table = np.array([ramp.values(variables) for ramp in ramps]).reshape(-1, len(values))
    with one_blas_thread():
        centred = values - signed_quantile(values, weight, share)
        steps = _steps(centred, weight, table, share, density)
        level = signed_quantile(values - steps @ table, weight, share)
    return Sum([(ramp,) for ramp in ramps], level, steps)


def _steps(
    values: np.ndarray, weight: np.ndarray, ramps: np.ndarray, share: float, density: float
) -> np.ndarray:
    """Quantile regression, with a Gaussian prior on each step."""
    # With these factors the loss is as sharp as a negative log likelihood would be.
    weight = weight / weight.sum() * effective_events(weight) * density / (share * (1 - share))
    terms = np.vstack([np.ones(len(values)), ramps - ramps.mean(axis=1, keepdims=True)])
    stiffness = np.r_[0, np.full(len(ramps), USUAL_STEP**-2)]
    values = values.clip(-100, 100)

    def loss(steps: np.ndarray) -> tuple[float, np.ndarray]:
        above = (steps @ terms - values) / SMOOTHING
        losses = SMOOTHING * (np.logaddexp(0, above) - share * above)
        gradient = terms @ (weight * (expit(above) - share))
        return weight @ losses + stiffness @ steps**2 / 2, gradient + stiffness * steps

    return minimize(loss, np.zeros(len(terms)), jac=True, method="L-BFGS-B").x[1:]
