"""The model that `junoopt.load_model` returns."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from junoopt.machine import usable_cores
from junoopt.runtime.predictor import Predictor
from junoopt.serving.inputs import Files, hit_chunks, locate
from junoopt.serving.loading import OnnxPredictor, explaining, open_predictor


class Model:
    """Predicts the target, or for classification the probability of signal."""

    def __init__(self, predictor: Predictor | OnnxPredictor) -> None:
        self.predictor = predictor
        self._threads = usable_cores()

    def __repr__(self) -> str:
        return f"Model(columns={self.columns})"

    @property
    def columns(self) -> list[str]:
        """The raw columns that `predict` needs."""
        return self.predictor.columns

    def predict(self, table: Any) -> np.ndarray:
        """One float64 for each row of a DataFrame, a dict of arrays or an Awkward record array."""
        with explaining():
            return self.predictor.predict(table, self._threads)

    def predict_hits(
        self,
        files: Files,
        *,
        geometry: str | Path | None = None,
        layout: Mapping[str, str] | None = None,
    ) -> np.ndarray:
        """One float64 for each event of a hit file, a glob or a list, in order.

        The model carries its settings. `geometry` (a position file) and `layout` replace them.
        """
        chunks = hit_chunks(locate(files), self.predictor.hit_settings, geometry, layout)
        return np.concatenate([np.empty(0), *map(self.predict, chunks)])


def load_model(model: str | Path, workspace: str | Path | None = None) -> Model:
    """Load a study's champion by its name, or a `models:/` URI, a model's folder or an export."""
    return Model(open_predictor(model, workspace))
