"""What a resolution is of. For the target log10(E) or E + 100, that is E."""

import re
from dataclasses import dataclass, field

import numpy as np

from junoopt.runtime.expressions import LEAVES, Node, columns_of, evaluate

TARGET: Node = ["column", "target"]
BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}
LOGARITHMIC = (*BASES, "asinh", "acosh", "atanh")
MOST_OFFSET = 50
"""Values that lie more than this many spans from zero have an arbitrary origin, as times do."""
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_SAYS_LOGARITHM = re.compile(r"(?i)log(?!i[cs]).*|(ln|lg)e?")


@dataclass(frozen=True)
class Quantity:
    name: str = ""
    is_relative: bool = True
    """Whether an error in percent of it has a meaning."""
    inverse: Node = field(default_factory=TARGET.copy)
    """Its value, from `TARGET`."""

    @classmethod
    def of(cls, text: str, target: Node, values: np.ndarray) -> "Quantity":
        """From the target's text, its syntax tree and its values."""
        inner, inverse = _undo(target)
        if inner is target:
            name = text
        else:
            name = inner[1] if inner[0] == "column" else f"the quantity inside {text}"
        own = evaluate(inverse, {"target": values}, len(values))
        starts_near_zero = 0 <= own.min() <= MOST_OFFSET * np.ptp(own)
        return cls(name, bool(starts_near_zero) and not _is_logarithm(inner), inverse)

    @property
    def is_target(self) -> bool:
        return self.inverse == TARGET

    def values(self, of_target: np.ndarray) -> np.ndarray:
        if self.is_target:
            return of_target
        return evaluate(self.inverse, {"target": of_target}, len(of_target))


def _undo(target: Node) -> tuple[Node, Node]:
    """What lies inside the logarithms and offsets, and how to compute it from the target."""
    found = node, inverse = target, TARGET
    while step := _undo_one(node, inverse):
        # A factor alone is a choice of unit, which is the user's to keep.
        if node[0] not in ("mul", "div", "neg"):
            found = step
        node, inverse = step
    return found


def _undo_one(node: Node, value: Node) -> tuple[Node, Node] | None:
    """The one operand that varies, and its value if the node's is `value`."""
    operation, *operands = node
    varying = [] if operation in LEAVES else [each for each in operands if columns_of(each)]
    if len(varying) != 1:
        return None
    (inner,) = varying
    is_first = inner is operands[0]
    constant = operands[-1] if is_first else operands[0]
    # The root of a sum, as in a radius, is a quantity of its own.
    is_of_column = is_first and inner[0] == "column"
    match operation:
        case "add":
            return inner, ["sub", value, constant]
        case "sub":
            return inner, ["add", value, constant] if is_first else ["sub", constant, value]
        case "mul":
            return inner, ["div", value, constant]
        case "div" if is_first:
            return inner, ["mul", value, constant]
        case "neg":
            return inner, ["neg", value]
        case _ if operation in BASES:
            return inner, ["pow", ["number", BASES[operation]], value]
        case "sqrt" if is_of_column:
            return inner, _power(value, 2)
        case "pow" if is_of_column and 0 < (power := evaluate(constant, {}, 1)[0]) < 1:
            return inner, _power(value, 1 / power)
    return None


def _power(value: Node, power: float) -> Node:
    return ["pow", ["max", value, ["number", 0.0]], ["number", power]]


def _is_logarithm(node: Node) -> bool:
    """Also of a column whose name says so, such as logE, although not to which base."""
    operation, *operands = node
    if operation == "column":
        return any(map(_SAYS_LOGARITHM.fullmatch, _WORD.findall(node[1])))
    if operation == "exp" or not columns_of(node):
        return False
    if operation in ("pow", "where"):  # neither an exponent nor a condition
        operands = operands[:1] if operation == "pow" else operands[1:]
    return operation in LOGARITHMIC or any(map(_is_logarithm, operands))
