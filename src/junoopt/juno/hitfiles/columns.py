"""Whole columns of small tables: truth, event ids and PMT positions."""

from collections.abc import Iterable

import numpy as np

from junoopt.errors import InputError
from junoopt.io.formats import Table


def read_numbers(table: Table, names: Iterable[str]) -> dict[str, np.ndarray]:
    columns = list(dict.fromkeys(names))
    for name in columns:
        if table.kind(name) != "number":
            raise InputError(f"{table.location}: '{name}' does not hold one number in each row.")
    chunks = list(table.chunks(columns))
    parts = {name: [np.asarray(chunk[name]) for chunk in chunks] for name in columns}
    return {name: np.concatenate(parts[name]) if chunks else np.empty(0) for name in columns}


def first_repeat(values: np.ndarray) -> int | None:
    ordered = np.sort(values)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    return int(repeats[0]) if len(repeats) else None
