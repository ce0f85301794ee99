"""Syntax trees, evaluated over arrays."""

from typing import Any, NamedTuple

import numpy as np

Node = list[Any]
"""["column", name], ["number", value], ["text", value], or [operation, *operand nodes]."""


class Jagged(NamedTuple):
    """A list of numbers for each row: row i is values[offsets[i] : offsets[i + 1]]."""

    values: np.ndarray
    offsets: np.ndarray


Column = np.ndarray | Jagged
