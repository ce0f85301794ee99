"""`kind: forest`."""

from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from junoopt.learners.base import Learner
from junoopt.plugins import LEARNERS
from junoopt.spec.base import AnyCase, Count, Integer, Share

if TYPE_CHECKING:
    from junoopt.learners.fitting import Fit, Job


@LEARNERS.add
class RandomForest(Learner):
    """scikit-learn's random forest, with its names for the parameters."""

    name = "forest"
    takes_many_classes = True
    takes_negative_weights = False
    search_space: ClassVar = {
        "model.min_samples_leaf": {"low": 2, "high": 100, "log": True},
        "model.max_features": {"low": 0.1, "high": 1.0},
    }

    kind: Literal["forest"] = "forest"
    n_estimators: Annotated[Count, Field(le=100_000)] = 100
    max_depth: Annotated[Count, Field(le=1000)] | None = None
    min_samples_leaf: Annotated[Count, Field(lt=2**31)] = 5
    min_samples_split: Annotated[Integer, Field(ge=2, lt=2**31)] = 2
    max_leaf_nodes: Annotated[Integer, Field(ge=2, le=10**7)] | None = None
    max_features: Annotated[Literal["sqrt", "log2"], AnyCase] | Share | None = None
    """The share of the features that a cut chooses among. Default: a third, but at least three."""
    max_samples: Share | None = None
    """The share of the events that is drawn for each tree. Default: all, up to 50,000."""
    random_state: Annotated[Integer, Field(ge=0, lt=2**32)] | None = None
    """Default: the study's seed."""

    @property
    def draws_rows(self) -> bool:
        return True

    def fit(self, job: "Job") -> "Fit":
        from junoopt.learners.random_forest import fit_forest

        return fit_forest(self, job)
