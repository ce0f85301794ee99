"""A trained model: expressions over raw columns, then XGBoost boosters, then the final value."""

import json
import math
import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xgboost

from . import MANIFEST
from .columns import ModelError, cut, length, read_columns
from .expressions import Column, Formula, Node, as_input, columns_of

FORMAT = 1
HIT_SETTINGS = "hit_settings.json"
BLOCK_ROWS = 49_152
"""A thread takes this many rows through the whole path, so that they stay in its cache."""
FEWEST_ROWS_FOR_A_THREAD = 2048


@dataclass
class Part:
    """One booster. The columns in its nodes are the model's evaluated inputs."""

    booster: xgboost.Booster
    inputs: list[Node]
    """The booster's columns, in order."""
    output: Node
    """The final prediction, in which ["score"] is the booster's raw margin."""
    when: Node | None = None
    """The rows that this part serves, if no earlier one does; None is all."""

    def __post_init__(self) -> None:
        # Threads share out blocks of rows instead, so that the expressions run in parallel too.
        self.booster.set_param({"nthread": 1})

    @property
    def nodes(self) -> list[Node]:
        return [*self.inputs, self.output, *([self.when] if self.when else [])]


def predict_parts(
    parts: list[Part], inputs: Mapping[str, np.ndarray], threads: int = 0
) -> np.ndarray:
    """Float64 predictions from evaluated inputs; NaN where no part serves a row."""
    rows = length(next(iter(inputs.values())))
    used = {name: inputs[name] for name in _inputs_of(parts)}
    return _Runner(parts, {name: ["column", name] for name in used}).predict(used, rows, threads)


@dataclass
class Predictor:
    task: str
    features: list[str]
    expressions: dict[str, Node]
    """Each input of the parts, as a syntax tree over raw columns."""
    column_kinds: dict[str, str]
    parts: list[Part]
    hit_settings: dict[str, Any] | None = None
    """What turns raw PMT hits into this model's columns, if it was trained on hits."""
    details: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.expressions = {name: self.expressions[name] for name in _inputs_of(self.parts)}
        self.column_kinds = {name: self.column_kinds[name] for name in self.columns}

    @property
    def columns(self) -> list[str]:
        """The raw columns that a prediction needs."""
        return columns_of(*self.expressions.values())

    def predict(self, table: Any, threads: int = 0) -> np.ndarray:
        """One float64 for each row of a DataFrame, or of a mapping of raw columns."""
        columns, rows = read_columns(table, self.column_kinds)
        return _Runner(self.parts, self.expressions).predict(columns, rows, threads)

    def predict_inputs(self, inputs: Mapping[str, np.ndarray], threads: int = 0) -> np.ndarray:
        return predict_parts(self.parts, inputs, threads)

    def manifest(self) -> dict[str, Any]:
        """All but the boosters and the hit settings."""
        return {
            "format": FORMAT,
            "task": self.task,
            "features": self.features,
            "expressions": self.expressions,
            "column_kinds": self.column_kinds,
            "parts": [{"inputs": p.inputs, "output": p.output, "when": p.when} for p in self.parts],
            "details": self.details,
            "xgboost_version": xgboost.__version__,
        }

    @classmethod
    def from_manifest(
        cls,
        manifest: dict[str, Any],
        booster: Callable[[int], xgboost.Booster],
        hit_settings: dict[str, Any] | None = None,
    ) -> "Predictor":
        if manifest["format"] > FORMAT:
            raise ModelError("it was written by a later release. Upgrade junoopt to read it.")
        return cls(
            manifest["task"],
            manifest["features"],
            manifest["expressions"],
            manifest["column_kinds"],
            [Part(booster(number), **nodes) for number, nodes in enumerate(manifest["parts"])],
            hit_settings,
            manifest["details"],
        )

    def to_files(self) -> dict[str, bytes]:
        files = {MANIFEST: json.dumps(self.manifest()).encode()}
        for number, part in enumerate(self.parts):
            files[_booster_file(number)] = bytes(part.booster.save_raw("ubj"))
        if self.hit_settings is not None:
            files[HIT_SETTINGS] = json.dumps(self.hit_settings).encode()
        return files

    @classmethod
    def load(cls, folder: Path | str) -> "Predictor":
        folder = Path(folder)
        hits = folder / HIT_SETTINGS
        return cls.from_manifest(
            json.loads((folder / MANIFEST).read_bytes()),
            lambda number: xgboost.Booster(model_file=folder / _booster_file(number)),
            json.loads(hits.read_bytes()) if hits.exists() else None,
        )


def _booster_file(number: int) -> str:
    return f"booster-{number}.ubj"


def _inputs_of(parts: list[Part]) -> list[str]:
    return columns_of(*(node for part in parts for node in part.nodes))


def _default_threads() -> int:
    """As XGBoost would choose."""
    if (given := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return int(given)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Runner:
    """The whole path from columns to predictions, prepared once for many blocks."""

    def __init__(self, parts: list[Part], expressions: Mapping[str, Node]) -> None:
        self.expressions = {name: Formula(node) for name, node in expressions.items()}
        self.parts = [_ReadyPart(part) for part in parts]

    def predict(self, columns: Mapping[str, Column], rows: int, threads: int) -> np.ndarray:
        prediction = np.full(rows, np.nan)
        threads = max(1, min(threads or _default_threads(), rows // FEWEST_ROWS_FOR_A_THREAD))
        blocks = threads * math.ceil(rows / (threads * BLOCK_ROWS))

        def fill(number: int) -> None:
            start, stop = rows * number // blocks, rows * (number + 1) // blocks
            block = {name: cut(column, start, stop) for name, column in columns.items()}
            self._fill(prediction[start:stop], block)

        with ThreadPoolExecutor(threads) as pool:
            list((pool.map if threads > 1 else map)(fill, range(blocks)))
        return prediction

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
    def __init__(self, part: Part) -> None:
        self.booster = part.booster
        self.inputs = [Formula(node) for node in part.inputs]
        self.output = Formula(part.output)
        self.when = Formula(part.when) if part.when else None

    def predict(self, inputs: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
        matrix = np.stack([as_input(value(inputs, rows)) for value in self.inputs])
        score = self.booster.inplace_predict(
            matrix.T, predict_type="margin", validate_features=False
        )
        return self.output(inputs, rows, score)
