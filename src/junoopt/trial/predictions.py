"""A role's events with their identity and their predictions."""

import numpy as np

from junoopt.data.dataset import Dataset
from junoopt.runtime.predictor import Predictor


def prediction_columns(dataset: Dataset, predictor: Predictor, role: str) -> dict[str, np.ndarray]:
    """row, file, sample, target, weight, the model's outputs, and the spectators.

    With classes, `target` is the place in `Dataset.classes`, and `class` is its name.
    """
    sample = getattr(dataset, role)
    columns = {}
    if identity := sample.identity:
        columns["row"] = identity.row
        columns["file"] = np.array([file.name for file in dataset.files], object)[identity.file]
        columns["sample"] = np.array(dataset.samples, object)[identity.sample]
    columns["target"] = sample.target
    if dataset.classes:
        columns["target"] = sample.target.astype(np.int64)
        columns["class"] = np.array(dataset.classes, object)[columns["target"]]
    columns["weight"] = sample.weight
    outputs = predictor.predict_inputs(sample.inputs).reshape(len(sample), -1)
    columns |= dict(zip(predictor.outputs, outputs.T, strict=True))
    for name, values in sample.spectators.items():
        columns[f"spectator_{name}" if name in columns else name] = values
    return columns
