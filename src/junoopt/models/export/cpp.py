"""A standalone C++11 header."""

import math
import re
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

import jinja2

from junoopt import __version__
from junoopt.models.export.forest import read_forest
from junoopt.runtime.expressions import REDUCTIONS, Node, lists_of
from junoopt.runtime.operations import FUNCTIONS
from junoopt.runtime.predictor import Part, Predictor

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_IN_CMATH = FUNCTIONS.keys() - {"min", "max", "isnan"}


def write_cpp(predictor: Predictor, path: Path) -> None:
    kinds = predictor.column_kinds
    raw = _Source({name: f"row[{n}]" for n, name in enumerate(predictor.columns)}, kinds)
    evaluated = _Source({name: f"x[{n}]" for n, name in enumerate(predictor.expressions)}, {})
    template = files(__package__).joinpath("header.hpp.jinja").read_text()
    text = jinja2.Template(template, trim_blocks=True, keep_trailing_newline=True).render(
        version=__version__,
        namespace="junoopt_" + re.sub(r"[^0-9A-Za-z]+", "_", path.stem).strip("_"),
        columns=[(_quoted(name), kinds[name]) for name in predictor.columns],
        plain=set(kinds.values()) <= {"number"},
        inputs=[raw.of(node) for node in predictor.expressions.values()],
        parts=[_part(part, evaluated) for part in predictor.parts],
    )
    path.write_text(text)


def _part(part: Part, source: "_Source") -> dict[str, object]:
    forest = read_forest(part.booster)
    nodes = zip(forest.value, forest.feature, forest.left, forest.missing_goes_left, strict=True)
    return {
        "when": part.when and source.of(part.when),
        "inputs": [source.of(node) for node in part.inputs],
        "output": source.of(part.output),
        "start": _single(forest.start),
        "roots": forest.roots.tolist(),
        "nodes": [f"{{{_single(v)},{feature},{left},{side}}}" for v, feature, left, side in nodes],
    }


class _Source:
    """Nodes as C++ expressions. Users' words enter only through `_quoted`."""

    def __init__(self, variables: Mapping[str, str], kinds: Mapping[str, str]) -> None:
        self.variables = variables
        self.kinds = kinds

    def of(self, node: Node) -> str:
        operation, *operands = node
        if operation == "number":
            return _double(operands[0])
        if operation == "text":
            return _quoted(operands[0])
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


def _quoted(text: str) -> str:
    """A string literal. Octal escapes leave no quote, trigraph, line end or comment in it."""
    safe = re.sub(rb"[^\w .:+()-]", lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{safe.decode()}"'


def _double(value: float) -> str:
    if math.isfinite(value):
        return repr(float(value))
    return "missing" if math.isnan(value) else "infinity" if value > 0 else "-infinity"


def _single(value: float) -> str:
    return f"{value:.8e}f" if math.isfinite(value) else f"float({_double(value)})"
