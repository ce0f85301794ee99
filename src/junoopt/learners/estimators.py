"""Train a user's scikit-learn estimator, and keep it as ONNX."""

from inspect import getfullargspec, unwrap
from typing import Any

import numpy as np
import pandas as pd
from onnx import TensorProto, helper
from onnx.compose import add_prefix_graph
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import threadpool_limits

from junoopt.errors import InputError
from junoopt.learners.fitting import Fit, Job, thinned
from junoopt.learners.importance import permutation_gains
from junoopt.learners.matrix import stack
from junoopt.learners.onnx_models import INPUT, OPSETS, OUTPUT, as_model
from junoopt.runtime.expressions import Node
from junoopt.runtime.onnx_model import OnnxModel
from junoopt.runtime.parts import Part

CHECKED_EVENTS = 2000
ERROR_SHARE = 0.05
"""ONNX computes in float32. On average it may differ by this share of the estimator's error."""
SPREAD_SHARE = 1e-4
"""Or by this share of the target's spread, if that is more."""


def fit_estimator(estimator: Any, job: Job) -> Fit:
    name, inputs = type(estimator).__name__, _inputs(estimator, job)
    train, checked = job.train.take(job.train.weight != 0), thinned(job.validation, CHECKED_EVENTS)
    columns = job.features or ["nothing"]
    table, checked_table = (
        pd.DataFrame(stack(each, inputs), columns=columns, dtype=np.float64)
        for each in (train, checked)
    )
    weights = _weight_argument(estimator, train.weight, job)
    is_regression = job.task == "regression"
    with threadpool_limits(job.threads):
        try:
            estimator.fit(
                table, train.target if is_regression else train.target.astype(int), **weights
            )
            own = (estimator.predict if is_regression else estimator.predict_proba)(checked_table)
        except (TypeError, ValueError) as error:
            raise InputError(f"learner: {name} refused: {_first_line(error)}") from error
    own = own.reshape(len(checked), -1)[:, -job.margins :]
    try:
        model = _as_onnx(estimator, columns, job)
        stored = model.margins(checked_table.to_numpy(np.float32).T).T
    except Exception as error:  # converters raise all kinds
        raise InputError(
            f"learner: {name} cannot be stored, as skl2onnx does not convert it: "
            f"{_first_line(error)}"
        ) from error
    truth = checked.target[:, None]
    truth = truth if job.margins == 1 else truth == np.arange(job.margins)
    _check_agreement(name, own, stored, truth)
    part = Part(model, inputs, job.outputs_of_means)
    return Fit([part], permutation_gains(part, job), details={"estimator": name})


def _inputs(estimator: Any, job: Job) -> list[Node]:
    """Missing values are filled in, unless the estimator learns what to do and ONNX keeps that."""
    last = _steps(estimator)[-1]
    names = [type(each).__name__ for each in (last, *estimator.get_params().values())]
    takes_missing = any("Imputer" in name or "HistGradientBoosting" in name for name in names)
    inputs: list[Node] = []
    for name in job.features:
        known = (column := job.train.inputs[name])[~np.isnan(column)].astype(float)
        filler = np.median(known) if len(known) else 0
        if 0 < len(known) < len(column):
            if takes_missing:
                inputs.append(["column", name])
                continue
            if get_tags(last).input_tags.allow_nan:  # trees, which can then cut them off
                filler = known.min() - (np.ptp(known) or 1)
        inputs.append(["alt", ["column", name], ["number", float(filler)]])
    return inputs or job.inputs


def _steps(estimator: Any) -> list[Any]:
    return [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]


def _weight_argument(estimator: Any, weight: np.ndarray, job: Job) -> dict[str, np.ndarray]:
    if not np.ptp(weight):
        return {}
    prefix = ""
    while isinstance(estimator, Pipeline):
        step, estimator = estimator.steps[-1]
        prefix += f"{step}__"
    if has_fit_parameter(estimator, "sample_weight"):
        return {f"{prefix}sample_weight": weight}
    # Those that `relative_to` adds only say which events are the more precise.
    if job.task == "regression" and not np.ptp(job.given.train.weight):
        return {}
    if getfullargspec(unwrap(estimator.fit)).varkw:  # it hands them on to an estimator within
        return {f"{prefix}sample_weight": weight}
    raise InputError(
        f"learner: {type(estimator).__name__} takes no sample_weight, but the events have "
        "weights, from `data` or from `model.class_weight`."
    )


def _as_onnx(estimator: Any, columns: list[str], job: Job) -> OnnxModel:
    # A ColumnTransformer picks its columns by name, so each must be an input of its own.
    by_name = isinstance(_steps(estimator)[0], ColumnTransformer)
    widths = dict.fromkeys(columns, 1) if by_name else {"table": len(columns)}
    graph = convert_sklearn(
        estimator,
        initial_types=[(name, FloatTensorType([None, size])) for name, size in widths.items()],
        target_opset={each.domain: each.version for each in OPSETS},
        options=None
        if job.task == "regression"
        else {id(_steps(estimator)[-1]): {"zipmap": False}},
    ).graph
    graph = add_prefix_graph(graph, "estimator_")
    width = 1 if job.task == "regression" else len(job.class_names)
    nodes = [
        helper.make_node("Split", [INPUT], [each.name for each in graph.input], axis=1),
        *graph.node,
        helper.make_node("Cast", [graph.output[-1].name], ["single"], to=TensorProto.FLOAT),
        helper.make_node("Constant", [], ["shape"], value_ints=[-1, width]),
        helper.make_node("Reshape", ["single", "shape"], ["all"]),
        helper.make_node("Constant", [], ["kept"], value_ints=range(width - job.margins, width)),
        helper.make_node("Gather", ["all", "kept"], [OUTPUT], axis=1),
    ]
    return as_model("estimator", nodes, graph.initializer, len(columns), job.margins)


def _check_agreement(name: str, own: np.ndarray, stored: np.ndarray, truth: np.ndarray) -> None:
    difference = float(np.abs(stored - own).mean())
    allowed = max(ERROR_SHARE * np.abs(own - truth).mean(), SPREAD_SHARE * truth.std())
    if not difference <= allowed:
        raise InputError(
            f"learner: {name} cannot be stored: as ONNX, which computes in float32, its "
            f"predictions differ by {difference:.2g} on average. Features or a target far from 0, "
            "or a fault of skl2onnx, can cause that."
        )


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]
