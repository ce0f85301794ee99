"""How long a larger trial of the same point will take, from one that has ended."""

from dataclasses import dataclass

from junoopt.records import TrialRecord

ROUND_GROWTH = 0.65
"""The power of the events with which a round's time grows: finding cuts takes a fixed time."""
ROUNDS_GROWTH = 0.15
"""And that with which the rounds grow, until they gain little more."""
SERIAL_SHARE = 0.25
"""Of a fit, which threads don't speed up."""


def speedup(threads: int) -> float:
    return 1 / (SERIAL_SHARE + (1 - SERIAL_SHARE) / threads)


@dataclass(frozen=True)
class Forecast:
    """A trial that failed foretells no time at all."""

    serial_seconds: float = 0.0
    """Of its fits, on one thread and at `rate`."""
    rounds: float = 0.0
    fits: int = 1
    rate: float | None = None
    """That of the trial that has ended, if the rate is a fidelity."""

    @classmethod
    def of(
        cls,
        trial: TrialRecord,
        events: float,
        models: int,
        most_rounds: int | None,
        rate: float | None,
    ) -> "Forecast":
        """`models` stand for each of the trial's own. Only boosting has `most_rounds`."""
        growth, fits = events / trial.events["train"], trial.fits * models
        seconds = (trial.round_seconds or trial.fit_seconds) * models * speedup(trial.threads)
        if most_rounds is None:
            return cls(seconds * growth, fits=fits)
        rounds = trial.rounds / trial.fits
        more = growth**ROUNDS_GROWTH if rounds < most_rounds else 1
        return cls(seconds * growth**ROUND_GROWTH * more, rounds * more, fits, rate)

    def seconds(self, threads: int = 1, rate: float | None = None) -> float:
        slower = self.rate / rate if self.rate and rate else 1
        return self.serial_seconds * slower / speedup(threads)

    @property
    def summed_rate(self) -> float:
        return self.rounds * (self.rate or 1)


def refit_seconds(trial: TrialRecord, growth: float, folds: int, threads: int) -> float:
    """`growth` is of a fit's time. The fits of `data.folds` are not repeated."""
    share = 1 / (1 + folds)
    rounds = share * trial.round_seconds * trial.kept_rounds / (trial.rounds or 1)
    preparing = max(0, trial.fit_seconds - share * trial.round_seconds)
    scoring = max(0, trial.seconds - trial.fit_seconds - (1 - share) * trial.round_seconds)
    return (rounds + preparing) * growth * speedup(trial.threads) / speedup(threads) + scoring
