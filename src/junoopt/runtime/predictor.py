"""A trained model: expressions over raw columns, then XGBoost boosters, then the final value."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xgboost

from . import MANIFEST
from .columns import ModelError, length, read_columns, row_range
from .expressions import Column, Node, columns_of, evaluate, evaluate_input

FORMAT = 1
HIT_SETTINGS = "hit_settings.json"
BLOCK_ROWS = 16_384
"""Rows go through the whole path in blocks, so that they stay in the processor's cache."""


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

    @property
    def nodes(self) -> list[Node]:
        return [*self.inputs, self.output, *([self.when] if self.when else [])]

    def predict(self, inputs: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
        matrix = np.empty((len(self.inputs), rows), np.float32)
        for column, node in zip(matrix, self.inputs, strict=True):
            column[:] = evaluate_input(node, inputs, rows)
        score = self.booster.inplace_predict(
            matrix.T, predict_type="margin", validate_features=False
        )
        return evaluate(self.output, inputs, rows, score)


def predict_parts(
    parts: list[Part], inputs: Mapping[str, np.ndarray], threads: int = 0
) -> np.ndarray:
    """Float64 predictions from evaluated inputs; NaN where no part serves a row."""
    rows = length(next(iter(inputs.values())))
    used = {name: inputs[name] for name in _inputs_of(parts)}
    return _predict(parts, used, rows, threads, lambda block, _: block)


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
        try:
            columns, rows = read_columns(table, self.column_kinds)
        except ModelError as error:
            raise ModelError(f"The table {error}") from None
        return _predict(self.parts, columns, rows, threads, self._evaluate)

    def predict_inputs(self, inputs: Mapping[str, np.ndarray], threads: int = 0) -> np.ndarray:
        return predict_parts(self.parts, inputs, threads)

    def _evaluate(self, columns: Mapping[str, Column], rows: int) -> dict[str, np.ndarray]:
        named = self.expressions.items()
        return {name: evaluate_input(node, columns, rows) for name, node in named}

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


def _predict(
    parts: list[Part],
    columns: Mapping[str, Column],
    rows: int,
    threads: int,
    to_inputs: Callable[[Any, int], Mapping[str, np.ndarray]],
) -> np.ndarray:
    for part in parts:
        part.booster.set_param("nthread", threads)
    prediction = np.full(rows, np.nan)
    for start in range(0, rows, BLOCK_ROWS):
        stop = min(start + BLOCK_ROWS, rows)
        block = {name: row_range(column, start, stop) for name, column in columns.items()}
        _fill(prediction[start:stop], parts, to_inputs(block, stop - start))
    return prediction


def _fill(prediction: np.ndarray, parts: list[Part], inputs: Mapping[str, np.ndarray]) -> None:
    rows = len(prediction)
    waiting = np.ones(rows, bool)
    for part in parts:
        served = waiting & (np.abs(evaluate(part.when or ["number", 1], inputs, rows)) > 0)
        if served.all():
            prediction[:] = part.predict(inputs, rows)
        elif len(chosen := np.flatnonzero(served)):
            own = {name: column[chosen] for name, column in inputs.items()}
            prediction[chosen] = part.predict(own, len(chosen))
        waiting &= ~served
