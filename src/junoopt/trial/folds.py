"""k-fold scoring: a prediction for every event from a model that never saw its group."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.runtime.parts import predict_parts
from junoopt.spec import Study
from junoopt.trial.jobs import training_events
from junoopt.trial.required import only_where_known

STOPPING_EVERY = 6
"""One in this many of a fold's training groups stops the boosting, so the held-out ones don't."""


class Fold(NamedTuple):
    """Places in the pooled events."""

    train: np.ndarray
    stopping: np.ndarray
    held_out: np.ndarray


def deal_folds(pool: Sample, folds: int, by_class: bool) -> Iterator[Fold]:
    group = pool.group_numbers()
    order = np.arange(group.max() + 1)
    if len(order) < 2 * folds:
        what = "events" if len(order) == len(pool) else "groups of events"
        raise InputError(f"data.folds: {len(order)} {what} are too few for {folds} folds.")
    if by_class:  # dealing from a sorted deck stratifies
        classes = np.zeros(len(order))
        np.maximum.at(classes, group, pool.target)
        order = np.argsort(classes, kind="stable")
    for fold in range(folds):
        dealt = slice(fold, None, folds)
        use = np.zeros(len(order), np.int8)
        use[np.delete(order, dealt)[::STOPPING_EVERY]], use[order[dealt]] = 1, 2
        yield Fold(*(np.flatnonzero(use[group] == field) for field in range(3)))


def out_of_fold(study: Study, job: Job, pool: Sample, required: list[str]) -> np.ndarray:
    """`job` gives all but the events."""
    assert study.data.folds
    rows, predictions = [], []
    for fold in deal_folds(pool, study.data.folds, study.task_kind.has_classes):
        fold_job = replace(
            job,
            train=training_events(study, pool.take(fold.train)),
            validation=pool.take(fold.stopping),
            pruning_threshold=None,
            cache=None,
        )
        parts = only_where_known(fit(study.model, fold_job).parts, required)
        rows.append(fold.held_out)
        predictions.append(predict_parts(parts, pool.take(fold.held_out).inputs, job.threads))
    return np.concatenate(predictions)[np.argsort(np.concatenate(rows))]
