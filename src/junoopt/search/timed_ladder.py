"""A ladder that ends on time: each small rung gets a share of it, and the best points the rest."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, NamedTuple

from junoopt.records import TrialRecord
from junoopt.search.base import Proposal
from junoopt.search.candidates import Step
from junoopt.search.forecast import ROUND_GROWTH, Forecast, refit_seconds, speedup
from junoopt.search.ladder import FEWEST_FULL, STEP, Ladder
from junoopt.spec.axes import Point
from junoopt.spec.plan import REFIT, Plan
from junoopt.spec.spaces import PATIENCE, RATE, takes_any_rate
from junoopt.trial.terms import HIGHEST_REFIT_RATE, LOWEST_RATE, Terms, patience, rate_for

FINISHING_SECONDS = 2.0
"""For what lies outside the clock: starting Python, registering the model and drawing."""
LEAST_SHARE = 0.25
"""Of `minutes`, which the trials get however long the start took."""
LEAST_SECONDS = 2.0
"""What the first full trial gets, even if the time is up."""
SMALL_SHARE = 0.3
"""Of the time, for all small rungs together."""
DEFAULT_SHARE = 0.15
"""The default model is trained in full if it takes no more of the time."""
IDLE_SHARE = 0.04
"""No trial is started for less of the time."""
SCORING_SHARE = 0.1
"""Of a full trial's fit, which scoring it takes besides."""
POINTS_ON_A_RUNG = 40
"""More are better tried on the next rung up, if there is one."""
FEWEST_PROMOTED = 10
"""Before a rung draws points of its own, as TPE needs so many to learn from."""
NO_REFIT_NOTE = "There was too little time for a refit. `model.refit: true` insists on one."
FULL_THREADS = 4
MOST_FAILURES = 4
"""A rung on which so many fail, and none succeeds, is given up."""


@dataclass(frozen=True)
class Circumstances:
    training_events: int
    validation_events: int
    start_seconds: float
    """What the study took before its first trial."""
    cores: Callable[[], int]
    most_threads: Callable[[], int]
    """That one full trial can use."""
    clock: Callable[[], float] = time.monotonic


class _Full(NamedTuple):
    """A full trial, as it is planned."""

    known: Step
    """What its time is foreseen from."""
    threads: int
    rate: float | None
    """None for the study's own."""
    refits: bool


