"""What all sections of a study file have in common."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from junoopt.errors import did_you_mean


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _not_true_or_false(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


AnyCase = BeforeValidator(_lower)
Number = Annotated[float, BeforeValidator(_not_true_or_false)]
Integer = Annotated[int, BeforeValidator(_not_true_or_false)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Count = Annotated[Integer, Field(gt=0)]
Share = Annotated[Number, Field(gt=0, le=1)]
Paths = Annotated[
    list[str], Field(min_length=1), BeforeValidator(_listed, json_schema_input_type=str | list[str])
]
Task = Literal["regression", "classification"]


class UnknownKey(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        hint = did_you_mean(key, known) or f" The keys here are: {', '.join(known)}."
        super().__init__(f"unknown key.{hint}")
        self.key = key


class Section(BaseModel):
    """A mapping with fixed keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise UnknownKey(str(key), list(cls.model_fields))
        return given
