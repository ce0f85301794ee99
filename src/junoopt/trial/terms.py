"""What the driver asks of a trial besides its settings."""

from dataclasses import dataclass
from math import ceil

from junoopt.records import FirstFit

LOWEST_RATE, HIGHEST_RATE = 0.02, 0.4
HIGHEST_REFIT_RATE = 0.15
"""If a refit would force a higher rate, its time is worth more than its events."""
LEAST_PATIENCE, SUMMED_PATIENCE = 7, 2
"""The rounds without gain that end a fit; and those rounds times its learning rate."""


@dataclass(frozen=True)
class Terms:
    seconds: float | None = None
    """For its fits. Boosting stops then, and the trial's `n_estimators` says where."""
    expected_fits: int = 1
    summed_rate: float | None = None
    """If given, it times a few rounds, and takes the rate at which those that fit sum to this."""
    refit_seconds: float = 0.0
    """It may then take these too, in place of a refit."""
    leaves_refit: bool = False
    """It may not win, so it returns its `first_fit` and does not refit."""
    first_fit: FirstFit | None = None
    """Spares a refit the fit on training events alone."""


def rate_for(summed_rate: float, rounds: float) -> float:
    rate = summed_rate / max(rounds, 1)
    return float(f"{min(max(rate, LOWEST_RATE), HIGHEST_RATE):.2g}")


def patience(rate: float) -> int:
    return max(LEAST_PATIENCE, ceil(SUMMED_PATIENCE / rate))
