"""From the grammar's trees to the nodes that `runtime` evaluates, with ROOT's meaning."""

import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from junoopt.errors import InputError, did_you_mean
from junoopt.runtime.expressions import Node, lists_of, matching_names
from junoopt.runtime.operations import COMPARISONS, FUNCTIONS, LARGEST_EXACT

if TYPE_CHECKING:
    from lark import Tree

_REDUCTIONS = {
    "sum$": "sum",
    "length$": "length",
    **dict.fromkeys(("max$", "maxif$"), "largest"),
    **dict.fromkeys(("min$", "minif$"), "smallest"),
}
_SYNONYMS = {"fabs": "abs", "power": "pow", "int": "trunc", "fmod": "mod", "alt$": "alt"}
_OPERAND_COUNTS = {name: function.nin for name, function in FUNCTIONS.items()}
_OPERAND_COUNTS |= dict.fromkeys(_REDUCTIONS, 1) | {"sq": 1, "pi": 0}
_OPERAND_COUNTS |= dict.fromkeys(("mod", "alt", "maxif$", "minif$"), 2)
_CONSTANTS = {"pi": math.pi, "true": 1, "false": 0, "ktrue": 1, "kfalse": 0}
_SIGNS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_TESTS = {*COMPARISONS, "and", "or", "not"}


class Typed(NamedTuple):
    node: Node
    kind: str


def number(operand: Typed) -> Node:
    if operand.kind == "text":
        raise InputError(
            f"'{operand.node[1]}' is text, which can only be compared with other text, "
            'as in label == "signal".'
        )
    return operand.node


def _constant(value: float) -> Typed:
    return Typed(["number", value], "number")


def _apply(operation: str, *operands: Typed) -> Typed:
    kind = "jagged" if any(operand.kind == "jagged" for operand in operands) else "number"
    return Typed([operation, *map(number, operands)], kind)


