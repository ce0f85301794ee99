"""ONNX: one float64 input for each raw column, and the output `prediction`."""

import json
import math
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from junoopt import __version__
from junoopt.export.forest import Forest, read_forest
from junoopt.export.onnx_expressions import Graph, cannot_hold
from junoopt.runtime.predictor import Predictor


def write_onnx(predictor: Predictor, path: Path) -> None:
    for name, kind in predictor.column_kinds.items():
        if kind != "number":
            raise cannot_hold(f"the {kind} column '{name}'")
    columns = predictor.columns
    if not columns:
        raise cannot_hold("a model that reads no column")
    graph = Graph(columns)
    raw = {name: name for name in columns}
    inputs = {name: graph.input(node, raw) for name, node in predictor.expressions.items()}
    prediction = graph.number(math.nan)
    for part in reversed(predictor.parts):
        score = _trees(
            graph, read_forest(part.booster), [graph.input(n, inputs) for n in part.inputs]
        )
        output = graph.value(part.output, inputs, score)
        if part.when:
            output = graph.add(
                "Where", graph.true(graph.value(part.when, inputs)), output, prediction
            )
        prediction = output
    result = "prediction"
    while result in columns:
        result += "_"
    graph.nodes.append(helper.make_node("Expand", [prediction, graph.shape], [result]))

    vectors = [
        helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows"])
        for name in (*columns, result)
    ]
    model = helper.make_model(
        helper.make_graph(graph.leading_to(result), "junoopt", vectors[:-1], vectors[-1:]),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)],
        ir_version=8,
        producer_name="junoopt",
        producer_version=__version__,
    )
    stored = {"task": predictor.task, "hit_settings": predictor.hit_settings}
    helper.set_model_props(model, {"junoopt": json.dumps(stored)})
    onnx.save(model, path, format="protobuf")


def _trees(graph: Graph, forest: Forest, inputs: list[str]) -> str:
    axis = graph.add("Constant", value_ints=[1])
    singles = [graph.add("Cast", name, to=TensorProto.FLOAT) for name in inputs]
    matrix = graph.add("Concat", *[graph.add("Unsqueeze", x, axis) for x in singles], axis=1)
    sizes = np.diff(forest.roots, append=len(forest.left))
    tree = np.repeat(np.arange(len(sizes)), sizes)
    first = forest.roots[tree]
    node = np.arange(len(tree)) - first
    is_leaf = forest.left < 0
    arrays = {
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LT"),
        "nodes_featureids": forest.feature,
        "nodes_values": np.where(is_leaf, 0, forest.value),
        "nodes_truenodeids": np.where(is_leaf, 0, forest.left - first),
        "nodes_falsenodeids": np.where(is_leaf, 0, forest.right - first),
        "nodes_missing_value_tracks_true": forest.missing_goes_left,
        "target_treeids": tree[is_leaf],
        "target_nodeids": node[is_leaf],
        "target_ids": np.zeros(is_leaf.sum(), int),
        "target_weights": forest.value[is_leaf],
    }
    margin = graph.add(
        "TreeEnsembleRegressor",
        matrix,
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=[forest.start],
        **{name: array.tolist() for name, array in arrays.items()},
    )
    return graph.double(graph.add("Squeeze", margin, axis))
