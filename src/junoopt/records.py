"""What a trial and a study leave behind, as plain data."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Assessment:
    """How good one set of predictions is. All of it is JSON; what could not be measured is None."""

    validation: dict[str, float | None]
    """Scores by name; every objective that suits the task is among them."""
    test: dict[str, float | None]
    per_energy: list[dict[str, Any]] = field(default_factory=list)
    """energy, resolution, resolution_error, bias, bias_error, events; `failure` if the fit did."""
    curves: dict[str, Any] = field(default_factory=dict)
    """Compact histograms and curves of the test events, from which figures are drawn."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the user: a fit that failed, events with no prediction."""
