"""The shapes of what a trial records for its figures. All describe the test events, weighted."""

from typing import Any, NotRequired, TypedDict

from junoopt.records import Confusion

TAIL_SIGMAS = 3


class Target(TypedDict):
    name: str
    """What the resolution is of: E, for the target log10(E)."""
    unit: str
    is_relative: bool
    """Whether residuals, resolution and bias are in percent, or in that unit."""
    is_unit_given: NotRequired[bool]
    """Whether the unit is from the study's `units`, and not from its source."""


class ResidualHistogram(TypedDict):
    energy: float
    low: float
    high: float
    counts: list[float]
    """Scaled to the effective number of events."""
    mean: float
    sigma: float
    total: float
    """With the events outside, so that the fitted density can be scaled to the counts."""


class Tails(TypedDict):
    """Residuals less the mean, and over the width, of the Gaussian at their true value."""

    edges: list[float]
    counts: list[float]
    """Scaled to the effective number of events. The first and last bins hold all beyond."""
    share: float
    """In percent, beyond `TAIL_SIGMAS` on either side."""
    share_error: float
    energy: list[float]
    below: list[float]
    """In percent, at each true value."""
    below_error: list[float]
    above: list[float]
    above_error: list[float]


class Band(TypedDict):
    """Gaussian fits in bins of a spectator, for the true values from `low` to `high`."""

    low: float
    high: float
    value: list[float]
    resolution: list[float | None]
    resolution_error: list[float | None]
    bias: list[float | None]
    bias_error: list[float | None]


class Map(TypedDict):
    edges: list[float]
    log: bool
    counts: list[list[float]]
    """By true and predicted bin, in units of the mean weight."""


class Profile(TypedDict):
    """The mean residual in bins of a spectator."""

    value: list[float]
    bias: list[float]
    bias_error: list[float]


class RocCurve(TypedDict):
    """By falling cut; an event is kept if its score is at least the cut."""

    cut: list[float]
    signal_efficiency: list[float]
    background_efficiency: list[float]
    contamination: list[float]
    """B / (S + B) among the kept events: under `yields`, if the study has them."""
    low: NotRequired[list[float]]
    """The 68% interval of the signal efficiency at each background efficiency."""
    high: NotRequired[list[float]]


class Density(TypedDict):
    density: list[float]
    error: list[float]


class ScoreHistograms(TypedDict, total=False):
    """One class's score, in each class."""

    edges: list[float]
    log: bool
    """If so, the edges are even in the logarithm, and densities are per decade."""
    complement: bool
    """If so, the edges are those of 1 - score."""
    train: dict[str, Density]
    test: dict[str, Density]


class MeritScan(TypedDict):
    metric: str
    """The figure of merit that chose the cut."""
    labels: dict[str, str]
    chosen_cut: float
    cut: list[float]
    signal_efficiency: list[float]
    background_efficiency: list[float]
    values: dict[str, list[float]]
    """Each figure of merit at each cut."""


class Efficiencies(TypedDict):
    """Of one class, in bins of a spectator. Bins need not touch, as round a gap."""

    low: list[float]
    high: list[float]
    value: list[float]
    cuts: list[float | None]
    """None where each of `model.ranges` has its own."""
    background_efficiency: list[float]
    """What each cut keeps of the background."""
    mean: list[float]
    """What each cut keeps of this class."""
    efficiency: list[list[float]]
    """By cut and bin."""
    error: list[list[float]]


class Curves(TypedDict, total=False):
    figures: list[str]
    """The task's, so that a report needs none of its code."""
    target: Target
    absolute_resolution: list[dict[str, Any]]
    """Rows as in `per_energy`, in the target's unit, where relative ones mean nothing."""
    residuals: list[ResidualHistogram]
    tails: Tails
    predicted_against_true: Map
    bias_against_spectators: dict[str, Profile]
    bias_against_radius: dict[str, list[float]]
    against_position: dict[str, list[Band]]
    by_target: list["Curves"]
    """For each of several targets, the above."""
    baselines: dict[str, "Curves"]
    """By name, each with `roc` or `resolutions`."""
    resolutions: list[dict[str, Any]]
    """A baseline's `per_energy`, or `absolute_resolution`."""
    signal_class: str
    roc: RocCurve
    """The signal against the rest."""
    roc_by_class: dict[str, RocCurve]
    scores: ScoreHistograms
    scores_by_class: dict[str, ScoreHistograms]
    """For each class's score."""
    confusion: Confusion
    merit: MeritScan
    merit_by_range: list[MeritScan | None]
    efficiency_against_spectators: dict[str, dict[str, Efficiencies]]
    """By spectator and class."""
