"""Successive halving: all points on a share of the events, and the best of them on ever more."""

from dataclasses import dataclass
from typing import Any

from junoopt.records import TrialRecord
from junoopt.search.base import Proposal, Searcher
from junoopt.search.candidates import Candidates, Step
from junoopt.search.objective import facts_of
from junoopt.search.sampled import may_prune, threshold_margin
from junoopt.spec.axes import KIND, Point
from junoopt.spec.plan import REFIT, Plan, label
from junoopt.spec.spaces import PATIENCE, RATE, takes_any_rate
from junoopt.trial.terms import patience

STEP = 4
"""A rung has this many times the events of the one below, and this many times fewer points."""
FEWEST_EVENTS = 8000
"""Fewer save little time, and favour models that are too simple."""
SMALL_RATE, QUICK_RATE = 0.2, 0.15
"""Learning rates on a share of the events, and on all of a table that is too small to share."""
FEWEST_FULL = 2


@dataclass(frozen=True)
class Rung:
    share: float
    rate: float


def small_rungs(events: int, has_rate: bool) -> list[Rung]:
    """From the lowest. `has_rate` if the learning rate can stand in for fewer events."""
    shares = [STEP**-power for power in range(8, 0, -1) if events / STEP**power >= FEWEST_EVENTS]
    if not shares and not has_rate and events >= FEWEST_EVENTS / 2:
        shares = [1 / STEP]
    return [Rung(share, SMALL_RATE) for share in shares] or [Rung(1.0, QUICK_RATE)]


class Ladder(Searcher):
    """What its two kinds share. The rung above `rungs` is that of full trials, which alone win."""

    def __init__(self, plan: Plan, condition: Point, events: int) -> None:
        self.plan, self.condition, self.objective = plan, condition, facts_of(plan.study.metric)
        self._models: dict[Any, Any] = {}
        listed = plan.dimensions.get(KIND)
        kinds = [{KIND: kind} for kind in listed] if isinstance(listed, list) else [{}]
        has_rate = all(takes_any_rate(self.model_of(kind), plan.search) for kind in kinds)
        self.rungs = small_rungs(events, has_rate)
        self.top = len(self.rungs)
        self.candidates = Candidates(plan, condition, self.top + 1)

    def model_of(self, point: Point) -> Any:
        """The study's settings for this point's kind."""
        if (kind := point.get(KIND)) not in self._models:
            values = self.condition | ({KIND: kind} if kind else {})
            self._models[kind] = self.plan.trial(values).model
        return self._models[kind]

    def chooses_rate(self, point: Point) -> bool:
        """Whether the rate of a full trial is left to the ladder too."""
        is_open = self.plan.search.method == "auto" and RATE not in self.plan.fixed
        return is_open and takes_any_rate(self.model_of(point), self.plan.search)

    def proposal(self, step: Step, fidelity: Point | None = None, **fields: Any) -> Proposal:
        point, best = self.candidates.points[step.candidate], self.candidates.best_on(step.rung)
        fidelity, model = fidelity or {}, self.model_of(point)
        if step.rung < self.top:
            fields["share"] = (rung := self.rungs[step.rung]).share
            if takes_any_rate(model, self.plan.search):
                rate = max(rung.rate, 0 if self.chooses_rate(point) else model.learning_rate)
                fidelity = {RATE: rate, PATIENCE: patience(rate)}
        # A small trial's score ranks it however poor it is, so only full ones are pruned.
        elif best and best.trial and best.trial.lowest_loss and may_prune(self.plan):
            threshold = best.trial.lowest_loss * threshold_margin(self.objective)
            fields.setdefault("pruning_threshold", threshold)
        name = label(point)
        if self.plan.search.method == "auto":  # its points have too many keys for a name
            own = {key: it for key, it in point.items() if key in self.plan.search.space}
            shown = {
                key: it
                for key, it in (own | fidelity).items()
                if key not in (KIND, PATIENCE, REFIT)
            }
            number = "default" if step.candidate == self.candidates.default else step.candidate
            name = f"{model.kind}-{number} {label(shown)}".strip()
        return Proposal(step.key, name, point | fidelity, **fields)


class CountedLadder(Ladder):
    """A rung begins once the one below has ended, so `random` is alike with any workers."""

    def __init__(
        self, plan: Plan, earlier: list[TrialRecord], condition: Point, events: int
    ) -> None:
        super().__init__(plan, condition, events)
        self.learns_from_results = plan.search.method != "random"
        points = plan.trial_limit(condition)
        self._counts = [
            min(points, max(FEWEST_FULL, round(points / STEP**rung)))
            for rung in range(self.top + 1)
        ]
        for trial in earlier:
            self.candidates.resume(trial)

    @property
    def unasked(self) -> int:
        return sum(self._lacks(rung) for rung in range(self.top + 1))

    def ask(self) -> Proposal | None:
        candidates = self.candidates
        rung = next((rung for rung in range(self.top + 1) if self._lacks(rung)), None)
        if rung is None or any(not it.trial and it.rung < rung for it in candidates.steps):
            return None
        if rung == 0:
            return self.proposal(candidates.start_new(0))
        there = {step.candidate for step in candidates.on(rung)}
        best = next(it for it in candidates.ranked(below=rung) if it.candidate not in there)
        unpruned = {} if self.learns_from_results else {"pruning_threshold": None}
        return self.proposal(candidates.start(best.candidate, rung), None, **unpruned)

    def tell(self, trial: TrialRecord) -> None:
        self.candidates.end(trial)

    def _lacks(self, rung: int) -> int:
        return max(0, self._counts[rung] - len(self.candidates.on(rung)))
