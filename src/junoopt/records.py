"""What a trial and a study leave behind, as plain data."""

from dataclasses import dataclass, field
from typing import Any, Literal, cast

from junoopt.spec.study import MINIMISED_OBJECTIVES

HEADLINE_SCORES = {
    "regression": ("rmse", "mae", "mape", "a_tilde"),
    "classification": ("auc", "logloss", "efficiency_0.1", "significance"),
}
"""The test scores that tables of trials show."""


@dataclass
class Assessment:
    """How good one set of predictions is. All of it is JSON; what could not be measured is None."""

    validation: dict[str, float | None]
    """Scores by name; every objective that suits the task is among them."""
    test: dict[str, float | None]
    per_energy: list[dict[str, Any]] = field(default_factory=list)
    """energy, resolution, resolution_error, bias, bias_error, events; `failure` if the fit did."""
    curves: dict[str, Any] = field(default_factory=dict)
    """Compact histograms and curves of the test events, from which figures are drawn."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user: a fit that failed, events with no prediction."""


@dataclass
class TrialRecord:
    """What a search and the table of trials need of one trial. The rest is in its MLflow run."""

    number: int
    key: str
    """What tells it from the other trials of its condition."""
    name: str
    condition: dict[str, Any]
    params: dict[str, Any]
    features: list[str] = field(default_factory=list)
    state: Literal["complete", "pruned", "failed", "lost"] = "failed"
    """A lost trial's workers kept dying. The next run tries it again."""
    run_id: str = ""
    seconds: float = 0.0
    fit_seconds: float = 0.0
    search_seconds: float = 0.0
    """How long its search had run, over all resumes, when it ended."""
    error: str | None = None
    validation: dict[str, float | None] = field(default_factory=dict)
    test: dict[str, float | None] = field(default_factory=dict)
    per_energy: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    events: dict[str, int] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    unscored: int = 0
    """Validation events without a prediction."""
    resampled: list[float | None] = field(default_factory=list)
    """The objective on each bootstrap resample; all trials use the same resamples."""
    lowest_loss: float | None = None
    """The best point of the validation curve."""
    baseline: dict[str, Any] | None = None

    def cost(self, objective: str) -> tuple[int, float]:
        """Lower is better. Leaving hard events without a prediction must not win a search."""
        return self.unscored, sign(objective) * cast(float, self.validation[objective])


def sign(objective: str) -> int:
    """What turns this objective into one to minimise."""
    return 1 if objective in MINIMISED_OBJECTIVES else -1


@dataclass
class Outcome:
    """A trial, with what goes into its MLflow run alone."""

    trial: TrialRecord
    settings: dict[str, Any] = field(default_factory=dict)
    model_files: dict[str, bytes] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    """curves, ranking, validation_curve, model and leaves, as JSON."""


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
    conditions: list[dict[str, Any]]
    """For each: `values`, `alias`, `is_champion`, and its `features`."""
    tracking_uri: str = ""
    """Empty for the workspace's own database, which moves with it."""
    experiment_id: str = ""
    run_id: str = ""
    state: Literal["unfinished", "finished", "failed"] = "unfinished"
    has_lost_trials: bool = False
    versions: dict[str, str] = field(default_factory=dict)
    """The registered version for each alias."""

    @property
    def title(self) -> str:
        return f"{self.study}/round-{self.number}-{self.id[:8]}"

    @property
    def method(self) -> str:
        return self.identity["search"]["method"]
