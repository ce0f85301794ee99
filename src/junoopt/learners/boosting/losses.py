"""The loss that boosting follows on training events, and that early stopping watches."""

from collections.abc import Callable

import numpy as np

from junoopt.errors import InputError
from junoopt.learners.fitting import Job, log_loss

Gradients = tuple[np.ndarray, np.ndarray]
RESIDUAL_LOSSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "reg:squarederror": np.square,
    "reg:absoluteerror": np.abs,
    "reg:pseudohubererror": lambda residual: np.hypot(1, residual),
}
SMALLEST_CURVATURE = 1e-16


def softmax(margin: np.ndarray) -> np.ndarray:
    """Of [events, classes]. NumPy sums over a few classes many times faster if each is in a row."""
    odds = np.ascontiguousarray(margin.T)
    odds = np.exp(odds - odds.max(axis=0))
    return (odds / odds.sum(axis=0)).T


class Loss:
    """One of XGBoost's own objectives. Margins are [events], or [events, classes]."""

    def __init__(self, job: Job, objective: str) -> None:
        self.job, self.objective = job, objective
        self.needs_own_gradients = bool((job.train.weight < 0).any())

    def prediction(self, margin: np.ndarray) -> np.ndarray:
        margin = margin.astype(np.float64)
        if self.job.task == "regression":
            return margin
        if margin.ndim == 1:
            return 1 / (1 + np.exp(-np.maximum(margin, -700)))
        return softmax(margin)

    def watched(self, margin: np.ndarray, prediction: np.ndarray) -> float:
        """On validation events, after each round in turn."""
        events = self.job.validation
        if self.job.task != "regression":
            return log_loss(events, prediction)
        losses = RESIDUAL_LOSSES[self.objective](prediction - events.target)
        return float(np.average(losses, weights=events.weight))

    def gradients(self, margin: np.ndarray) -> Gradients:
        """The gradient keeps each weight's sign, so boosting heads for the signed optimum.

        The curvature takes each weight's size, which only shortens the steps where weights cancel.
        """
        target, weight = self.job.train.target, self.job.train.weight
        prediction = self.prediction(margin)
        if self.job.task == "regression":
            return weight * (prediction - target), np.abs(weight)
        curvature = np.maximum(prediction * (1 - prediction), SMALLEST_CURVATURE)
        if margin.ndim == 2:
            target, weight = (target == np.arange(margin.shape[1])[:, None]).T, weight[:, None]
            curvature *= 2  # as XGBoost's softmax has it
        return weight * (prediction - target), np.abs(weight) * curvature


class UsersLoss(Loss):
    """`job.loss`. It gives no value, so early stopping integrates its gradient over the rounds."""

    STEP = 1e-4

    def __init__(self, job: Job, objective: str) -> None:
        super().__init__(job, objective)
        self.needs_own_gradients = True
        self._unit = 0.0
        self._last: tuple[np.ndarray, np.ndarray, float] | None = None

    def gradients(self, margin: np.ndarray) -> Gradients:
        gradient, hessian = self._weighted("train", margin)
        if self.job.task != "regression":
            return gradient, hessian
        # As for the squared error, `min_child_weight` and `reg_lambda` then count events.
        self._unit = self._unit or float(hessian.mean())
        if not self._unit > 0:
            raise InputError("loss: its Hessian should be positive. Give ones if it has none.")
        return gradient / self._unit, hessian / self._unit

    def watched(self, margin: np.ndarray, prediction: np.ndarray) -> float:
        margin, gradient = margin.astype(np.float64), self._weighted("validation", margin)[0]
        last_margin, last_gradient, loss = self._last or (margin, gradient, 0.0)
        loss += float(((gradient + last_gradient) * (margin - last_margin)).sum() / 2)
        self._last = margin, gradient, loss
        return loss

    def _weighted(self, role: str, margin: np.ndarray) -> Gradients:
        events, margin = self.job.samples[role], margin.astype(np.float64)
        if self.job.task != "regression":
            gradient, hessian = self._called(events.target, margin)
            weight = events.weight if margin.ndim == 1 else events.weight[:, None]
            return weight * gradient, np.abs(weight) * hessian
        # The chain rule, through the wrappers' transforms.
        given, prediction = self.job.as_given(role, margin)
        slope = (self.job.as_given(role, margin + self.STEP)[1] - prediction) / self.STEP
        is_used = events.weight != 0
        weight, slope = np.where(is_used, [given.weight, slope], 0)
        gradient, hessian = self._called(given.target, np.where(is_used, prediction, given.target))
        return weight * gradient * slope, np.abs(weight) * hessian * slope**2

    def _called(self, target: np.ndarray, prediction: np.ndarray) -> Gradients:
        assert self.job.loss
        result = self.job.loss(target.copy(), prediction)
        try:
            gradient, hessian = (np.asarray(each, np.float64) for each in result)
            is_sound = gradient.shape == prediction.shape
            hessian = np.broadcast_to(hessian, prediction.shape)
        except (TypeError, ValueError):
            is_sound = False
        if not is_sound:
            raise InputError(
                f"loss: should return a gradient and a Hessian, each of shape {prediction.shape}."
            )
        if not (np.isfinite(gradient).all() and np.isfinite(hessian).all()):
            raise InputError("loss: gave a gradient or Hessian that is not finite.")
        return gradient, np.maximum(hessian, 0)
