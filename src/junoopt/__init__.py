"""Boosted-tree studies for particle physics: from a YAML file to a registered model."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from junoopt.errors import InputError, StudyError

if TYPE_CHECKING:
    from junoopt.serving import load_model
    from junoopt.study import run

__version__ = "0.1.0"
__all__ = ["InputError", "StudyError", "__version__", "load_model", "run"]

# MLflow reads these on import, and every process of ours imports this module first.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["DO_NOT_TRACK"] = "true"

_HOMES = {"run": "junoopt.study", "load_model": "junoopt.serving"}


def __getattr__(name: str) -> Any:
    """Import the heavy parts on first use, so that `junoopt --help` stays quick."""
    if name not in _HOMES:
        raise AttributeError(f"module 'junoopt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
