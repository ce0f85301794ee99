"""How much each input matters to a whole model."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from junoopt.errors import InputError, did_you_mean
from junoopt.report.explaining.events import ExplainedEvents

SOFT_LOGARITHM = "soft logarithm of the prediction"
"""What `model.transform: auto` learns of a steep target."""


@dataclass(frozen=True)
class Influence:
    method: Literal["shap", "permutation"]
    measure: str
    """What SHAP values add up to, or the score that shuffling spoils."""
    events: int
    sizes: dict[str, float]
    """By input: the mean size of its SHAP values, or how much worse the score gets."""
    errors: dict[str, float] = field(default_factory=dict)
    reason: str = ""
    """Why there are no SHAP values."""
    shap: np.ndarray = field(default_factory=lambda: np.empty(0))
    """[inputs, events], in the order of `sizes`."""
    values: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The inputs of those events."""

    def save(self, file: Path) -> None:
        facts = {key: it for key, it in vars(self).items() if not isinstance(it, np.ndarray)}
        np.savez(file, facts=json.dumps(facts), shap=self.shap, values=self.values)

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file, allow_pickle=False) as kept:
            return cls(**json.loads(kept["facts"].item()), shap=kept["shap"], values=kept["values"])


@dataclass(frozen=True)
class Explanation:
    events: ExplainedEvents
    influence: Influence
    chosen: tuple[str, ...] = ()
    """The inputs that a user asks for."""

    def only(self, names: list[str]) -> Self:
        for name in set(names) - set(self.events.names):
            hint = did_you_mean(str(name), self.events.names)
            raise InputError(f"features: the model has no input {name!r}.{hint}")
        return replace(self, chosen=tuple(dict.fromkeys(names)))

    @property
    def names(self) -> list[str]:
        """Those to draw: by default all, from the most influential."""
        sizes = self.influence.sizes
        return list(self.chosen) or sorted(sizes, key=lambda name: -sizes[name])
