"""Boosted-tree studies for particle physics: from a YAML file to a registered model."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from junoopt.errors import InputError, StudyError

if TYPE_CHECKING:
    from junoopt import plot
    from junoopt.api import load_study, register, run
    from junoopt.data.source import Source
    from junoopt.juno.features.base import FeatureSet
    from junoopt.learners.base import Learner
    from junoopt.metrics.metric import Metric
    from junoopt.serving import load_model
    from junoopt.serving.evaluation import evaluate
    from junoopt.study.result import StudyResult
    from junoopt.tasks.task import Task

__version__ = "0.2.0"
__all__ = [
    "FeatureSet",
    "InputError",
    "Learner",
    "Metric",
    "Source",
    "StudyError",
    "StudyResult",
    "Task",
    "__version__",
    "evaluate",
    "load_model",
    "load_study",
    "plot",
    "register",
    "run",
]

# MLflow reads these on import, and every process of ours imports this module first.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["DO_NOT_TRACK"] = "true"

_HOMES = {
    "run": "api",
    "load_study": "api",
    "register": "api",
    "load_model": "serving",
    "evaluate": "serving.evaluation",
    "StudyResult": "study.result",
    "Source": "data.source",
    "FeatureSet": "juno.features.base",
    "Task": "tasks.task",
    "Learner": "learners.base",
    "Metric": "metrics.metric",
}


def __getattr__(name: str) -> Any:
    """Import the heavy parts on first use, so that `junoopt --help` stays quick."""
    if name == "plot":
        return import_module("junoopt.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'junoopt' has no attribute {name!r}")
    return getattr(import_module(f"junoopt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
