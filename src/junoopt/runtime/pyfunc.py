"""The module that MLflow imports to load a model."""

from typing import Any

from .predictor import Predictor, as_users_get


class PyfuncModel:
    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor

    def predict(self, model_input: Any, params: Any = None) -> Any:
        values = self.predictor.predict(model_input)
        return as_users_get(values, self.predictor.outputs, model_input)


def _load_pyfunc(folder: str) -> PyfuncModel:
    return PyfuncModel(Predictor.load(folder))
