"""The `data` section: where events come from, and how they are split."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from junoopt.spec.base import AnyCase, Count, Integer, Number, Paths, Positive, Section
from junoopt.spec.layout import HitLayout

Electronics = Literal["none", "tts", "dn", "tts+dn"]
FeatureSet = Literal["paper", "extended"]
Fraction = Annotated[Number, Field(gt=0, lt=1)]


class EventData(Section):
    target: str | None = None
    """Expression for the value to learn, or for "is signal". JUNO data default to true_energy."""
    weight: str | None = None
    """Expression for each event's weight."""
    select: str | None = None
    """Expression for the events to keep."""
    balance: bool = False
    """Rescale the two classes to equal total weight."""
    folds: Annotated[Integer, Field(ge=2, le=100)] | None = None
    """Score each trial by k-fold cross-validation over its training and validation events."""


class JunoData(EventData):
    target: str | None = "true_energy"
    window_ns: Positive = 500
    """Keep the PMTs first hit within this time of the event's earliest hit."""
    fiducial_radius_m: Positive | None = 17.2
    """Keep events with a smaller true radius; null keeps all."""
    feature_set: Annotated[FeatureSet, AnyCase] = "paper"
    """Whose definitions the names in `features` have. `features: extended` sets it."""


class FileData(EventData):
    train: Paths | None = None
    """A path, a glob or a list. `file.root:tree` picks a tree or an HDF5 group."""
    test: Paths | None = None
    """Separate test files. Without them, test events are split off `train`."""
    signal: Paths | None = None
    """With `background`, in place of `train` and `target`: the file gives the label."""
    background: Paths | None = None
    """The other class's files; see `signal`."""
    split: Annotated[Literal["random", "even-odd"], AnyCase] = "random"
    """How test events are split off. With even-odd, rows 0, 2, 4... train and validate."""
    test_fraction: Fraction = 0.2
    """The share of events that a random split keeps for testing."""
    validation_fraction: Fraction = 0.2
    """The share of the other events that is kept for validation."""
    train_events: Count | None = None
    """Train on only this many of the training events."""

    @model_validator(mode="after")
    def _has_one_kind_of_input(self) -> Self:
        if (self.signal is None) != (self.background is None):
            raise ValueError("`signal` and `background` must be given together")
        if (self.train is None) == (self.signal is None):
            raise ValueError("give either `train`, or `signal` and `background`")
        if self.signal and (self.test or (self.target and "target" in self.model_fields_set)):
            raise ValueError("`signal` and `background` take neither `target` nor `test`")
        if self.train and self.target is None:
            raise ValueError("`target` is required with `train`")
        if self.test and self.split == "even-odd":
            raise ValueError("give either `test` files or `split: even-odd`")
        return self


class SimulationData(JunoData):
    """Positrons from junoopt's own simulation, which is not JUNO's official one."""

    source: Literal["simulation"] = "simulation"
    train_events: Count = 200_000
    """Uniform in energy and volume, counted before the fiducial cut."""
    validation_events: Count = 30_000
    """Alike, and separate; the same events for every trial."""
    test_events: Count = 10_000
    """At each of the 20 test energies, or in all if `test_sample` is uniform."""
    test_sample: Annotated[Literal["fixed", "uniform"], AnyCase] = "fixed"
    """Fixed energies, or events like the training ones (the default for classification)."""
    electronics: Annotated[Electronics, AnyCase] = "tts+dn"
    """Transit time spread and dark noise."""


class HitData(JunoData, FileData):
    """PMT hits from files; features are computed as for the simulation."""

    source: Literal["hits"]
    geometry: str | None = None
    """A PMT position file. Files written by `junoopt simulate` carry their own."""
    truth: Paths | None = None
    """Truth kept apart from the hits: one file for each hit file, joined by event id."""
    electronics: Annotated[Electronics, AnyCase] = "none"
    """Transit time spread and dark noise to add to the recorded hits."""
    layout: HitLayout | None = None
    """Branch names and units, for files in none of the known layouts."""


class TableData(FileData):
    """Any experiment's table: ROOT, Parquet, HDF5 or CSV."""

    source: Literal["table"]
    columns: list[str] | None = None
    """Column names for a CSV file without a header."""
