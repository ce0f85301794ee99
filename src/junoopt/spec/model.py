"""The keys of `model` that every kind takes."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from junoopt.spec.base import AnyCase, Count, Integer, Number, Section


def _rising(edges: list[float]) -> list[float]:
    if any(low >= high for low, high in pairwise(edges)):
        raise ValueError("the edges must rise")
    return edges


Edges = Annotated[list[Number], Field(min_length=1, max_length=100), AfterValidator(_rising)]
Quantiles = Annotated[
    list[Annotated[Number, Field(ge=1e-6, le=1 - 1e-6)]],
    Field(min_length=1, max_length=20),
    AfterValidator(lambda shares: sorted({round(share, 10) for share in shares})),
]


class CrossApply(Section):
    """A row goes to model `by % folds`, which never saw such rows."""

    folds: Annotated[Integer, Field(ge=2, le=100)] = 5
    by: str
    """A column or expression of whole numbers, such as the event number."""

    @property
    def fold(self) -> str:
        """The expression for a row's fold. The remainder is exact for 64-bit keys."""
        return f"abs(({self.by}) % {self.folds})"


class ModelSettings(Section):
    kind: str
    relative_to: str | dict[str, str] | None = None
    """Learn the target relative to a first estimate from this column; or a column by target."""
    first_estimate: Annotated[Literal["smooth", "line"], AnyCase] = "smooth"
    """With `relative_to`: a straight line times a smooth function of the features, or the line."""
    transform: Annotated[Literal["auto", "none", "log"], AnyCase] = "auto"
    """`auto` copes with steep spectra, lines and wild values. `relative_to: null` makes it none."""
    class_weight: Annotated[Literal["balanced"], AnyCase] | None = "balanced"
    """Train on classes of equal weight, then restore their priors. null trains on them as given."""
    ranges: Annotated[dict[str, Edges], Field(min_length=1, max_length=1)] | None = None
    """One model for each range of a variable. Each edge starts a range; the last has no end."""
    top_features: Count | None = None
    """Rank the features, then train again on this many of the best."""
    cross_apply: CrossApply | None = None
    """Several models in one, so that no row is scored by a model that was trained on it."""
    quantiles: Quantiles | None = None
    """Also predict these quantiles of each event's target: [0.16, 0.84] is a 68% interval."""
    flat_in: str | None = None
    """Train for a background efficiency that does not depend on this variable."""
    refit: bool = False
    """Train the winner again, on training and validation events. `method: auto` makes it true."""

    @property
    def estimate_columns(self) -> list[str]:
        """Those of `relative_to`."""
        given = self.relative_to or {}
        return [given] if isinstance(given, str) else list(given.values())

    def estimate_column(self, target: str) -> str | None:
        given = self.relative_to
        return given.get(target) if isinstance(given, dict) else given

    @property
    def map_name(self) -> str | None:
        """The map of hits that it learns from in place of the features; see `data.maps`."""
        return None

    @property
    def extra_inputs(self) -> dict[str, str]:
        """The expressions that a fit needs besides its features, each with the key that asks."""
        keys = {
            "model.ranges": next(iter(self.ranges or ()), None),
            "model.cross_apply.by": self.cross_apply.fold if self.cross_apply else None,
            "model.flat_in": self.flat_in,
        }
        estimates = dict.fromkeys(self.estimate_columns, "model.relative_to")
        return estimates | {text: key for key, text in keys.items() if text is not None}

    @property
    def trains_from_disk(self) -> bool:
        """Whether it reads its inputs in batches, so that they need not fit in memory."""
        return False

    def check_task(self, task: str) -> None:
        """Raise a ValueError for a setting that does not suit the task."""
        if self.flat_in and task == "regression":
            raise ValueError("model.flat_in needs `task: classification`")
        for key, is_used in {
            "relative_to": self.relative_to,
            "quantiles": self.quantiles,
            "transform: log": self.transform == "log",
        }.items():
            if is_used and task != "regression":
                raise ValueError(f"model.{key} needs `task: regression`")

    @model_validator(mode="before")
    @classmethod
    def _no_first_estimate_means_the_plain_target(cls, given: Any) -> Any:
        is_plain = isinstance(given, dict) and given.get("relative_to", "") is None
        return {"transform": "none"} | given if is_plain else given
