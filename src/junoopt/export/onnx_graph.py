"""ONNX: one float64 input for each raw column, and a float64 output for each of the model's."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.inliner import inline_local_functions

from junoopt import __version__
from junoopt.errors import InputError
from junoopt.export.onnx_expressions import Graph, cannot_hold
from junoopt.learners.onnx_models import IR_VERSION, OPSETS
from junoopt.runtime.expressions import Node
from junoopt.runtime.forest import LEAF, Forest
from junoopt.runtime.parts import Part, output_column
from junoopt.runtime.predictor import Predictor

OWN_DOMAIN = "junoopt"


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
    functions: list[onnx.FunctionProto] = []
    known = inputs | dict.fromkeys(map(output_column, predictor.outputs), graph.nan)
    served: dict[frozenset[str], str] = {}
    for part in predictor.parts:
        known |= _margins(graph, part, known, functions)
        values = {
            name: graph.value(node, known) for name, node in part.outputs_of_columns().items()
        }
        holds = graph.true(graph.value(part.when or ["number", 1], known))
        earlier = served.get(outputs := frozenset(part.outputs))
        served[outputs] = graph.add("Or", earlier, holds) if earlier else holds
        for name, value in values.items():
            value = graph.add("Where", holds, value, graph.nan) if part.when else value
            column = output_column(name)
            known[column] = graph.add("Where", earlier, known[column], value) if earlier else value
    results = []
    for name in predictor.outputs:
        value = known[output_column(name)]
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
        opset_imports=[*OPSETS, *([helper.make_opsetid(OWN_DOMAIN, 1)] if functions else [])],
        functions=functions,
        ir_version=IR_VERSION,
        producer_name="junoopt",
        producer_version=__version__,
    )
    model = inline_local_functions(model) if functions else model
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


def _margins(
    graph: Graph, part: Part, known: dict[str, str], functions: list[onnx.FunctionProto]
) -> dict[str, str]:
    """By name. A model that is ONNX already joins `functions`, which keeps its names apart."""
    axis = graph.add("Constant", value_ints=[1])
    singles = [
        graph.add("Cast", graph.input(it, known), to=TensorProto.FLOAT) for it in part.inputs
    ]
    matrix = graph.add("Concat", *[graph.add("Unsqueeze", x, axis) for x in singles], axis=1)
    if isinstance(part.model, Forest):
        margins = tree_ensemble(graph, part.model, matrix)
    else:
        functions.append(_as_function(f"part_{len(functions)}", part.model.content))
        margins = graph.add(functions[-1].name, matrix, domain=OWN_DOMAIN)
    return {
        name: graph.double(graph.add("Gather", margins, graph.add("Constant", value_int=k), axis=1))
        for k, name in enumerate(part.margin_names)
    }


def _as_function(name: str, content: bytes) -> onnx.FunctionProto:
    graph = onnx.load_from_string(content).graph
    constants = [helper.make_node("Constant", [], [it.name], value=it) for it in graph.initializer]
    ends = [graph.input[0].name], [graph.output[0].name]
    return helper.make_function(OWN_DOMAIN, name, *ends, [*constants, *graph.node], OPSETS)


def tree_ensemble(graph: Graph, forest: Forest, matrix: str) -> str:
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
    return graph.add(
        "TreeEnsembleRegressor",
        matrix,
        domain="ai.onnx.ml",
        n_targets=len(forest.start),
        base_values=forest.start.tolist(),
        **{name: array.tolist() for name, array in arrays.items()},
    )
