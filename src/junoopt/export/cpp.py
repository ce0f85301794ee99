"""A standalone C++11 header."""

import re
from pathlib import Path

import jinja2

from junoopt import __version__
from junoopt.errors import InputError
from junoopt.export.cpp_expressions import (
    CppExpressions,
    float_literal,
    needs_integers,
    string_literal,
)
from junoopt.runtime.forest import LEAF, Forest
from junoopt.runtime.onnx_model import OnnxModel
from junoopt.runtime.parts import Part, output_column
from junoopt.runtime.predictor import Predictor


def write_cpp(predictor: Predictor, path: Path) -> None:
    kinds = predictor.column_kinds
    raw = CppExpressions({name: f"row[{n}]" for n, name in enumerate(predictor.columns)}, kinds)
    evaluated = {name: f"x[{n}]" for n, name in enumerate(predictor.expressions)}
    evaluated |= {output_column(name): f"y[{n}]" for n, name in enumerate(predictor.outputs)}
    nodes = [node for part in predictor.parts for node in part.nodes]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), trim_blocks=True, keep_trailing_newline=True
    )
    text = templates.get_template("header.hpp.jinja").render(
        version=__version__,
        namespace="junoopt_" + re.sub(r"[^0-9A-Za-z]+", "_", path.stem).strip("_"),
        columns=[(string_literal(name), kinds[name]) for name in predictor.columns],
        defaults=[
            (string_literal(name), raw.of(["text" if isinstance(value, str) else "number", value]))
            for name, value in predictor.defaults.items()
        ],
        plain=set(kinds.values()) <= {"number"},
        exact=needs_integers([*predictor.expressions.values(), *nodes]),
        inputs=[raw.of(node) for node in predictor.expressions.values()],
        outputs=[string_literal(name) for name in predictor.outputs],
        parts=[_part(part, evaluated, predictor.outputs) for part in predictor.parts],
    )
    path.write_text(text)


def _part(part: Part, evaluated: dict[str, str], outputs: list[str]) -> dict[str, object]:
    margins = {name: f"margin_{n}" for n, name in enumerate(part.margin_names)}
    source = CppExpressions(evaluated | margins, {})
    formulas = {outputs.index(name): node for name, node in part.outputs_of_columns().items()}
    return {
        "when": part.when and source.of(part.when),
        "inputs": [source.of(node) for node in part.inputs],
        "outputs": {place: source.of(node) for place, node in formulas.items()},
        "first_output": min(formulas),
        **(_trees(part.model) if isinstance(part.model, Forest) else _layers(part.model)),
    }


def _trees(forest: Forest) -> dict[str, object]:
    following, cells, _ = forest.moves
    nodes = zip(forest.value, (cells + 1) * (forest.left != LEAF), following, strict=True)
    return {
        "margins": [
            (float_literal(start), forest.roots[forest.adds_to == number].tolist())
            for number, start in enumerate(forest.start)
        ],
        "nodes": [f"{{{float_literal(value)},{cell},{child}}}" for value, cell, child in nodes],
    }


def _layers(model: OnnxModel) -> dict[str, object]:
    from junoopt.learners.onnx_models import dense_layers

    if not (layers := dense_layers(model)):
        raise InputError("C++ holds trees and `kind: mlp`, but not this model. Use --format onnx.")
    return {
        "layers": [
            (
                list(map(float_literal, it.weights.flat)),
                list(map(float_literal, it.biases)),
                it.activation,
            )
            for it in layers
        ]
    }
