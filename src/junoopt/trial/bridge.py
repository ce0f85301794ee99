"""Gives a study and a dataset what they do not yet have. To be deleted once they do."""

from dataclasses import replace
from functools import wraps
from types import SimpleNamespace

import numpy as np

from junoopt.data import splits
from junoopt.plugins import METRICS, TASKS
from junoopt.spec.scoring import Yields


def first_events(sample, count, by_class):
    return splits.first_events(sample, count, by_class)


class _Filled:
    def __init__(self, inner, **lacking):
        self._inner, self._lacking = inner, lacking

    def __getattr__(self, name):
        return getattr(self._inner, name) if name not in self._lacking else self._lacking[name]


def _Model(model):
    for name in ("cross_apply", "flat_in"):
        if not hasattr(model, name):
            setattr(type(model), name, None)
    return model


def _filled(inner, **lacking):
    return _Filled(inner, **{k: v for k, v in lacking.items() if not hasattr(inner, k)})


def bridged(function):
    @wraps(function)
    def call(dataset, threads, cache, study, *rest):
        from junoopt.juno.metrics.a_tilde import assess_detector

        is_regression = study.task == "regression"
        task = TASKS[getattr(study, "task_name", "regression" if is_regression else "binary")]
        is_juno = study.data.source != "table"
        if not is_regression and not dataset.classes:
            dataset = replace(dataset, classes=["background", "signal"])
        if not hasattr(dataset, "class_weights"):
            object.__setattr__(dataset, "class_weights", [])
            object.__setattr__(dataset, "target", ["column", study.data.target])
        if "true_r" in dataset.test.inputs and not dataset.test.spectators:
            dataset.test.spectators["true_r"] = dataset.test.inputs["true_r"].astype(np.float64)
        extra = [assess_detector] if is_juno else []
        filled = _filled(
            study,
            task_kind=task,
            metrics=task.metrics(),
            metric=METRICS.get(study.objective),
            attachments=SimpleNamespace(loss=None),
        )
        filled._lacking |= {
            "data": _filled(study.data, spectators=[], extra_assessments=lambda: extra),
            "model": _Model(study.model),
            "yields": study.yields and Yields(**study.yields.model_dump()),
        }
        return function(dataset, threads, cache, filled, *rest)

    return call
