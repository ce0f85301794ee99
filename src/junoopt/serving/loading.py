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
from junoopt.runtime.columns import ModelError, read_columns
from junoopt.runtime.predictor import Predictor

DTREE_FILES = ("dtree.txt", "variables.txt", "filter.txt", "nested.txt")


@contextmanager
def explaining(source: object = None) -> Iterator[None]:
    """The runtime cannot import InputError, so its complaints are turned into one here."""
    try:
        yield
    except ModelError as error:
        raise InputError(f"{source}: {error}" if source else str(error)) from None


class OnnxPredictor:
    """An ONNX export, run by onnxruntime."""

    def __init__(self, path: Path) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise InputError(f"{path}: running ONNX needs `pip install onnxruntime`.") from None
        self.session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        stored = self.session.get_modelmeta().custom_metadata_map.get("junoopt")
        if stored is None:
            raise InputError(f"{path}: is an ONNX model, but `junoopt export` did not write it.")
        self.hit_settings: dict[str, Any] | None = json.loads(stored)["hit_settings"]
        self.columns = [tensor.name for tensor in self.session.get_inputs()]
        self.outputs = [tensor.name for tensor in self.session.get_outputs()]
        self.column_kinds = dict.fromkeys(self.columns, "number")

    def predict(self, table: Any, threads: int = 0) -> np.ndarray:
        """onnxruntime chooses its own threads."""
        columns, rows = read_columns(table, self.column_kinds)
        feed = {name: np.asarray(column, np.float64) for name, column in columns.items()}
        if not rows:
            return np.empty((0, len(self.outputs)) if len(self.outputs) > 1 else 0)
        values = self.session.run(None, feed)
        return np.column_stack(values) if len(values) > 1 else values[0]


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
