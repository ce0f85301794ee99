"""`quantiles`: an interval for each event, learnt from the errors of any learner's model."""

from dataclasses import replace
from functools import partial

import numpy as np

from junoopt.data.dataset import Sample, each_target
from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, thinned
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.quantiles.errors import PREDICTED, fit_error_quantiles
from junoopt.learners.wrappers.uneven_weights import even_out_weights
from junoopt.runtime.expressions import LEAVES, Node
from junoopt.runtime.parts import Part, output_column, outputs_of, predict_parts
from junoopt.spec.outputs import quantile_name

MOST_EVENTS = 100_000
FEWEST_BEYOND = 5
"""The validation events that are expected beyond each quantile."""


def add_quantiles(inner: Fitter, learner: Learner, job: Job) -> Fit:
    if not (shares := learner.quantiles):
        return inner(job)
    _check_events(job.validation, shares)
    if (fit := inner(job)).pruned:
        return fit
    samples = [thinned(each.take(each.weight != 0), MOST_EVENTS) for each in job.samples.values()]
    errors = zip(*(_errors(fit, each, job.threads) for each in samples), strict=True)
    features = [name for name in job.features if name in fit.ranking]
    parts = list(fit.parts)
    for output, (train, validation) in zip(outputs_of(fit.parts), errors, strict=True):
        _check_events(validation, shares)
        own = replace(job.on_events(train, validation), features=features, loss=None)
        parts.append(_quantiles_of(output, shares, own))
    return replace(fit, parts=parts)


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


def _quantiles_of(output: str, shares: list[float], job: Job) -> Part:
    # Inputs are float32, in which a prediction far from 0 would lose its digits.
    origin = float(np.median(job.train.inputs[PREDICTED]))
    train, validation = (
        replace(it, inputs=it.inputs | {PREDICTED: np.float32(it.inputs[PREDICTED] - origin)})
        for it in job.samples.values()
    )
    job = replace(job.on_events(train, validation), features=[*job.features, PREDICTED])
    (part,) = even_out_weights(partial(fit_error_quantiles, shares), XGBoost(), job).parts
    prediction: Node = ["column", output_column(output)]

    def of_output(node: Node) -> Node:
        if node == ["column", PREDICTED]:
            return ["sub", prediction, ["number", origin]]
        return node if node[0] in LEAVES else [node[0], *map(of_output, node[1:])]

    outputs: dict[str, Node] = {}
    below: Node | None = None
    for share, error in zip(shares, part.outputs.values(), strict=True):
        below = ["max", below, error] if below else error  # so they never cross
        outputs[f"{output}_{quantile_name(share)}"] = ["add", prediction, of_output(below)]
    return Part(part.model, list(map(of_output, part.inputs)), outputs)
