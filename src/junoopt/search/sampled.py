"""Random and TPE searches in which every trial has all events."""

import time
from dataclasses import dataclass
from itertools import count

from junoopt.records import MetricFacts, TrialRecord
from junoopt.search.base import Proposal, Searcher
from junoopt.search.objective import facts_of
from junoopt.search.sampler import Drawn, Sampler
from junoopt.search.space import as_text
from junoopt.spec.axes import Point
from junoopt.spec.plan import Plan, label

UNPRUNED_TRIALS = 8
CURVE_SHIFTERS = {"model.scale_pos_weight", "model.objective"}
"""These can spoil the curve of a trial that wins by another objective."""


def may_prune(plan: Plan) -> bool:
    shifts_curve = CURVE_SHIFTERS & set(plan.dimensions)
    return plan.search.prune and (plan.study.metric.is_training_loss or not shifts_curve)


def threshold_margin(objective: MetricFacts) -> float:
    """A curve this near the best's may yet cross it by chance, or win by another objective."""
    return 1.001 if objective.is_training_loss else 1.02


@dataclass(frozen=True, order=True)
class _Rival:
    cost: tuple[int, float]
    lowest_loss: float


class SampledSearch(Searcher):
    """A trial's key is its place in the search, and with the seed fixes its draw."""

    def __init__(
        self, plan: Plan, earlier: list[TrialRecord], condition: Point | None = None
    ) -> None:
        self._plan, self._objective = plan, facts_of(plan.study.metric)
        self._is_random = plan.search.method == "random"
        self.learns_from_results = not self._is_random
        self._sampler = Sampler(plan, condition or {})
        self._limit = plan.trial_limit(condition or {})
        self._running: dict[str, tuple[Drawn, _Rival | None]] = {}
        self._ended: dict[int, _Rival | None] = {}
        self._tried: set[str] = set()
        for trial in earlier:
            self._note(trial, self._sampler.at(trial.params))
        self._places = (place for place in count() if place not in self._ended)
        self._next_place = next(self._places)
        self._seconds_before = max((trial.search_seconds for trial in earlier), default=0.0)
        self._started: float | None = None

    @property
    def unasked(self) -> int:
        minutes = self._plan.search.minutes
        if minutes and self._seconds >= 60 * minutes:
            return 0
        return max(0, self._limit - len(self._ended) - len(self._running))

    def ask(self) -> Proposal | None:
        if not self.unasked:
            return None
        place, rivals = self._next_place, self._rivals(self._next_place)
        if any(rival not in self._ended for rival in rivals):
            return None
        self._next_place = next(self._places)
        drawn = self._sampler.new(place, self._tried)
        self._tried.add(as_text(params := drawn.point))
        best = min(filter(None, map(self._ended.get, rivals)), default=None)
        self._running[str(place)] = drawn, best
        threshold = best.lowest_loss * threshold_margin(self._objective) if best else None
        return Proposal(str(place), label(params), params, pruning_threshold=threshold)

    def tell(self, trial: TrialRecord) -> None:
        drawn, rival = self._running.pop(trial.key)
        # The clock starts with the first result, so that making the data doesn't use it up.
        self._started = self._started or time.monotonic() - trial.seconds
        trial.search_seconds = self._seconds
        if trial.state == "pruned" and rival and trial.cost(self._objective) <= rival.cost:
            trial.state = "complete"
            trial.notes.append(
                "Training stopped early, as its loss could not reach the best trial's. The model "
                f"as it stood has the better {self._objective.name}, so it competes."
            )
        self._note(trial, drawn)

    @property
    def _seconds(self) -> float:
        return self._seconds_before + (time.monotonic() - self._started if self._started else 0)

    def _rivals(self, place: int) -> list[int] | range:
        """The trials whose best this one is pruned against."""
        if not may_prune(self._plan):
            return []
        if self._is_random:  # a fixed set, so that the number of workers changes nothing
            return range(place // 2 if place >= UNPRUNED_TRIALS else 0)
        return list(self._ended)

    def _note(self, trial: TrialRecord, drawn: Drawn) -> None:
        has_score = trial.state in ("complete", "pruned")
        cost = trial.cost(self._objective)[1] if has_score else None
        self._sampler.tell(drawn, cost, trial.state == "pruned")
        self._tried.add(as_text(drawn.point))
        self._ended[int(trial.key)] = None
        if trial.state == "complete" and trial.lowest_loss is not None:
            self._ended[int(trial.key)] = _Rival(trial.cost(self._objective), trial.lowest_loss)
