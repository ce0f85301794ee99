"""Random and TPE searches, as ask and tell on an Optuna study in memory."""

import time
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import TrialState

from junoopt.records import MetricFacts, TrialRecord
from junoopt.search.base import Proposal, Searcher
from junoopt.search.objective import facts_of
from junoopt.search.quiet import quietly
from junoopt.search.space import Space, as_text
from junoopt.spec.plan import Plan, label

UNPRUNED_TRIALS = 8
TPE_ATTEMPTS = 4
"""After this many suggestions of points that were tried, a new one is drawn at random."""
CURVE_SHIFTERS = {"model.scale_pos_weight", "model.objective"}
"""These can spoil the curve of a trial that wins by another objective."""
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}


def threshold_margin(objective: MetricFacts) -> float:
    """A curve this near the best's may yet cross it by chance, or win by another objective."""
    return 1.001 if objective.is_training_loss else 1.02


@dataclass(frozen=True, order=True)
class _Rival:
    cost: tuple[int, float]
    lowest_loss: float


class SampledSearch(Searcher):
    """A trial's key is its place in the search, and with the seed fixes its draw."""

    def __init__(self, plan: Plan, earlier: list[TrialRecord]) -> None:
        self._plan, self._objective = plan, facts_of(plan.study.metric)
        self._is_random = plan.search.method == "random"
        self.learns_from_results = not self._is_random
        self._space = Space(dict(plan.dimensions))
        with quietly():
            self._study = optuna.create_study(direction="minimize")
        self._running: dict[str, tuple[optuna.Trial, _Rival | None]] = {}
        self._ended: dict[int, _Rival | None] = {}
        self._tried: set[str] = set()
        for trial in earlier:
            self._note(trial, self._ask_for(trial.params))
        self._places = (place for place in count() if place not in self._ended)
        self._next_place = next(self._places)
        self._seconds_before = max((trial.search_seconds for trial in earlier), default=0.0)
        self._started: float | None = None

    @property
    def unasked(self) -> int:
        minutes = self._plan.search.minutes
        if minutes and self._seconds >= 60 * minutes:
            return 0
        return max(0, self._plan.trial_limit - len(self._ended) - len(self._running))

    def ask(self) -> Proposal | None:
        if not self.unasked:
            return None
        place, rivals = self._next_place, self._rivals(self._next_place)
        if any(rival not in self._ended for rival in rivals):
            return None
        self._next_place = next(self._places)
        asked = self._ask_new(place)
        params = self._space.from_optuna(asked.params)
        self._tried.add(self._point(params))
        best = min(filter(None, map(self._ended.get, rivals)), default=None)
        self._running[str(place)] = asked, best
        threshold = best.lowest_loss * threshold_margin(self._objective) if best else None
        return Proposal(str(place), label(params), params, pruning_threshold=threshold)

    def tell(self, trial: TrialRecord) -> None:
        asked, rival = self._running.pop(trial.key)
        # The clock starts with the first result, so that making the data doesn't use it up.
        self._started = self._started or time.monotonic() - trial.seconds
        trial.search_seconds = self._seconds
        if trial.state == "pruned" and rival and trial.cost(self._objective) <= rival.cost:
            trial.state = "complete"
            trial.notes.append(
                "Training stopped early, as its loss could not reach the best trial's. The model "
                f"as it stood has the better {self._objective.name}, so it competes."
            )
        self._note(trial, asked)

    @property
    def _seconds(self) -> float:
        return self._seconds_before + (time.monotonic() - self._started if self._started else 0)

    def _ask_new(self, place: int) -> optuna.Trial:
        # A sampler seeded once would repeat its first suggestions after a resume.
        seed = int(np.random.SeedSequence([self._plan.study.seed, place]).generate_state(1)[0])
        self._study.sampler = (RandomSampler if self._is_random else TPESampler)(seed=seed)
        for _ in range(1 if self._is_random else TPE_ATTEMPTS):
            asked = self._study.ask(self._space.distributions)
            if self._point(self._space.from_optuna(asked.params)) not in self._tried:
                return asked
            repeated = self._study.tell(asked, state=TrialState.FAIL)
        sampler = RandomSampler(seed=seed)
        while True:
            drawn = {
                path: sampler.sample_independent(self._study, repeated, path, distribution)
                for path, distribution in self._space.distributions.items()
            }
            if self._point(params := self._space.from_optuna(drawn)) not in self._tried:
                return self._ask_for(params)

    def _ask_for(self, params: dict[str, Any]) -> optuna.Trial:
        self._study.enqueue_trial(self._space.to_optuna(params))
        return self._study.ask(self._space.distributions)

    def _point(self, params: dict[str, Any]) -> str:
        return as_text(self._space.to_optuna(params))

    def _rivals(self, place: int) -> list[int] | range:
        """The trials whose best this one is pruned against."""
        is_other = not self._objective.is_training_loss
        shifts_curve = CURVE_SHIFTERS & set(self._plan.dimensions)
        if not self._plan.search.prune or (is_other and shifts_curve):
            return []
        if self._is_random:  # a fixed set, so that the number of workers changes nothing
            return range(place // 2 if place >= UNPRUNED_TRIALS else 0)
        return list(self._ended)

    def _note(self, trial: TrialRecord, asked: optuna.Trial) -> None:
        state = _STATES.get(trial.state, TrialState.FAIL)
        if state == TrialState.PRUNED:
            asked.report(trial.cost(self._objective)[1], step=0)
        is_complete = state == TrialState.COMPLETE
        self._study.tell(asked, trial.cost(self._objective)[1] if is_complete else None, state)
        self._tried.add(self._point(trial.params))
        self._ended[int(trial.key)] = None
        if is_complete and trial.lowest_loss is not None:
            self._ended[int(trial.key)] = _Rival(trial.cost(self._objective), trial.lowest_loss)
