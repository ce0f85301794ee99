"""`flat_in`: background scores with the same distribution at every value of a variable.

Two things bring that about. In training, each class's margin gets the log of its density in the
variable for free, so a feature that knows the variable has nothing to add. What correlation is
left is a constraint, met by an augmented Lagrangian: a background event is pushed by how far the
scores near it lie from all scores, at its own quantile, and by the sum of all earlier such pushes.
The first push alone would leave a bump whose size depends on its coefficient.
"""

import numpy as np

from junoopt.learners.boosting.losses import Gradients, Loss, softmax
from junoopt.learners.fitting import Job, one_blas_thread

SLICES = 128
"""Of the variable, with equal weights. Distributions are smoothed over neighbouring slices."""
EVENTS_FOR_A_BIN = 700
FEWEST_BINS, MOST_BINS = 10, 40
"""The smoothing reaches as far as one bin is wide."""
SCORE_BINS = 96
QUANTILES = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99])
"""Where the summed pushes are kept. Analysts cut in the tails."""
TAIL = 0.02
"""Softens the division by F (1 - F) that turns a difference of shares into one of log odds."""
STIFFNESS = 0.6
"""The constraint's curvature; that of the log loss is at most 0.25."""
SUMMING_RATE = 1.5
"""In units of the learning rate."""
DENSITY_QUANTILES = np.r_[0.001, 0.003, 0.01, np.arange(1, 20) / 20, 0.99, 0.997, 0.999]
MIN_CHILD_WEIGHT = 10
"""The default here: smaller leaves make the training events flat by learning them one by one."""
PRICE = 5
"""Of the violation, against the log loss, in early stopping."""


class FlatLoss(Loss):
    def __init__(self, loss: Loss, variable: str, learning_rate: float) -> None:
        job = loss.job
        super().__init__(job, loss.objective)
        self.needs_own_gradients, self._loss = True, loss
        self._offsets = _log_densities(job, variable)
        backgrounds, classes = job.backgrounds, range(len(job.class_names))
        # Analysts cut on the signals' scores, and on the background's if there is one such score.
        scores = [it for it in classes if it not in backgrounds or len(backgrounds) == 1]
        scores = scores if len(classes) > 2 else [1]
        rate = SUMMING_RATE * learning_rate
        self._constraints = [
            {score: _Constraint(job, variable, background, rate) for score in scores}
            for background in backgrounds
        ]

    def gradients(self, margin: np.ndarray) -> Gradients:
        gradient, hessian = self._loss.gradients(margin + self._offsets["train"])
        for constraints in self._constraints:
            first = next(iter(constraints.values()))
            own = margin.take(first.rows, axis=0)
            if margin.ndim == 1:
                gradient[first.rows] -= first.weight * first.pushes(own)
                hessian[first.rows] += np.abs(first.weight) * STIFFNESS
                continue
            pushes, curvature = _through_softmax(constraints, own, self.job.priors)
            for place in range(margin.shape[1]):
                gradient[:, place][first.rows] -= first.weight * pushes[place]
                hessian[:, place][first.rows] += np.abs(first.weight) * curvature[place]
        return gradient, hessian

    def watched(self, margin: np.ndarray, prediction: np.ndarray) -> float:
        """Flatness is judged on the training events, as validation events are too few."""
        margin = margin + self._offsets["validation"]
        violation = sum(it.violation for each in self._constraints for it in each.values())
        return self._loss.watched(margin, self.prediction(margin)) + PRICE * violation


def _through_softmax(
    constraints: dict[int, "_Constraint"], margin: np.ndarray, priors: np.ndarray | None
) -> Gradients:
    """The pushes on the log odds of single classes, and their curvature, as [classes, events]."""
    shares = softmax(margin if priors is None else margin + np.log(priors)).T + 1e-300
    pushes, curvature = np.zeros((2, *shares.shape))
    for place, constraint in constraints.items():
        rest = np.delete(shares, place, axis=0).sum(axis=0)
        slopes = shares / -rest
        slopes[place] = 1
        pushes += constraint.pushes(np.log(shares[place] / rest)) * slopes
        curvature += 2 * STIFFNESS * np.abs(slopes)
    return pushes, curvature


