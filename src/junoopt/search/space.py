"""A study's dimensions and values in Optuna's terms."""

import json
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from junoopt.spec import Range
from junoopt.spec.axes import holds

Dimension = list[Any] | Range | dict[str, Any]
"""A round stores a range as a mapping."""


class Space:
    def __init__(self, dimensions: dict[str, Dimension]) -> None:
        self._dimensions = {
            path: Range(**item) if isinstance(item, dict) else item
            for path, item in dimensions.items()
        }
        self.distributions = {path: _distribution(it) for path, it in self._dimensions.items()}

    def to_optuna(self, values: dict[str, Any]) -> dict[str, Any]:
        """Without those that lie outside the space, as a ladder's learning rates may."""
        return {
            path: as_choice(values[path])
            for path, dimension in self._dimensions.items()
            if path in values and holds(dimension, values[path])
        }

    def value(self, path: str, param: Any) -> Any:
        """The study's value for one of Optuna's."""
        if isinstance(dimension := self._dimensions[path], list):
            return dimension[[as_choice(value) for value in dimension].index(param)]
        has_steps = isinstance(param, float) and dimension.step
        return float(f"{param:.12g}") if has_steps else param  # 0.3, whichever sum gave it


def as_text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def as_choice(value: Any) -> Any:
    """Optuna's choices must be plain, and ours may be lists or mappings."""
    return as_text(value) if isinstance(value, list | dict) else value


def _distribution(span: list[Any] | Range) -> BaseDistribution:
    if isinstance(span, list):
        return CategoricalDistribution([as_choice(value) for value in span])
    if isinstance(span.low, int):
        return IntDistribution(span.low, int(span.high), log=span.log, step=int(span.step or 1))
    return FloatDistribution(span.low, span.high, log=span.log, step=span.step)
