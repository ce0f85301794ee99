"""From what users call a model to something that predicts."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from junoopt.errors import InputError
from junoopt.io.errors import reading
from junoopt.runtime import MANIFEST
from junoopt.runtime.columns import ModelError
from junoopt.runtime.inputs import ModelInputs
from junoopt.runtime.parts import PREDICTION
from junoopt.runtime.predictor import Predictor

DTREE_FILES = ("dtree.txt", "variables.txt", "filter.txt", "nested.txt")


@contextmanager
def explaining(source: object = None) -> Iterator[None]:
    """The runtime cannot import InputError, so its complaints are turned into one here."""
    try:
        yield
    except ModelError as error:
        raise InputError(f"{source}: {error}" if source else str(error)) from None


class OnnxPredictor(ModelInputs):
    """An ONNX export, run by onnxruntime."""

    training_rows = None

    def __init__(self, path: Path) -> None:
        import onnxruntime

        self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        text = self.session.get_modelmeta().custom_metadata_map.get("junoopt")
        if text is None:
            raise InputError(f"{path}: is an ONNX model, but `junoopt export` did not write it.")
        stored = json.loads(text)
        self.hit_settings: dict[str, Any] | None = stored.pop("hit_settings")
        if "outputs" not in stored:  # format 1
            names = [tensor.name for tensor in self.session.get_inputs()]
            stored["expressions"] = {name: ["column", name] for name in names}
            stored |= {"features": names, "column_kinds": dict.fromkeys(names, "number")}
        self.outputs: list[str] = stored.pop("outputs", [PREDICTION])
        super().__init__(**stored)

    def predict(self, table: Any, threads: int = 0) -> np.ndarray:
        """onnxruntime chooses its own threads."""
        columns, rows = self.read(table)
        values = np.full((rows, len(self.outputs)), np.nan)
        if rows:
            feed = {name: self._tensor(name, np.asarray(columns[name])) for name in columns}
            values = np.column_stack(self.session.run(None, feed))
        return values if len(self.outputs) > 1 else values[:, 0]

    def _tensor(self, name: str, column: np.ndarray) -> np.ndarray:
        if name not in self.integer_keys:
            return column.astype(np.float64, copy=False)
        with np.errstate(invalid="ignore"):
            whole = column.astype(self.integer_keys[name])
        if (whole != column).any():
            raise ModelError(f"this export needs a {whole.dtype} in each row of column {name}.")
        return whole


def open_predictor(model: str | Path, workspace: str | Path | None) -> Predictor | OnnxPredictor:
    """`model` is a model's folder, an export, a `models:/` URI or a study's name."""
    path = Path(model).expanduser()
    if path.is_file():
        return _open_export(path)
    if any((path / name).is_file() for name in DTREE_FILES):
        from junoopt.export.dtree import read_dtree

        return read_dtree(path)
    if not (path / MANIFEST).is_file():
        if isinstance(model, Path) or ("/" in model and ":/" not in model):
            raise InputError(f"{path}: is neither a model's folder nor an exported model.")
        from junoopt.tracking.fetching import fetch_model

        path = fetch_model(model, workspace)
    with reading(path / MANIFEST), explaining(path):
        return Predictor.load(path)


def _open_export(path: Path) -> Predictor | OnnxPredictor:
    with reading(path), explaining(path), path.open("rb") as file:
        start = file.read(2)
        if start.startswith(b"{"):
            from junoopt.export.native import read_xgboost

            return read_xgboost(path)
        if start.startswith(b"\x08"):  # ONNX opens with its version, protobuf's field 1
            return OnnxPredictor(path)
    if start == b"//":
        raise InputError(f"{path}: junoopt does not run C++. Give the study's name instead.")
    raise InputError(
        f"{path}: is not a model. Give a study's name, a models:/ URI, a model's folder, "
        "or an XGBoost, ONNX or dtree export."
    )
