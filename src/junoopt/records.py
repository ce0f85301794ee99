"""What a trial and a study leave behind, as plain data."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, NotRequired, Self, TypedDict, TypeVar, cast

from junoopt.spec.plan import without_paths

T = TypeVar("T")
ALL_FEATURES = "all"
"""The key of greedy selection's trial with every feature."""


def from_json(kind: type[T], stored: dict[str, Any]) -> T:
    """A field that is added later has a default, and an older reader passes over it."""
    known = {item.name for item in fields(cast(Any, kind))}
    return kind(**{key: value for key, value in stored.items() if key in known})


@dataclass(frozen=True)
class MetricFacts:
    """What showing a score needs. A round keeps them, since a user's metric may be out of reach."""

    name: str
    label: str
    unit: str
    """Nothing, "%", or "target" for the target's own."""
    is_minimised: bool
    ideal: float | None = None
    """What a perfect model scores, if there is a bound."""
    is_training_loss: bool = False
    """Whether a learner's validation curve measures it."""

    @property
    def sign(self) -> int:
        """What turns the score into one to minimise."""
        return 1 if self.is_minimised else -1


Scores = dict[str, float | None]


class Skill(TypedDict):
    """The rank correlation of prediction and truth on test events."""

    correlation: float
    error: float
    beats_constant: bool


class WorkingPoint(TypedDict):
    """The cut that is best by `metric` on validation events. The rest is of test events."""

    metric: str
    output: str
    cut: float
    value: float
    signal: float | None
    background: float
    signal_efficiency: float
    background_efficiency: float


class Confusion(TypedDict):
    classes: list[str]
    shares: list[list[float]]
    """For each true class, the shares of its test weight for which each class is likeliest."""


class RangeScores(TypedDict):
    variable: str
    low: float
    high: float | None
    events: dict[str, int]
    validation: Scores
    test: Scores
    working_point: WorkingPoint | None


class Flatness(TypedDict):
    """How much one class's efficiency depends on a spectator."""

    spectator: str
    class_name: str
    departure: float
    """The efficiency's relative RMS."""
    probability: float
    sculpts: bool


class Covered(TypedDict):
    """The share of some test events' weight whose true value is in its interval."""

    share: float | None
    error: float | None


class Coverage(TypedDict):
    """Of the interval between two of `model.quantiles`, or of all below one."""

    low: float | None
    high: float
    expected: float
    all: Covered
    by_true: list[Covered]
    """In quarters of equal weight, from the lowest values up. So are the next two."""
    by_predicted: list[Covered]
    by_width: list[Covered]


class TargetScores(TypedDict):
    """For one of several targets, what `TrialRecord` has for a single one."""

    name: str
    output: str
    validation: Scores
    test: Scores
    per_energy: list[dict[str, Any]]
    absolute_resolution: list[dict[str, Any]]
    """In place of `per_energy` where percentages mean nothing: rows in the target's unit."""
    resolution_of: str | None
    coverage: list[Coverage]


class BaselineGap(TypedDict):
    """The model against a baseline, on the test events that both have a value for."""

    metric: str
    """The objective, if the baseline has one."""
    model: float
    baseline: float
    gain: float
    """Positive if the model is better."""
    error: float | None
    """Paired: both are scored on the same resamples."""
    events: int


class BaselineScores(TypedDict):
    name: str
    validation: Scores
    test: Scores
    notes: list[str]
    lacks: NotRequired[str]
    """The model's events that it has no value for, in words."""
    difference: NotRequired[BaselineGap | None]


@dataclass(kw_only=True)
class Findings:
    """How good one set of predictions is. All of it is JSON; what could not be measured is None."""

    validation: Scores = field(default_factory=dict)
    test: Scores = field(default_factory=dict)
    per_energy: list[dict[str, Any]] = field(default_factory=list)
    resolution_of: str | None = None
    """What `per_energy` is about, if not the target itself: E for log10(E)."""
    overtrained: list[str] = field(default_factory=list)
    """The classes whose training and test scores differ."""
    confusion: Confusion | None = None
    working_point: WorkingPoint | None = None
    ranges: list[RangeScores] = field(default_factory=list)
    flatness: list[Flatness] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    targets: list[TargetScores] = field(default_factory=list)
    vertex: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    """Where targets are coordinates: rows of their sigma and bias in mm, by energy and radius."""
    notes: list[str] = field(default_factory=list)


