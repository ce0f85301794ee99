"""What the driver asks of a trial besides its settings."""

from dataclasses import dataclass

from junoopt.records import FirstFit


@dataclass(frozen=True)
class Terms:
    seconds: float | None = None
    """For its fits. Boosting stops then, and the trial's `n_estimators` says where."""
    expected_fits: int = 1
    leaves_refit: bool = False
    """It may not win, so it returns its `first_fit` and does not refit."""
    first_fit: FirstFit | None = None
    """Spares a refit the fit on training events alone."""
