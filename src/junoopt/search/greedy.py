"""Forward selection: add the feature that helps most, until all features do hardly better."""

import json
from collections import deque
from collections.abc import Iterable
from typing import TypeVar

from junoopt.records import ALL_FEATURES, MetricFacts, TrialRecord
from junoopt.search.base import Proposal, Screening, Searcher

T = TypeVar("T", bound=TrialRecord)
REFITS = 4
RELATIVE_EPSILON = 0.0025
LEAST_ROOM = 0.01
"""Of a perfect score, so that a nearly perfect model does not ask for every feature."""


def epsilon_for(given: float | None, objective: MetricFacts, all_features: TrialRecord) -> float:
    """How near to the all-feature score a selection must come."""
    if given is not None:
        return given
    score, ideal = objective.sign * all_features.cost(objective)[1], objective.ideal or 0.0
    return RELATIVE_EPSILON * max(abs(score - ideal), LEAST_ROOM * abs(ideal))


def best_addition(refits: Iterable[T], features: list[str], objective: MetricFacts) -> T | None:
    """The winner of one step. Of equals, it adds the feature that the study lists first."""
    places = {name: place for place, name in enumerate(features)}
    return min(
        (trial for trial in refits if trial.state == "complete"),
        key=lambda trial: (trial.cost(objective), places.get(trial.features[-1], -1)),
        default=None,
    )


class GreedySearch(Searcher):
    def __init__(
        self,
        features: list[str],
        first: str | None,
        objective: MetricFacts,
        epsilon: float | None,
        screen: bool,
        earlier: list[TrialRecord],
    ) -> None:
        """`first` is the `relative_to` column, which the model uses whatever is selected."""
        self._features, self._first = features, first
        self._objective, self._epsilon, self._screen = objective, epsilon, screen
        self.reference: TrialRecord | None = None
        """The trial with all features."""
        self.steps: list[TrialRecord] = []
        self.is_finished = False
        self._refits: dict[tuple[str, ...], dict[str, TrialRecord]] = {}
        self._queue: deque[Proposal | Screening] = deque()
        self._queued_step = -1
        self._unscreened: set[tuple[str, ...]] = set()
        for trial in earlier:
            self._note(trial)
        if self.reference is None:
            self._queue.append(Proposal(ALL_FEATURES, "all features"))
        self._advance()

    @property
    def selected(self) -> list[str]:
        return json.loads(self.steps[-1].key) if self.steps else []

    @property
    def unasked(self) -> int:
        return 0 if self.is_finished else max(1, len(self._queue))

    def ask(self) -> Proposal | Screening | None:
        return self._queue.popleft() if self._queue else None

    def tell(self, trial: TrialRecord) -> None:
        self._note(trial)
        self._advance()

    def tell_screened(self, selected: list[str], candidates: list[str] | None) -> None:
        done = self._refits.get(tuple(selected), {})
        if candidates is None:
            candidates = self._candidates()
            self._unscreened.add(tuple(selected))
        for name in candidates:
            if name not in done:
                features = [*selected, name]
                run_name = f"step {len(features)}: +{name}"
                self._queue.append(Proposal(json.dumps(features), run_name, features=features))

    def _note(self, trial: TrialRecord) -> None:
        if trial.key == ALL_FEATURES:
            self.reference = trial
        else:
            *selected, added = json.loads(trial.key)
            self._refits.setdefault(tuple(selected), {})[added] = trial

    def _advance(self) -> None:
        """Take each step whose refits have all ended, and queue the work of the next."""
        while not self.is_finished:
            if self.reference and self.reference.state != "complete":  # nothing to aim at
                self.steps, self.is_finished = [], True
                return
            if self.steps and self.reference is None:
                return
            selected, candidates = self.selected, self._candidates()
            if not candidates or self._should_stop():
                self.is_finished = True
                return
            refits = self._refits.get(tuple(selected), {})
            is_screened = self._screen and tuple(selected) not in self._unscreened
            wanted = min(REFITS, len(candidates)) if is_screened else len(candidates)
            if len(refits) < wanted:
                if self._queued_step < len(selected):
                    self._queued_step = len(selected)
                    if wanted < len(candidates):
                        self._queue.append(Screening(selected, candidates, wanted))
                    else:
                        self.tell_screened(selected, candidates)
                return
            if best := best_addition(refits.values(), self._features, self._objective):
                self.steps.append(best)
            else:
                self.is_finished = True

    def _candidates(self) -> list[str]:
        if self._first and not self.steps:
            return [self._first]
        selected = set(self.selected)
        return [name for name in self._features if name not in selected]

    def _should_stop(self) -> bool:
        if not self.steps or self.reference is None:
            return False
        gap = self.steps[-1].cost(self._objective)[1] - self.reference.cost(self._objective)[1]
        return gap <= epsilon_for(self._epsilon, self._objective, self.reference)
