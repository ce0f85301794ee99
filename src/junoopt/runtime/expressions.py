"""Syntax trees, evaluated over arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .operations import ON_FLOATS, ON_STORED_VALUES, as_float

Node = list[Any]
"""["column", name], ["number", value], ["text", value], ["score"], or [operation, *operands]."""

LEAVES = ("column", "number", "text", "score")
REDUCTIONS = ("sum", "length", "largest", "smallest")


class Jagged(NamedTuple):
    """A list of numbers for each row: row i is values[offsets[i] : offsets[i + 1]]."""

    values: np.ndarray
    offsets: np.ndarray


Column = np.ndarray | Jagged


def evaluate(
    node: Node, columns: Mapping[str, Column], rows: int, score: np.ndarray | None = None
) -> np.ndarray:
    """One float64 for each row; NaN is missing. `score` is the value of ["score"]."""
    with np.errstate(all="ignore"):
        values = np.array(_Scope(columns, rows, score).value(node), dtype=np.float64)
    return values if values.ndim else np.full(rows, values)


def evaluate_input(node: Node, columns: Mapping[str, Column], rows: int) -> np.ndarray:
    """The values as trees see them, in training and after: float32, with infinity missing."""
    with np.errstate(all="ignore"):
        values = _Scope(columns, rows).value(node)
        if values.dtype != np.float32:
            values = as_float(values).astype(np.float32)
    infinite = np.isinf(values)
    if infinite.any():
        values = np.where(infinite, np.float32("nan"), values)
    return values if values.ndim else np.full(rows, values)


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, from left to right."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if node[0] not in LEAVES:
            waiting.extend(reversed(node[1:]))


def columns_of(*nodes: Node) -> list[str]:
    """The columns that these nodes read, in order of first use."""
    names = (part[1] for node in nodes for part in walk(node) if part[0] == "column")
    return list(dict.fromkeys(names))


def lists_of(node: Node, is_jagged: Callable[[str], bool]) -> list[str]:
    """The jagged columns whose elements a reduction of this node runs over."""
    if node[0] == "column" and is_jagged(node[1]):
        return [node[1]]
    if node[0] in LEAVES or node[0] in REDUCTIONS:
        return []
    operands = node[2:] if node[0] == "index" else node[1:]
    return [name for operand in operands for name in lists_of(operand, is_jagged)]


def matching_names(name: str, known: Iterable[str]) -> list[str]:
    """The name itself if it is known, else those that differ from it only in letter case."""
    alike = [other for other in known if other.lower() == name.lower()]
    return [other for other in alike if other == name] or alike


class _Scope(NamedTuple):
    """Where a node is evaluated: once a row or, inside a reduction, once an element."""

    columns: Mapping[str, Column]
    rows: int
    score: np.ndarray | None = None
    element_row: np.ndarray | None = None
    element_place: np.ndarray | None = None

    def value(self, node: Node) -> np.ndarray:
        operation, *operands = node
        if operation in ("number", "text"):
            return _literal(operands[0])
        if operation == "score":
            return as_float(np.asarray(self.score))
        if operation == "column":
            column = self.columns[operands[0]]
            if isinstance(column, Jagged):
                return column.values[column.offsets[self.element_row] + self.element_place]
            return self._spread(np.asarray(column))
        if operation == "index":
            return self._pick(operands[0][1], as_float(self.value(operands[1])))
        if operation in REDUCTIONS:
            return self._spread(self._reduce(operation, operands[0]))
        values = list(map(self.value, operands))
        if operation in ON_STORED_VALUES:
            return as_float(ON_STORED_VALUES[operation](*values))
        return as_float(ON_FLOATS[operation](*map(as_float, values)))

    def _spread(self, by_row: np.ndarray) -> np.ndarray:
        return by_row if self.element_row is None else by_row[self.element_row]

    def _pick(self, name: str, place: np.ndarray) -> np.ndarray:
        values, offsets = self.columns[name]
        starts, lengths = self._spread(offsets[:-1]), self._spread(np.diff(offsets))
        place = np.broadcast_to(place, starts.shape)
        present = (place >= 0) & (place < lengths)
        picked = np.full(starts.shape, np.nan)
        picked[present] = values[starts[present] + place[present].astype(np.int64)]
        return picked

    def _reduce(self, operation: str, node: Node) -> np.ndarray:
        # As in ROOT, lists of unequal length are followed as far as the shortest.
        lists = lists_of(node, lambda name: isinstance(self.columns[name], Jagged))
        lengths = np.minimum.reduce([np.diff(self.columns[name][1]) for name in lists])
        if operation == "length":
            return lengths
        starts = np.cumsum(lengths) - lengths
        row = np.repeat(np.arange(self.rows), lengths)
        inner = self._replace(element_row=row, element_place=np.arange(len(row)) - starts[row])
        combine = {"sum": np.add, "largest": np.maximum, "smallest": np.minimum}[operation]
        reduced = np.full(self.rows, 0.0 if operation == "sum" else np.nan)
        reduced[lengths > 0] = combine.reduceat(as_float(inner.value(node)), starts[lengths > 0])
        return reduced


def _literal(value: float | str) -> np.ndarray:
    """A whole number is an integer however it was typed, so that ids compare exactly."""
    if isinstance(value, str):
        return np.asarray(value)
    whole = -(2**63) <= value < 2**64 and value == int(value)
    return np.asarray(int(value) if whole else float(value))
