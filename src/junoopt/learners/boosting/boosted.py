"""What XGBoost's and LightGBM's training have in common."""

from collections.abc import Iterable

import numpy as np

from junoopt.errors import InputError
from junoopt.learners.boosting.flatness import FlatLoss
from junoopt.learners.boosting.losses import Loss, UsersLoss
from junoopt.learners.fitting import Fit, Job
from junoopt.learners.kinds.lightgbm import LightGBM
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.rounds import SQUARED_ERROR, History
from junoopt.runtime.forest import Forest
from junoopt.runtime.parts import Part


def history_of(settings: XGBoost | LightGBM, job: Job, objective: str = SQUARED_ERROR) -> History:
    """`objective` is a regression's."""
    loss = (UsersLoss if job.loss else Loss)(job, objective)
    if loss.needs_own_gradients and job.task == "regression" and objective != SQUARED_ERROR:
        raise InputError(f"model.objective: {objective} cannot take negative weights")
    if settings.flat_in:
        loss = FlatLoss(loss, settings.flat_in, settings.learning_rate)
    return History(
        loss, settings.n_estimators, settings.early_stopping_rounds, settings.learning_rate
    )


def mean_margins(job: Job) -> np.ndarray:
    """Where boosting starts: at the log odds of signal, or else at 0."""
    if job.task == "regression" or not job.is_binary:
        return np.zeros(job.margins)
    share = np.average(job.train.target, weights=job.train.weight)
    return np.log([share / (1 - share)])


def boosted_fit(part: Part, gains: Iterable[float], history: History) -> Fit:
    """`gains` are in the order of the features."""
    assert isinstance(part.model, Forest)
    job = history.loss.job
    details = {
        "trees": len(part.model.roots),
        "negative_weights": int((job.train.weight < 0).sum()),
    }
    ranking = dict(zip(job.features, gains, strict=False))
    return Fit([part], ranking, history.curve, history.is_pruned, details)
