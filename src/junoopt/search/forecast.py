"""How long a larger trial of the same settings will take, from one that has ended."""

from dataclasses import dataclass
from typing import Any

from junoopt.records import TrialRecord

ROUND_GROWTH = 0.65
"""The power of the events with which a round's time grows: finding cuts takes a fixed time."""
ROUNDS_GROWTH = 0.15
"""And that with which the rounds grow, until early stopping."""
SERIAL_SHARE = 0.25
"""Of a fit, which threads don't speed up."""


def speedup(threads: int) -> float:
    return 1 / (SERIAL_SHARE + (1 - SERIAL_SHARE) / threads)


@dataclass(frozen=True)
class Forecast:
    seconds: float
    """Of the fits, at the rate of the trial that has ended."""
    rounds: float

    @classmethod
    def of(
        cls, trial: TrialRecord, events: float, fits: int, threads: int, model: Any
    ) -> "Forecast":
        growth = events / trial.events["train"]
        scale = fits / trial.fits * speedup(trial.threads) / speedup(threads)
        if not trial.rounds:
            return cls(trial.fit_seconds * growth * scale, 0)
        is_boosted = model.is_boosted
        stops_early = is_boosted and trial.rounds < trial.fits * model.n_estimators
        more = growth**ROUNDS_GROWTH if stops_early else 1
        seconds = trial.round_seconds * growth ** (ROUND_GROWTH if is_boosted else 1) * more * scale
        return cls(seconds, trial.rounds / trial.fits * more)


def refit_seconds(trial: TrialRecord, growth: float, fits: int, threads: int) -> float:
    """`growth` is of a fit's time, and `fits` are those of the model itself, without `data.folds`."""
    share = min(1, fits / trial.fits)
    rounds = share * trial.round_seconds * trial.kept_rounds / (trial.rounds or 1)
    preparing = max(0, trial.fit_seconds - share * trial.round_seconds)
    scoring = max(0, trial.seconds - trial.fit_seconds - (1 - share) * trial.round_seconds)
    return (rounds + preparing) * growth * speedup(trial.threads) / speedup(threads) + scoring
