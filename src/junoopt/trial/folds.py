"""k-fold scoring: a prediction for every event from a model that never saw it."""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.runtime.predictor import predict_parts
from junoopt.spec import Study

STOPPING_EVERY = 6
"""One in this many of a fold's training events stops the boosting, so the held-out ones don't."""


def out_of_fold(study: Study, job: Job, folds: int) -> tuple[Sample, np.ndarray]:
    """Training and validation events together, and their predictions."""
    both = (job.train, job.validation)
    pool = Sample(
        {name: np.concatenate([part.inputs[name] for part in both]) for name in job.train.inputs},
        np.concatenate([part.target for part in both]),
        np.concatenate([part.weight for part in both]),
    )
    if len(pool) < 2 * folds:
        raise InputError(f"data.folds: {len(pool)} events are too few for {folds} folds.")
    order = np.random.default_rng(study.seed).permutation(len(pool))
    if study.task == "classification":  # dealing from a sorted deck stratifies
        order = order[np.argsort(pool.target[order], kind="stable")]
    prediction = np.empty(len(pool))
    for fold in range(folds):
        dealt = slice(fold, None, folds)
        held_out, others = order[dealt], np.delete(order, dealt)
        stopping = slice(None, None, STOPPING_EVERY)
        train, validation = pool.take(np.delete(others, stopping)), pool.take(others[stopping])
        fold_job = replace(
            job, train=train, validation=validation, pruning_threshold=None, cache=None
        )
        parts = fit(study.model, fold_job).parts
        prediction[held_out] = predict_parts(parts, pool.take(held_out).inputs, job.threads)
    return pool, prediction
