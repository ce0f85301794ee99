"""A ladder that ends on time: each small rung gets a share of it, and the best points the rest."""

from dataclasses import replace
from typing import Any, NamedTuple

from junoopt.records import TrialRecord
from junoopt.search.base import Proposal
from junoopt.search.budget import Budget, Circumstances
from junoopt.search.candidates import Step
from junoopt.search.forecast import ROUND_GROWTH, Forecast
from junoopt.search.ladder import FEWEST_FULL, STEP, Ladder
from junoopt.spec.axes import Point
from junoopt.spec.plan import REFIT, Plan
from junoopt.spec.spaces import PATIENCE, RATE, ROUNDS, takes_any_rate
from junoopt.trial.terms import HIGHEST_REFIT_RATE, LOWEST_RATE, Terms, patience, rate_for

SMALL_SHARE = 0.3
"""Of the time, for all small rungs together."""
DEFAULT_SHARE = 0.15
"""The default model is trained in full if it takes no more of the time."""
LEAST_SECONDS = 2.0
"""What the first full trial gets, even if the time is up."""
POINTS_ON_A_RUNG = 40
"""More are better tried on the next rung up, if there is one."""
FEWEST_PROMOTED = 10
"""Before a rung draws points of its own, as TPE needs so many to learn from."""
MARGIN = 1.5
"""Boosting for this many times less, or more, changes its model little."""
FULL_THREADS = 4
MOST_FAILURES = 4
"""A rung on which so many fail, and none succeeds, is given up."""
NO_REFIT_NOTE = "There was too little time for a refit. `model.refit: true` insists on one."


class _Full(NamedTuple):
    """A full trial, as it is planned."""

    known: Step
    """What its time is foreseen from."""
    threads: int
    rate: float | None
    """None for the study's own."""
    refits: bool
    seconds: float


