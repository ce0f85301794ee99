"""Syntax trees and constants as C++ source, which calls the functions of operations.hpp.jinja."""

import math
import re
from collections.abc import Iterable, Mapping

from junoopt.runtime.expressions import REDUCTIONS, Node, is_exact, lists_of, walk
from junoopt.runtime.integers import ON_EXACT
from junoopt.runtime.operations import COMPARISONS, FUNCTIONS, LARGEST_EXACT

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
        if operation == "iteration":
            return "double(i)"
        if operation == "column" and self.kinds.get(operands[0]) == "text":
            return f"{self.variables[operands[0]]}.text"
        if operation in ("column", "index"):
            return f"double({self._stored(node)})"
        if is_exact(node):
            return f"{self.exact(node)}.value"
        if _compares_integers(node):
            return f"{operation}_(exact::order_({', '.join(map(self.exact, operands))}), 0.0)"
        if operation in REDUCTIONS:
            lengths = ", ".join(f"{name}.list.size()" for name in self._lists(operands[0]))
            element = f"[&](std::size_t i) {{ return {self.of(operands[0])}; }}"
            arguments = [f"shortest({{{lengths}}})", element, *map(self.of, operands[1:])]
            return f"{operation}_({', '.join(arguments)})"
        parts = list(map(self.of, operands))
        if operation in _SIGNS:
            return f"({parts[0]} {_SIGNS[operation]} {parts[1]})"
        function = f"std::{operation}" if operation in _IN_CMATH else f"{operation}_"
        return f"{function}({', '.join(parts)})"

    def exact(self, node: Node) -> str:
        """The node as an `Exact` of integers.hpp.jinja, for % and bit operations."""
        operation, *operands = node
        if operation in ON_EXACT:
            return f"exact::{operation}_({', '.join(map(self.exact, operands))})"
        if operation == "number" and -(2**63) <= (value := operands[0]) < 2**64 and not value % 1:
            return f"Exact({int(value) % 2**64}ULL, {str(value < 0).lower()})"
        is_stored = operation in ("column", "index")
        return f"Exact({self._stored(node) if is_stored else self.of(node)})"

    def _stored(self, node: Node) -> str:
        """A column's number or a list's element, in the type that the caller's values have."""
        if node[0] == "index":
            return f"index_({self.variables[node[1][1]]}.list, {self.of(node[2])})"
        variable = self.variables[node[1]]
        if self.kinds.get(node[1]) == "jagged":
            return f"{variable}.list[i]"
        return variable if set(self.kinds.values()) <= {"number"} else f"{variable}.number"

    def _lists(self, node: Node) -> list[str]:
        names = lists_of(node, lambda name: self.kinds[name] == "jagged")
        return [self.variables[name] for name in names]


def needs_integers(nodes: Iterable[Node]) -> bool:
    """Whether the header must take its numbers as `Exact`, and not as double."""
    return any(is_exact(part) or _compares_integers(part) for node in nodes for part in walk(node))


def _compares_integers(node: Node) -> bool:
    return node[0] in COMPARISONS and any(
        is_exact(side) or (side[0] == "number" and LARGEST_EXACT <= abs(side[1]) < 2**64)
        for side in node[1:]
    )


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
