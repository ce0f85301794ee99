"""The parts of a model, each a forest between expressions, and the path of rows through them."""

import math
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from .columns import cut, length
from .expressions import LEAVES, Column, Formula, Node, as_input, columns_of
from .forest import Forest
from .walking import WALKER

PREDICTION = "prediction"
BLOCK_ROWS = 49_152
"""A thread takes this many rows through the whole path, so that they stay in its cache."""
FEWEST_ROWS_FOR_A_THREAD = 2048


@dataclass
class Part:
    """One forest. The columns in its nodes are the model's evaluated inputs."""

    forest: Forest
    inputs: list[Node]
    """The forest's inputs, in order."""
    outputs: dict[str, Node]
    """The final values by name. In them ["score", k] is margin k, and ["score"] is margin 0."""
    when: Node | None = None
    """The rows that this part serves, if no earlier one does; None is all."""

    @property
    def nodes(self) -> list[Node]:
        return [*self.inputs, *self.outputs.values(), *([self.when] if self.when else [])]

    @property
    def margin_names(self) -> list[str]:
        """Names that no input has."""
        return [f"\0{number}" for number in range(len(self.forest.start))]

    def outputs_of_columns(self) -> dict[str, Node]:
        """The outputs, with the columns `margin_names` in place of the scores."""
        names = self.margin_names

        def rewritten(node: Node) -> Node:
            if node[0] == "score":
                return ["column", names[node[1] if len(node) > 1 else 0]]
            return node if node[0] in LEAVES else [node[0], *map(rewritten, node[1:])]

        return {name: rewritten(node) for name, node in self.outputs.items()}


def class_scores(classes: list[str]) -> dict[str, Node]:
    """The outputs of a part with a margin for each class: their softmax, as `score_<class>`."""

    def share(own: int) -> Node:
        total: Node = ["number", 1]
        for other in range(len(classes)):
            if other != own:
                total = ["add", total, ["exp", ["sub", ["score", other], ["score", own]]]]
        return ["div", ["number", 1], total]

    return {f"score_{name}": share(number) for number, name in enumerate(classes)}


def inputs_of(parts: Iterable[Part]) -> list[str]:
    return columns_of(*(node for part in parts for node in part.nodes))


def predict_parts(
    parts: list[Part], inputs: Mapping[str, np.ndarray], threads: int = 0
) -> np.ndarray:
    """Float64 from evaluated inputs: [rows], or [rows, outputs]. NaN where no part serves a row."""
    rows = length(next(iter(inputs.values())))
    used = {name: inputs[name] for name in inputs_of(parts)}
    return Runner(parts, {name: ["column", name] for name in used}).predict(used, rows, threads)


def _default_threads() -> int:
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Runner:
    """The whole path from columns to predictions, prepared once for many blocks."""

    def __init__(self, parts: list[Part], expressions: Mapping[str, Node]) -> None:
        self.expressions = {name: Formula(node) for name, node in expressions.items()}
        self.parts = [_ReadyPart(part, parts[0].outputs) for part in parts]
        self.outputs = len(parts[0].outputs)
        self.steps = max(part.forest.steps for part in parts)

    def expect(self, rows: int) -> None:
        """Prepare for this many rows, which may come in several calls."""
        WALKER.expect(rows * self.steps)

    def predict(self, columns: Mapping[str, Column], rows: int, threads: int) -> np.ndarray:
        self.expect(rows)
        prediction = np.full((rows, self.outputs), np.nan)
        threads = max(1, min(threads or _default_threads(), rows // FEWEST_ROWS_FOR_A_THREAD))
        blocks = threads * math.ceil(rows / (threads * BLOCK_ROWS))

        def fill(number: int) -> None:
            start, stop = rows * number // blocks, rows * (number + 1) // blocks
            block = {name: cut(column, start, stop) for name, column in columns.items()}
            self._fill(prediction[start:stop], block)

        with ThreadPoolExecutor(threads) as pool:
            list((pool.map if threads > 1 else map)(fill, range(blocks)))
        return prediction if self.outputs > 1 else prediction[:, 0]

    def _fill(self, prediction: np.ndarray, columns: Mapping[str, Column]) -> None:
        rows = len(prediction)
        inputs = {name: as_input(value(columns, rows)) for name, value in self.expressions.items()}
        waiting = np.ones(rows, bool)
        for part in self.parts:
            served = waiting & (np.abs(part.when(inputs, rows)) > 0) if part.when else waiting
            if served.all():
                prediction[:] = part.predict(inputs, rows)
            elif len(chosen := np.flatnonzero(served)):
                own = {name: column[chosen] for name, column in inputs.items()}
                prediction[chosen] = part.predict(own, len(chosen))
            waiting = waiting & ~served


class _ReadyPart:
    def __init__(self, part: Part, output_names: Iterable[str]) -> None:
        self.forest, self.margin_names = part.forest, part.margin_names
        self.inputs = [Formula(node) for node in part.inputs]
        outputs = part.outputs_of_columns()
        self.outputs = [Formula(outputs[name]) for name in output_names]
        self.when = Formula(part.when) if part.when else None

    def predict(self, inputs: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
        matrix = np.empty((len(self.inputs), rows), np.float32)
        for row, value in zip(matrix, self.inputs, strict=True):
            row[:] = as_input(value(inputs, rows))
        margins = zip(self.margin_names, WALKER.margins(self.forest, matrix), strict=True)
        columns = {**inputs, **dict(margins)}
        return np.column_stack([output(columns, rows) for output in self.outputs])
