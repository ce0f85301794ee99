"""A trained model: expressions over raw columns, then its parts, then the named outputs."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from . import MANIFEST, format_1
from .columns import ModelError, read_few_rows
from .forest import Forest
from .inputs import ModelInputs
from .onnx_model import MapModel, OnnxModel
from .parts import Part, Runner, inputs_of, outputs_of, predict_parts

FORMAT = 2
HIT_SETTINGS = "hit_settings.json"
TRAINING_ROWS = "training_rows.npz"
_READERS: dict[str, Callable[[bytes], Forest | OnnxModel]] = {
    Forest.kind: Forest.from_bytes,
    OnnxModel.kind: OnnxModel,
    MapModel.kind: MapModel,
    "xgboost": format_1.read_booster,
}
"""For each kind of model that a part may hold."""


@dataclass
class Predictor(ModelInputs):
    parts: list[Part]
    hit_settings: dict[str, Any] | None = None
    """What turns raw PMT hits into this model's columns, if it was trained on hits."""
    details: dict[str, Any] = field(default_factory=dict)
    training_rows: bytes | None = None
    """Which rows of which files it has learnt from. Predictions do not read this."""

    def __post_init__(self) -> None:
        self.expressions = {name: self.expressions[name] for name in inputs_of(self.parts)}
        super().__post_init__()

    def __getstate__(self) -> dict[str, Any]:
        """Callers may send a model to their own processes."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def outputs(self) -> list[str]:
        return outputs_of(self.parts)

    @cached_property
    def runner(self) -> Runner:
        return Runner(self.parts, self.expressions)

    @cached_property
    def _bare_columns(self) -> list[str]:
        """The column of each input, if all are just that."""
        nodes = self.expressions.values()
        are_bare = all(it[0] == "column" for it in nodes) and not self.runner.maps
        return [it[1] for it in nodes] if are_bare else []

    def predict(self, table: Any, threads: int = 0) -> np.ndarray:
        """Float64 for a DataFrame or a mapping of raw columns: [rows], or [rows, outputs]."""
        if self._bare_columns and (values := read_few_rows(table, self._bare_columns)) is not None:
            return self.runner.predict_few(values)
        return self.runner.predict(*self.read(table), threads)

    def predict_inputs(self, inputs: Mapping[str, np.ndarray], threads: int = 0) -> np.ndarray:
        return predict_parts(self.parts, inputs, threads)

    def manifest(self) -> dict[str, Any]:
        """All but what has a file of its own."""
        parts = [
            {
                "model": {"kind": part.model.kind, "file": _file_name(number, part)},
                "inputs": part.inputs,
                "outputs": part.outputs,
                "when": part.when,
            }
            for number, part in enumerate(self.parts)
        ]
        return {"format": FORMAT, **self.described(), "parts": parts, "details": self.details}

    @classmethod
    def from_manifest(
        cls,
        manifest: dict[str, Any],
        read: Callable[[str], bytes],
        hit_settings: dict[str, Any] | None = None,
    ) -> "Predictor":
        """`read` gives the content of a file that the manifest names."""
        if manifest["format"] == 1:
            manifest = format_1.upgraded(manifest)
        if manifest["format"] > FORMAT or any(
            part["model"]["kind"] not in _READERS for part in manifest["parts"]
        ):
            raise ModelError("it was written by a later release. Upgrade junoopt to read it.")
        parts = []
        for part in manifest["parts"]:
            model = _READERS[part["model"]["kind"]](read(part["model"]["file"]))
            model.check(len(part["inputs"]))
            parts.append(Part(model, part["inputs"], part["outputs"], part["when"]))
        names = [each.name for each in fields(ModelInputs) if each.name in manifest]
        inputs = {name: manifest[name] for name in names}
        return cls(**inputs, parts=parts, hit_settings=hit_settings, details=manifest["details"])

    def to_files(self) -> dict[str, bytes]:
        files = {MANIFEST: json.dumps(self.manifest()).encode()}
        for number, part in enumerate(self.parts):
            files[_file_name(number, part)] = part.model.to_bytes()
        if self.hit_settings is not None:
            files[HIT_SETTINGS] = json.dumps(self.hit_settings).encode()
        if self.training_rows is not None:
            files[TRAINING_ROWS] = self.training_rows
        return files

    @classmethod
    def load(cls, folder: Path | str) -> "Predictor":
        folder = Path(folder)
        hits, rows = folder / HIT_SETTINGS, folder / TRAINING_ROWS
        predictor = cls.from_manifest(
            json.loads((folder / MANIFEST).read_bytes()),
            lambda name: (folder / Path(name).name).read_bytes(),
            json.loads(hits.read_bytes()) if hits.exists() else None,
        )
        predictor.training_rows = rows.read_bytes() if rows.exists() else None
        return predictor


def as_users_get(values: np.ndarray, outputs: list[str], table: Any = None) -> Any:
    """One output as it is; several as a DataFrame, whose rows align with the table's."""
    if len(outputs) == 1:
        return values
    import pandas as pd

    return pd.DataFrame(values, table.index if isinstance(table, pd.DataFrame) else None, outputs)


def _file_name(number: int, part: Part) -> str:
    return f"{part.model.kind}-{number}.{part.model.suffix}"
