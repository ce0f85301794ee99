"""A dataset's events with their identity and their predictions."""

from collections.abc import Sequence

import numpy as np

from junoopt.data.dataset import Dataset, Sample, concatenate, each_target
from junoopt.runtime.parts import PREDICTION
from junoopt.runtime.predictor import Predictor
from junoopt.spec import Study
from junoopt.spec.outputs import target_outputs
from junoopt.trial.checkpoints import drop_checkpoints
from junoopt.trial.folds import out_of_fold
from junoopt.trial.jobs import make_job

Columns = dict[str, np.ndarray]


def prediction_columns(
    dataset: Dataset,
    study: Study,
    predictor: Predictor,
    features: list[str],
    roles: Sequence[str],
    threads: int,
) -> dict[str, Columns]:
    """For each role: row, file, sample, target, weight, the model's outputs, and the spectators.

    Several targets are named as their outputs are, such as target_true_x.
    With classes, `target` is the place in `Dataset.classes`, and `class` is its name. With
    `data.folds`, the folds are trained again on `features`, and no row has a model that saw it.
    """
    held_out = {}
    if study.data.folds and set(roles) - {"test"}:
        # `top_features` chose these on events that are now held out, so each fold chooses anew.
        features = dataset.features if study.model.top_features else features
        job = make_job(dataset, threads, None, study, features)
        pool = concatenate([dataset.train, dataset.validation])
        pooled = out_of_fold(study, job, pool, dataset.required)
        drop_checkpoints(job.checkpoints)
        held_out["train"], held_out["validation"] = np.split(pooled, [len(dataset.train)])
    tables = {}
    for role in roles:
        sample = getattr(dataset, role)
        prediction = held_out.get(role)
        if prediction is None:
            prediction = predictor.predict_inputs(sample.inputs, threads)
        outputs = zip(predictor.outputs, prediction.reshape(len(sample), -1).T, strict=True)
        tables[role] = _columns(dataset, sample, dict(outputs))
    return tables


def _columns(dataset: Dataset, sample: Sample, outputs: Columns) -> Columns:
    columns = {}
    if identity := sample.identity:
        columns["row"] = identity.row
        columns["file"] = np.array([file.name for file in dataset.files], object)[identity.file]
        columns["sample"] = np.array(dataset.samples, object)[identity.sample]
    names = [name.replace(PREDICTION, "target", 1) for name in target_outputs([*dataset.targets])]
    columns |= zip(names, each_target(sample.target), strict=True)
    if dataset.classes:
        columns["target"] = sample.target.astype(np.int64)
        columns["class"] = np.array(dataset.classes, object)[columns["target"]]
    columns |= {"weight": sample.weight} | outputs
    for name, values in sample.spectators.items():
        columns[f"spectator_{name}" if name in columns else name] = values
    return columns