@dataclass
class TrialRecord(Findings):
    """What a search and the table of trials need of one trial. The rest is in its MLflow run."""

    number: int
    key: str
    """What tells it from the other trials of its condition."""
    name: str
    condition: dict[str, Any]
    params: dict[str, Any]
    features: list[str] = field(default_factory=list)
    state: Literal["complete", "pruned", "small", "failed", "lost"] = "failed"
    """A pruned trial is behind a complete one. A small one only ranks settings, and has no model.

    A lost one's workers kept dying: it runs again.
    """
    share: float = 1.0
    """Of the events, on its rung of a ladder."""
    refit_of: str | None = None
    """The key of the winner that it trained again, on validation events too."""
    run_id: str = ""
    seconds: float = 0.0
    fit_seconds: float = 0.0
    round_seconds: float = 0.0
    """The part of `fit_seconds` in rounds of boosting, or epochs."""
    rounds: int = 0
    """Summed over its `fits`, of which wrappers and folds make several."""
    kept_rounds: int = 0
    fits: int = 1
    threads: int = 1
    search_seconds: float = 0.0
    """How long its search had run, over all resumes, when it ended."""
    ended: str = ""
    """In ISO 8601 and UTC, once it has been read from the storage."""
    error: str | None = None
    skill: Skill | None = None
    data_notes: list[str] = field(default_factory=list)
    events: dict[str, int] = field(default_factory=dict)
    effective_events: dict[str, dict[str, float]] = field(default_factory=dict)
    """The squared sum of the weights over the sum of their squares: by role, and class or "all"."""
    counts: dict[str, int] = field(default_factory=dict)
    unscored: int = 0
    """Validation events without a prediction."""
    resampled: list[float | None] = field(default_factory=list)
    """The objective on each bootstrap resample; all trials use the same resamples."""
    validation_key: str = ""
    """Equal for trials that were scored on the same validation events."""
    lowest_loss: float | None = None
    """The best point of the validation curve."""
    baseline: BaselineScores | None = None
    other_baselines: list[BaselineScores] = field(default_factory=list)

    @property
    def baselines(self) -> list[BaselineScores]:
        return [self.baseline, *self.other_baselines] if self.baseline else []

    def cost(self, objective: MetricFacts) -> tuple[int, float]:
        """Lower is better. Leaving hard events without a prediction must not win a search."""
        return self.unscored, objective.sign * cast(float, self.validation[objective.name])


@dataclass(frozen=True)
class TrialDetails:
    """What a trial's trial.json holds besides its record: all that its figures are drawn from."""

    settings: dict[str, Any] = field(default_factory=dict)
    curves: dict[str, Any] = field(default_factory=dict)
    ranking: dict[str, float] = field(default_factory=dict)
    """Each feature's improvement of the fit, largest first."""
    validation_curve: list[float] = field(default_factory=list)
    model: dict[str, Any] = field(default_factory=dict)
    """What the learner says of its model, such as the number of trees."""
    leaves: list[dict[str, Any]] = field(default_factory=list)
    samples: list[dict[str, Any]] = field(default_factory=list)
    """For each sample, the rows read, cut and kept, and their weights."""


@dataclass
class FirstFit:
    """What a refit needs of the fit on training events alone. It is never stored."""

    choices: list[Any]
    curve: list[float]
    predictions: Any
    """Of the validation events."""


@dataclass
class Outcome:
    """A trial, with what goes into its MLflow run alone."""

    trial: TrialRecord
    settings: dict[str, Any] = field(default_factory=dict)
    model_files: dict[str, bytes] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    """The other fields of `TrialDetails`."""
    first_fit: FirstFit | None = None


