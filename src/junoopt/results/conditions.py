"""One condition's trials, ranked against its best."""

import json
from dataclasses import dataclass
from typing import Any

from junoopt.metrics.measured import StressTable
from junoopt.records import (
    ALL_FEATURES,
    BaselineScores,
    ConditionRecord,
    MetricFacts,
    Round,
    TrialRecord,
)
from junoopt.results.differences import Difference, difference
from junoopt.search.greedy import best_addition, epsilon_for
from junoopt.spec.plan import label


@dataclass
class TrialResult(TrialRecord):
    alias: str = ""
    """Its condition's."""
    distance: float | None = None
    """How far behind the best of its condition. None if it is not ranked."""
    distance_error: float | None = None
    ties: bool | None = None

    @property
    def short_name(self) -> str:
        """Without its condition."""
        return self.name.removeprefix(f"{label(self.condition)} ")


@dataclass
class ConditionResult:
    values: dict[str, Any]
    """Empty without `compare`."""
    alias: str
    is_champion: bool
    trials: list[TrialResult]
    best: TrialResult | None
    steps: list[TrialResult] | None = None
    """For greedy selection, the winner of each step, which added its last feature."""
    all_features: TrialResult | None = None
    epsilon: float | None = None
    """How near to `all_features` the selection had to come."""
    model_version: str | None = None
    model_uri: str | None = None
    """By alias, so it follows later rounds."""
    version_uri: str | None = None
    """This very model, for good."""
    not_registered: str | None = None
    """Why a finished round left its best model out."""
    difference: Difference | None = None
    """Of its best from the champion's; None for the champion itself, and in other units."""
    stress: StressTable | None = None

    @property
    def label(self) -> str:
        return label(self.values)

    @property
    def baseline(self) -> BaselineScores | None:
        return self.best.baseline if self.best else None

    @property
    def baselines(self) -> list[BaselineScores]:
        return self.best.baselines if self.best else []

    @property
    def rivals(self) -> list[TrialResult]:
        """The other ranked trials, from the nearest."""
        own = {self.best.key, self.best.refit_of} if self.best else set()
        ranked = [t for t in self.trials if t.key not in own and t.distance is not None]
        return sorted(ranked, key=lambda trial: trial.distance or 0)

    @property
    def errors(self) -> list[str]:
        return list(dict.fromkeys(trial.error for trial in self.trials if trial.error))

    def rows(self, most: int) -> list[TrialResult]:
        """The trials that a table lists: greedy's steps, or all in order, or the best first."""
        if self.steps is not None:
            refit = self.best if self.best and self.best.refit_of else None
            return list(filter(None, [self.all_features, *self.steps, refit]))
        if len(self.trials) <= most:
            return self.trials
        return sorted(self.trials, key=self._place)[:most]

    def _place(self, trial: TrialResult) -> tuple:
        is_small = trial.state == "small"
        rank = trial.distance is None, trial.distance or 0
        return trial is not self.best, *rank, is_small, -trial.share

    def mark(self, trial: TrialResult) -> str:
        """best, tie, nothing, or the state of a trial that is not complete."""
        if trial.state != "complete":
            is_share = trial.state == "small" and trial.share < 1
            return f"small, 1/{1 / trial.share:.0f}" if is_share else trial.state
        if trial is self.best:  # a condition's only trial has won nothing
            return "" if self.values and len(self.trials) == 1 else "best"
        return "tie" if trial.ties else ""


def condition_result(
    round_: Round, condition: ConditionRecord, records: list[TrialRecord]
) -> ConditionResult:
    alias, objective = condition.alias, round_.objective_facts
    trials = [TrialResult(**vars(record), alias=alias) for record in condition.own(records)]
    complete = [trial for trial in trials if trial.state == "complete"]
    rivals = [trial for trial in complete if trial.refit_of is None]
    result = ConditionResult(condition.values, alias, condition.is_champion, trials, None)
    if round_.method == "greedy":
        everything = result.all_features = next((t for t in trials if t.key == ALL_FEATURES), None)
        result.steps = []
        if everything and everything.state == "complete":
            result.epsilon = epsilon_for(round_.search["epsilon"], objective, everything)
            result.steps = _steps(rivals, condition.features, objective)
        result.best = result.steps[-1] if result.steps else None
    else:
        result.best = min(rivals, key=lambda trial: trial.cost(objective), default=None)
    if winner := result.best:
        result.best = next((it for it in complete if it.refit_of == winner.key), winner)
    for trial in complete:
        if result.best and trial.unscored == result.best.unscored:
            gap = difference(trial, result.best, objective)
            trial.distance, trial.distance_error, trial.ties = gap.value, gap.error, gap.ties
    if round_.state == "finished":
        if result.best and round_.stress.get(alias, {}).get("run_id") == result.best.run_id:
            result.stress = round_.stress[alias]
        result.not_registered = round_.not_registered.get(alias)
        if version := round_.versions.get(alias):
            result.model_version = version
            result.model_uri = f"models:/{round_.study}@{alias}"
            result.version_uri = f"models:/{round_.study}/{version}"
    return result


def _steps(
    trials: list[TrialResult], features: list[str], objective: MetricFacts
) -> list[TrialResult]:
    """A refit's key lists its features, so each winner names the refits of the next step."""
    refits: dict[str, list[TrialResult]] = {}
    for trial in trials:
        if trial.key != ALL_FEATURES:
            refits.setdefault(json.dumps(json.loads(trial.key)[:-1]), []).append(trial)
    steps, selected = [], json.dumps([])
    while winner := best_addition(refits.get(selected, []), features, objective):
        steps.append(winner)
        selected = winner.key
    return steps