class TimedLadder(Ladder):
    def __init__(
        self, plan: Plan, earlier: list[TrialRecord], condition: Point, around: Circumstances
    ) -> None:
        super().__init__(plan, condition, around.training_events)
        self._around, self._study = around, plan.trial(condition)
        self._wants_refit = self._study.model.refit
        whole = 60 * (plan.search.time_limit or 0)
        own = max(whole - around.start_seconds - FINISHING_SECONDS, LEAST_SHARE * whole)
        self._limit = own / len(plan.conditions)
        self._spent = [0.0] * (self.top + 1)
        """The wall time of each rung."""
        self._refitted = {trial.refit_of for trial in earlier if trial.state == "complete"}
        for trial in sorted(earlier, key=lambda trial: trial.search_seconds):
            if trial.refit_of is None:
                self._count(self.candidates.resume(trial))
        self._before = sum(self._spent)
        self._limit -= sum(trial.seconds for trial in earlier if trial.refit_of)
        self._started: float | None = None
        self._planned_refits: dict[str, float] = {}
        """For each full trial that runs, the time that it leaves for its refit."""
        self._is_over = False

    @property
    def unasked(self) -> int:
        return 0 if self._is_over else 1

    def ask(self) -> Proposal | None:
        self._started = self._around.clock() if self._started is None else self._started
        steps = self.candidates.steps
        is_waiting = not all(step.trial for step in steps)
        work = self._explore()
        if not work and any(step.trial for step in steps):
            work = self._default() or self._full(is_eager=False) or self._fill()
            work = work or self._full(is_eager=True)
        self._is_over = not (work or is_waiting)
        return work

    def tell(self, trial: TrialRecord) -> None:
        trial.search_seconds = self._seconds
        self._planned_refits.pop(trial.key, None)
        if trial.params.get(REFIT, self._wants_refit) != self._wants_refit:
            trial.notes.append(NO_REFIT_NOTE)
        self._count(self.candidates.end(trial))

    def _count(self, step: Step) -> None:
        assert step.trial
        self._spent[step.rung] += step.trial.search_seconds - sum(self._spent)

    @property
    def _seconds(self) -> float:
        return self._before + (0 if self._started is None else self._around.clock() - self._started)

    @property
    def _slack(self) -> float:
        """The time left, without what the winner's refit will take."""
        refits = [0.0, *self._planned_refits.values()]
        best = self.candidates.best_on(self.top)
        is_due = best and best.trial and best.trial.params.get(REFIT, self._wants_refit)
        if best and best.trial and is_due and best.key not in self._refitted:
            fits = ceil(best.trial.fits / (1 + (self._study.data.folds or 0)))
            threads = self._around.most_threads()
            refits.append(refit_seconds(best.trial, self._refit_growth, fits, threads))
        return self._limit - self._seconds - max(refits)

    @property
    def _refit_growth(self) -> float:
        """Of a fit's time."""
        return (1 + self._around.validation_events / self._around.training_events) ** ROUND_GROWTH

    def _explore(self) -> Proposal | None:
        """On the lowest rung that has time left. What it does not use goes to the next."""
        whole, candidates = SMALL_SHARE * self._limit, self.candidates
        for rung in range(self.top):
            count = len(candidates.on(rung))
            # The first points are worth more than any rung above.
            rungs = self.top if rung == 0 and count < len(candidates.first) else rung + 1
            left = whole * rungs / self.top - sum(self._spent[: rung + 1])
            seconds = min(whole / 3, self._slack) if candidates.steps else whole / 3
            is_full = rung < self.top - 1 and count >= POINTS_ON_A_RUNG
            is_open = not is_full and min(left, seconds) > 0
            if is_open and (work := self._small(rung, seconds, left)):
                return work
        return None

    def _fill(self) -> Proposal | None:
        """More points, for the full trials to choose from."""
        rung = max((it.rung for it in self.candidates.steps if it.rung < self.top), default=0)
        return self._small(rung, slack, slack) if (slack := self._slack) > self._idle else None

    @property
    def _idle(self) -> float:
        return IDLE_SHARE * self._limit

    def _small(self, rung: int, seconds: float, left: float) -> Proposal | None:
        """The trial may take `seconds`, and its rung has `left`."""
        candidates = self.candidates
        there = candidates.on(rung)
        if self._fails(rung):
            return None
        step = None
        if rung and len(there) < max(FEWEST_PROMOTED, len(candidates.on(rung - 1)) / STEP):
            events = self.rungs[rung].share * self._around.training_events
            numbers = {it.candidate for it in there}
            waiting = [it for it in candidates.ranked(rung) if it.candidate not in numbers]
            # One trial alone would rank nothing.
            needed = waiting[: 1 if there else 2]
            if sum(self._forecast(it, events, 1).seconds for it in needed) > left:
                return None
            if not (waiting or there):
                return None
            step = candidates.start(waiting[0].candidate, rung) if waiting else None
        if step is None and not candidates.left:
            return None
        step = step or candidates.start_new(rung)
        fits = max((it.trial.fits for it in there if it.trial), default=1)
        return self.proposal(step, terms=Terms(seconds, fits), threads=1)

    def _default(self) -> Proposal | None:
        """The study's own settings in full, so that the winner has beaten them."""
        candidates = self.candidates
        known = next((it for it in candidates.ranked(self.top) if self._is_default(it)), None)
        if not (known and known.has_score) or any(map(self._is_default, candidates.on(self.top))):
            return None
        # It runs to its very end, and must not crowd out the others.
        longer = self.rungs[known.rung].share ** (ROUND_GROWTH - 1)
        seconds = longer * self._full_seconds(known, 1, self._own_rate(known))
        if seconds > min(DEFAULT_SHARE * self._limit, self._allowance(1, self._wants_refit)):
            return None
        return self._start_full(_Full(known, 1, None, self._wants_refit))

    def _full(self, is_eager: bool) -> Proposal | None:
        """The best point that the time allows. Unless `is_eager`, only one of the best few."""
        candidates, best = self.candidates, self.candidates.best_on(self.top)
        there = candidates.on(self.top)
        is_needed = not best and all(step.trial for step in there)
        if self._fails(self.top) or not (is_needed or self._slack > self._idle):
            return None
        ranked = candidates.ranked(self.top)
        few = max(FEWEST_FULL, len(candidates.on(ranked[0].rung)) // STEP)
        waiting = ranked if is_eager else ranked[:few]
        # With more time than it had before, the winner comes first.
        for known in [*([best] if best and not self._is_default(best) else []), *waiting]:
            before = [step for step in there if step.candidate == known.candidate]
            full = self._planned(known)
            if not all(self._is_slower(full.rate, step) for step in before):
                continue
            # Boosting that is stopped near its end has lost little.
            margin = 1.5 if self._model(known).is_boosted else 1
            allowed = margin * self._allowance(full.threads, full.refits)
            if self._expected(full) <= allowed or (is_needed and full.rate):
                return self._start_full(full)
        numbers = {step.candidate for step in there}
        untried = [step for step in ranked if step.candidate not in numbers]
        if not (is_needed and untried):
            return None
        cheapest = min(untried, key=lambda it: (not it.has_score, self._full_seconds(it, 1, None)))
        return self._start_full(self._planned(cheapest))

    def _planned(self, known: Step) -> "_Full":
        """Where time is short, threads buy a lower rate. Else the cores try more points."""
        refits, chooses = self._wants_refit, self.chooses_rate(self._point(known))
        slowest = self._full_seconds(known, 1, LOWEST_RATE if chooses else self._own_rate(known))
        most = min(FULL_THREADS, self._around.most_threads(), self._around.cores())
        threads = most if slowest > self._allowance(1, refits) else 1
        if not (chooses and known.has_score):
            return _Full(known, threads, None, refits)
        summed, seconds = self._summed_rate(known), self._full_seconds(known, threads, 1)

        def rate(refits: bool) -> float:
            rounds = summed * self._allowance(threads, refits) / max(seconds, 1e-9)
            return rate_for(summed, min(rounds, self._model(known).n_estimators))

        refits = refits and (REFIT in self.plan.fixed or rate(refits) <= HIGHEST_REFIT_RATE)
        return _Full(known, threads, rate(refits), refits)

    def _start_full(self, full: "_Full") -> Proposal:
        known, threads, rate, refits = full
        step = self.candidates.start(known.candidate, self.top)
        seconds, fits = self._allowance(threads, refits), self._full_fits(known)
        planned = min(seconds, self._expected(full))
        self._planned_refits[step.key] = planned * self._refit_share(threads) * refits
        least = self._idle if self.candidates.best_on(self.top) else max(self._idle, LEAST_SECONDS)
        terms = Terms(max(seconds, least) if self._model(known).is_boosted else None, fits)
        # A forecast from few events can be several times too low.
        if rate and fits == 1 and known.rung < self.top and planned > seconds / 5:
            spare = 0 if REFIT in self.plan.fixed else self._allowance(threads, False) - seconds
            terms = replace(
                terms, summed_rate=self._summed_rate(known), refit_seconds=spare * refits
            )
        fidelity = self._fidelity(rate) | ({REFIT: False} if refits != self._wants_refit else {})
        return self.proposal(step, fidelity, terms=terms, threads=threads)

    def _allowance(self, threads: int, refits: bool) -> float:
        """The most that a full trial's fits may take, whether or not it wins."""
        whole = 1 + SCORING_SHARE + self._refit_share(threads) * refits
        return min((self._limit - self._seconds) / whole, self._slack / (1 + SCORING_SHARE))

    def _refit_share(self, threads: int) -> float:
        faster = speedup(self._around.most_threads()) / speedup(threads)
        return (self._refit_growth / faster + SCORING_SHARE) / (1 + (self._study.data.folds or 0))

    def _expected(self, full: "_Full") -> float:
        return self._full_seconds(full.known, full.threads, full.rate or self._own_rate(full.known))

    def _summed_rate(self, known: Step) -> float:
        """The rounds that a full trial needs, times their rate."""
        rounds = self._forecast(known, self._around.training_events, 1).rounds
        return rounds * (self._rate_of(known) or 1)

    def _is_default(self, step: Step) -> bool:
        return step.candidate == self.candidates.default

    def _fidelity(self, rate: float | None) -> Point:
        if rate is None:
            return {}
        return {RATE: rate} | ({} if PATIENCE in self.plan.fixed else {PATIENCE: patience(rate)})

    def _is_slower(self, rate: float | None, step: Step) -> bool:
        """Whether a trial at this rate would be worth more than that one of the same point."""
        return bool(rate and step.has_score and 1.5 * rate < (self._rate_of(step) or 0))

    def _full_seconds(self, known: Step, threads: int, rate: float | None) -> float:
        fits = self._full_fits(known)
        seconds = self._forecast(known, self._around.training_events, threads, fits).seconds
        return seconds * (self._rate_of(known) or rate) / rate if rate else seconds

    def _forecast(self, known: Step, events: float, threads: int, fits: int = 0) -> Forecast:
        if not (known.trial and known.has_score):
            return Forecast(0, 0)
        fits = fits or known.trial.fits
        return Forecast.of(known.trial, events, fits, threads, self._model(known))

    def _full_fits(self, known: Step) -> int:
        assert known.trial
        cross_apply, folds = self._study.model.cross_apply, self._study.data.folds or 0
        models = (cross_apply.folds if cross_apply else 1) * (1 + folds)
        return known.trial.fits * (models if known.rung < self.top else 1)

    def _fails(self, rung: int) -> bool:
        ended = [step for step in self.candidates.on(rung) if step.trial]
        return len(ended) >= MOST_FAILURES and not any(step.has_score for step in ended)

    def _point(self, step: Step) -> Point:
        return self.candidates.points[step.candidate]

    def _model(self, step: Step) -> Any:
        return self.model_of(self._point(step))

    def _own_rate(self, step: Step) -> float | None:
        """The study's, where the rate is a fidelity."""
        model = self._model(step)
        return model.learning_rate if takes_any_rate(model, self.plan.search) else None

    def _rate_of(self, step: Step) -> float | None:
        own = self._own_rate(step)
        return own and (step.trial.params.get(RATE, own) if step.trial else own)
