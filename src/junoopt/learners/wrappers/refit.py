"""The innermost wrapper: it keeps a fit to its time, and gives a refit the validation events.

The other wrappers so treat a refit's events as they treated the first fit's.
"""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import concatenate
from junoopt.learners.base import Learner
from junoopt.learners.course import Rounds
from junoopt.learners.fitting import Fit, Fitter, Job, Restated

WATCHED_EVENTS = 100
"""Learners want validation events, although a refit's decide nothing."""


def follow_course(inner: Fitter, _: Learner, job: Job) -> Fit:
    course = job.course
    if course.to_repeat is not None:
        rounds = Rounds(course.settle(int), stops_early=False)
        fit = inner(replace(_with_validation_events(job), rounds=rounds))
    else:
        fit = inner(replace(job, rounds=(rounds := course.next_rounds())))
        course.settle(lambda: rounds.kept)
    course.note(rounds)
    return fit


def _with_validation_events(job: Job) -> Job:
    train = concatenate([job.train, job.validation])
    watched = job.validation.take(np.flatnonzero(job.validation.weight > 0)[:WATCHED_EVENTS])
    given = job.given
    target = np.concatenate([given.train.target, given.validation.target])
    weight = np.concatenate([given.train.weight, given.validation.weight])

    def restore(role: str, prediction: np.ndarray) -> np.ndarray:
        """A user's loss takes predictions as they are outside all wrappers."""
        if role != "train":
            return prediction
        pieces = zip(job.samples, np.split(prediction, [len(job.train)]), strict=True)
        return np.concatenate([job.as_given(*piece)[1] for piece in pieces])

    outer = given.on_events(replace(train, target=target, weight=weight), watched)
    return replace(job.on_events(train, watched), outer=Restated(outer, restore))
