"""What every learner is given, and what it gives back."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from junoopt.data.dataset import Sample, each_target
from junoopt.learners.course import Course, Rounds
from junoopt.runtime.expressions import Node
from junoopt.runtime.parts import PREDICTION, Part, class_scores
from junoopt.runtime.purity_trees import MEAN_PURITY

T = TypeVar("T")
BINARY = ["background", "signal"]
Restore = Callable[[str, np.ndarray], np.ndarray]
"""From a role and its events' predictions for one job, to those for the job that it restates."""


class Restated(NamedTuple):
    job: "Job"
    restore: Restore


@dataclass(frozen=True)
class Job:
    """The events and features to learn from. It holds no test events.

    A learner gets weights of mean size 1, some of which may be 0 or negative, and for regression
    a target of mean 0 and variance 1.
    """

    task: str
    features: list[str]
    train: Sample
    validation: Sample
    seed: int = 0
    threads: int = 1
    pruning_threshold: float | None = None
    """A fit whose curve cannot reach this value may stop."""
    cache: dict[Any, Any] | None = None
    """Lives as long as these two samples do."""
    classes: list[str] = field(default_factory=list)
    """What the targets number, as `Dataset.classes`. None given are background and signal."""
    signal: int | None = None
    """The place of the class that is selected for, if none is named signal."""
    loss: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]] | None = None
    """The user's: from targets and predictions, or margins, to gradients and Hessians."""
    has_long_tails: bool = False
    """The target is steep, so the few events in the features' tails need bins of their own."""
    has_first_estimate: bool = False
    """The target is a ratio to one, so the learner need not find the scale itself."""
    priors: np.ndarray | None = None
    """For each class, the factor by which its odds will be multiplied after the fit."""
    targets: list[str] = field(default_factory=list)
    """As the study names them. Of several, a learner is given one at a time."""
    checkpoints: Path | None = None
    """A folder of this trial's own, which outlasts a kill. It need not exist yet."""
    outer: Restated | None = None
    course: Course = field(default_factory=Course)
    rounds: Rounds | None = None
    """For the learner's `History`."""

    @property
    def samples(self) -> dict[str, Sample]:
        return {"train": self.train, "validation": self.validation}

    @property
    def inputs(self) -> list[Node]:
        """The features, as a part's inputs. Libraries want one even with nothing to learn from."""
        return [["column", name] for name in self.features] or [["number", 0]]

    @property
    def margins(self) -> int:
        """How many numbers a model gives for each event."""
        return 1 if self.task == "regression" or self.is_binary else len(self.classes)

    @property
    def outputs_of_margins(self) -> dict[str, Node]:
        """For a model that gives the target, or the log odds of the classes."""
        if self.margins > 1:
            return class_scores(self.classes)
        return {PREDICTION: ["score"] if self.task == "regression" else ["logistic", ["score"]]}

    @property
    def outputs_of_means(self) -> dict[str, Node]:
        """For a model that gives the target, or the probabilities of the classes."""
        if self.margins > 1:
            return {name: ["score", k] for k, name in enumerate(self.outputs_of_margins)}
        return {PREDICTION: ["score"] if self.task == "regression" else MEAN_PURITY}

    def seed_unless(self, random_state: int | None) -> int:
        return self.seed if random_state is None else random_state

    @property
    def class_names(self) -> list[str]:
        return self.classes or BINARY

    @property
    def is_binary(self) -> bool:
        """Whether its classes have one score, the signal's, and not one each."""
        return self.class_names == BINARY

    @property
    def backgrounds(self) -> list[int]:
        """All classes but the signal; or just background, if no class is named signal."""
        names = self.class_names
        if "signal" not in names and "background" in names:
            return [names.index("background")]
        signal = names.index("signal") if "signal" in names else self.signal or 0
        return [place for place in range(len(names)) if place != signal]

    @property
    def given(self) -> "Job":
        """This job as it is outside all wrappers."""
        return self if self.outer is None else self.outer.job.given

    def remembered(self, slot: str, key: object, make: Callable[[], T]) -> T:
        """What `make` gives, kept for later trials until the slot is asked for another key."""
        if self.cache is None:
            return make()
        if slot not in self.cache or self.cache[slot][0] != key:
            self.cache.pop(slot, None)  # frees the old value before the new one is made
            self.cache[slot] = key, make()
        return self.cache[slot][1]

    def restated(
        self,
        key: object,
        change: Callable[[str, Sample], Sample],
        restore: Restore = lambda _, prediction: prediction,
        **fields: Any,
    ) -> "Job":
        """The same rows, with other targets or weights. `key` must tell one change from another."""
        inner = self.derived("restated", key, lambda: [change(*it) for it in self.samples.items()])
        return replace(inner, outer=Restated(self, restore), **fields)

    def derived(self, slot: str, key: object, make: Callable[[], list[Sample]]) -> "Job":
        """On the training and validation events that `make` gives, kept with their own cache."""
        (train, validation), cache = self.remembered(slot, key, lambda: (make(), dict[Any, Any]()))
        return replace(self, train=train, validation=validation, cache=cache)

    def on_events(self, train: Sample, validation: Sample) -> "Job":
        """A job of its own, on other rows."""
        return replace(
            self, train=train, validation=validation, pruning_threshold=None, cache=None, outer=None
        )

    def as_given(self, role: str, prediction: np.ndarray) -> tuple[Sample, np.ndarray]:
        """A role's events and their predictions, as they are outside all wrappers."""
        if self.outer is None:
            return self.samples[role], prediction
        return self.outer.job.as_given(role, self.outer.restore(role, prediction))

    def curve_point(self, prediction: np.ndarray) -> float:
        """A point of `Fit.curve`, from the validation events' predictions for this job."""
        events, prediction = self.as_given("validation", prediction)
        if self.task != "regression":
            return log_loss(events, prediction)
        squares, weight = (prediction - events.target) ** 2, events.weight
        if (is_missing := np.isnan(squares)).any():
            squares, weight = squares[~is_missing], weight[~is_missing]
        return float(np.sqrt(max(np.average(squares, weights=weight), 0)))


