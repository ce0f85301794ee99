"""One round of a study, with all that is known of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from junoopt.errors import InputError
from junoopt.records import MetricFacts, Round, Standing, TrialDetails, TrialRecord, from_json
from junoopt.results.conditions import ConditionResult, TrialResult, condition_result
from junoopt.results.differences import difference
from junoopt.results.summary import summarise
from junoopt.spec.settings import with_values

DetailsReader = Callable[[str], dict[str, Any]]
"""For a run's id, its trial.json."""


@dataclass
class RoundResult:
    round: Round
    state: str
    """finished, running, interrupted or failed."""
    conditions: list[ConditionResult]
    """There is one even without `compare`."""
    tracking_uri: str
    workspace: Path
    read_details: DetailsReader | None = None
    _details: dict[int, TrialDetails] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls,
        round_: Round,
        trials: list[TrialRecord],
        state: str,
        tracking_uri: str,
        workspace: Path,
        read_details: DetailsReader | None = None,
    ) -> Self:
        conditions = [condition_result(round_, each, trials) for each in round_.conditions]
        result = cls(round_, state, conditions, tracking_uri, workspace, read_details)
        for condition in conditions:
            if condition.best and result.best and result._has_difference(condition):
                condition.difference = difference(condition.best, result.best, result.objective)
        return result

    def _has_difference(self, condition: ConditionResult) -> bool:
        """Errors in the units of two different targets cannot be subtracted."""
        own, champions = (with_values({}, each.values) for each in (condition, self.champion))
        targets = {(values.get("data") or {}).get("target") for values in (own, champions)}
        return not condition.is_champion and (len(targets) == 1 or self.objective.unit != "target")

    @property
    def study(self) -> str:
        return self.round.study

    @property
    def objective(self) -> MetricFacts:
        return self.round.objective_facts

    @property
    def champion(self) -> ConditionResult:
        """The condition that the study file itself describes."""
        return next(condition for condition in self.conditions if condition.is_champion)

    @property
    def is_comparison(self) -> bool:
        return bool(self.champion.values)

    @property
    def best(self) -> TrialResult | None:
        """The champion's."""
        return self.champion.best

    @property
    def trials(self) -> list[TrialResult]:
        everything = (trial for condition in self.conditions for trial in condition.trials)
        return sorted(everything, key=lambda trial: trial.number)

    @property
    def headline(self) -> list[MetricFacts]:
        """The test scores that tables show: those that were measured, the objective among them."""
        names, trials = dict.fromkeys([*self.round.headline, self.round.objective]), self.trials
        measured = (name for name in names if any(t.test.get(name) is not None for t in trials))
        return [self.round.metrics[name] for name in measured]

    @property
    def settings(self) -> dict[str, Any]:
        """The champion's trial's, and the search. With no such trial, what varies is left out."""
        best, round_ = self.best, self.round
        own = round_.best_settings if self.state == "finished" else None
        own = own or with_values(round_.fixed_settings, best.params if best else {})
        return own | {"search": round_.search}

    @property
    def standing(self) -> Standing:
        trials, best = self.trials, self.best
        ended = max((trial.ended for trial in trials), default="")
        scores = (best.name, best.validation, best.test, best.validation_key) if best else ()
        return Standing(len(trials), ended, *scores)

    def ranks(self, first: TrialResult | None = None) -> dict[str, int]:
        """By run, from 1: the champion or `first`, the other conditions' best, then the rest."""
        conditions = sorted(self.conditions, key=lambda condition: not condition.is_champion)
        ordered = [first, *(each.best for each in conditions)]
        ordered += [trial for each in conditions for trial in each.rivals] + self.trials
        runs = dict.fromkeys(trial.run_id for trial in ordered if trial)
        return {run_id: rank for rank, run_id in enumerate(runs, 1)}

    def trial(self, number: int) -> TrialResult:
        trials = {trial.number: trial for trial in self.trials}
        if number not in trials:
            known = f"trials {min(trials)} to {max(trials)}" if trials else "no trials yet"
            raise InputError(f"{self.study} has no trial {number}. It has {known}.")
        return trials[number]

    def details(self, trial: TrialRecord) -> TrialDetails:
        """Read from its MLflow run on first use."""
        if trial.number not in self._details and self.read_details:
            self._details[trial.number] = from_json(TrialDetails, self.read_details(trial.run_id))
        return self._details[trial.number]

    def with_details(self, trials: Iterable[TrialRecord]) -> Self:
        """A copy that can be sent to a worker, which then knows these trials' details alone."""
        details = {trial.number: self.details(trial) for trial in trials}
        return replace(self, read_details=None, _details=details)

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return summarise(self)
