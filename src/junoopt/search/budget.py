"""One condition's share of `search.minutes`: what is spent, and what a refit will still take."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from junoopt.records import TrialRecord
from junoopt.search.forecast import ROUND_GROWTH, refit_seconds, speedup
from junoopt.spec.plan import Plan

FINISHING_SECONDS = 2.0
"""For what lies outside the clock: starting Python, registering the model and drawing."""
LEAST_SHARE = 0.25
"""Of `minutes`, which the trials get however long the start took."""
IDLE_SHARE = 0.04
"""No trial is started for less of the time."""
SCORING_SHARE = 0.1
"""Of a full trial's fit, which scoring it takes besides."""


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


class Budget:
    """Its figures are in seconds, and as of the last `update`."""

    def __init__(
        self, plan: Plan, earlier: list[TrialRecord], folds: int, around: Circumstances
    ) -> None:
        whole = 60 * (plan.search.time_limit or 0)
        own = max(whole - around.start_seconds - FINISHING_SECONDS, LEAST_SHARE * whole)
        refits = sum(trial.seconds for trial in earlier if trial.refit_of)
        self.limit = own / len(plan.conditions) - refits
        self.idle = IDLE_SHARE * self.limit
        self.left = self.slack = self.limit
        """`slack` is without the time of the refit."""
        self.cores = self.most_threads = 1
        self.planned_refits: dict[str, float] = {}
        """For each full trial that runs, the time that it leaves for its refit."""
        self._around, self._folds = around, folds
        self._growth = (1 + around.validation_events / around.training_events) ** ROUND_GROWTH
        self._before = max((trial.search_seconds for trial in earlier), default=0.0)
        self._started: float | None = None

    def spent(self) -> float:
        """Over all resumes. The clock starts at the first call."""
        now = self._around.clock()
        self._started = now if self._started is None else self._started
        return self._before + now - self._started

    def update(self, to_refit: TrialRecord | None) -> None:
        self.cores = self._around.cores()
        self.most_threads = threads = self._around.most_threads()
        refit = refit_seconds(to_refit, self._growth, self._folds, threads) if to_refit else 0.0
        self.left = self.limit - self.spent()
        self.slack = self.left - max([refit, *self.planned_refits.values()])

    def allowance(self, threads: int, refits: bool) -> float:
        """The most that a full trial's fits may take, whether or not it wins."""
        whole = 1 + SCORING_SHARE + self.refit_share(threads) * refits
        return min(self.left / whole, self.slack / (1 + SCORING_SHARE))

    def refit_share(self, threads: int) -> float:
        """A refit's time, over that of the trial's fits."""
        faster = speedup(self.most_threads) / speedup(threads)
        return (self._growth / faster + SCORING_SHARE) / (1 + self._folds)
