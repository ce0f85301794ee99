"""Events with their predictions: what every metric is given."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from junoopt.metrics.quantity import Quantity
from junoopt.metrics.roc import SortedScores
from junoopt.metrics.yields import ExpectedYields


@dataclass(frozen=True)
class Scored:
    """Every event has a prediction, and a weight other than zero."""

    target: np.ndarray
    """The true value, a column for each of several, or the class's place in `classes`."""
    prediction: np.ndarray
    """One number for each event; or a column for each of several classes or targets."""
    weight: np.ndarray
    group: np.ndarray
    """`Sample.group_numbers`: errors treat the events of one group as one draw."""
    range_number: np.ndarray
    """Each event's place among `model.ranges`, or 0."""
    spectators: dict[str, np.ndarray] = field(default_factory=dict)
    quantity: Quantity = field(default_factory=Quantity)
    classes: list[str] = field(default_factory=list)
    signal: int = 1
    """The signal's place in `classes`."""
    yields: ExpectedYields | None = None
    is_baseline: bool = False
    """If so, `prediction` is one existing score of any range, whatever the task."""
    quantiles: dict[float, np.ndarray] = field(default_factory=dict)
    """For each of `model.quantiles`, values in the shape of `prediction`."""
    quantities: list[Quantity] = field(default_factory=list)
    """For each of several targets, its `quantity`."""

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: np.ndarray) -> "Scored":
        return replace(
            self,
            target=self.target[rows],
            prediction=self.prediction[rows],
            weight=self.weight[rows],
            group=self.group[rows],
            range_number=self.range_number[rows],
            spectators={name: column[rows] for name, column in self.spectators.items()},
            quantiles={share: values[rows] for share, values in self.quantiles.items()},
        )

    def each_target(self) -> list["Scored"]:
        if self.target.ndim == 1:
            return [self]
        return [
            replace(
                self,
                target=self.target[:, place],
                prediction=self.prediction[:, place],
                quantity=self.quantities[place] if self.quantities else self.quantity,
                quantiles={share: values[:, place] for share, values in self.quantiles.items()},
            )
            for place in range(self.target.shape[1])
        ]

    def in_range(self, number: int) -> "Scored":
        inside = self.take(np.flatnonzero(self.range_number == number))
        return replace(inside, yields=self.yields and self.yields.in_range(number))

    @cached_property
    def true_and_predicted(self) -> tuple[np.ndarray, np.ndarray]:
        """As values of `quantity`: for the target log10(E), those of E."""
        return self.quantity.values(self.target), self.quantity.values(self.prediction)

    @cached_property
    def residuals(self) -> np.ndarray:
        """Of `quantity`: in percent of the true value, if that has a meaning."""
        true, predicted = self.true_and_predicted
        if not self.quantity.is_relative:
            return predicted - true
        return 100 * (predicted - true) / np.where(true > 0, true, np.inf)

    @property
    def scored_classes(self) -> list[int]:
        """Those with a score of their own. A lone score is the signal's."""
        return [self.signal] if self.prediction.ndim == 1 else list(range(len(self.classes)))

    def score_of(self, place: int) -> np.ndarray:
        return self.prediction if self.prediction.ndim == 1 else self.prediction[:, place]

    @cached_property
    def against_rest(self) -> dict[int, SortedScores]:
        return {
            place: SortedScores(self.target == place, self.score_of(place))
            for place in self.scored_classes
        }

    @cached_property
    def yield_cells(self) -> np.ndarray:
        assert self.yields is not None
        return self.yields.cells(self.target, self.range_number)
