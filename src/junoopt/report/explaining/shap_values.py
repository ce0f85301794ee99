"""XGBoost's exact SHAP values for any forest, where they explain the whole prediction."""

from collections.abc import Callable

import numpy as np
import xgboost

from junoopt.export.native import SQUARED_ERROR, as_booster
from junoopt.report.explaining.events import ExplainedEvents
from junoopt.report.explaining.influence import SOFT_LOGARITHM, Influence
from junoopt.runtime.expressions import columns_of, evaluate, walk
from junoopt.runtime.forest import Forest
from junoopt.runtime.parts import PREDICTION, Part, predict_parts

MOST_EVENTS, FEWEST_EVENTS = 1000, 200
MOST_STEPS = 1.5e9
"""A few seconds' worth. An event takes about a forest's nodes times its depth squared."""
SCALES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "prediction": lambda prediction: prediction,
    "ln(prediction)": np.log,
    "log-odds of signal": lambda score: np.log(score) - np.log1p(-score),
}
"""Those on which a prediction may be a sum over its trees."""


class NoShapValues(Exception):
    """Its text says why."""


def shap_influence(parts: list[Part], events: ExplainedEvents, threads: int) -> Influence:
    """Several parts are the folds of `cross_apply`, and each event is explained by its own."""
    parts = [part for part in parts if PREDICTION in part.outputs]
    if not parts:
        raise NoShapValues("the model has several outputs")
    forests = [_forest(part, events.names) for part in parts]
    steps = max(len(forest.left) * max(forest.depth, 1) ** 2 for forest in forests)
    if steps * FEWEST_EVENTS > MOST_STEPS:
        raise NoShapValues("they would take too long for trees so many or deep")
    events = events.at_most(min(MOST_EVENTS, int(MOST_STEPS / steps)))
    values = np.array([events.sample.inputs[name] for name in events.names])
    shap, waiting, scales = np.zeros(values.shape), np.ones(len(events), bool), set()
    for part, forest in zip(parts, forests, strict=True):
        is_served = waiting & np.isfinite(predict_parts([part], events.sample.inputs, threads))
        waiting &= ~is_served
        if is_served.any():
            places = np.ix_([events.names.index(node[1]) for node in part.inputs], is_served)
            scale, slope = _scale(part, forest.margins(values[places])[0], bool(events.classes))
            shap[places] = slope * _contributions(forest, values[places], threads)
            scales.add(scale)
    if len(scales) > 1 or not np.isfinite(shap).all():
        raise NoShapValues("its trees' sums have no common scale")
    sizes = np.average(np.abs(shap), axis=1, weights=np.abs(events.sample.weight))
    by_name = dict(zip(events.names, sizes.tolist(), strict=True))
    return Influence("shap", scales.pop(), len(events), by_name, shap=shap, values=values)


def _forest(part: Part, names: list[str]) -> Forest:
    forest = part.model
    if not isinstance(forest, Forest):
        raise NoShapValues("the model has no trees")
    if columns_of(*part.outputs.values()) or any(node[0] != "column" for node in part.inputs):
        raise NoShapValues("those of the trees would leave out the first estimate")
    if part.when and set(columns_of(part.when)) & set(names):
        raise NoShapValues("those of the trees would leave out which range an event is in")
    if len(forest.start) > 1 or (forest.cover is None and forest.events is None):
        raise NoShapValues("its trees do not give them")
    return forest


def _scale(part: Part, margins: np.ndarray, has_classes: bool) -> tuple[str, float]:
    """The scale on which the prediction is a straight line in the trees' sum, and its slope.

    Where there is none, as for a forest's reweighted votes, it is that sum itself.
    """
    low, high = np.clip([margins.min(), margins.max()], -15, 15)  # beyond, a score rounds to 1
    grid = np.linspace(low, high if high > low else low + 0.1, 9, dtype=float)
    output, scores = part.outputs_of_columns()[PREDICTION], {part.margin_names[0]: grid}
    with np.errstate(all="ignore"):
        values = {name: scale(evaluate(output, scores, 9)) for name, scale in SCALES.items()}
    for node in walk(output):
        if node[0] == "sinh":
            values[SOFT_LOGARITHM] = evaluate(node[1], scores, 9)
    for name, scaled in values.items():
        with np.errstate(all="ignore"):
            rises = np.diff(scaled)
            is_straight = np.ptp(rises) <= 1e-5 * np.abs(rises).mean() < np.inf
        if is_straight and ("prediction" in name or has_classes):
            return name, float(rises.mean() / (grid[1] - grid[0]))
    rises = np.diff(values["prediction"])
    if not ((rises >= 0).all() or (rises <= 0).all()):
        raise NoShapValues("the prediction does not follow the sum of its trees")
    return "sum of the trees", 1 if rises.sum() >= 0 else -1


def _contributions(forest: Forest, matrix: np.ndarray, threads: int) -> np.ndarray:
    """[inputs, rows], as `matrix` is."""
    names = [f"f{place}" for place in range(len(matrix))]
    booster = as_booster(forest, names, SQUARED_ERROR, 0)
    booster.set_param({"nthread": threads})
    rows = xgboost.DMatrix(matrix.T, feature_names=names, nthread=threads)
    return booster.predict(rows, pred_contribs=True)[:, :-1].T
