"""A whole study file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from junoopt.spec.base import AnyCase, Integer, Positive, Section, Task
from junoopt.spec.data import FeatureSet, FileData, HitData, JunoData, SimulationData, TableData
from junoopt.spec.search import Search
from junoopt.spec.tree import TreeSettings
from junoopt.spec.xgboost import XGBoostSettings

Objective = Literal[
    "rmse", "mae", "mape", "a_tilde",
    "auc", "logloss", "efficiency_0.01", "efficiency_0.1", "efficiency_0.3", "significance",
]  # fmt: skip
REGRESSION_OBJECTIVES = ("rmse", "mae", "mape", "a_tilde")
MINIMISED_OBJECTIVES = (*REGRESSION_OBJECTIVES, "logloss")
NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.+ -]{0,99}$"


class Yields(Section):
    """Expected event counts before any cut on the score."""

    signal: Positive
    background: Positive


class Study(Section):
    """One trial: data, features and model. `search` varies any of its keys."""

    name: Annotated[str, Field(pattern=NAME_PATTERN)] = "study"
    """The MLflow experiment and registered model. Default: the file's stem."""
    task: Annotated[Task, AnyCase] = "regression"
    seed: Annotated[Integer, Field(ge=0, lt=2**32)] = 0
    start_from: str | None = None
    """Another study, whose best trial gives this one's defaults."""
    data: Annotated[SimulationData | HitData | TableData, Field(discriminator="source")] = Field(
        default_factory=SimulationData
    )
    features: Annotated[FeatureSet, AnyCase] | Annotated[list[str], Field(min_length=1)] = "paper"
    """paper (78), extended (91), or a list of names, patterns and expressions."""
    model: Annotated[XGBoostSettings | TreeSettings, Field(discriminator="kind")] = Field(
        default_factory=XGBoostSettings
    )
    search: Search = Field(default_factory=Search)
    objective: Annotated[Objective, AnyCase] = "rmse"
    """What picks the best trial, on validation events. Classification defaults to auc."""
    yields: Yields | None = None
    """For classification: find the cut with the best S/sqrt(S+B) for these yields."""
    baseline: str | None = None
    """An existing score or estimate, scored on the same events and shown beside the trials."""

    _file: Path = PrivateAttr(Path("study.yaml"))

    @property
    def file(self) -> Path:
        """The study file. Its paths are relative to `file.parent`."""
        return self._file

    @property
    def relative_to(self) -> str | None:
        return self.model.relative_to if isinstance(self.model, XGBoostSettings) else None

    @property
    def extra_inputs(self) -> list[str]:
        """Expressions that a trial needs besides its features."""
        named = [self.relative_to, *(self.model.ranges or ()), self.baseline]
        return [text for text in named if text is not None]

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults_that_depend_on_other_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        data, model = given.get("data") or {}, given.get("model") or {}
        if not (isinstance(data, dict) and isinstance(model, dict)):
            return given
        data = data | {"source": _word(data.get("source", "simulation"))}
        model = model | {"kind": _word(model.get("kind", "xgboost"))}
        filled = {"data": data, "model": model, "search": given.get("search") or {}}
        is_juno = data["source"] != "table"
        if is_juno and _word(given.get("features")) in ("paper", "extended"):
            data["feature_set"] = given["features"]
        if _word(given.get("task")) == "classification":
            filled["objective"] = given.get("objective", "auc")
            if data["source"] == "simulation":
                data.setdefault("test_sample", "uniform")
            if data["source"] == "hits" and "signal" in data:
                data.setdefault("target", None)
        elif is_juno and model["kind"] == "xgboost" and data.get("target") in (None, "true_energy"):
            is_extended = _word(data.get("feature_set")) == "extended"
            model.setdefault("relative_to", "AccumCharge" if is_extended else "nHits")
        return given | filled

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        data = self.data
        if not isinstance(data, JunoData) and isinstance(self.features, str):
            raise ValueError("features: a table needs a list of its columns to learn from")
        if (self.objective in REGRESSION_OBJECTIVES) != (self.task == "regression"):
            raise ValueError(f"objective: {self.objective} does not suit task: {self.task}")
        if self.objective == "significance" and self.yields is None:
            raise ValueError("objective: significance needs `yields: {signal: S, background: B}`")
        has_class_files = isinstance(data, FileData) and data.signal is not None
        if self.task == "regression":
            for key, is_used in {
                "model.kind: tree": self.model.kind == "tree",
                "data.signal": has_class_files,
                "data.balance": data.balance,
                "yields": self.yields is not None,
            }.items():
                if is_used:
                    raise ValueError(f"{key} needs `task: classification`")
        elif self.relative_to:
            raise ValueError("model.relative_to needs `task: regression`")
        if data.target is None and not has_class_files:
            raise ValueError("data.target: is required")
        return self


def _word(value: Any) -> str:
    return str(value).strip().lower()
