"""`kind: tree`."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from junoopt.learners.base import Learner
from junoopt.plugins import LEARNERS
from junoopt.spec.base import AnyCase, Count, Integer, NonNegative, Share

if TYPE_CHECKING:
    from junoopt.data.dataset import Sample
    from junoopt.learners.fitting import Fit, Job

MOST_BINS = 4096


@LEARNERS.add
class GlastTree(Learner):
    """Classification trees in the manner of GLAST."""

    name = "tree"
    tasks = ("classification",)
    search_space: ClassVar = {
        "model.boost": [0, 30, 100],
        "model.max_depth": {"low": 3, "high": 12},
        "model.min_events": {"low": 10, "high": 1000, "log": True},
    }

    kind: Literal["tree"] = "tree"
    transform: Annotated[Literal["auto", "none"], AnyCase] = "none"
    """`auto` evens out weights over many decades, which changes the leaves' purities."""
    criterion: Annotated[Literal["gini", "entropy"], AnyCase] = "gini"
    """What a cut should lower."""
    min_events: Count = 100
    """Every leaf keeps at least this many training events."""
    max_depth: Count | None = None
    """At most this many cuts lead to a leaf."""
    ccp_alpha: NonNegative = 0
    """Cost-complexity pruning: the criterion, per unit of total weight, that a leaf must save."""
    boost: Annotated[Integer, Field(ge=0, le=100_000)] = 0
    """AdaBoost rounds, one tree each. 0 gives a single tree."""
    beta: Share = 0.5
    """AdaBoost multiplies the weights of misclassified events by ((1 - err) / err)^beta."""
    max_bin: Annotated[Integer, Field(ge=2, le=MOST_BINS)] | None = None
    """Bins for each feature. Default: 256, or one for each value with up to 4,096 events."""

    @property
    def gives_a_vote(self) -> bool:
        return self.boost > 1

    def fit(self, job: "Job") -> "Fit":
        from junoopt.learners.tree.fit import fit_tree

        return fit_tree(self, job)

    def describe(self, fit: "Fit", test: "Sample") -> dict[str, Any]:
        from junoopt.learners.tree.leaves import leaf_purities

        return {"leaves": leaf_purities(fit, test)}
