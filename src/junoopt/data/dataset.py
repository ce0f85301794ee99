"""Events as the learners and the metrics see them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from junoopt.data.on_disk import folder_of, joined, selected
from junoopt.runtime.expressions import Node

ROLES = ("train", "validation", "test")


class Identity(NamedTuple):
    """Where each event came from."""

    sample: np.ndarray
    """int16 place in `Dataset.samples`."""
    file: np.ndarray
    """int32 place in `Dataset.files`."""
    row: np.ndarray
    """int64 place in that file, before any cut."""
    group: np.ndarray
    """uint64, the same for events that must stay on one side of every split.

    It is drawn at random, by the seed and the place of the group's first row.
    """


class InputFile(NamedTuple):
    name: str
    """As the study names it, without its tree; or what stands for a file, such as a simulation."""
    tree: str | None
    digest: str | None
    """`io.fingerprint.content_digest` of the file, if it is one."""
    rows: int
    size: int = 0
    """In bytes."""

    def __str__(self) -> str:
        return f"{self.name}:{self.tree}" if self.tree else self.name


@dataclass(frozen=True)
class SampleCounts:
    """What became of a sample's rows. What is not known without reading them is None."""

    name: str
    class_name: str | None
    read: int | None
    kept: int | None = None
    weight: float | None = None
    """Summed over the kept rows, with the sample's scale."""
    effective: float | None = None
    """How many unweighted events are worth as much: (Σw)² / Σw²."""

    @property
    def cut(self) -> int | None:
        return None if self.read is None or self.kept is None else self.read - self.kept


@dataclass(frozen=True)
class Sample:
    """Training, validation or test events."""

    inputs: dict[str, np.ndarray]
    """One float32 column for each of `Dataset.expressions`; NaN is missing.

    A map of hits, which is never a feature, is a column of `runtime.maps.PLACES`.
    """
    target: np.ndarray
    """Finite float64; for classification, the place in `Dataset.classes`.

    Several targets are [events, targets].
    """
    weight: np.ndarray
    """Finite float64, of either sign; ones if the study names no weight."""
    identity: Identity | None = None
    spectators: dict[str, np.ndarray] = field(default_factory=dict)
    """Never learnt from. A bare column keeps its stored type, and an expression is float64."""

    def __len__(self) -> int:
        return len(self.target)

    @property
    def folder(self) -> Path | None:
        """Where its inputs are, if they are on disk."""
        return folder_of(self.inputs.values())

    def take(self, rows: np.ndarray | slice) -> "Sample":
        return _sample_of(selected(_columns_of(self), rows))

    def group_numbers(self) -> np.ndarray:
        """Each event's group, numbered from 0 in a random order."""
        if self.identity is None:
            return np.random.default_rng(0).permutation(len(self))
        return np.unique(self.identity.group, return_inverse=True)[1]


def each_target(target: np.ndarray) -> list[np.ndarray]:
    return list(target.T) if target.ndim > 1 else [target]


def concatenate(samples: Sequence[Sample]) -> Sample:
    return _sample_of(joined([_columns_of(sample) for sample in samples]))


def _columns_of(sample: Sample) -> dict[tuple[str, str], np.ndarray]:
    tables = {
        "own": {"target": sample.target, "weight": sample.weight},
        "identity": sample.identity._asdict() if sample.identity else {},
        "inputs": sample.inputs,
        "spectators": sample.spectators,
    }
    return {(part, name): it for part, table in tables.items() for name, it in table.items()}


def _sample_of(columns: dict[tuple[str, str], np.ndarray]) -> Sample:
    tables: dict[str, dict[str, Any]] = defaultdict(dict)
    for (part, name), column in columns.items():
        tables[part][name] = column
    identity = Identity(**tables["identity"]) if tables["identity"] else None
    return Sample(
        tables["inputs"], **tables["own"], identity=identity, spectators=tables["spectators"]
    )


@dataclass(frozen=True)
class Dataset:
    """All that a trial needs of the data."""

    features: list[str]
    """The study's features in order, patterns expanded."""
    expressions: dict[str, Node]
    """Syntax trees over raw columns: the features, and `Study.extra_inputs`."""
    column_kinds: dict[str, str]
    """For each raw column in those trees: "number", "text" or "jagged"."""
    train: Sample
    validation: Sample
    test: Sample
    counts: dict[str, int] = field(default_factory=dict)
    """What users should know of, such as {"events with no hits": 3}. No zeros."""
    hit_settings: dict[str, Any] | None = None
    """For features of hits, what a model needs to compute them: window, feature set, geometry."""
    classes: list[str] = field(default_factory=list)
    """None for regression. A signal and its background are ["background", "signal"]."""
    samples: list[str] = field(default_factory=list)
    sample_counts: list[SampleCounts] = field(default_factory=list)
    files: list[InputFile] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Sentences for the user, such as which columns group the rows."""
    integer_columns: dict[str, str] = field(default_factory=dict)
    """The raw columns that were stored as integers, with NumPy's name of each type."""
    computed_columns: dict[str, str] = field(default_factory=dict)
    """The raw columns that a user's function made, with that function's name."""
    defaults: dict[str, float | str | None] = field(default_factory=dict)
    """The raw columns that a file may lack, with the value that they then have."""
    feature_settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """How the raw columns were made, where that is known; see `data.provenance`."""
    target: Node | None = None
    """Its syntax tree, for a regression of one target."""
    targets: dict[str, Node] = field(default_factory=dict)
    """For any regression: each target's text and syntax tree."""
    required: list[str] = field(default_factory=list)
    """The inputs that are `Source.required_columns`."""
    class_weights: list[float] = field(default_factory=list)
    """Each class's summed weight over all three roles, before `balance`. None without weights."""
    checkpoints: Path | None = None
    """The folder in which long fits keep their progress."""

    @property
    def nbytes(self) -> int:
        samples = [getattr(self, role) for role in ROLES]
        return sum(
            len(each) * (4 * len(each.inputs) + 8 * len(each.spectators) + 38) for each in samples
        )
