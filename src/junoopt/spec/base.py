"""What all sections of a study file have in common."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from junoopt.errors import did_you_mean


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else [] if value is None else value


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
OneOrMore = BeforeValidator(_listed, json_schema_input_type=str | list[str])
Names = Annotated[list[str], Field(min_length=1), OneOrMore]
Paths = Names
TaskWord = Literal["regression", "classification"]


class BadValue(ValueError):
    """A fault that a whole section finds in one of its keys."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(cause)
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
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, dict) else ():
            if key not in known:
                hint = did_you_mean(str(key), known) or f" The keys here are: {', '.join(known)}."
                raise BadValue(str(key), f"unknown key.{hint}")
        return given