@dataclass
class Fit:
    """A trained model."""

    parts: list[Part]
    ranking: dict[str, float]
    """Each feature's summed improvement."""
    curve: list[float] = field(default_factory=list)
    """Validation RMSE in the target's units, or log loss, after each round: `Job.curve_point`."""
    pruned: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """Extras for the record, as JSON."""

    def __post_init__(self) -> None:
        self.ranking = dict(sorted(self.ranking.items(), key=lambda item: -item[1]))

    def composed(self, outer: Callable[[Node], Node], **details: Any) -> "Fit":
        """The model whose prediction is `outer` of this one's."""
        parts = [
            replace(part, outputs={PREDICTION: outer(part.outputs[PREDICTION])})
            for part in self.parts
        ]
        return replace(self, parts=parts, details=self.details | details)

    def only_where(self, when: Node) -> "Fit":
        parts = [
            replace(part, when=["and", when, part.when] if part.when else when)
            for part in self.parts
        ]
        return replace(self, parts=parts)


Fitter = Callable[[Job], Fit]


def log_loss(events: Sample, prediction: np.ndarray) -> float:
    """From the probabilities of signal, or those of [events, classes]."""
    if prediction.ndim == 1:
        of_true_class = np.abs(prediction + (events.target - 1))
    else:
        of_true_class = prediction[np.arange(len(events)), events.target.astype(np.intp)]
    losses = -np.log(np.maximum(of_true_class, np.finfo(float).eps))
    return float(np.average(losses, weights=events.weight))


def combined(fits: list[Fit], weights: list[float], task: str, details: Mapping[str, Any]) -> Fit:
    """One model of several that serve different rows. `weights` are their validation events'."""
    ranking: dict[str, float] = {}
    for fit in fits:
        ranking |= {name: ranking.get(name, 0.0) + gain for name, gain in fit.ranking.items()}
    curves, curve = [fit.curve for fit in fits], []
    if all(curves):
        rounds, power = max(map(len, curves)), 2 if task == "regression" else 1
        # A fit that has stopped stays at its best value.
        padded = np.array([each + [min(each)] * (rounds - len(each)) for each in curves])
        curve = (np.average(padded**power, axis=0, weights=weights) ** (1 / power)).tolist()
    return Fit([part for fit in fits for part in fit.parts], ranking, curve, details=dict(details))


def random_order(sample: Sample) -> np.ndarray:
    """The rows, shuffled in a way that ignores the order in which they came."""
    if sample.identity is None:
        return sample.group_numbers()
    group = sample.identity.group
    order = np.argsort(group)
    has_ties = (np.diff(group[order]) == 0).any()
    return np.lexsort((*each_target(sample.target), group)) if has_ties else order


def thinned(sample: Sample, most: int) -> Sample:
    """At most this many events, drawn at random, as a file may be sorted."""
    return sample if len(sample) <= most else sample.take(np.sort(random_order(sample)[:most]))


def one_blas_thread() -> AbstractContextManager[object]:
    """Keeps the sums of a matrix product in one order, and a trial within its cores."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