class Builder:
    """Checks names and kinds on the way."""

    def __init__(self, known: Mapping[str, str]) -> None:
        self.known = known

    def build(self, tree: "Tree", optional: bool = False) -> Typed:
        """An `optional` part is the first argument of Alt$: what it lacks is left missing."""
        rule = str(tree.data)
        words = [str(child) for child in tree.children if isinstance(child, str)]
        below = [child for child in tree.children if not isinstance(child, str)]
        match rule:
            case "number":
                return _constant(_literal(words[0]))
            case "text":
                return Typed(["text", words[0][1:-1]], "text")
            case "name":
                return self._name(words[0], optional)
            case "call":
                return self._call(words[0], below, optional)
            case "index":
                return self._index(tree, optional)
        return _operator(rule, words, [self.build(child, optional) for child in below])

    def column(self, name: str) -> Typed:
        found = [name] if name in self.known else matching_names(name, self.known)
        if not found:
            hint = did_you_mean(name, self.known)
            if odd := [other for other in self.known if other.startswith(f"{name}-")]:
                hint = f" Within an expression, put such a name in backticks: `{odd[0]}`."
            elif name.endswith("$"):
                hint = " Of ROOT's special names, only Iteration$ is known."
            raise InputError(f"there is no column '{name}'.{hint}")
        if len(found) > 1:
            raise InputError(f"'{name}' could be {' or '.join(found)}. Use its letter case.")
        if self.known[found[0]] == "unsupported":
            raise InputError(f"column '{found[0]}' holds neither numbers, text nor number lists.")
        return Typed(["column", found[0]], self.known[found[0]])

    def _name(self, word: str, optional: bool) -> Typed:
        if word.lower() == "iteration$":
            return Typed(["iteration"], "jagged")
        if word.lower() in _CONSTANTS and not matching_names(word, self.known):
            return _constant(_CONSTANTS[word.lower()])
        column = self.column(word.strip("`"))
        if optional and column.kind == "jagged":  # so this list does not end the reduction
            if self._inner_shape(column.node[1]):
                raise InputError(f"within Alt$, '{word}' needs an index for each dimension.")
            return Typed(["index", column.node, ["iteration"]], "jagged")
        return column

    def _call(self, word: str, arguments: list["Tree"], optional: bool) -> Typed:
        name = re.sub("^(tmath|std)::", "", word.lower())
        name = _SYNONYMS.get(name, name)
        if name not in _OPERAND_COUNTS:
            hint = did_you_mean(name, [*FUNCTIONS, *map(str.title, _REDUCTIONS), "Alt$"])
            raise InputError(f"there is no function '{word}'.{hint}")
        if len(arguments) != (count := _OPERAND_COUNTS[name]):
            plural = "s" * (count != 1)
            raise InputError(f"{word} takes {count} argument{plural}, not {len(arguments)}.")
        if name == "pi":
            return _constant(math.pi)
        if name == "alt":
            return _apply(name, self.build(arguments[0], True), self.build(arguments[1], optional))
        if name in _REDUCTIONS:
            return self._reduce(word, name, [self.build(each) for each in arguments], optional)
        operands = [self.build(each, optional) for each in arguments]
        return _apply("pow", *operands, _constant(2)) if name == "sq" else _apply(name, *operands)

    def _reduce(self, word: str, name: str, operands: list[Typed], optional: bool) -> Typed:
        operation, element = _REDUCTIONS[name], operands[0]
        if element.kind != "jagged":
            raise InputError(f"{word} needs a list for each row, but was given a single value.")
        if len(operands) > 1:
            sign = -1 if operation == "largest" else 1
            infinity = _apply("div", _constant(sign), _constant(0))
            element = _apply("where", operands[1], element, infinity)
        lists = lists_of(element.node, lambda column: self.known[column] == "jagged")
        if not lists:
            raise InputError(
                f"{word} needs a list outside Alt$, to say how many elements there are. "
                "To replace the missing elements of x, write isnan(x) ? 0 : x."
            )
        if len(set(map(self._inner_shape, lists))) > 1:
            raise InputError(f"{word} cannot combine arrays of different shapes: {lists}.")
        has_default = operation in ("largest", "smallest") and (not optional or len(operands) > 1)
        return Typed([operation, element.node, *[["number", 0]] * has_default], "number")

    def _index(self, tree: "Tree", optional: bool) -> Typed:
        """x[i][j] is one element of the flattened array."""
        places: list[Typed] = []
        while tree.data == "index":
            tree, last = tree.children
            places.insert(0, self.build(last, optional))
        column = self.build(tree)
        if column.kind != "jagged" or column.node[0] != "column":
            raise InputError("only a column that holds a list for each row can take an [index].")
        name = column.node[1]
        sizes = (LARGEST_EXACT, *self._inner_shape(name))
        if len(places) != len(sizes):
            raise InputError(
                f"'{name}' has {len(sizes)} dimension{'s' * (len(sizes) > 1)} in each row. "
                f"Give an index for each, as in {name}{'[0]' * len(sizes)}."
            )
        for place, size in zip(places, sizes, strict=True):
            value = place.node[1] if place.node[0] == "number" else 0
            if not 0 <= value < size or value % 1:
                limit = "up" if size == LARGEST_EXACT else f"to {size - 1}"
                raise InputError(f"this index is a whole number from 0 {limit}, not {value}.")
        flat = places[0] if len(places) == 1 else _apply("within", places[0], _constant(sizes[0]))
        for place, limit_node in zip(places[1:], map(_constant, sizes[1:]), strict=True):
            row = _apply("mul", flat, limit_node)
            flat = _apply("add", row, _apply("within", place, limit_node))
        return Typed(["index", column.node, number(flat)], flat.kind)

    def _inner_shape(self, name: str) -> tuple[int, ...]:
        return getattr(self.known[name], "inner", ())


def _literal(word: str) -> float:
    if word[:2].lower() != "0x":
        return int(word) if re.fullmatch(r"\d{1,20}", word) else float(word)
    if (value := int(word, 16)) >= 2**64:
        raise InputError(f"{word} has more than 64 bits.")
    return value


def _operator(rule: str, signs: list[str], operands: list[Typed]) -> Typed:
    nodes = [operand.node for operand in operands]
    match rule, *nodes:
        case "compare", _, _, _, *_:
            raise InputError("comparisons cannot be chained. For a < x < b, write a < x && x < b.")
        case "compare", _, _:
            if signs[0] in ("==", "!=") and all(operand.kind == "text" for operand in operands):
                return Typed([_SIGNS[signs[0]], *nodes], "number")
            return _apply(_SIGNS[signs[0]], *operands)
        case "neg", ["number", value]:
            return _constant(-value)
        case "pow", ["number", 2], ["number", int(bit)] if 0 <= bit < 64:
            return _constant(2**bit)  # as an integer, it can be a mask
        case "rem", _, ["number", divisor] if divisor % 1:
            raise InputError(f"% works on whole numbers, as in ROOT. Write fmod(x, {divisor}).")
        case "bit_and" | "bit_or", a, b if a[0] in _TESTS and b[0] in _TESTS:
            return _apply(rule.removeprefix("bit_"), *operands)
        case "bit_not", a if a[0] in _TESTS:
            raise InputError("~ flips every bit, so it is never false for a test. Write ! for not.")
    return _apply(rule, *operands)
