"""The `search` section: which keys vary, and how."""

from math import inf, prod
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from junoopt.spec.base import AnyCase, Count, NonNegative, Positive, Section

MAX_TRIALS = 100_000


class Range(Section):
    """Whole numbers if the key takes only those, else real ones."""

    low: int | float
    high: int | float
    log: bool = False
    step: Annotated[int | float, Field(gt=0)] | None = None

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
Dimension = Annotated[
    Annotated[Choices, Tag("<list>")] | Annotated[Range, Tag("<range>")],
    Discriminator(lambda given: "<range>" if isinstance(given, dict | Range) else "<list>"),
]


class Search(Section):
    method: Annotated[Literal["grid", "random", "tpe", "greedy"], AnyCase] = "grid"
    space: dict[str, Dimension] = Field(default_factory=dict)
    """Choices, by dotted path: the best one wins."""
    compare: dict[str, Choices] = Field(default_factory=dict)
    """Conditions, by dotted path: each value gets its own search and its own best."""
    trials: Annotated[Count, Field(le=MAX_TRIALS)] | None = None
    """How many trials `random` and `tpe` run for each condition: 30, or no limit with `minutes`."""
    minutes: Positive | None = None
    """`random` and `tpe` start no trial after this time, summed over resumed runs."""
    prune: bool = True
    """`random` and `tpe` stop a trial whose validation curve cannot reach the best."""
    epsilon: NonNegative | None = None
    """`greedy` stops within this distance of the all-feature score, in the objective's units.

    By default it is 0.25% of that score's own distance from a perfect one.
    """
    screen: bool = True
    """`greedy` refits only the candidates that a cheap screen picks."""

    @model_validator(mode="after")
    def _suits_its_method(self) -> Self:
        if self.is_sampled != bool(self.space) and self.method != "grid":
            raise ValueError(
                f"{self.method} {'needs a' if self.is_sampled else 'takes no'} `space`"
            )
        if not self.is_sampled and (self.trials or self.minutes):
            raise ValueError(f"`trials` and `minutes` bound random and tpe, not {self.method}")
        if both := self.space.keys() & self.compare.keys():
            raise ValueError(f"{min(both)} is under both `space` and `compare`")
        if prod(map(len, self.compare.values())) > 1000:
            raise ValueError("`compare` makes more than the limit of 1,000 conditions")
        return self

    @property
    def is_sampled(self) -> bool:
        return self.method in ("random", "tpe")

    @property
    def trial_limit(self) -> int:
        return self.trials or (MAX_TRIALS if self.minutes else 30)
