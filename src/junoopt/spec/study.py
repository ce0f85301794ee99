"""A whole study file."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    Field,
    PrivateAttr,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from junoopt.errors import did_you_mean
from junoopt.plugins import LEARNERS, METRICS, SOURCES, TASKS
from junoopt.spec.attachments import ESTIMATOR, NO_ATTACHMENTS, Attachments, attached
from junoopt.spec.base import AnyCase, BadValue, Integer, Section, TaskWord
from junoopt.spec.baselines import Baseline, Baselines, listed
from junoopt.spec.data import BINARY, MOST_CLASSES, DataSettings
from junoopt.spec.model import ModelSettings
from junoopt.spec.scoring import Yields
from junoopt.spec.search import Search
from junoopt.spec.stress import Stress, check_keys

if TYPE_CHECKING:
    from junoopt.learners.base import Learner
    from junoopt.metrics.metric import Metric
    from junoopt.tasks.task import Task
else:
    Learner = SerializeAsAny[ModelSettings]

NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.+ -]{0,99}$"
VARIANTS = {"data": ("source", "simulation"), "model": ("kind", "xgboost")}
"""For these sections: the key that says which settings they hold, and its default."""
NamedFeatures = Annotated[
    dict[Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")], str], Field(min_length=1)
]


class Study(Section):
    """One trial: data, features and model. `search` varies any of its keys."""

    name: Annotated[str, Field(pattern=NAME_PATTERN)] = "study"
    """The MLflow experiment and registered model. Default: the file's stem."""
    task: Annotated[TaskWord, AnyCase] = "regression"
    seed: Annotated[Integer, Field(ge=0, lt=2**32)] = 0
    start_from: str | None = None
    """Another study, whose best trial gives this one's defaults."""
    data: SerializeAsAny[DataSettings]
    features: Annotated[str, AnyCase] | Annotated[list[str | NamedFeatures], Field(min_length=1)]
    """A feature set, or a list of names, patterns, !exclusions and expressions, perhaps named."""
    model: Learner
    search: Search = Field(default_factory=Search)
    objective: Annotated[str, AnyCase] = ""
    """What picks the best trial, on validation events. Each task has its default."""
    yields: Yields | None = None
    """For classification: the expected events, with which a figure of merit picks a cut."""
    baseline: Baselines | None = None
    """An existing score or estimate, or several by name, scored on the trials' own events."""
    # No trial depends on it, so it is left out of their settings, and changing it trains nothing.
    stress: Stress = Field(default_factory=dict, exclude=True)
    """The best model, not trained again, is scored with each value of each key in turn."""
    units: dict[str, str] = Field(default_factory=dict, exclude=True)
    """The units of targets, features and spectators, for the figures and the report."""

    _file: Path = PrivateAttr(Path("study.yaml"))
    _attachments: Attachments = PrivateAttr(NO_ATTACHMENTS)
    _varied: Mapping[str, list[Any]] = PrivateAttr({})
    # Held here so that a worker needs no registry, and so gets what a script has registered.
    _task_kind: "Task" = PrivateAttr()
    _metrics: dict[str, "Metric"] = PrivateAttr()

    @property
    def file(self) -> Path:
        """The study file. Its paths are relative to `file.parent`."""
        return self._file

    @property
    def attachments(self) -> Attachments:
        return self._attachments

    @property
    def varied(self) -> Mapping[str, list[Any]]:
        """The values that the study's search lists for each dotted path."""
        return self._varied

    @property
    def classes(self) -> list[str]:
        return self.data.class_names if self.task == "classification" else []

    @property
    def task_name(self) -> str:
        if self.task == "regression":
            return "multitarget" if self.data.targets[1:] else "regression"
        return "binary" if self.classes == BINARY else "multiclass"

    @property
    def task_kind(self) -> "Task":
        return self._task_kind

    @property
    def metric(self) -> "Metric":
        return self._metrics[self.objective]

    @property
    def metrics(self) -> list["Metric"]:
        return list(self._metrics.values())

    @property
    def relative_to(self) -> str | None:
        """The column of the first estimate; of the first target that has one, if several do."""
        return next(iter(self.model.estimate_columns), None)

    @property
    def baselines(self) -> list[Baseline]:
        return listed(self.baseline)

    @property
    def extra_inputs(self) -> dict[str, str]:
        """The expressions that a trial needs besides its features, each with the key that asks."""
        return {each.text: each.key for each in self.baselines} | self.model.extra_inputs

    @model_validator(mode="before")
    @classmethod
    def _fill_defaults_that_depend_on_other_keys(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, dict):
            return given
        given = given | {key: given.get(key) or {} for key in ("data", "model", "search")}
        for section in VARIANTS:
            if not isinstance(given[section], dict):
                raise BadValue(
                    section, f"should hold `key: value` lines, but is {given[section]!r:.80}"
                )
        if attached(info).data is not None and given["data"].get("source", "table") == "table":
            given["data"] = given["data"] | {"source": "frame"}
        if attached(info).learner is not None:
            given["model"] = {"kind": ESTIMATOR} | given["model"]
        for section, (key, usual) in VARIANTS.items():
            given[section] = given[section] | {key: word(given[section].get(key, usual))}
        if source := SOURCES.get(given["data"]["source"]):
            given = source.settings.with_defaults(given)
        return {"features": ""} | given

    @field_validator("data", "model", mode="before")
    @classmethod
    def _as_its_variant(cls, given: Any, info: ValidationInfo) -> Any:
        key, _ = VARIANTS[str(info.field_name)]
        known = SOURCES if info.field_name == "data" else LEARNERS
        if given[key] not in known:
            raise BadValue(key, f"should be one of {', '.join(sorted(known))}, not {given[key]!r}")
        settings = known[given[key]].settings if known is SOURCES else known[given[key]]
        return settings.model_validate(given, context=info.context)

    @model_validator(mode="after")
    def _sections_agree(self, info: ValidationInfo) -> Self:
        data, self._attachments = self.data, attached(info)
        if (self._attachments.data is not None) != (data.source == "frame"):
            raise ValueError("data.source: a DataFrame, given from Python, goes with `frame` alone")
        data.check_features(self.features)
        known = type(data).model_fields
        check_keys(self.stress, [key for key in data.stress_keys if key in known])
        has_classes = any(sample.class_name for sample in data.all_samples().values())
        if self.task == "regression":
            for key, is_used in {
                "data.signal"
                if "signal" in data.all_samples()
                else "A sample's class": has_classes,
                "data.classes": data.classes,
                "data.balance": data.balance,
                "yields": self.yields is not None,
            }.items():
                if is_used:
                    raise ValueError(f"{key} needs `task: classification`")
        elif not 2 <= len(self.classes) <= MOST_CLASSES:
            found = f"has {len(self.classes)}: {', '.join(self.classes[:5])}"
            raise ValueError(f"data: classification takes 2 to {MOST_CLASSES} classes, and {found}")
        elif data.targets[1:]:
            raise ValueError("data.target: a list needs `task: regression`")
        if data.target is None and not has_classes:
            raise ValueError("data.target: is required")
        self._check_baselines()
        if self.model.map_name and not data.has_hits:
            cause = (
                "learns from hits, and a table has none. Use `data.source: simulation` or `hits`"
            )
            raise ValueError(f"model.kind: {self.model.kind} {cause}")
        self.model.check_task(self.task)
        for target in self.model.relative_to if isinstance(self.model.relative_to, dict) else ():
            if target not in data.targets:
                cause = f"{target} is not in data.target.{did_you_mean(target, data.targets)}"
                raise ValueError(f"model.relative_to: {cause}")
        self._find_metrics()
        if self.yields or self.metric.needs_yields:
            ranges = len(next(iter((self.model.ranges or {}).values()), []))
            (self.yields or Yields()).check(
                self.classes, ranges, data.is_weighted, self.metric.needs_signal_yield
            )
        return self

    def _check_baselines(self) -> None:
        for each in self.baselines:
            if self.data.targets[1:]:
                raise ValueError(f"{each.key}: estimates one target, but data.target lists several")
            if each.join and "join" not in type(self.data).model_fields:
                raise ValueError(f"{each.key}: files of its own need `data.source: table`")

    def _find_metrics(self) -> None:
        self._task_kind = TASKS[self.task_name]
        self._metrics = {metric.name: metric for metric in self._task_kind.metrics()}
        objective = self.objective or self._task_kind.default_objective
        if own := self._attachments.objective:
            self._metrics[objective := own.name] = own
        if objective not in self._metrics:
            if objective in METRICS:
                raise ValueError(f"objective: {objective} does not suit task: {self.task_name}")
            hint = did_you_mean(objective, self._metrics)
            known = f"should be one of {', '.join(self._metrics)}, not {objective!r}.{hint}"
            raise BadValue("objective", known)
        object.__setattr__(self, "objective", objective)  # the model is frozen


def word(value: Any) -> str:
    """A setting that is one of a few words, in any letter case."""
    return str(value).strip().lower()
