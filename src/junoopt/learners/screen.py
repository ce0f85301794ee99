"""A cheap guess at which features would help most, for greedy selection.

A small model of the selected features leaves residuals. A candidate scores by how much of them
a two-dimensional histogram explains, against each selected feature in turn.
"""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample, each_target
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Job, one_blas_thread, thinned
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.learning import fit
from junoopt.learners.robust import fences, soft_log_if_steep
from junoopt.runtime.parts import predict_parts

MOST_EVENTS = 30_000
MOST_PARTNERS = 6
PARTNER_BINS = 5


def screen(learner: Learner, job: Job, candidates: list[str], keep: int) -> list[str]:
    """The `keep` candidates most worth a full refit beside `job.features`, best first."""
    if len(candidates) <= keep:
        return candidates
    samples = thinned(job.train, MOST_EVENTS), thinned(job.validation, MOST_EVENTS // 4)
    train, validation = samples if job.task == "regression" else map(_balanced, samples)
    quick = XGBoost(
        relative_to=learner.relative_to,
        transform=learner.transform,
        n_estimators=60,
        early_stopping_rounds=4,
        learning_rate=0.3,
    )
    selected = list(dict.fromkeys([*job.features, *(learner.ranges or ())]))
    base = fit(quick, replace(job.on_events(train, validation), features=selected, loss=None))
    outputs = predict_parts(base.parts, train.inputs, job.threads).reshape(len(train), -1)
    is_known = np.isfinite(outputs[:, 0])
    train, outputs = train.take(is_known), outputs[is_known].T

    known = [*outputs, *(train.inputs[name] for name in base.ranking)]
    partners = known[: MOST_PARTNERS + 1]
    if job.task == "regression":
        derivatives = [
            _of_squared_error(quick, name, replace(train, target=target), prediction)
            for name, target, prediction in zip(
                job.targets or [""], each_target(train.target), outputs, strict=True
            )
        ]
    else:
        classes = range(len(outputs)) if len(outputs) > 1 else [1]
        derivatives = [
            (train.weight * ((train.target == it) - p), np.abs(train.weight) * p * (1 - p))
            for it, p in zip(classes, outputs, strict=True)
        ]
    histograms = [_Histograms(*each, partners) for each in derivatives]
    columns = np.array([train.inputs[name] for name in candidates])
    # A candidate that mostly repeats the selected features hides its news in what is left over.
    orders = [
        np.argsort([-sum(it.gain(column) for it in histograms) for column in view], kind="stable")
        for view in (columns, _left_over(columns, known))
    ]
    in_turn = dict.fromkeys(np.transpose(orders).ravel().tolist())
    return [candidates[place] for place in in_turn][:keep]


def _balanced(sample: Sample) -> Sample:
    label = sample.target.astype(np.intp)
    totals = np.bincount(label, np.abs(sample.weight))
    return replace(sample, weight=sample.weight / np.where(totals, totals, 1)[label])


def _of_squared_error(
    learner: Learner, name: str, events: Sample, prediction: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The negative gradient and the curvature, in the terms in which the target is learnt."""
    is_ratio = learner.estimate_column(name) and events.target.min() > 0
    residual, slope = events.target - prediction, prediction if is_ratio else 1
    if learner.transform != "none":
        if soft_log := soft_log_if_steep(events.target):
            residual, slope = soft_log.of(events.target) - soft_log.of(prediction), 1
        residual = residual.clip(*fences(residual))
    residual = residual / (residual.std() or 1)  # so that targets count alike, whatever their units
    return events.weight * residual * slope, np.abs(events.weight) * slope**2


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
    values = values.clip(*fences(values))
    return np.where(is_known, (column - values.mean()) / (values.std() or 1), 0).clip(-5, 5)
