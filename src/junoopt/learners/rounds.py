"""Following a fit round by round: its curve, its best round, and when it should end."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from junoopt.learners.boosting.losses import Loss
from junoopt.learners.course import Rounds
from junoopt.learners.pruning import FIRST_SUMMED_RATE, is_hopeless

SQUARED_ERROR = "reg:squarederror"
JITTER_ROUNDS = 5


@dataclass
class History:
    """Of boosting's rounds, or of a network's epochs."""

    loss: Loss
    most_rounds: int
    patience: int | None
    """The fit ends after this many rounds with no gain."""
    learning_rate: float
    """Roughly the share of the error that a round removes."""
    anneals: bool = False
    """Its rate falls to 0. The curve jitters until then, and may yet gain as much as it jitters."""
    curve: list[float] = field(default_factory=list)
    best_round: int = 1
    """Counted from 1, by the loss being trained."""
    is_pruned: bool = False
    _least_loss: float = np.inf
    _lowest: list[float] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._rounds, self._start = self.loss.job.rounds or Rounds(), time.perf_counter()
        self.most_rounds = min(self.most_rounds, self._rounds.most or self.most_rounds)
        self.patience = self.patience if self._rounds.stops_early else None

    @property
    def is_over(self) -> bool:
        rounds = len(self.curve)
        is_stalled = rounds - self.best_round == self.patience
        return rounds == self.most_rounds or is_stalled or self.is_pruned or self._rounds.is_late

    @property
    def rounds_to_keep(self) -> int:
        return self.best_round if self.patience else len(self.curve)

    def progress(self) -> dict[str, Any]:
        """As JSON, for `resume`."""
        names = ("curve", "best_round", "is_pruned", "_least_loss", "_lowest")
        return {name: getattr(self, name) for name in names}

    def resume(self, progress: dict[str, Any], seconds: float) -> None:
        """Go on from an earlier attempt, which took these seconds."""
        vars(self).update(progress)
        rounds, self._start = self._rounds, self._start - seconds
        rounds.ran, rounds.kept, rounds.seconds = len(self.curve), self.rounds_to_keep, seconds

    def add(self, margin: np.ndarray) -> None:
        """Record a round, by the margins of the validation events."""
        job, prediction = self.loss.job, self.loss.prediction(margin)
        self.curve.append(job.curve_point(prediction))
        self._lowest.append(min([self.curve[-1], *self._lowest[-1:]]))
        if (watched := self.loss.watched(margin, prediction)) < self._least_loss:
            self._least_loss, self.best_round = watched, len(self.curve)
        if job.pruning_threshold is not None and not self.is_over:
            jitter = float(np.ptp(self.curve[-JITTER_ROUNDS:])) if self.anneals else 0
            threshold = job.pruning_threshold + jitter
            self.is_pruned = is_hopeless(self._lowest, threshold, self.learning_rate)
        rounds, now = self._rounds, time.perf_counter()
        rounds.ran, rounds.kept = len(self.curve), self.rounds_to_keep
        rounds.seconds = now - self._start
        is_usable = rounds.ran * self.learning_rate >= FIRST_SUMMED_RATE
        rounds.is_late = now > (rounds.deadline or np.inf) and is_usable and not self.is_over