class TimedLadder(Ladder):
    def __init__(
        self, plan: Plan, earlier: list[TrialRecord], condition: Point, around: Circumstances
    ) -> None:
        super().__init__(plan, condition, around.training_events)
        study, self._events = plan.trial(condition), around.training_events
        folds, cross_apply = study.data.folds or 0, study.model.cross_apply
        self._models_in_full = (cross_apply.folds if cross_apply else 1) * (1 + folds)
        self._wants_refit = study.model.refit
        self._budget = Budget(plan, earlier, folds, around)
        self._spent = [0.0] * (self.top + 1)
        """The wall time of each rung."""
        self._refitted = {trial.refit_of for trial in earlier if trial.state == "complete"}
        for trial in sorted(earlier, key=lambda trial: trial.search_seconds):
            if trial.refit_of is None:
                self._count(self.candidates.resume(trial), trial)
        self._is_over = False

    @property
    def unasked(self) -> int:
        return 0 if self._is_over else 1

    def ask(self) -> Proposal | None:
        self._budget.update(self._to_refit())
        steps = self.candidates.steps
        is_waiting = not all(step.trial for step in steps)
        work = self._explore()
        if not work and any(step.trial for step in steps):
            work = self._default() or self._full(is_eager=False) or self._fill()
            work = work or self._full(is_eager=True)
        self._is_over = not (work or is_waiting)
        return work

    def tell(self, trial: TrialRecord) -> None:
        trial.search_seconds = self._budget.spent()
        self._budget.planned_refits.pop(trial.key, None)
        if trial.params.get(REFIT, self._wants_refit) != self._wants_refit:
            trial.notes.append(NO_REFIT_NOTE)
        self._count(self.candidates.end(trial), trial)

    def _count(self, step: Step, trial: TrialRecord) -> None:
        self._spent[step.rung] += trial.search_seconds - sum(self._spent)

    def _to_refit(self) -> TrialRecord | None:
        best = self.candidates.best_on(self.top)
        if not (best and best.trial) or best.key in self._refitted:
            return None
        return best.trial if best.trial.params.get(REFIT, self._wants_refit) else None

    def _explore(self) -> Proposal | None:
        """On the lowest rung that has time left. What it does not use goes to the next."""
        whole, candidates = SMALL_SHARE * self._budget.limit, self.candidates
        seconds = min(whole / 3, self._budget.slack) if candidates.steps else whole / 3
        for rung in range(self.top):
            count = len(candidates.on(rung))
            # The first points are worth more than any rung above.
            rungs = self.top if rung == 0 and count < len(candidates.first) else rung + 1
            left = whole * rungs / self.top - sum(self._spent[: rung + 1])
            is_full = rung < self.top - 1 and count >= POINTS_ON_A_RUNG
            is_open = not is_full and min(left, seconds) > 0
            if is_open and (work := self._small(rung, seconds, left)):
                return work
        return None

    def _fill(self) -> Proposal | None:
        """More points, for the full trials to choose from."""
        rung = max((it.rung for it in self.candidates.steps if it.rung < self.top), default=0)
        slack = self._budget.slack
        return self._small(rung, slack, slack) if slack > self._budget.idle else None

    def _small(self, rung: int, seconds: float, left: float) -> Proposal | None:
        """The trial may take `seconds`, and its rung has `left`."""
        candidates, waiting = self.candidates, []
        there = candidates.on(rung)
        if rung and len(there) < max(FEWEST_PROMOTED, len(candidates.on(rung - 1)) / STEP):
            numbers = {it.candidate for it in there}
            waiting = [it for it in candidates.ranked(rung) if it.candidate not in numbers]
        needed = waiting[: 1 if there else 2]  # one trial alone would rank nothing
        is_dear = sum(self._forecast(it, rung).seconds() for it in needed) > left
        may_draw = candidates.left and (there or not rung)
        if self._fails(rung) or is_dear or not (waiting or may_draw):
            return None
        step = (
            candidates.start(waiting[0].candidate, rung) if waiting else candidates.start_new(rung)
        )
        fits = max((it.trial.fits for it in there if it.trial), default=1)
        return self.proposal(step, terms=Terms(seconds, fits), threads=1)

    def _default(self) -> Proposal | None:
        """The study's own settings in full, so that the winner has beaten them."""
        candidates, budget = self.candidates, self._budget
        known = next((it for it in candidates.ranked(self.top) if self._is_default(it)), None)
        if not (known and known.has_score) or any(map(self._is_default, candidates.on(self.top))):
            return None
        seconds = self._forecast(known, self.top).seconds(1, self._own_rate(known))
        # It runs to its very end, and must not crowd out the others.
        at_worst = seconds * self.rungs[known.rung].share ** (ROUND_GROWTH - 1)
        if at_worst > min(DEFAULT_SHARE * budget.limit, budget.allowance(1, self._wants_refit)):
            return None
        return self._start_full(_Full(known, 1, None, self._wants_refit, seconds))

    def _full(self, is_eager: bool) -> Proposal | None:
        """The best point that the time allows. Unless `is_eager`, only one of the best few."""
        candidates, best, budget = self.candidates, self.candidates.best_on(self.top), self._budget
        there = {step.candidate: step for step in candidates.on(self.top)}
        is_needed = not best and all(step.trial for step in there.values())
        if self._fails(self.top) or not (is_needed or budget.slack > budget.idle):
            return None
        ranked = candidates.ranked(self.top)
        few = max(FEWEST_FULL, len(candidates.on(ranked[0].rung)) // STEP)
        waiting = ranked if is_eager else ranked[:few]
        # With more time than it had before, the winner comes first.
        for known in [*([best] if best and not self._is_default(best) else []), *waiting]:
            full = self._planned(known)
            if known.candidate in there and not self._improves(full, there[known.candidate]):
                continue
            margin = MARGIN if self._model(known).is_boosted else 1
            is_in_time = full.seconds <= margin * budget.allowance(full.threads, full.refits)
            if is_in_time or (is_needed and full.rate):
                return self._start_full(full)
        untried = [self._planned(it) for it in ranked if is_needed and it.candidate not in there]
        cheapest = min(untried, key=lambda it: (not it.known.has_score, it.seconds), default=None)
        return self._start_full(cheapest) if cheapest else None

    def _planned(self, known: Step) -> _Full:
        """Where time is short, threads buy a lower rate. Else the cores try more points."""
        budget, forecast, refits = self._budget, self._forecast(known, self.top), self._wants_refit
        chooses = self.chooses_rate(self.candidates.points[known.candidate])
        slowest = forecast.seconds(1, LOWEST_RATE if chooses else self._own_rate(known))
        is_short = slowest > budget.allowance(1, refits)
        threads = min(FULL_THREADS, budget.most_threads) if is_short else 1
        if not (chooses and forecast.serial_seconds):
            seconds = forecast.seconds(threads, self._own_rate(known))
            return _Full(known, threads, None, refits, seconds)

        def rate_if(refits: bool) -> float:
            rounds = forecast.rounds * budget.allowance(threads, refits) / forecast.seconds(threads)
            return rate_for(forecast.summed_rate, min(rounds, self._model(known).n_estimators))

        # Beside a trial that leaves no time for a refit, there is none.
        has_time = rate_if(True) <= HIGHEST_REFIT_RATE and all(budget.planned_refits.values())
        refits = refits and (has_time or REFIT in self.plan.fixed)
        rate = rate_if(refits)
        return _Full(known, threads, rate, refits, forecast.seconds(threads, rate))

    def _improves(self, full: _Full, before: Step) -> bool:
        """Whether it is worth trying the same point again: at a lower rate, or for longer."""
        if not (before.trial and before.has_score):
            return False
        was_cut = ROUNDS in before.trial.params and ROUNDS not in self.plan.search.space
        seconds = self._budget.allowance(full.threads, full.refits)
        is_slower = bool(full.rate and MARGIN * full.rate < (self._rate_of(before) or 0))
        return is_slower or (was_cut and seconds > MARGIN * before.trial.seconds)

    def _start_full(self, full: _Full) -> Proposal:
        (known, threads, rate, refits, expected), budget = full, self._budget
        step, forecast = (
            self.candidates.start(known.candidate, self.top),
            self._forecast(known, self.top),
        )
        seconds = budget.allowance(threads, refits)
        budget.planned_refits[step.key] = (
            min(seconds, expected) * budget.refit_share(threads) * refits
        )
        least = (
            budget.idle if self.candidates.best_on(self.top) else max(budget.idle, LEAST_SECONDS)
        )
        terms = Terms(max(seconds, least) if self._model(known).is_boosted else None, forecast.fits)
        # A forecast from few events can be several times too low.
        if rate and forecast.fits == 1 and known.rung < self.top and expected > seconds / 5:
            may_forgo = refits and REFIT not in self.plan.fixed and threads == budget.cores
            spare = budget.allowance(threads, False) - seconds if may_forgo else 0
            terms = replace(terms, summed_rate=forecast.summed_rate, refit_seconds=spare)
        values: Point = {RATE: rate} if rate else {}
        if rate and PATIENCE not in self.plan.fixed:
            values[PATIENCE] = patience(rate)
        if refits != self._wants_refit:
            values[REFIT] = False
        return self.proposal(step, values, terms=terms, threads=threads)

    def _forecast(self, known: Step, rung: int) -> Forecast:
        if not (known.trial and known.has_score):
            return Forecast()
        events = self._events * (self.rungs[rung].share if rung < self.top else 1)
        models = self._models_in_full if known.rung < rung == self.top else 1
        most_rounds = model.n_estimators if (model := self._model(known)).is_boosted else None
        return Forecast.of(known.trial, events, models, most_rounds, self._rate_of(known))

    def _fails(self, rung: int) -> bool:
        ended = [step for step in self.candidates.on(rung) if step.trial]
        return len(ended) >= MOST_FAILURES and not any(step.has_score for step in ended)

    def _is_default(self, step: Step) -> bool:
        return step.candidate == self.candidates.default

    def _model(self, step: Step) -> Any:
        return self.model_of(self.candidates.points[step.candidate])

    def _own_rate(self, step: Step) -> float | None:
        """The study's, where the rate is a fidelity."""
        model = self._model(step)
        return model.learning_rate if takes_any_rate(model, self.plan.search) else None

    def _rate_of(self, step: Step) -> float | None:
        own = self._own_rate(step)
        return own and (step.trial.params.get(RATE, own) if step.trial else own)
