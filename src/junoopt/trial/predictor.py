"""A trial's model, with all that it must know of the data that it was trained on."""

from typing import Any

import numpy as np

from junoopt.data.dataset import Dataset
from junoopt.runtime.expressions import columns_of
from junoopt.runtime.parts import Part, inputs_of
from junoopt.runtime.predictor import Predictor
from junoopt.spec import Study
from junoopt.trial.domain import extent_of, probe
from junoopt.trial.training_rows import pack_training_rows


def make_predictor(
    dataset: Dataset,
    study: Study,
    features: list[str],
    parts: list[Part],
    details: dict[str, Any],
    cache: dict[Any, Any],
) -> Predictor:
    """`cache` must live no longer than the dataset."""
    cross_apply = study.model.cross_apply
    # Trials of one dataset may learn from different numbers of its events.
    known = cache.setdefault(("predictor", len(dataset.train)), {"domain": {}})
    if not cross_apply and "rows" not in known:
        known["rows"] = pack_training_rows(dataset)
    return Predictor(
        study.task_name,
        features,
        dataset.expressions,
        dataset.column_kinds,
        parts,
        dataset.hit_settings,
        details,
        training_rows=None if cross_apply else known["rows"],
        domain=_domain(dataset, _inputs_that_matter(parts), known["domain"]),
        feature_settings=dataset.feature_settings,
        defaults=dataset.defaults,
        computed_columns=dataset.computed_columns,
        integer_columns=dataset.integer_columns,
        fold=cross_apply.fold if cross_apply else None,
    )


def _inputs_that_matter(parts: list[Part]) -> list[str]:
    """Those that change a prediction, which a feature that no tree cuts on does not."""
    nodes = []
    for part in parts:
        used = [part.inputs[place] for place in part.model.used_inputs]
        nodes += [*used, *part.outputs.values()]
    inputs = set(inputs_of(parts))
    return [name for name in columns_of(*nodes) if name in inputs]


def _domain(dataset: Dataset, names: list[str], known: dict[str, Any]) -> dict[str, Any]:
    train = dataset.train
    if new := [name for name in names if name not in known]:
        classes = [probe(np.flatnonzero(train.target == k)) for k in range(len(dataset.classes))]
        known |= {name: extent_of(train.inputs[name], classes)._asdict() for name in new}
    return {name: known[name] for name in names}
