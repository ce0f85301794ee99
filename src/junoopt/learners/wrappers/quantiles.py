"""`quantiles`: an interval for each event, learnt from the errors of any learner's model."""

from dataclasses import replace
from functools import partial

import numpy as np

from junoopt.data.dataset import Sample, concatenate, each_target
from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, random_order, thinned
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.quantiles.errors import PREDICTED, fit_error_quantiles, mean_size
from junoopt.learners.quantiles.spectrum import blind_to_the_spectrum
from junoopt.learners.wrappers.uneven_weights import even_out_weights
from junoopt.runtime.expressions import LEAVES, Node
from junoopt.runtime.parts import Part, output_column, outputs_of, predict_parts
from junoopt.spec.outputs import quantile_name

MOST_EVENTS = 100_000
LEAST_TRAINING_ERROR = 0.9
"""Of the validation events' error. Below it, training events no longer show how a model errs."""
FEWEST_BEYOND = 5
"""The validation events that are expected beyond each quantile."""


def add_quantiles(inner: Fitter, learner: Learner, job: Job) -> Fit:
    if not (shares := learner.quantiles):
        return inner(job)
    _check_events(job.validation, shares)
    # A pruned model may still win, and would need its intervals, which cost as much as its fit.
    fit = inner(replace(job, pruning_threshold=None))
    intervals = job.course.settle(lambda: _intervals(inner, fit, shares, job))
    return replace(fit, parts=fit.parts + intervals)


def _intervals(inner: Fitter, fit: Fit, shares: list[float], job: Job) -> list[Part]:
    job = job.on_events(
        *(thinned(it.take(it.weight != 0), MOST_EVENTS) for it in job.samples.values())
    )
    trained, held = (_errors(fit, each, job.threads) for each in job.samples.values())
    for validation in held:
        _check_events(validation, shares)
    pairs = zip(trained, held, strict=True)
    if any(mean_size(seen) < LEAST_TRAINING_ERROR * mean_size(new) for seen, new in pairs):
        trained = _out_of_fold_errors(inner, job)
    features = [name for name in job.features if name in fit.ranking]
    parts = []
    for output, train, validation in zip(outputs_of(fit.parts), trained, held, strict=True):
        own = replace(job.on_events(train, validation), features=features, loss=None)
        parts.append(_quantiles_of(output, shares, own))
    return parts


def _check_events(validation: Sample, shares: list[float]) -> None:
    events = np.count_nonzero(validation.weight)
    if events < (needed := FEWEST_BEYOND / min(shares[0], 1 - shares[-1])):
        raise InputError(
            f"model.quantiles: calibrating these takes {np.ceil(needed):,.0f} validation events, "
            f"but there are {events:,}."
        )


def _errors(fit: Fit, sample: Sample, threads: int) -> list[Sample]:
    """For each target: the events with a prediction, which is an input, and its error as target."""
    predictions = each_target(predict_parts(fit.parts, sample.inputs, threads))
    return [
        replace(sample, inputs=sample.inputs | {PREDICTED: it}, target=true - it).take(
            np.isfinite(it)
        )
        for true, it in zip(each_target(sample.target), predictions, strict=True)
    ]


def _out_of_fold_errors(inner: Fitter, job: Job) -> list[Sample]:
    """Those of each half of the training events, from a model of the other half."""
    halves = [job.train.take(rows) for rows in np.array_split(random_order(job.train), 2)]
    errors = [
        _errors(inner(job.on_events(learnt, job.validation)), held, job.threads)
        for learnt, held in (halves, halves[::-1])
    ]
    return [concatenate(list(both)) for both in zip(*errors, strict=True)]


def _quantiles_of(output: str, shares: list[float], job: Job) -> Part:
    job = blind_to_the_spectrum(job)
    (part,) = even_out_weights(partial(fit_error_quantiles, shares), XGBoost(), job).parts
    prediction: Node = ["column", output_column(output)]

    def of_output(node: Node) -> Node:
        if node == ["column", PREDICTED]:
            return prediction
        return node if node[0] in LEAVES else [node[0], *map(of_output, node[1:])]

    outputs: dict[str, Node] = {}
    below: Node | None = None
    for share, error in zip(shares, part.outputs.values(), strict=True):
        below = ["max", below, error] if below else error  # so they never cross
        outputs[f"{output}_{quantile_name(share)}"] = ["add", prediction, of_output(below)]
    return replace(part, outputs=outputs)
