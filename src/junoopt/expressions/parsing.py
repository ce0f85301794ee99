"""From text in ROOT's expression syntax to checked syntax trees. The text is never run."""

import math
import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from junoopt.errors import InputError, did_you_mean
from junoopt.runtime.expressions import Node, columns_of, matching_names
from junoopt.runtime.operations import FUNCTIONS

if TYPE_CHECKING:
    from lark import Tree

MAX_LENGTH = 10_000

_REDUCTIONS = {"sum$": "sum", "length$": "length", "max$": "largest", "min$": "smallest"}
_SYNONYMS = {"fabs": "abs", "power": "pow", "int": "trunc", "fmod": "mod", "alt$": "alt"}
_OPERAND_COUNTS = {name: function.nin for name, function in FUNCTIONS.items()}
_OPERAND_COUNTS |= {"mod": 2, "alt": 2, "sq": 1, "pi": 0} | dict.fromkeys(_REDUCTIONS, 1)
_CONSTANTS = {"pi": math.pi, "true": 1, "false": 0, "ktrue": 1, "kfalse": 0}
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}


def parse(text: str, known: Mapping[str, str]) -> Node:
    """The tree of an expression that gives one number for each row.

    `known` maps each column to "number", "text", "jagged" or "unsupported".
    """
    if len(text) > MAX_LENGTH:
        raise InputError(
            f"the expression has {len(text):,} characters; {MAX_LENGTH:,} may be used."
        )
    builder = _Builder(known)
    if names := _whole_names(text, known):
        node, kind = builder.column(names[0] if len(names) == 1 else text.strip())
    else:
        from junoopt.expressions.grammar import read_tree

        node, kind = builder.build(read_tree(text, known))
    if kind == "jagged":
        name = next(name for name in columns_of(node) if known[name] == "jagged")
        raise InputError(
            f"'{text}' gives a list for each row, not one number. Pick an element or reduce it, "
            f"as in {name}[0], Sum$({name}) or Length$({name})."
        )
    return _number(_Typed(node, kind))


def expand_features(
    entries: list[str], known: Mapping[str, str], hidden: Collection[str] = ()
) -> dict[str, Node]:
    """Each entry as a column's name, else as an expression, else as a pattern of names."""
    features: dict[str, Node] = {}
    for entry in entries:
        try:
            node = parse(entry, known)
            features[node[1] if node[0] == "column" else entry] = node
        except InputError as error:
            if entry in known or len(entry) > MAX_LENGTH or not {"*", "?"} & set(entry):
                raise
            usable = [name for name in known if known[name] == "number" and name not in hidden]
            names = [name for name in usable if fnmatchcase(name, entry)]
            names = names or [name for name in usable if fnmatchcase(name.lower(), entry.lower())]
            if not names:
                raise InputError(
                    f"as a pattern, '{entry}' matches no column of numbers that can be a feature; "
                    f"as an expression, {error}"
                ) from None
            features |= {name: ["column", name] for name in names}
    return features


def _whole_names(text: str, known: Mapping[str, str]) -> list[str]:
    return [text] if text in known else matching_names(text.strip(), known)


class _Typed(NamedTuple):
    node: Node
    kind: str


def _number(operand: _Typed) -> Node:
    if operand.kind == "text":
        raise InputError(
            f"'{operand.node[1]}' is text, which can only be compared with other text, "
            'as in label == "signal".'
        )
    return operand.node


def _apply(operation: str, operands: list[_Typed]) -> _Typed:
    kind = "jagged" if any(operand.kind == "jagged" for operand in operands) else "number"
    return _Typed([operation, *map(_number, operands)], kind)


class _Builder:
    """Turns the grammar's tree into nodes, checking names and kinds on the way."""

    def __init__(self, known: Mapping[str, str]) -> None:
        self.known = known

    def build(self, tree: "Tree") -> _Typed:
        rule = str(tree.data)
        words = [str(child) for child in tree.children if isinstance(child, str)]
        operands = [self.build(child) for child in tree.children if not isinstance(child, str)]
        match rule:
            case "number":
                exact = re.fullmatch(r"\d{1,20}", words[0])
                return _Typed(["number", int(words[0]) if exact else float(words[0])], "number")
            case "text":
                return _Typed(["text", words[0][1:-1]], "text")
            case "name":
                return self._name(words[0])
            case "call":
                return _call(words[0], operands)
            case "compare":
                return _compare(words, operands)
            case "index":
                return _index(*operands)
            case "neg" if operands[0].node[0] == "number":
                return _Typed(["number", -operands[0].node[1]], "number")
        return _apply(rule, operands)

    def column(self, name: str) -> _Typed:
        found = [name] if name in self.known else matching_names(name, self.known)
        if not found:
            hint = did_you_mean(name, self.known)
            if odd := [other for other in self.known if other.startswith(f"{name}-")]:
                hint = f" Within an expression, put such a name in backticks: `{odd[0]}`."
            raise InputError(f"there is no column '{name}'.{hint}")
        if len(found) > 1:
            raise InputError(f"'{name}' could be {' or '.join(found)}. Use its letter case.")
        if self.known[found[0]] == "unsupported":
            raise InputError(f"column '{found[0]}' holds neither numbers, text nor number lists.")
        return _Typed(["column", found[0]], self.known[found[0]])

    def _name(self, word: str) -> _Typed:
        if word.lower() in _CONSTANTS and not matching_names(word, self.known):
            return _Typed(["number", _CONSTANTS[word.lower()]], "number")
        return self.column(word.strip("`"))


def _call(word: str, operands: list[_Typed]) -> _Typed:
    name = re.sub("^(tmath|std)::", "", word.lower())
    name = _SYNONYMS.get(name, name)
    if name not in _OPERAND_COUNTS:
        hint = did_you_mean(name, [*FUNCTIONS, *map(str.title, _REDUCTIONS), "Alt$"])
        raise InputError(f"there is no function '{word}'.{hint}")
    if len(operands) != (count := _OPERAND_COUNTS[name]):
        raise InputError(f"{word} takes {count} argument{'s' * (count != 1)}, not {len(operands)}.")
    if name == "pi":
        return _Typed(["number", math.pi], "number")
    if name == "sq":
        return _apply("pow", [*operands, _Typed(["number", 2], "number")])
    if name in _REDUCTIONS:
        if operands[0].kind != "jagged":
            raise InputError(f"{word} needs a list for each row, but was given a single value.")
        return _Typed([_REDUCTIONS[name], operands[0].node], "number")
    return _apply(name, operands)


def _compare(signs: list[str], operands: list[_Typed]) -> _Typed:
    if len(signs) > 1:
        raise InputError("comparisons cannot be chained. For a < x < b, write a < x && x < b.")
    if signs[0] in ("==", "!=") and all(operand.kind == "text" for operand in operands):
        return _Typed([_COMPARISONS[signs[0]], *(operand.node for operand in operands)], "number")
    return _apply(_COMPARISONS[signs[0]], operands)


def _index(column: _Typed, place: _Typed) -> _Typed:
    if column.kind != "jagged" or column.node[0] != "column":
        raise InputError("only a column that holds a list for each row can take an [index].")
    if place.node[0] == "number" and (place.node[1] < 0 or place.node[1] % 1):
        raise InputError(f"an index is a whole number from 0 up, not {place.node[1]}.")
    return _Typed(["index", column.node, _number(place)], place.kind)
