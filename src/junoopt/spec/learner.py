"""The keys that every kind of model takes."""

from itertools import pairwise
from typing import Annotated

from pydantic import AfterValidator, Field

from junoopt.spec.base import Number, Section


def _rising(edges: list[float]) -> list[float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("the edges must rise")
    return edges


Edges = Annotated[list[Number], Field(min_length=1, max_length=100), AfterValidator(_rising)]


class LearnerSettings(Section):
    ranges: Annotated[dict[str, Edges], Field(min_length=1, max_length=1)] | None = None
    """One model for each range of a variable. Each edge starts a range; the last has no end."""
    top_features: Annotated[int, Field(gt=0)] | None = None
    """Rank the features, then train again on this many of the best."""
