"""One sample of `data.samples`, and the tables that are joined to its files."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from junoopt.spec.base import AnyCase, Names, Paths, Positive, Section

Role = Literal["train", "validation", "test"]


class Join(Section):
    """Further columns, from other files."""

    files: Paths
    on: Names | None = None
    """The key columns. Many rows may share a key. Without it, the files are friends, row by row."""
    name: Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")] | None = None
    """A prefix for its columns, as in truth.energy."""


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, dict) else value


Joins = Annotated[
    list[Join],
    Field(max_length=20),
    BeforeValidator(_listed, json_schema_input_type=Join | list[Join]),
]


class SampleSettings(Section):
    files: Paths | None = None
    """A path, an address, a glob or a list. `file.root:tree` picks a tree or an HDF5 group."""
    class_name: str | None = Field(default=None, alias="class")
    """The class of its events. Without it, `data.target` gives each event's."""
    select: str | None = None
    """The rows to keep, of those that pass `data.select`."""
    weight: str | None = None
    """Each event's weight, in place of `data.weight`."""
    scale: Positive = 1
    """A factor on the weights, such as cross-section times luminosity over generated events."""
    join: Joins | None = None
    """Further columns for this sample alone."""
    role: Annotated[Role, AnyCase] | None = None
    """Give all its events one role. By default they are split."""
