"""What a model reads from a table, whatever then makes its predictions."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any

import numpy as np

from .columns import ModelError, column_names, read_columns
from .expressions import Column, Node, columns_of, matching_names


@dataclass
class ModelInputs:
    task: str
    features: list[str]
    expressions: dict[str, Node]
    """Each input, as a syntax tree over raw columns."""
    column_kinds: dict[str, str]
    _: KW_ONLY
    domain: dict[str, dict[str, Any]] | None = None
    """The range and the missing share in training of each input that matters, if known."""
    feature_settings: dict[str, Any] = field(default_factory=dict)
    """The settings with which its columns were made, where the data said so."""
    defaults: dict[str, Any] = field(default_factory=dict)
    """The values of columns that a table may lack."""
    computed_columns: dict[str, str] = field(default_factory=dict)
    """The columns that a user's function made, with that function's name."""
    integer_columns: dict[str, str] = field(default_factory=dict)
    """The columns that were stored as integers, with NumPy's name of each type."""
    fold: str | None = None
    """With `cross_apply`, the input that picks each row's part."""

    def __post_init__(self) -> None:
        columns = columns_of(*self.expressions.values())
        self.column_kinds = {name: self.column_kinds[name] for name in columns}
        for table in ("defaults", "computed_columns", "integer_columns"):
            known = getattr(self, table)
            setattr(self, table, {name: known[name] for name in columns if name in known})

    @property
    def columns(self) -> list[str]:
        """The raw columns that a prediction reads."""
        return list(self.column_kinds)

    @property
    def keys(self) -> list[str]:
        """The raw columns that pick a row's fold."""
        return columns_of(self.expressions[self.fold]) if self.fold else []

    @property
    def integer_keys(self) -> dict[str, str]:
        """The keys that were stored as integers, each with the 64-bit type that holds it."""
        types = {name: self.integer_columns.get(name) for name in self.keys}
        return {name: own if own == "uint64" else "int64" for name, own in types.items() if own}

    def described(self) -> dict[str, Any]:
        """As JSON."""
        return {each.name: getattr(self, each.name) for each in fields(ModelInputs)}

    def needed(self, present: Iterable[Any]) -> list[str]:
        """The columns to take from a table with these names; defaults stand in for the others."""
        if not (self.defaults or self.computed_columns):
            return self.columns
        names = [name for name in present if isinstance(name, str)]
        lacking = {
            name
            for name in (*self.defaults, *self.computed_columns)
            if not matching_names(name, names)
        }
        if computed := [name for name in self.computed_columns if name in lacking]:
            functions = ", ".join(f"{name!r}: {self.computed_columns[name]}" for name in computed)
            raise ModelError(
                f"the table lacks {', '.join(computed)}, which your own code computed in training. "
                f"Add the columns, or use junoopt.load_model(..., features={{{functions}}})."
            )
        return [name for name in self.column_kinds if name not in lacking]

    def read(self, table: Any) -> tuple[dict[str, Column], int]:
        """The raw columns of a DataFrame, a mapping or a record array, and the number of rows."""
        kinds = {name: self.column_kinds[name] for name in self.needed(column_names(table))}
        columns, rows = read_columns(table, kinds)
        for name, value in self.defaults.items():
            if name not in columns:
                columns[name] = np.full(rows, value, object if isinstance(value, str) else None)
        self._check_keys(columns)
        return columns, rows

    def _check_keys(self, columns: Mapping[str, Any]) -> None:
        for name in self.keys:
            key = columns[name]
            if isinstance(key, np.ndarray) and key.dtype.kind == "f":
                digits = np.finfo(key.dtype if name in self.integer_columns else float).nmant + 1
                if (np.abs(key) >= 2.0**digits).any():
                    raise ModelError(
                        f"column {name} picks each row's model, but has come as {key.dtype} with "
                        f"values of 2^{digits} or more, whose last digits are lost. Give integers."
                    )
