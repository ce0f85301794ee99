"""All that junoopt knows about a metric. Add one to `plugins.METRICS`, and it is computed,
shown and usable as an objective.
"""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from math import nan
from typing import Any, Literal

import numpy as np

from junoopt.errors import InputError
from junoopt.metrics.gaussian import Gaussians
from junoopt.metrics.scored import Scored

Scorer = Callable[[np.ndarray], float]
"""A score as a function of the events' weights, which the bootstrap varies. NaN is undefined."""
Direction = Literal["minimise", "maximise"]
TARGET_UNIT = "target"
REGRESSION = ("regression",)
SEVERAL_TARGETS = ("multitarget",)
CLASSIFICATION = ("binary", "multiclass")


@dataclass(frozen=True)
class Metric:
    name: str
    scorer: Callable[[Scored], Scorer]
    """Work that needs no weights, such as sorting, is best done before it returns."""
    direction: Direction
    _: KW_ONLY
    tasks: tuple[str, ...] = (*REGRESSION, *CLASSIFICATION)
    label: str = ""
    """What people call it, if not by its name."""
    unit: str = ""
    """ "%", or `TARGET_UNIT` for the target's own."""
    ideal: float | None = None
    """The score of perfect predictions, if it has a bound."""
    in_tables: bool = True
    needs_yields: bool = False
    needs_signal_yield: bool = True
    is_relative: bool = False
    """It divides by the true value, so it is left out where that means nothing."""
    is_training_loss: bool = False
    """A learner's validation curve measures it."""
    assessment: Callable[..., None] | None = None
    """More to record, as a `tasks.task.Assessor`. Such a metric is computed only on request."""
    of_resolutions: Callable[[np.ndarray, Gaussians, bool], float] | None = None
    """What gives it on test events, in place of `scorer`: from the true values, the fits at each,
    and whether they are bins."""

    def __post_init__(self) -> None:
        if self.direction not in ("minimise", "maximise"):
            raise InputError(
                f"the direction of the metric {self.name} should be 'minimise' or 'maximise', "
                f"not {self.direction!r}."
            )
        object.__setattr__(self, "label", self.label or self.name)

    @staticmethod
    def of(function: Callable[..., float], direction: Direction, **facts: Any) -> "Metric":
        """From a function of (target, prediction, weight), or one in scikit-learn's style."""
        from junoopt.metrics.custom import UserFunction

        return UserFunction(function).as_metric(direction, **facts)

    @property
    def sign(self) -> int:
        """What turns it into a score to minimise."""
        return 1 if self.direction == "minimise" else -1

    def applies_to(self, events: Scored) -> bool:
        if self.needs_yields:
            return events.yields is not None and (
                events.yields.has_signal or not self.needs_signal_yield
            )
        return True

    def measure(self, validation: Scored, test: Scored) -> tuple[float, float]:
        return self.score(validation), self.score(test)

    def test_scorer(self, validation: Scored, test: Scored) -> Scorer:
        """With all that validation events choose, such as a cut, held fixed."""
        return self.scorer(test)

    def score(self, events: Scored) -> float:
        return float(self.scorer(events)(events.weight)) if len(events) else nan


def mean_of(losses: np.ndarray) -> Scorer:
    """Signed weights can make either sum negative, and such a mean says nothing."""

    def mean(weight: np.ndarray) -> float:
        total, summed = weight.sum(), (losses * weight).sum()
        return float(summed / total) if total > 0 and summed >= 0 else nan

    return mean