def _log_densities(job: Job, variable: str) -> dict[str, np.ndarray | float]:
    """What is added to the margins of each role; nothing if a class lacks the variable."""
    values, weight = job.train.inputs[variable], np.abs(job.train.weight)
    members = [job.train.target == it for it in range(len(job.class_names))]
    known = [values[each & ~np.isnan(values)] for each in members]
    if any(2 * len(some) < each.sum() for some, each in zip(known, members, strict=True)):
        return dict.fromkeys(job.samples, 0.0)
    edges = np.unique([np.quantile(some, DENSITY_QUANTILES, method="lower") for some in known])
    edges = np.append(edges, np.inf)  # missing values come last, in a bin of their own
    place = np.searchsorted(edges, values, "right")
    counts = np.column_stack([np.bincount(place, weight * it, len(edges) + 1) for it in members])
    logs = np.log((counts + 0.5) / counts.sum(axis=0))
    logs = logs[:, 1] - logs[:, 0] if job.is_binary else logs
    return {
        role: logs[np.searchsorted(edges, sample.inputs[variable], "right")]
        for role, sample in job.samples.items()
    }


class _Constraint:
    """That one score of one background class does not depend on the variable."""

    def __init__(self, job: Job, variable: str, background: int, rate: float) -> None:
        values, events = job.train.inputs[variable], job.train
        self.rows = np.flatnonzero(
            (events.target == background) & ~np.isnan(values) & (events.weight != 0)
        )
        self.weight, values = events.weight[self.rows], values[self.rows]
        size = np.abs(self.weight)
        shares = np.arange(1, SLICES) / SLICES
        edges = np.quantile(values, shares, weights=size, method="inverted_cdf")
        slices = np.unique(np.searchsorted(edges, values), return_inverse=True)[1]
        self._first_cell = slices * SCORE_BINS
        self._shares = np.bincount(slices, size) / size.sum()
        bins = np.clip(size.sum() ** 2 / (size**2).sum() / EVENTS_FOR_A_BIN, FEWEST_BINS, MOST_BINS)
        centres = self._shares.cumsum() - self._shares / 2
        self._kernel = np.maximum(1 - bins * np.abs(centres - centres[:, None]), 0)
        # Efficiencies are under the user's weights, whatever a wrapper has made of them.
        given = job.given.train.weight[self.rows]
        self._given = given / (np.bincount(slices, np.abs(given)) / self._shares)[slices]
        self._chance = self._kernel**2 @ np.bincount(slices, self._given**2)
        self._chance /= (self._kernel @ self._shares) ** 2
        self._rate, self._sums = rate, np.zeros((len(centres), len(QUANTILES)))
        self.violation = np.inf
        """The mean square difference in log odds of passing a cut, beyond that due to chance."""

    def pushes(self, score: np.ndarray) -> np.ndarray:
        """For each of its events, after a further round."""
        low, high = score.min(), score.max()
        if low == high:
            return np.zeros(len(score))
        cell = ((score - low) * ((SCORE_BINS - 0.5) / (high - low))).astype(np.intp)
        cell += self._first_cell
        table = np.bincount(cell, self._given, len(self._shares) * SCORE_BINS)
        table = table.reshape(-1, SCORE_BINS)
        overall = np.maximum.accumulate(_shares_below(table.sum(axis=0)))
        with one_blas_thread():
            nearby = _shares_below(self._kernel @ table)
        excess = (nearby - overall) / (overall * (1 - overall) + TAIL)
        at_quantiles = _interpolated(QUANTILES, overall, excess)
        variance = QUANTILES * (1 - QUANTILES)
        by_chance = self._chance[:, None] * variance / (variance + TAIL) ** 2
        self.violation = max(self._shares @ (at_quantiles**2 - by_chance).mean(axis=1), 0)
        # This many units of score make one of log odds, for a logistic distribution.
        unit = score.std() * np.sqrt(3) / np.pi
        self._sums += self._rate * unit * at_quantiles
        pushes = unit * excess + _interpolated(overall, QUANTILES, self._sums)
        return STIFFNESS * pushes.ravel()[cell]


def _shares_below(counts: np.ndarray) -> np.ndarray:
    """Up to the middle of each bin of the last axis."""
    summed = counts.cumsum(axis=-1)
    return np.clip((summed - counts / 2) / np.maximum(summed[..., -1:], 1e-300), 0, 1)


def _interpolated(wanted: np.ndarray, places: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Each row of the table, whose columns stand at `places`."""
    column = np.interp(wanted, places, np.arange(len(places)))
    left = np.minimum(column.astype(np.intp), len(places) - 2)
    return table[:, left] + (table[:, left + 1] - table[:, left]) * (column - left)
