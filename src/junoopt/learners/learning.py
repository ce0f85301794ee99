"""Train any learner, with the keys that every kind takes."""

from functools import partial

from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, random_order
from junoopt.learners.wrappers.classes import balance_classes, one_against_rest
from junoopt.learners.wrappers.cross_apply import cross_apply
from junoopt.learners.wrappers.quantiles import add_quantiles
from junoopt.learners.wrappers.ranges import split_into_ranges
from junoopt.learners.wrappers.refit import follow_course
from junoopt.learners.wrappers.relative_to import relative_to
from junoopt.learners.wrappers.sidebands import fill_between_sidebands
from junoopt.learners.wrappers.target import standardise, transform_target
from junoopt.learners.wrappers.targets import one_target_at_a_time
from junoopt.learners.wrappers.top_features import keep_top_features
from junoopt.learners.wrappers.uneven_weights import even_out_weights
from junoopt.learners.wrappers.wild_values import leave_out_wild_targets

# From the outermost wrapper inward.
_REGRESSION = (
    cross_apply,
    add_quantiles,
    keep_top_features,
    one_target_at_a_time,
    split_into_ranges,
    even_out_weights,
    relative_to,
    transform_target,
    leave_out_wild_targets,
    standardise,
    follow_course,
)
_CLASSIFICATION = (
    cross_apply,
    keep_top_features,
    split_into_ranges,
    fill_between_sidebands,
    balance_classes,
    even_out_weights,
    one_against_rest,
    follow_course,
)


def fit(learner: Learner, job: Job) -> Fit:
    if job.loss and not learner.takes_gradients:
        raise InputError(f"loss: `model.kind: {learner.name}` cannot train with a loss of yours.")
    if not learner.takes_negative_weights and (count := int((job.train.weight < 0).sum())):
        raise InputError(
            f"`model.kind: {learner.name}` cannot learn from negative weights, which {count:,} "
            "training events have. xgboost, lightgbm and mlp can."
        )
    fitter: Fitter = learner.fit
    for wrapper in reversed(_REGRESSION if job.task == "regression" else _CLASSIFICATION):
        fitter = partial(wrapper, fitter, learner)
    if not learner.draws_rows:
        return fitter(job)
    train, validation = job.train, job.validation
    return fitter(
        job.derived("shuffled", (), lambda: [train.take(random_order(train)), validation])
    )
