"""`top_features`: rank the features, then train again on the best."""

from dataclasses import replace

from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job


def keep_top_features(inner: Fitter, learner: Learner, job: Job) -> Fit:
    keep = learner.top_features
    if keep is None or keep >= len(job.features):
        return inner(job)
    ranking = job.course.settle(lambda: inner(replace(job, pruning_threshold=None)).ranking)
    # A `relative_to` column is needed whatever its rank, so it takes one of the places.
    needed = learner.estimate_columns
    best = sorted(job.features, key=lambda it: (it not in needed, -ranking.get(it, 0.0)))[:keep]
    top = inner(replace(job, features=best))
    return replace(top, details=top.details | {"top_features": best, "full_ranking": ranking})