@dataclass
class ConditionRecord:
    """One combination of `compare` values. A study without `compare` has one, with none."""

    values: dict[str, Any]
    alias: str
    is_champion: bool
    features: list[str]
    relative_to: str | None = None

    def own(self, trials: list[TrialRecord]) -> list[TrialRecord]:
        return [trial for trial in trials if trial.condition == self.values]


@dataclass
class FormerChampion:
    """The version that `champion` pointed at before a round moved it."""

    version: str
    validation: dict[str, float]
    test: dict[str, float]


@dataclass
class Standing:
    """What `list` shows of a round's trials. A finished round keeps it, to spare reading them."""

    trials: int
    ended: str
    """When the last one did."""
    best: str | None = None
    """The name of the champion's trial, whose scores follow."""
    validation: Scores = field(default_factory=dict)
    test: Scores = field(default_factory=dict)
    validation_key: str = ""


@dataclass
class Round:
    """One go at a study. Its trials are comparable; any change that spoils that ends it."""

    study: str
    number: int
    id: str
    objective: str
    file: str
    """The study file, relative to the workspace."""
    given: dict[str, Any]
    """The settings as written, after `--set` and `start_from`."""
    identity: dict[str, Any]
    """All that must stay the same within the round."""
    inputs: dict[str, str]
    """Each input file, relative to the study file, and the hash of its content."""
    conditions: list[ConditionRecord]
    metrics: dict[str, MetricFacts]
    """The objective and the headline scores."""
    headline: list[str]
    """The test scores that tables of trials show."""
    varied: list[str] = field(default_factory=list)
    """The paths of the settings that differ among its trials, defaults that follow them too."""
    planned_trials: int | None = None
    """For each condition. None where only running tells."""
    has_hidden_secrets: bool = False
    """Whether `given` lacks the login or query of an address."""
    absolute_file: str = ""
    """Where the study file was, for a workspace that has moved without it."""
    matched: dict[str, list[str]] = field(default_factory=dict)
    """The features that each pattern gave."""
    tracking_uri: str = ""
    """Empty for the workspace's own database, which moves with it."""
    experiment_id: str = ""
    run_id: str = ""
    state: Literal["unfinished", "finished", "failed"] = "unfinished"
    has_lost_trials: bool = False
    versions: dict[str, str] = field(default_factory=dict)
    """The registered version for each alias."""
    not_registered: dict[str, str] = field(default_factory=dict)
    """Why, for each alias whose best model was left out."""
    former_champion: FormerChampion | None = None
    best_settings: dict[str, Any] | None = None
    """All settings of the champion's trial, once the round is finished."""
    stress: dict[str, Any] = field(default_factory=dict)
    """A `metrics.measured.StressTable` for each alias."""
    standing: Standing | None = None

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        former, standing = stored.get("former_champion"), stored.get("standing")
        nested = {
            "conditions": [from_json(ConditionRecord, item) for item in stored["conditions"]],
            "metrics": {k: from_json(MetricFacts, item) for k, item in stored["metrics"].items()},
            "former_champion": former and from_json(FormerChampion, former),
            "standing": standing and from_json(Standing, standing),
        }
        return from_json(cls, stored | nested)

    def study_file(self, workspace: Path) -> Path:
        """The workspace may have moved without it."""
        file, then = workspace / self.file, Path(self.absolute_file)
        return then if self.absolute_file and not file.exists() and then.exists() else file

    @property
    def title(self) -> str:
        return f"{self.study}/round-{self.number}-{self.id[:8]}"

    @property
    def task(self) -> str:
        return self.identity["settings"]["task"]

    @property
    def search(self) -> dict[str, Any]:
        """The `search` section, with its defaults."""
        return self.identity["search"]

    @property
    def method(self) -> str:
        return self.search["method"]

    @property
    def best_condition(self) -> dict[str, Any]:
        """The champion's values of the compared keys."""
        return next(each.values for each in self.conditions if each.is_champion)

    @property
    def objective_facts(self) -> MetricFacts:
        return self.metrics[self.objective]

    @property
    def fixed_settings(self) -> dict[str, Any]:
        """Those that all of its trials share."""
        return without_paths(self.identity["settings"], self.varied)
