"""The shapes of what `stress` and `evaluate` find. All of it is JSON."""

from typing import Any, TypedDict


class Heading(TypedDict):
    name: str
    label: str
    unit: str
    """ "%", or nothing."""


class Cut(TypedDict):
    """Events with at least this score are kept."""

    output: str
    value: float
    reason: str


class Measured(TypedDict):
    """Scores, or changes in them. What could not be measured is None."""

    scores: dict[str, float | None]
    errors: dict[str, float | None]
    per_energy: list[dict[str, Any]]
    """Rows of energy, resolution and bias with their errors, in the unit of the score `bias`."""


class Stressed(TypedDict):
    """The model under one value of one key of `stress`."""

    key: str
    value: Any
    events: int
    """Test events with a prediction."""
    paired_events: int
    """Test events that are among the nominal ones too."""
    counts: dict[str, int]
    scores: dict[str, float | None]
    change: Measured
    """Shifted minus nominal."""


class StressTable(TypedDict):
    run_id: str
    """The trial whose model it is."""
    asked: str
    """A hash of the `stress` section and of the files that it names."""
    headings: list[Heading]
    """The scores that tables show."""
    cut: Cut | None
    events: int
    nominal: Measured
    conditions: list[Stressed]
