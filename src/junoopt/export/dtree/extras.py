"""junoopt.json: what a model needs that the format has no place for. Other readers ignore it."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from junoopt.io.errors import reading
from junoopt.runtime.expressions import Column, Jagged, Node, evaluate

FILE = "junoopt.json"
NO_ROWS: dict[str, Column] = {
    "number": np.empty(0),
    "text": np.empty(0, object),
    "jagged": Jagged(np.empty(0), np.zeros(1, np.int64)),
}


class Extras(BaseModel):
    format: Literal[1] = 1
    expressions: dict[str, Node] = {}
    """For each variable that is not simply a column."""
    column_kinds: dict[str, Literal["number", "text", "jagged"]] = {}
    hit_settings: dict[str, Any] | None = None


def read_extras(folder: Path) -> Extras:
    if not (folder / FILE).exists():
        return Extras()
    with reading(folder / FILE):
        extras = Extras.model_validate_json((folder / FILE).read_bytes())
        # A damaged syntax tree should fail here, where the file can be named.
        no_rows = {name: NO_ROWS[kind] for name, kind in extras.column_kinds.items()}
        for node in extras.expressions.values():
            evaluate(node, no_rows, 0)
    return extras


def write_extras(extras: Extras, folder: Path) -> None:
    if extras.expressions or extras.hit_settings:
        (folder / FILE).write_text(extras.model_dump_json(), "utf-8")
