"""The module that MLflow imports to load a model."""

from typing import Any

import numpy as np

from .predictor import Predictor


class PyfuncModel:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(self, model_input: Any, params: Any = None) -> np.ndarray:
        return self.predictor.predict(model_input)


def _load_pyfunc(folder: str) -> PyfuncModel:
    return PyfuncModel(Predictor.load(folder))
