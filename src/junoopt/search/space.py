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


def as_text(value: Any) -> str:
    """Optuna's choices must be plain, and ours may be lists or mappings."""
    return json.dumps(value, sort_keys=True)


def distribution(dimension: list[Any] | Range) -> BaseDistribution:
    if isinstance(dimension, list):
        return CategoricalDistribution([as_text(value) for value in dimension])
    low, high, log, step = dimension.low, dimension.high, dimension.log, dimension.step
    if isinstance(low, int):
        return IntDistribution(low, int(high), log=log, step=int(step or 1))
    return FloatDistribution(low, high, log=log, step=step)


def to_optuna(params: dict[str, Any], space: dict[str, BaseDistribution]) -> dict[str, Any]:
    return {
        path: as_text(params[path]) if isinstance(kind, CategoricalDistribution) else params[path]
        for path, kind in space.items()
    }


def from_optuna(params: dict[str, Any]) -> dict[str, Any]:
    return {
        path: json.loads(item) if isinstance(item, str) else item for path, item in params.items()
    }
