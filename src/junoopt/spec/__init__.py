"""The study file as Pydantic models."""

from junoopt.spec.base import Task
from junoopt.spec.data import (
    Electronics,
    FeatureSet,
    FileData,
    HitData,
    JunoData,
    SimulationData,
    TableData,
)
from junoopt.spec.search import Range, Search
from junoopt.spec.study import Study, Yields
from junoopt.spec.tree import TreeSettings
from junoopt.spec.xgboost import XGBoostSettings

__all__ = [
    "Electronics",
    "FeatureSet",
    "FileData",
    "HitData",
    "JunoData",
    "Range",
    "Search",
    "SimulationData",
    "Study",
    "TableData",
    "Task",
    "TreeSettings",
    "XGBoostSettings",
    "Yields",
]
