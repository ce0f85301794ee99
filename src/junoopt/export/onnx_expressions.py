"""Syntax trees as the nodes of an ONNX graph."""

import math
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from junoopt.errors import InputError
from junoopt.runtime.expressions import Node
from junoopt.runtime.integers import ON_BITS
from junoopt.runtime.operations import LARGEST_EXACT

_SAME = {name: name.title() for name in ("add", "sub", "mul", "div", "pow", "neg", "abs", "sqrt")}
_SAME |= {name: name.title() for name in ("exp", "log", "sin", "cos", "tanh", "floor", "ceil")}
_TESTS = {"lt": "Less", "le": "LessOrEqual", "gt": "Greater", "ge": "GreaterOrEqual", "eq": "Equal"}


class Graph:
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

    def value(self, node: Node, columns: Mapping[str, str]) -> str:
        if node[0] == "column":
            return columns[node[1]]
        if node[0] == "number":
            return self.number(node[1])
        if node[0] == "text":
            raise cannot_hold("text")
        if node[0] in ON_BITS:
            raise cannot_hold("bit operations, as its float64 inputs would lose the low bits")
        return self.apply(node[0], *[self.value(each, columns) for each in node[1:]])

    def key(self, node: Node, columns: Mapping[str, str]) -> str:
        """The node in int64, from int64 tensors. It must stay within that type's range."""
        operation, *operands = node
        if operation == "column":
            return columns[operands[0]]
        if operation == "number" and abs(operands[0]) < 2**63 and not operands[0] % 1:
            value = np.array([int(operands[0])], np.int64)
            return self.add("Constant", value=numpy_helper.from_array(value))
        if operation not in ("add", "sub", "mul", "neg", "abs", "rem", "mod"):
            raise cannot_hold("a key with more than whole numbers, +, -, * and %")
        tensors = [self.key(operand, columns) for operand in operands]
        if operation in _SAME:
            return self.add(_SAME[operation], *tensors)
        # Mod with fmod=1 passes through doubles in ONNX Runtime. Div rounds towards 0, as C does.
        multiple = self.add("Mul", self.add("Div", *tensors), tensors[1])
        return self.add("Sub", tensors[0], multiple)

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
            case "rem":
                return apply("mod", apply("trunc", a), apply("trunc", b))
            case "within":
                inside = add("And", add("GreaterOrEqual", a, self.zero), add("Less", a, b))
                return add("Where", inside, apply("trunc", a), self.nan)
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
        raise cannot_hold(f"{operation}, which its runtimes lack in double precision")


def cannot_hold(what: str) -> InputError:
    return InputError(f"ONNX cannot hold {what}. Use --format cpp.")
