"""The Python objects that go with a study. A study file can name none of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationInfo

ESTIMATOR = "estimator"
"""The `model.kind` of `Attachments.learner`."""


@dataclass(frozen=True, eq=False)
class Attachments:
    data: Any = None
    """A DataFrame, an Arrow table, an Awkward array or a dict of arrays."""
    features: Mapping[str, Callable[[Any], Any]] = field(default_factory=dict)
    """Functions from a DataFrame to one number for each row, by the name of their column."""
    objective: Any = None
    """A Metric."""
    loss: Callable[..., Any] | None = None
    learner: Any = None
    """A scikit-learn estimator."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets its events as a Dataset, so only what a trial calls travels to it."""
        return Attachments, (None, {}, self.objective, self.loss, self.learner)

    def __deepcopy__(self, _: Any) -> "Attachments":
        return self


NO_ATTACHMENTS = Attachments()


def attached(info: ValidationInfo) -> Attachments:
    """Those of the study that is being checked."""
    return (info.context or {}).get("attachments") or NO_ATTACHMENTS
