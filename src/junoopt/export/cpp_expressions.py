"""Syntax trees and constants as C++ source, which calls the functions of operations.hpp.jinja."""

import math
import re
from collections.abc import Mapping

from junoopt.runtime.expressions import REDUCTIONS, Node, lists_of
from junoopt.runtime.operations import FUNCTIONS

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_IN_CMATH = FUNCTIONS.keys() - {"min", "max", "isnan"}


class CppExpressions:
    """Nodes as C++ expressions. Users' words enter only through `string_literal`."""

    def __init__(self, variables: Mapping[str, str], kinds: Mapping[str, str]) -> None:
        self.variables = variables
        self.kinds = kinds

    def of(self, node: Node) -> str:
        operation, *operands = node
        if operation == "number":
            return double_literal(operands[0])
        if operation == "text":
            return string_literal(operands[0])
        if operation == "score":
            return "score"
        if operation == "column":
            access = {"jagged": ".list[i]", "text": ".text"}.get(self.kinds.get(operands[0], ""))
            variable = self.variables[operands[0]]
            return variable + access if access else f"double({variable})"
        if operation == "index":
            return f"index_({self.variables[operands[0][1]]}, {self.of(operands[1])})"
        if operation in REDUCTIONS:
            lengths = ", ".join(f"{name}.list.size()" for name in self._lists(operands[0]))
            element = f"[&](std::size_t i) {{ return {self.of(operands[0])}; }}"
            return f"{operation}_(shortest({{{lengths}}}), {element})"
        parts = list(map(self.of, operands))
        if operation in _SIGNS:
            return f"({parts[0]} {_SIGNS[operation]} {parts[1]})"
        function = f"std::{operation}" if operation in _IN_CMATH else f"{operation}_"
        return f"{function}({', '.join(parts)})"

    def _lists(self, node: Node) -> list[str]:
        names = lists_of(node, lambda name: self.kinds[name] == "jagged")
        return [self.variables[name] for name in names]


def string_literal(text: str) -> str:
    """A string literal. Octal escapes leave no quote, trigraph, line end or comment in it."""
    safe = re.sub(rb"[^\w .:+()-]", lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{safe.decode()}"'


def double_literal(value: float) -> str:
    if math.isfinite(value):
        return repr(float(value))
    return "missing" if math.isnan(value) else "infinity" if value > 0 else "-infinity"


def float_literal(value: float) -> str:
    return f"{value:.8e}f" if math.isfinite(value) else f"float({double_literal(value)})"
