"""A trial's model, with all that it must know of the data that it was trained on."""

from typing import Any

from junoopt.data.dataset import Dataset
from junoopt.runtime.parts import Part
from junoopt.runtime.predictor import Predictor
from junoopt.spec import Study


def make_predictor(
    dataset: Dataset,
    study: Study,
    features: list[str],
    parts: list[Part],
    details: dict[str, Any],
    cache: dict[Any, Any],
) -> Predictor:
    """`cache` must live no longer than the dataset."""
    return Predictor(
        study.task,
        features,
        dataset.expressions,
        dataset.column_kinds,
        parts,
        dataset.hit_settings,
        details,
    )
