"""`cross_apply`: a model for each fold, trained without that fold's rows."""

import numpy as np

from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, combined


def cross_apply(inner: Fitter, learner: Learner, job: Job) -> Fit:
    """The details are the first model's, with every model's under `folds`."""
    if (settings := learner.cross_apply) is None:
        return inner(job)
    samples = job.samples.values()
    fold = np.concatenate([each.inputs[settings.fold] for each in samples])
    _check_keys(fold, settings.by, settings.folds)
    groups = np.arange(len(fold))
    if identities := [each.identity.group for each in samples if each.identity]:
        groups = np.unique(np.concatenate(identities), return_inverse=True)[1]
    fits, weights = [], []
    for number in range(settings.folds):
        is_unseen = np.bincount(groups, fold == number)[groups] > 0
        train, validation = (
            each.take(np.flatnonzero(~unseen))
            for each, unseen in zip(samples, np.split(is_unseen, [len(job.train)]), strict=True)
        )
        try:
            if not (len(train) and len(validation)):
                raise InputError(
                    f"the other folds leave it {len(train)} training and {len(validation)} "
                    "validation events. `by` should be the same for all rows of a group."
                )
            fit = inner(job.on_events(train, validation))
        except InputError as error:
            raise InputError(f"model.cross_apply: model {number}: {error}") from None
        fits.append(fit.only_where(["eq", ["column", settings.fold], ["number", number]]))
        weights.append(np.abs(validation.weight).sum())
    details = fits[0].details | {"folds": [fit.details for fit in fits]}
    return combined(fits, weights, job.task, details)


def _check_keys(fold: np.ndarray, by: str, folds: int) -> None:
    found = np.unique(fold[~np.isnan(fold)])
    if not len(found):
        cause = "is missing in every event, or is a real number too large to be exact"
    elif (found % 1).any():
        cause = "should hold whole numbers, such as an event number"
    elif len(found) == 1:
        cause = f"puts every event into fold {found[0]:g} of {folds}"
    else:
        return
    raise InputError(f"model.cross_apply.by: {by} {cause}.")
