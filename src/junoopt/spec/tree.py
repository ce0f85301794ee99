"""The `model` section for `kind: tree`."""

from typing import Annotated, Literal

from pydantic import Field

from junoopt.spec.base import AnyCase, Count, Integer, NonNegative, Share
from junoopt.spec.learner import LearnerSettings

MOST_BINS = 4096


class TreeSettings(LearnerSettings):
    """Classification trees in the manner of GLAST."""

    kind: Literal["tree"]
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
