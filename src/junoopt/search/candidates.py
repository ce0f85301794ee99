"""The points that a ladder tries, and how each has fared on its rungs."""

import json
from dataclasses import dataclass
from itertools import chain, zip_longest

from junoopt.records import TrialRecord
from junoopt.search.objective import facts_of
from junoopt.search.sampler import Drawn, Sampler
from junoopt.search.space import as_text
from junoopt.spec.axes import KIND, Point, completed, count_points
from junoopt.spec.plan import Plan

BEFORE_THE_DEFAULT = 2
"""So many of the learners' first points. With little time, they are all that is tried."""


@dataclass
class Step:
    """One candidate's trial on one rung."""

    candidate: int
    rung: int
    key: str
    drawn: Drawn | None
    trial: TrialRecord | None = None
    """None while it runs."""

    @property
    def has_score(self) -> bool:
        return self.trial is not None and self.trial.state in ("complete", "pruned", "small")


class Candidates:
    """Each rung has an Optuna study of its own, as scores compare only within a rung."""

    def __init__(self, plan: Plan, condition: Point, rungs: int) -> None:
        self._plan, self._condition = plan, condition
        self._objective = facts_of(plan.study.metric)
        self._samplers = [Sampler(plan, condition) for _ in range(rungs)]
        self._room = count_points(plan.axes, condition)
        is_auto = plan.search.method == "auto"
        self.first, default = self._first_points() if is_auto else ([], 0)
        """The points that `method: auto` starts with."""
        self.default = default if is_auto else None
        """The one of them that has the study's own settings."""
        self.points: dict[int, Point] = {}
        self.steps: list[Step] = []

    @property
    def left(self) -> int:
        """How many more there may be."""
        in_space = sum(map(self._is_in_space, self.points.values()))
        return int(min(self._plan.search.trial_limit - len(self.points), self._room - in_space))

    def on(self, rung: int) -> list[Step]:
        return [step for step in self.steps if step.rung == rung]

    def ranked(self, below: int) -> list[Step]:
        """Each candidate's highest step. Those that came further lead, and failures come last."""

        def order(step: Step) -> tuple:
            return not step.has_score, -step.rung, self._cost(step), step.candidate

        ended = (step for step in self.steps if step.trial and step.rung < below)
        highest = {step.candidate: step for step in sorted(ended, key=lambda step: step.rung)}
        return sorted(highest.values(), key=order)

    def best_on(self, rung: int) -> Step | None:
        own = (it for it in self.on(rung) if it.trial and it.trial.state in ("complete", "small"))
        return min(own, key=self._cost, default=None)

    def _cost(self, step: Step) -> tuple:
        return step.trial.cost(self._objective) if step.trial and step.has_score else ()

    def start_new(self, rung: int) -> Step:
        """Some must be `left`."""
        number = next(it for it in range(len(self.points) + 1) if it not in self.points)
        sampler, tried = self._samplers[rung], set(map(as_text, self.points.values()))
        if number < len(self.first):
            values, is_whole = self.first[number]
            if is_whole and as_text(values) not in tried:
                self.points[number] = values
                return self.start(number, rung)
            drawn = sampler.at(values, number)
            if as_text(drawn.point) in tried:
                sampler.tell(drawn, None)
                drawn = sampler.new(number, tried)
        else:
            drawn = sampler.new(number, tried)
        self.points[number] = drawn.point
        return self._add(number, rung, drawn)

    def start(self, candidate: int, rung: int) -> Step:
        point = self.points[candidate]
        drawn = self._samplers[rung].at(point) if self._is_in_space(point) else None
        return self._add(candidate, rung, drawn)

    def end(self, trial: TrialRecord) -> Step:
        step = next(step for step in reversed(self.steps) if step.key == trial.key)
        step.trial = trial
        if step.drawn:
            cost = trial.cost(self._objective)[1] if step.has_score else None
            self._samplers[step.rung].tell(step.drawn, cost, trial.state == "pruned")
        return step

    def resume(self, trial: TrialRecord) -> Step:
        """Take in a trial of an earlier run. A candidate's first one holds its point."""
        candidate, rung, _ = json.loads(trial.key)
        paths = [axis.path for axis in self._plan.axes if axis.applies(trial.params)]
        point = {path: trial.params[path] for path in paths if path in trial.params}
        self.points.setdefault(candidate, point)
        self.start(candidate, rung).key = trial.key
        return self.end(trial)

    def _add(self, candidate: int, rung: int, drawn: Drawn | None) -> Step:
        taken = {step.key for step in self.steps}
        keys = (json.dumps([candidate, rung, attempt]) for attempt in range(len(taken) + 1))
        self.steps.append(Step(candidate, rung, next(it for it in keys if it not in taken), drawn))
        return self.steps[-1]

    def _is_in_space(self, point: Point) -> bool:
        """A learner's defaults are not, if they leave some of its axes unset."""
        return completed(self._plan.axes, self._condition | point) == self._condition | point

    def _first_points(self) -> tuple[list[tuple[Point, bool]], int]:
        """Each with whether it stands as it is; and the place of the default among them."""
        plan, condition = self._plan, self._condition
        default = plan.space.default_point(condition)
        listed, by_kind = plan.dimensions.get(KIND), []
        for kind in [{KIND: it} for it in listed] if isinstance(listed, list) else [{}]:
            own = plan.space.default_point(condition | kind) | kind
            points = [(own | it, False) for it in plan.trial(condition | kind).model.first_points]
            by_kind.append(points or [(own, True)] * (own != default))
        # Where there is little room, the default must have a place.
        place = BEFORE_THE_DEFAULT if min(plan.search.trial_limit, self._room) > 10 else 0
        early, by_kind[0] = by_kind[0][:place], by_kind[0][place:]
        later = filter(None, chain(*zip_longest(*by_kind)))
        return [*early, (default, True), *later], len(early)
