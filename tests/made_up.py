"""Assessing predictions that are made up, so that the right scores are known."""

import json
from dataclasses import asdict

import numpy as np

from junoopt.data.dataset import Dataset, Identity, Sample
from junoopt.expressions.parsing import parse
from junoopt.spec import Study
from junoopt.trial.scoring import assess

COLUMNS = dict.fromkeys(["y", "E", "E0", "logE", "McLogEnergy", "true_energy", "z"], "number")


def events(target, prediction, weight=None, group=None, **columns):
    """One role's events. The other columns serve as inputs and as spectators."""
    size = len(target)
    weight = np.ones(size) if weight is None else np.asarray(weight, float)
    zeros = np.zeros(size, int)
    identity = None if group is None else Identity(zeros, zeros, np.arange(size), group)
    inputs = {name: np.float32(values) for name, values in columns.items()}
    sample = Sample(inputs, np.asarray(target, float), weight, identity, columns)
    return sample, np.asarray(prediction, float)


def assessed(test, validation=None, train=None, classes=(), summed=(), data=None, **settings):
    """The assessment, with the events as metrics see them under `.events`."""
    data = {"source": "table", "train": "t.csv", "target": "y"} | (data or {})
    if data["source"] != "table":
        del data["train"]
    if classes:
        settings["task"] = "classification"
        data |= {} if "signal" in classes else {"classes": list(classes)}
    data |= {"weight": "w"} if summed else {}
    study = Study.model_validate({"data": data, "features": ["x"]} | settings)
    roles = {"validation": validation or test, "test": test} | ({"train": train} if train else {})
    samples = {role: sample for role, (sample, _) in roles.items()}
    dataset = Dataset(
        [],
        {},
        {},
        **{"train": test[0]} | samples,
        classes=list(classes),
        targets={data["target"]: parse(data["target"], COLUMNS)},
        class_weights=list(summed),
    )
    scored, result = assess(study, dataset, samples, {role: p for role, (_, p) in roles.items()})
    json.dumps(asdict(result), allow_nan=False)
    result.events = scored
    return result
