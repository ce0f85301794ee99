"""A standalone C++11 header."""

import re
from pathlib import Path

import jinja2

from junoopt import __version__
from junoopt.export.cpp_expressions import CppExpressions, float_literal, string_literal
from junoopt.export.forest import read_forest
from junoopt.runtime.predictor import Part, Predictor


def write_cpp(predictor: Predictor, path: Path) -> None:
    kinds = predictor.column_kinds
    raw = CppExpressions({name: f"row[{n}]" for n, name in enumerate(predictor.columns)}, kinds)
    evaluated = CppExpressions(
        {name: f"x[{n}]" for n, name in enumerate(predictor.expressions)}, {}
    )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), trim_blocks=True, keep_trailing_newline=True
    )
    text = templates.get_template("header.hpp.jinja").render(
        version=__version__,
        namespace="junoopt_" + re.sub(r"[^0-9A-Za-z]+", "_", path.stem).strip("_"),
        columns=[(string_literal(name), kinds[name]) for name in predictor.columns],
        plain=set(kinds.values()) <= {"number"},
        inputs=[raw.of(node) for node in predictor.expressions.values()],
        parts=[_part(part, evaluated) for part in predictor.parts],
    )
    path.write_text(text)


def _part(part: Part, source: "CppExpressions") -> dict[str, object]:
    forest = read_forest(part.booster)
    nodes = zip(forest.value, forest.feature, forest.left, forest.missing_goes_left, strict=True)
    return {
        "when": part.when and source.of(part.when),
        "inputs": [source.of(node) for node in part.inputs],
        "output": source.of(part.output),
        "start": float_literal(forest.start),
        "roots": forest.roots.tolist(),
        "nodes": [
            f"{{{float_literal(v)},{feature},{left},{side}}}" for v, feature, left, side in nodes
        ],
    }
