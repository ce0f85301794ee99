"""Grid, random and TPE searches, as ask and tell on an Optuna study in memory."""

import time
from abc import abstractmethod
from collections import deque
from itertools import count
from typing import Any

import numpy as np
import optuna
from optuna.trial import TrialState

from junoopt.records import TrialRecord
from junoopt.search.base import Proposal, Searcher
from junoopt.search.space import as_text, distribution, from_optuna, to_optuna
from junoopt.spec.plan import Plan, label

UNPRUNED_TRIALS = 8
CURVE_OBJECTIVES = ("rmse", "logloss")
CURVE_SHIFTERS = {"model.scale_pos_weight", "model.objective"}
"""These can spoil the curve of a trial that wins by another objective."""
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}


def threshold_margin(objective: str) -> float:
    """A curve this near the best's may yet cross it by chance, or win by another objective."""
    return 1.001 if objective in CURVE_OBJECTIVES else 1.02


class OptunaSearch(Searcher):
    def __init__(self, plan: Plan, earlier: list[TrialRecord]) -> None:
        self.plan = plan
        self._distributions = {path: distribution(item) for path, item in plan.dimensions.items()}
        self._study = optuna.create_study(direction="minimize")
        self._running: dict[str, optuna.Trial] = {}
        for trial in earlier:
            self.tell(trial)

    def tell(self, trial: TrialRecord) -> None:
        state = _STATES.get(trial.state, TrialState.FAIL)
        cost = trial.cost(self.plan.study.objective)[1] if trial.state in _STATES else None
        asked = self._running.pop(trial.key, None) or self._ask_optuna(trial.params)
        if cost is not None and state == TrialState.PRUNED:
            asked.report(cost, step=0)
        self._study.tell(asked, cost if state == TrialState.COMPLETE else None, state)
        self._note(trial)

    @abstractmethod
    def _note(self, trial: TrialRecord) -> None: ...

    def _propose(self, key: str, fixed: dict[str, Any] | None = None) -> Proposal:
        asked = self._running[key] = self._ask_optuna(fixed)
        params = from_optuna(asked.params)
        return Proposal(key, label(params), params)

    def _ask_optuna(self, fixed: dict[str, Any] | None) -> optuna.Trial:
        if fixed:
            self._study.enqueue_trial(to_optuna(fixed, self._distributions))
        return self._study.ask(self._distributions)


class GridSearch(OptunaSearch):
    """Optuna's own grid sampler can neither resume nor grow, so the points are enqueued."""

    learns_from_results = False

    def __init__(self, plan: Plan, earlier: list[TrialRecord]) -> None:
        super().__init__(plan, earlier)
        done = {trial.key for trial in earlier}
        self._points = deque(point for point in plan.grid() if as_text(point) not in done)

    @property
    def unasked(self) -> int:
        return len(self._points)

    def ask(self) -> Proposal | None:
        point = self._points.popleft() if self._points else None
        return None if point is None else self._propose(as_text(point), point)

    def _note(self, trial: TrialRecord) -> None:
        pass


class SampledSearch(OptunaSearch):
    """Random or TPE. A trial's key is its place in the search, and with the seed fixes its draw."""

    def __init__(self, plan: Plan, earlier: list[TrialRecord]) -> None:
        self._is_random = plan.search.method == "random"
        self.learns_from_results = not self._is_random
        self._ended: dict[int, tuple[tuple[int, float], float] | None] = {}
        super().__init__(plan, earlier)
        self._places = (place for place in count() if place not in self._ended)
        self._next_place = next(self._places)
        self._seconds_before = max((trial.search_seconds for trial in earlier), default=0.0)
        self._started: float | None = None

    @property
    def unasked(self) -> int:
        search = self.plan.search
        if search.minutes and self._seconds >= 60 * search.minutes:
            return 0
        return max(0, search.trial_limit - len(self._ended) - len(self._running))

    def ask(self) -> Proposal | None:
        if not self.unasked:
            return None
        place, rivals = self._next_place, self._rivals(self._next_place)
        if any(rival not in self._ended for rival in rivals):
            return None
        self._next_place = next(self._places)
        # A sampler seeded once would repeat its first suggestions after a resume.
        seed = int(np.random.SeedSequence([self.plan.study.seed, place]).generate_state(1)[0])
        sampler = optuna.samplers.RandomSampler if self._is_random else optuna.samplers.TPESampler
        self._study.sampler = sampler(seed=seed)
        proposal = self._propose(str(place))
        best = min(filter(None, map(self._ended.get, rivals)), default=None)
        proposal.pruning_threshold = (
            best[1] * threshold_margin(self.plan.study.objective) if best else None
        )
        return proposal

    def tell(self, trial: TrialRecord) -> None:
        if trial.key in self._running:
            # The clock starts with the first result, so that making the data doesn't use it up.
            self._started = self._started or time.monotonic() - trial.seconds
            trial.search_seconds = self._seconds
        super().tell(trial)

    @property
    def _seconds(self) -> float:
        return self._seconds_before + (time.monotonic() - self._started if self._started else 0)

    def _rivals(self, place: int) -> list[int] | range:
        """The trials whose best this one is pruned against."""
        is_other = self.plan.study.objective not in CURVE_OBJECTIVES
        if not self.plan.search.prune or (is_other and CURVE_SHIFTERS & set(self.plan.dimensions)):
            return []
        if self._is_random:  # a fixed set, so that the number of workers changes nothing
            return range(place // 2 if place >= UNPRUNED_TRIALS else 0)
        return list(self._ended)

    def _note(self, trial: TrialRecord) -> None:
        self._ended[int(trial.key)] = None
        if trial.state == "complete" and trial.lowest_loss is not None:
            self._ended[int(trial.key)] = trial.cost(self.plan.study.objective), trial.lowest_loss
