"""What every learner is given, and what it gives back."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import ThreadpoolController

from junoopt.data.dataset import Sample

if TYPE_CHECKING:
    from junoopt.runtime.predictor import Part


@dataclass(frozen=True)
class Job:
    """The events and features to learn from. It holds no test events."""

    task: str
    features: list[str]
    train: Sample
    validation: Sample
    seed: int = 0
    threads: int = 1
    pruning_threshold: float | None = None
    """A fit whose curve cannot reach this value may stop."""
    cache: dict[str, Any] | None = None
    """Lives as long as these two samples do. A learner keeps one binned matrix in it."""
    classes: list[str] = field(default_factory=list)
    """What the targets number, as `Dataset.classes`. None given are background and signal."""
    loss: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]] | None = None
    """The user's: from targets and predictions, or margins, to gradients and Hessians."""


@dataclass
class Fit:
    """A trained model."""

    parts: list["Part"]
    ranking: dict[str, float]
    """Each feature's summed improvement, best first."""
    curve: list[float] = field(default_factory=list)
    """Validation RMSE in target units, or log loss, after each round."""
    pruned: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """Extras for the record, as JSON."""


def one_blas_thread() -> AbstractContextManager[object]:
    """Keeps the sums of a matrix product in one order, and a trial within its cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def thinned(sample: Sample, most: int, seed: int, among: np.ndarray | None = None) -> Sample:
    """At most this many events, or of those in a mask, drawn at random as a file may be sorted."""
    if among is None and len(sample) <= most:
        return sample
    rows = np.arange(len(sample)) if among is None else np.flatnonzero(among)
    drawn = np.random.default_rng(seed).choice(rows, min(most, len(rows)), replace=False)
    return sample.take(np.sort(drawn))
