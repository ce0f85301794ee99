"""A model's parts, each a forest or a network between expressions, and rows' path through them."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import PREDICTION as PREDICTION
from .columns import cut, length
from .expressions import LEAVES, Column, Formula, Node, as_input, columns_of
from .forest import Forest
from .onnx_model import MapModel, OnnxModel
from .walking import WALKER

BLOCK_ROWS = 16_000
"""A thread takes this many rows through the whole path, so that they stay in its cache."""
FEWEST_ROWS_FOR_A_THREAD = 2048


@dataclass
class Part:
    """The columns in its nodes are the model's evaluated inputs, or earlier parts' outputs."""

    model: Forest | OnnxModel
    inputs: list[Node]
    """The model's inputs, in order."""
    outputs: dict[str, Node]
    """The final values by name. In them ["score", k] is margin k, and ["score"] is margin 0."""
    when: Node | None = None
    """The rows that this part serves, if no earlier one with the same outputs does; None is all."""

    @property
    def nodes(self) -> list[Node]:
        return [*self.inputs, *self.outputs.values(), *([self.when] if self.when else [])]

    @property
    def margin_names(self) -> list[str]:
        """Names that no input has."""
        return [f"\0{number}" for number in range(self.model.margin_count)]

    def outputs_of_columns(self) -> dict[str, Node]:
        """The outputs, with the columns `margin_names` in place of the scores."""
        margins = [["column", name] for name in self.margin_names]
        return {name: on_margins(node, margins.__getitem__) for name, node in self.outputs.items()}


def on_margins(node: Node, margin: Callable[[int], Node]) -> Node:
    """The node with `margin(k)` in place of each ["score", k]."""
    if node[0] == "score":
        return margin(node[1] if len(node) > 1 else 0)
    return node if node[0] in LEAVES else [node[0], *(on_margins(it, margin) for it in node[1:])]


def output_column(name: str) -> str:
    """The column in which later parts find an output. No input has such a name."""
    return f"\0{name}"


def outputs_of(parts: Iterable[Part]) -> list[str]:
    return list(dict.fromkeys(name for part in parts for name in part.outputs))


def class_scores(classes: list[str]) -> dict[str, Node]:
    """The outputs of a part with a margin for each class: their softmax, as `score_<class>`."""

    def share(own: int) -> Node:
        total: Node = ["number", 1]
        for other in range(len(classes)):
            if other != own:
                total = ["add", total, ["exp", ["sub", ["score", other], ["score", own]]]]
        return ["div", ["number", 1], total]

    return {f"score_{name}": share(number) for number, name in enumerate(classes)}


def inputs_of(parts: list[Part]) -> list[str]:
    outputs = set(map(output_column, outputs_of(parts)))
    columns = columns_of(*(node for part in parts for node in part.nodes))
    return [name for name in columns if name not in outputs]


