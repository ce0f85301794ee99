"""Train either kind of model, with the options that they share."""

from dataclasses import replace
from functools import partial

from junoopt.learners.fitting import Fit, Job
from junoopt.learners.ranges import fit_ranges
from junoopt.spec import TreeSettings, XGBoostSettings


def fit(settings: XGBoostSettings | TreeSettings, job: Job) -> Fit:
    keep = settings.top_features
    if keep is None or keep >= len(job.features):
        return _fit_features(settings, job)
    ranking = _fit_features(settings, replace(job, pruning_threshold=None)).ranking
    # A `relative_to` column is needed whatever its rank, so it takes one of the places.
    needed = getattr(settings, "relative_to", None)
    ranked = sorted(job.features, key=lambda name: (name != needed, -ranking.get(name, 0.0)))
    top = _fit_features(settings, replace(job, features=ranked[:keep]))
    top.details |= {"top_features": ranked[:keep], "full_ranking": ranking}
    return top


def _fit_features(settings: XGBoostSettings | TreeSettings, job: Job) -> Fit:
    if not settings.ranges:
        return _fit_one(settings, job)
    ((variable, edges),) = settings.ranges.items()
    return fit_ranges(partial(_fit_one, settings), job, variable, edges)


def _fit_one(settings: XGBoostSettings | TreeSettings, job: Job) -> Fit:
    # Each learner is imported only when asked for: the tree brings Numba with it.
    if settings.kind == "tree":
        from junoopt.learners.tree import fit_tree

        return fit_tree(settings, job)
    from junoopt.learners.boosted import fit_xgboost

    return fit_xgboost(settings, job)
