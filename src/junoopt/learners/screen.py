"""A cheap guess at which features would help most, for greedy selection.

A small model of the selected features leaves residuals. A candidate scores by how much of them
a two-dimensional histogram explains, against each selected feature in turn.
"""

from dataclasses import replace

import numpy as np

from junoopt.learners.boosted import fit_xgboost
from junoopt.learners.fitting import Job, one_blas_thread, thinned
from junoopt.runtime.predictor import predict_parts
from junoopt.spec import TreeSettings, XGBoostSettings

MOST_EVENTS = 30_000
MOST_PARTNERS = 6
PARTNER_BINS = 5


def screen(
    settings: XGBoostSettings | TreeSettings, job: Job, candidates: list[str], keep: int
) -> list[str]:
    """The `keep` candidates most worth a full refit beside `job.features`, best first."""
    if len(candidates) <= keep:
        return candidates
    relative_to = getattr(settings, "relative_to", None)
    selected = list(dict.fromkeys([*job.features, *(settings.ranges or ())]))
    train = thinned(job.train, MOST_EVENTS, job.seed)
    validation = thinned(job.validation, MOST_EVENTS // 4, job.seed)
    quick = XGBoostSettings(
        relative_to=relative_to, n_estimators=60, early_stopping_rounds=4, learning_rate=0.3
    )
    small = replace(
        job,
        features=selected,
        train=train,
        validation=validation,
        pruning_threshold=None,
        cache=None,
    )
    base = fit_xgboost(quick, small)
    prediction = predict_parts(base.parts, train.inputs, job.threads)
    is_known = np.isfinite(prediction)
    train, prediction = train.take(is_known), prediction[is_known]

    gradient, curvature = train.weight * (train.target - prediction), np.abs(train.weight)
    if job.task == "classification":
        curvature = curvature * prediction * (1 - prediction)
    elif relative_to:
        gradient, curvature = gradient * prediction, curvature * prediction**2
    known = [prediction, *(train.inputs[name] for name in base.ranking)]
    histograms = _Histograms(gradient, curvature, known[: MOST_PARTNERS + 1])
    columns = np.array([train.inputs[name] for name in candidates])
    # A candidate that mostly repeats the selected features hides its news in what is left over.
    orders = [
        np.argsort([-histograms.gain(column) for column in view], kind="stable")
        for view in (columns, _left_over(columns, known))
    ]
    in_turn = dict.fromkeys(np.transpose(orders).ravel().tolist())
    return [candidates[place] for place in in_turn][:keep]


class _Histograms:
    def __init__(self, gradient: np.ndarray, curvature: np.ndarray, partners: list[np.ndarray]):
        self.bins = int(np.clip(len(gradient) ** (1 / 3) / 1.5, 3, 20))
        self.gradient, self.squares, self.curvature = gradient, gradient**2, curvature
        self.prior = 10 * curvature.mean()
        slices = [np.zeros(len(gradient), np.intp), *(_bins(x, PARTNER_BINS) for x in partners)]
        self.slices = [(cell * (self.bins + 1), self._explained(cell)) for cell in slices]

    def gain(self, values: np.ndarray) -> float:
        own = _bins(values, self.bins)
        return max(self._explained(cell + own) - alone for cell, alone in self.slices)

    def _explained(self, cell: np.ndarray) -> float:
        """The fall in loss from one constant for each cell, less what noise alone would give."""
        signal = np.bincount(cell, self.gradient) ** 2 - np.bincount(cell, self.squares)
        return float((signal / (np.bincount(cell, self.curvature) + self.prior)).sum())


def _bins(values: np.ndarray, bins: int) -> np.ndarray:
    """Bins of about equal count. Missing values get one of their own, the last."""
    is_missing = np.isnan(values)
    ordered = np.sort(values[~is_missing])
    place = is_missing * np.uint8(bins)
    for edge in ordered[np.arange(1, bins) * len(ordered) // bins] if len(ordered) else ():
        place += values > edge
    return place.astype(np.intp)


def _left_over(columns: np.ndarray, known: list[np.ndarray]) -> np.ndarray:
    """Each row of `columns`, less its least-squares fit by cubics of the known columns."""
    terms = np.array([_standard(column) for column in known])
    terms = np.vstack([np.ones(terms.shape[1]), terms, terms * terms, terms * terms * terms])
    columns = np.array([_standard(column) for column in columns])
    with one_blas_thread():
        return columns - np.linalg.lstsq(terms @ terms.T, terms @ columns.T)[0].T @ terms


def _standard(column: np.ndarray) -> np.ndarray:
    is_known = ~np.isnan(column)
    values = column[is_known].astype(float)
    if not len(values):
        return np.zeros(len(column))
    return np.where(is_known, (column - values.mean()) / (values.std() or 1), 0).clip(-5, 5)
