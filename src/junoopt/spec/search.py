"""The `search` section: which keys vary, and how."""

from math import inf, prod
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from junoopt.spec.base import AnyCase, Count, NonNegative, Positive, Section

MAX_TRIALS = 100_000
AUTO_MINUTES = 2.0


class Range(Section):
    """Whole numbers if the key takes only those, else real ones."""

    low: int | float
    high: int | float
    log: bool = False
    step: Annotated[int | float, Field(gt=0)] | None = None
    when: dict[str, Any] = Field(default_factory=dict)
    """It applies only where each of these keys has this value, or one of this list."""

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.low >= self.high:
            raise ValueError("`low` must be less than `high`")
        if self.log and (self.low <= 0 or self.step is not None):
            raise ValueError("`log` needs a positive `low`, and takes no `step`")
        return self

    @property
    def size(self) -> float:
        """How many values it holds."""
        step = self.step or (1 if isinstance(self.low, int) else None)
        return inf if step is None else int((self.high - self.low) / step + 1e-9) + 1


Choices = Annotated[list[Any], Field(min_length=1)]


class Values(Section):
    """A list with a `when`."""

    values: Choices
    when: dict[str, Any] = Field(default_factory=dict)
    """It applies only where each of these keys has this value, or one of this list."""


def _form(given: Any) -> str:
    if isinstance(given, Values) or (isinstance(given, dict) and "values" in given):
        return "<values>"
    return "<range>" if isinstance(given, dict | Range) else "<list>"


Dimension = Annotated[
    Annotated[Choices, Tag("<list>")]
    | Annotated[Range, Tag("<range>")]
    | Annotated[Values, Tag("<values>")],
    Discriminator(_form),
]


class Search(Section):
    method: Annotated[Literal["grid", "random", "tpe", "auto", "greedy"], AnyCase] = "grid"
    space: dict[str, Dimension] = Field(default_factory=dict)
    """Choices, by dotted path: the best one wins."""
    compare: dict[str, Choices] = Field(default_factory=dict)
    """Conditions, by dotted path: each value gets its own search and its own best."""
    trials: Annotated[Count, Field(le=MAX_TRIALS)] | None = None
    """How many points are tried for each condition: 30, or no limit with `minutes` or `auto`."""
    minutes: Positive | None = None
    """Summed over resumed runs. `auto` (default 2) and a ladder end then; others start no trial."""
    ladder: bool = False
    """`random` and `tpe` try each point on a share of the events, and only the best on all."""
    prune: bool = True
    """`random`, `tpe` and `auto` stop a trial whose validation curve cannot reach the best."""
    epsilon: NonNegative | None = None
    """`greedy` stops within this distance of the all-feature score, in the objective's units.

    By default it is 0.25% of that score's own distance from a perfect one.
    """
    screen: bool = True
    """`greedy` refits only the candidates that a cheap screen picks."""

    @model_validator(mode="after")
    def _suits_its_method(self) -> Self:
        if self.is_sampled != bool(self.space) and self.method not in ("grid", "auto"):
            raise ValueError(
                f"{self.method} {'needs a' if self.is_sampled else 'takes no'} `space`"
            )
        if not self.is_sampled and (self.trials or self.minutes):
            raise ValueError(
                f"`trials` and `minutes` bound auto, random and tpe, not {self.method}"
            )
        if self.ladder and not self.is_sampled:
            raise ValueError(f"`ladder` is for random and tpe, not {self.method}")
        if both := self.space.keys() & self.compare.keys():
            raise ValueError(f"{min(both)} is under both `space` and `compare`")
        if prod(map(len, self.compare.values())) > 1000:
            raise ValueError("`compare` makes more than the limit of 1,000 conditions")
        return self

    @property
    def is_sampled(self) -> bool:
        return self.method in ("random", "tpe", "auto")

    @property
    def has_ladder(self) -> bool:
        return self.ladder or self.method == "auto"

    @property
    def time_limit(self) -> float | None:
        """In minutes."""
        return self.minutes or (AUTO_MINUTES if self.method == "auto" else None)

    @property
    def trial_limit(self) -> int:
        return self.trials or (MAX_TRIALS if self.time_limit else 30)
