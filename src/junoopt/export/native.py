"""XGBoost's own format: one booster whose plain `predict` is the final prediction."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import xgboost

from junoopt.errors import InputError
from junoopt.export.forest import booster_from, booster_json, start_margin, trees_in
from junoopt.runtime.expressions import Node, columns_of, evaluate, walk
from junoopt.runtime.predictor import Part, Predictor

ATTRIBUTE = "junoopt"


def write_xgboost(predictor: Predictor, path: Path) -> None:
    part = predictor.parts[0]
    if len(predictor.parts) > 1 or part.when:
        raise _cannot_hold("a model for each range, or a filter")
    if columns_of(part.output):
        raise _cannot_hold("the first estimate of `model.relative_to`, which multiplies the trees")
    names = [_column_name(node, predictor) for node in part.inputs]
    document = booster_json(part.booster)
    output = _without_idle_cap(part.output, document)
    is_logistic = output[0] == "logistic"
    offset, scale = _line(output[1] if is_logistic else output)

    start = offset + scale * start_margin(document)
    for tree in trees_in(document):
        for node, left in enumerate(tree["left_children"]):
            tree["base_weights"][node] *= scale
            if left < 0:
                tree["split_conditions"][node] *= scale
    base_score = evaluate(["logistic", ["number", start]], {}, 1)[0] if is_logistic else start
    learner = document["learner"]
    learner["learner_model_param"]["base_score"] = f"[{base_score:.9E}]"
    learner["objective"] = {
        "name": "binary:logistic" if is_logistic else "reg:squarederror",
        "reg_loss_param": {"scale_pos_weight": "1"},
    }
    learner |= {"feature_names": names, "feature_types": ["float"] * len(names), "attributes": {}}

    booster = booster_from(document)
    output = ["logistic", ["score"]] if is_logistic else ["score"]
    folded = replace(predictor, parts=[Part(booster, part.inputs, output)])
    stored = {"manifest": folded.manifest(), "hit_settings": predictor.hit_settings}
    booster.set_attr(**{ATTRIBUTE: json.dumps(stored)})
    # XGBoost reads a file as JSON by this suffix, and any other as UBJSON.
    path.write_bytes(booster.save_raw("json" if path.suffix == ".json" else "ubj"))


def read_xgboost(path: Path) -> Predictor:
    booster = xgboost.Booster(model_file=bytearray(path.read_bytes()))
    if (stored := booster.attr(ATTRIBUTE)) is None:
        raise InputError(f"{path}: is an XGBoost model, but `junoopt export` did not write it.")
    return Predictor.from_manifest(booster=lambda _: booster, **json.loads(stored))


def _column_name(node: Node, predictor: Predictor) -> str:
    if node[0] != "column":
        raise _cannot_hold(f"an input derived from {', '.join(columns_of(node))}")
    raw = predictor.expressions[node[1]]
    if raw[0] != "column":
        raise _cannot_hold(f"the expression '{node[1]}'")
    if set(raw[1]) & set("[]<"):
        raise _cannot_hold(f"the name '{raw[1]}'")
    return raw[1]


def _without_idle_cap(output: Node, document: dict[str, Any]) -> Node:
    """A mean of purities is capped at 1, which only float32 rounding can pass."""
    if output[:2] != ["min", ["score"]]:
        return output
    highest = start_margin(document)
    for tree in trees_in(document):
        nodes = zip(tree["split_conditions"], tree["left_children"], strict=True)
        highest += max(value for value, left in nodes if left < 0)
    return ["score"] if highest < evaluate(output[2], {}, 1)[0] + 1e-6 else output


def _line(node: Node) -> tuple[float, float]:
    """The offset and scale of a node that is a straight line in the score."""
    if ["score"] not in walk(node):
        return float(evaluate(node, {}, 1)[0]), 0.0
    if node == ["score"]:
        return 0.0, 1.0
    if node[0] in ("add", "mul"):
        (a, a_scale), (b, b_scale) = map(_line, node[1:])
        if node[0] == "add":
            return a + b, a_scale + b_scale
        if not (a_scale and b_scale):
            return a * b, a * b_scale + b * a_scale
    raise _cannot_hold(f"'{node[0]}' applied to the trees' sum")


def _cannot_hold(what: str) -> InputError:
    return InputError(f"XGBoost's format cannot hold {what}. Use --format onnx or cpp.")
