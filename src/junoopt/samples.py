"""Events as the learners and the metrics see them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from junoopt.runtime.expressions import Node


@dataclass(frozen=True)
class Sample:
    """Training, validation or test events."""

    inputs: dict[str, np.ndarray]
    """One float32 column for each of `Dataset.expressions`; NaN is missing."""
    target: np.ndarray
    """Finite float64; 0 or 1 for classification."""
    weight: np.ndarray
    """Finite float64, of either sign; ones if the study names no weight."""

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray | slice) -> "Sample":
        inputs = {name: column[rows] for name, column in self.inputs.items()}
        return Sample(inputs, self.target[rows], self.weight[rows])


@dataclass(frozen=True)
class Dataset:
    """All that a trial needs of the data."""

    features: list[str]
    """The study's features in order, patterns expanded."""
    expressions: dict[str, Node]
    """Syntax trees over raw columns: the features, `Study.extra_inputs`, and `true_r` if known."""
    column_kinds: dict[str, str]
    """For each raw column in those trees: "number", "text" or "jagged"."""
    train: Sample
    validation: Sample
    test: Sample
    counts: dict[str, int] = field(default_factory=dict)
    """What users should know of, such as {"events with no hits": 3}. No zeros."""
    hit_settings: dict[str, Any] | None = None
    """For JUNO data, what a model needs for raw hits: `window_ns`, `feature_set`, `geometry`."""