def inputs_of_maps(parts: list[Part]) -> list[str]:
    return columns_of(*(part.inputs[0] for part in parts if isinstance(part.model, MapModel)))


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
        self.maps = inputs_of_maps(parts)
        expressions = {name: node for name, node in expressions.items() if name not in self.maps}
        self.expressions = [Formula(node) for node in expressions.values()]
        self.outputs = outputs_of(parts)
        places = {name: place for place, name in enumerate(expressions)}
        self.parts = [_ReadyPart(part, self.outputs, places) for part in parts]
        self._named = {name: places[name] for it in self.parts for name in it.reads & places.keys()}
        self._output_columns = list(map(output_column, self.outputs))
        # A row goes through one part for each set of outputs.
        steps = {it.places: it.model.steps for it in self.parts if isinstance(it.model, Forest)}
        self.steps = sum(steps.values())

    def expect(self, rows: int) -> None:
        """Prepare for this many rows, which may come in several calls."""
        WALKER.expect(rows * self.steps)

    def predict(self, columns: Mapping[str, Column], rows: int, threads: int) -> np.ndarray:
        self.expect(rows)
        prediction = np.full((rows, len(self.outputs)), np.nan)
        threads = max(1, min(threads or _default_threads(), rows // FEWEST_ROWS_FOR_A_THREAD))
        blocks = threads * math.ceil(rows / (threads * BLOCK_ROWS))

        def fill(number: int) -> None:
            start, stop = rows * number // blocks, rows * (number + 1) // blocks
            block = {name: cut(column, start, stop) for name, column in columns.items()}
            values = [each.values(block, stop - start) for each in self.expressions]
            self._fill(prediction[start:stop], values, {name: block[name] for name in self.maps})

        with ThreadPoolExecutor(threads) as pool:
            list((pool.map if threads > 1 else map)(np.errstate(all="ignore")(fill), range(blocks)))
        return prediction if len(self.outputs) > 1 else prediction[:, 0]

    @np.errstate(all="ignore")
    def predict_few(self, values: np.ndarray) -> np.ndarray:
        """From [expressions, rows]."""
        self.expect(rows := values.shape[1])
        prediction = np.full((rows, len(self.outputs)), np.nan)
        self._fill(prediction, values, {})
        return prediction if len(self.outputs) > 1 else prediction[:, 0]

    def _fill(
        self, prediction: np.ndarray, values: np.ndarray | list[np.ndarray], maps: dict[str, Any]
    ) -> None:
        table = _as_inputs(values, rows := len(prediction))
        named = {name: table[place] for name, place in self._named.items()} | maps
        named.update(zip(self._output_columns, prediction.T, strict=True))
        unserved: dict[tuple[int, ...], np.ndarray | np.bool_] = {}
        for part in self.parts:
            waiting = unserved.get(part.places, np.True_)
            served = waiting & (np.abs(part.when.values(named, rows)) > 0) if part.when else waiting
            if served is np.True_ or served.all():
                part.fill(prediction, slice(None), table, named)
            elif len(chosen := np.flatnonzero(served)):
                own = {name: named[name][chosen] for name in part.reads}
                part.fill(prediction, chosen, table.take(chosen, axis=1), own)
            unserved[part.places] = waiting & ~served


def _as_inputs(values: np.ndarray | list[np.ndarray], rows: int) -> np.ndarray:
    return as_input(np.array(values, np.float32, order="C").reshape(len(values), rows))


class _ReadyPart:
    def __init__(self, part: Part, all_outputs: list[str], input_places: dict[str, int]) -> None:
        self.model, self.margin_names = part.model, part.margin_names
        self.places = tuple(sorted(map(all_outputs.index, part.outputs)))
        outputs = part.outputs_of_columns()
        self.outputs = [Formula(outputs[all_outputs[place]]) for place in self.places]
        self.when = Formula(part.when) if part.when else None
        # Inputs that are the model's own need no formula, and often no copy.
        taken = [input_places.get(it[1], -1) if it[0] == "column" else -1 for it in part.inputs]
        computed = part.inputs if -1 in taken else []
        self.inputs = [Formula(node) for node in computed]
        self.taken = slice(len(taken)) if taken == list(range(len(taken))) else np.array(taken)
        nodes = [*computed, *part.outputs.values(), *([part.when] if part.when else [])]
        self.reads = set(columns_of(*nodes))

    def fill(
        self,
        prediction: np.ndarray,
        chosen: slice | np.ndarray,
        table: np.ndarray,
        named: Mapping[str, np.ndarray],
    ) -> None:
        """`table` has the chosen rows' inputs, and `named` what its formulas read of them."""
        rows, model = table.shape[1], self.model
        if isinstance(model, MapModel):
            matrix = self.inputs[0].values(named, rows)
        elif self.inputs:
            matrix = _as_inputs([each.values(named, rows) for each in self.inputs], rows)
        else:
            matrix = table[self.taken]
        margins = (
            WALKER.margins(model, matrix) if isinstance(model, Forest) else model.margins(matrix)
        )
        columns = {**named, **dict(zip(self.margin_names, margins, strict=True))}
        for place, output in zip(self.places, self.outputs, strict=True):
            prediction[chosen, place] = output.values(columns, rows)
