"""ONNX: one float64 input for each raw column, and a float64 output for each of the model's."""

import json
import math
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from junoopt import __version__
from junoopt.errors import InputError
from junoopt.export.onnx_expressions import Graph, cannot_hold
from junoopt.runtime.expressions import Node
from junoopt.runtime.forest import LEAF, Forest
from junoopt.runtime.predictor import Predictor


def write_onnx(predictor: Predictor, path: Path) -> None:
    for name, kind in predictor.column_kinds.items():
        if kind != "number":
            raise cannot_hold(f"the {kind} column '{name}'")
    columns = predictor.columns
    if not columns:
        raise cannot_hold("a model that reads no column")
    graph = Graph(columns)
    keys = predictor.integer_keys
    raw = {name: graph.double(name) if name in keys else name for name in columns}
    inputs = {name: graph.input(node, raw) for name, node in predictor.expressions.items()}
    if predictor.fold and len(keys) == len(predictor.keys):
        # Any other key is worked out in doubles, and has no prediction once it loses digits.
        with suppress(InputError):
            inputs[predictor.fold] = _fold(graph, predictor.expressions[predictor.fold], keys)
    values = dict.fromkeys(predictor.outputs, graph.number(math.nan))
    for part in reversed(predictor.parts):
        margins = _margins(graph, part.forest, [graph.input(n, inputs) for n in part.inputs])
        known = inputs | dict(zip(part.margin_names, margins, strict=True))
        served = part.when and graph.true(graph.value(part.when, inputs))
        for name, node in part.outputs_of_columns().items():
            value = graph.value(node, known)
            values[name] = graph.add("Where", served, value, values[name]) if served else value
    results = []
    for name, value in values.items():
        while name in columns:
            name += "_"
        graph.nodes.append(helper.make_node("Expand", [value, graph.shape], [name]))
        results.append(name)

    def vectors(names: list[str]) -> list[onnx.ValueInfoProto]:
        types = (helper.np_dtype_to_tensor_dtype(np.dtype(keys.get(name, float))) for name in names)
        return [
            helper.make_tensor_value_info(*each, ["rows"])
            for each in zip(names, types, strict=True)
        ]

    nodes = _leading_to(results, graph.nodes)
    model = helper.make_model(
        helper.make_graph(nodes, "junoopt", vectors(columns), vectors(results)),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)],
        ir_version=8,
        producer_name="junoopt",
        producer_version=__version__,
    )
    stored = predictor.described()
    stored |= {"outputs": predictor.outputs, "hit_settings": predictor.hit_settings}
    helper.set_model_props(model, {"junoopt": json.dumps(stored)})
    onnx.save(model, path, format="protobuf")


def _fold(graph: Graph, node: Node, keys: dict[str, str]) -> str:
    match node:
        case ["abs", ["rem", ["column", name], ["number", folds]]] if keys[name] == "uint64":
            divisor = numpy_helper.from_array(np.array([folds], np.uint64))
            return graph.double(graph.add("Mod", name, graph.add("Constant", value=divisor)))
    signed = {name: graph.add("Cast", name, to=TensorProto.INT64) for name in keys}
    return graph.double(graph.key(node, signed))


def _leading_to(results: list[str], nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Only the nodes in use; runtimes print a warning for each other one."""
    used = set(results)
    for node in reversed(nodes):
        if node.output[0] in used:
            used.update(node.input)
    return [node for node in nodes if node.output[0] in used]


def _margins(graph: Graph, forest: Forest, inputs: list[str]) -> list[str]:
    axis = graph.add("Constant", value_ints=[1])
    singles = [graph.add("Cast", name, to=TensorProto.FLOAT) for name in inputs]
    matrix = graph.add("Concat", *[graph.add("Unsqueeze", x, axis) for x in singles], axis=1)
    tree = forest.tree_of_node
    first = forest.roots[tree]
    node = np.arange(len(tree)) - first
    is_leaf = forest.left == LEAF
    arrays = {
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LT"),
        "nodes_featureids": forest.feature,
        "nodes_values": np.where(is_leaf, 0, forest.value),
        "nodes_truenodeids": np.where(is_leaf, 0, forest.left - first),
        "nodes_falsenodeids": np.where(is_leaf, 0, forest.left + 1 - first),
        "nodes_missing_value_tracks_true": forest.missing_left.astype(int),
        "target_treeids": tree[is_leaf],
        "target_nodeids": node[is_leaf],
        "target_ids": forest.adds_to[tree[is_leaf]],
        "target_weights": forest.value[is_leaf],
    }
    margins = graph.add(
        "TreeEnsembleRegressor",
        matrix,
        domain="ai.onnx.ml",
        n_targets=len(forest.start),
        base_values=forest.start.tolist(),
        **{name: array.tolist() for name, array in arrays.items()},
    )
    places = (graph.add("Constant", value_int=number) for number in range(len(forest.start)))
    return [graph.double(graph.add("Gather", margins, place, axis=1)) for place in places]
