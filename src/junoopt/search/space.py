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

Dimension = list[Any] | Range | dict[str, Any]
"""A round stores a range as a mapping."""


class Space:
    def __init__(self, dimensions: dict[str, Dimension]) -> None:
        self.distributions = {path: _distribution(item) for path, item in dimensions.items()}
        self._choices = {
            path: {_as_choice(value): value for value in item}
            for path, item in dimensions.items()
            if isinstance(item, list)
        }

    def to_optuna(self, values: dict[str, Any]) -> dict[str, Any]:
        return {path: _as_choice(values[path]) for path in self.distributions if path in values}

    def from_optuna(self, params: dict[str, Any]) -> dict[str, Any]:
        return {path: self._value(path, params[path]) for path in self.distributions}

    def _value(self, path: str, param: Any) -> Any:
        if path in self._choices:
            return self._choices[path][param]
        has_steps = isinstance(param, float) and getattr(self.distributions[path], "step", None)
        return float(f"{param:.12g}") if has_steps else param  # 0.3, whichever sum gave it


def as_text(value: Any) -> str:
    return json.dumps(value, sort_keys=True)


def _as_choice(value: Any) -> Any:
    """Optuna's choices must be plain, and ours may be lists or mappings."""
    return as_text(value) if isinstance(value, list | dict) else value


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, list):
        return CategoricalDistribution([_as_choice(value) for value in dimension])
    span = Range(**dimension) if isinstance(dimension, dict) else dimension
    if isinstance(span.low, int):
        return IntDistribution(span.low, int(span.high), log=span.log, step=int(span.step or 1))
    return FloatDistribution(span.low, span.high, log=span.log, step=span.step)
