"""ONNX: one float64 input for each raw column, and the output `prediction`."""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from junoopt import __version__
from junoopt.errors import InputError
from junoopt.models.export.forest import Forest, read_forest
from junoopt.runtime.expressions import Node
from junoopt.runtime.operations import LARGEST_EXACT
from junoopt.runtime.predictor import Predictor

_SAME = {name: name.title() for name in ("add", "sub", "mul", "div", "pow", "neg", "abs", "sqrt")}
_SAME |= {name: name.title() for name in ("exp", "log", "sin", "cos", "tanh", "floor", "ceil")}
_TESTS = {"lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual", "eq": "Equal"}


def write_onnx(predictor: Predictor, path: Path) -> None:
    for name, kind in predictor.column_kinds.items():
        if kind != "number":
            raise _cannot_hold(f"the {kind} column '{name}'")
    columns = predictor.columns
    if not columns:
        raise _cannot_hold("a model that reads no column")
    graph = _Graph(columns)
    raw = {name: name for name in columns}
    inputs = {name: graph.input(node, raw) for name, node in predictor.expressions.items()}
    prediction = graph.number(math.nan)
    for part in reversed(predictor.parts):
        score = graph.trees(
            read_forest(part.booster), [graph.input(n, inputs) for n in part.inputs]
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


class _Graph:
    """Appends nodes, with the meaning that `runtime.operations` gives each operation.

    Methods take and return the names of tensors.
    """

    def __init__(self, columns: list[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.names: Iterator[str] = (f"t{n}" for n in count() if f"t{n}" not in columns)
        self.shape = self.add("Shape", columns[0])
        self.zero, self.one, self.nan = map(self.number, (0, 1, math.nan))

    def add(self, operator: str, *operands: str, **attributes: Any) -> str:
        name = next(self.names)
        self.nodes.append(helper.make_node(operator, operands, [name], **attributes))
        return name

    def leading_to(self, result: str) -> list[onnx.NodeProto]:
        """Only the nodes in use; runtimes print a warning for each other one."""
        used = {result}
        for node in reversed(self.nodes):
            if node.output[0] in used:
                used.update(node.input)
        return [node for node in self.nodes if node.output[0] in used]

    def number(self, value: float) -> str:
        return self.add("Constant", value=numpy_helper.from_array(np.array([value], np.float64)))

    def double(self, tensor: str) -> str:
        return self.add("Cast", tensor, to=TensorProto.DOUBLE)

    def true(self, tensor: str) -> str:
        return self.add("Greater", self.add("Abs", tensor), self.zero)

    def unless_missing(self, result: str, *operands: str) -> str:
        for operand in operands:
            result = self.add("Where", self.add("IsNaN", operand), self.nan, result)
        return result

    def input(self, node: Node, columns: Mapping[str, str]) -> str:
        """Rounded to float32, with infinity missing."""
        single = self.add("Cast", self.value(node, columns), to=TensorProto.FLOAT)
        finite = self.add("Where", self.add("IsInf", single), self.nan, self.double(single))
        return self.add("Expand", finite, self.shape)

    def value(self, node: Node, columns: Mapping[str, str], score: str = "") -> str:
        if node[0] == "column":
            return columns[node[1]]
        if node[0] == "number":
            return self.number(node[1])
        if node[0] == "score":
            return score
        if node[0] == "text":
            raise _cannot_hold("text")
        return self.apply(node[0], *[self.value(each, columns, score) for each in node[1:]])

    def apply(self, operation: str, *operands: str) -> str:
        add, apply, a, b = self.add, self.apply, operands[0], operands[-1]
        if operation in _SAME:
            return add(_SAME[operation], *operands)
        if operation in _TESTS:
            return self.unless_missing(self.double(add(_TESTS[operation], a, b)), a, b)
        match operation:
            case "ne":
                return apply("not", apply("eq", a, b))
            case "not":
                return apply("eq", a, self.zero)
            case "and":
                false = add("Or", add("Equal", a, self.zero), add("Equal", b, self.zero))
                return add("Where", false, self.zero, self.unless_missing(self.one, a, b))
            case "or":
                return apply("not", apply("and", apply("not", a), apply("not", b)))
            case "where":
                return self.unless_missing(add("Where", self.true(a), *operands[1:]), a)
            case "alt":
                return add("Where", add("IsNaN", a), b, a)
            case "isnan":
                return self.double(add("IsNaN", a))
            case "min":
                return apply("where", apply("lt", a, b), a, b)
            case "max":
                return apply("where", apply("gt", a, b), a, b)
            case "trunc":
                return add("Where", add("Less", a, self.zero), add("Ceil", a), add("Floor", a))
            case "mod":
                exact = add("Less", add("Abs", a), self.number(LARGEST_EXACT))
                return add("Where", exact, add("Mod", a, b, fmod=1), self.nan)
            case "hypot":
                return add("Sqrt", add("Add", add("Mul", a, a), add("Mul", b, b)))
            case "tan":
                return add("Div", add("Sin", a), add("Cos", a))
            case "cosh":
                twice = add("Add", add("Exp", a), add("Exp", add("Neg", a)))
                return add("Div", twice, self.number(2))
            case "sinh":
                return add("Mul", add("Tanh", a), apply("cosh", a))
            case "logistic":
                return add("Div", self.one, add("Add", self.one, add("Exp", add("Neg", a))))
            case "log2" | "log10":
                # log(1000) / log(10) falls just short of 3, which a cut or a floor would show.
                base = int(operation[3:])
                ratio = add("Div", add("Log", a), self.number(math.log(base)))
                whole = add("Round", ratio)
                return add(
                    "Where", add("Equal", add("Pow", self.number(base), whole), a), whole, ratio
                )
        raise _cannot_hold(f"{operation}, which its runtimes lack in double precision")

    def trees(self, forest: Forest, inputs: list[str]) -> str:
        axis = self.add("Constant", value_ints=[1])
        singles = [self.add("Cast", name, to=TensorProto.FLOAT) for name in inputs]
        matrix = self.add("Concat", *[self.add("Unsqueeze", x, axis) for x in singles], axis=1)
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
        margin = self.add(
            "TreeEnsembleRegressor",
            matrix,
            domain="ai.onnx.ml",
            n_targets=1,
            base_values=[forest.start],
            **{name: array.tolist() for name, array in arrays.items()},
        )
        return self.double(self.add("Squeeze", margin, axis))


def _cannot_hold(what: str) -> InputError:
    return InputError(f"ONNX cannot hold {what}. Use --format cpp.")
