"""The `stress` section: conditions under which the best model is scored, not trained again."""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, Field

from junoopt.errors import did_you_mean
from junoopt.spec.base import BadValue

COLUMNS = "columns."
OTHER_FILES = "data.test"
MOST_SHIFTS = 100


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _unless_blank(value: Any) -> Any:
    return {} if value is None else value


Stress = Annotated[
    dict[str, Annotated[list[Any], Field(min_length=1), BeforeValidator(_listed)]],
    BeforeValidator(_unless_blank),
]


class Shift(NamedTuple):
    key: str
    value: Any

    @property
    def column(self) -> str | None:
        """The one that `value` is an expression for."""
        return self.key.removeprefix(COLUMNS) if self.key.startswith(COLUMNS) else None

    @property
    def settings(self) -> dict[str, Any]:
        """What it changes in the study, by dotted path."""
        if self.key == OTHER_FILES:
            return {OTHER_FILES: self.value, "data.split": "random"}  # even-odd excludes them
        return {} if self.column is not None else {self.key: self.value}


def shifts_of(stress: Stress) -> list[Shift]:
    return [Shift(key, value) for key, values in stress.items() for value in values]


def check_keys(stress: Stress, data_keys: Iterable[str]) -> None:
    """`data_keys` are those of `data` that a frozen model can meet other values of."""
    paths = [f"data.{key}" for key in data_keys]
    for key, values in stress.items():
        if not (key.startswith(COLUMNS) or ".".join(key.split(".")[:2]) in paths):
            allowed = ", ".join([f"{COLUMNS}NAME", *paths])
            raise BadValue(
                "stress",
                f"{key} is no condition that a trained model can be put under."
                f"{did_you_mean(key, paths)} The keys here are {allowed}. "
                "To train a model for each value, use `search.compare`",
            )
        name = key.removeprefix(COLUMNS)
        if name != key and not all(isinstance(value, str) for value in values):
            # A bare number could be a factor, an offset or the new value.
            raise BadValue("stress", f'{key} takes expressions, such as {name} * 1.02 or "0"')
        if any(value in values[:place] for place, value in enumerate(values[: MOST_SHIFTS + 1])):
            raise BadValue("stress", f"{key} lists a value twice")
    if (count := len(shifts_of(stress))) > MOST_SHIFTS:
        raise BadValue("stress", f"lists {count:,} values; the limit is {MOST_SHIFTS}")
