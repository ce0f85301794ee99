"""The `model` section for `kind: tree`."""

from typing import Annotated, Literal

from pydantic import Field

from junoopt.spec.base import AnyCase, Count, Integer
from junoopt.spec.learner import LearnerSettings


class TreeSettings(LearnerSettings):
    """Classification trees in the manner of GLAST."""

    kind: Literal["tree"]
    criterion: Annotated[Literal["gini", "entropy"], AnyCase] = "gini"
    min_events: Count = 100
    """Every leaf keeps at least this many events."""
    boost: Annotated[Integer, Field(ge=0)] = 0
    """AdaBoost rounds."""
