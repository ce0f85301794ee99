"""Syntax trees, evaluated over arrays."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from .integers import EXACT_COMPARISONS, MISSING, ON_BITS, ON_EXACT, Exact, as_exact, select
from .operations import ON_FLOATS, ON_STORED_VALUES, as_float

Node = list[Any]
"""["column", name], ["number", value], ["text", value], or [operation, *operands].

A model's outputs may hold ["score"], which `parts` turns into a column before they are evaluated.
Inside a reduction, ["iteration"] is the element's place. A second operand of "largest" or
"smallest" is the number to give where there is no element, in place of a missing value.
"""

LEAVES = ("column", "number", "text", "score", "iteration")
REDUCTIONS = ("sum", "length", "largest", "smallest")


class Jagged(NamedTuple):
    """A list of numbers for each row: row i is values[offsets[i] : offsets[i + 1]]."""

    values: np.ndarray
    offsets: np.ndarray


Column = np.ndarray | Jagged


def evaluate(node: Node, columns: Mapping[str, Column], rows: int) -> np.ndarray:
    """One float64 for each row; NaN is missing."""
    return np.array(Formula(node)(columns, rows), dtype=np.float64)


def evaluate_key(
    node: Node, columns: Mapping[str, Column], rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each row an exact int64, and whether it is known: not missing, fractional or rounded.

    Values from 2^63 up come back as negative numbers with the same bits.
    """
    with np.errstate(all="ignore"):
        _, bits, whole = Formula(node, exact=True)._run(_Scope(columns, rows))
    return np.broadcast_to(bits, rows).astype(np.int64), np.broadcast_to(whole, rows).copy()


def evaluate_input(node: Node, columns: Mapping[str, Column], rows: int) -> np.ndarray:
    return as_input(Formula(node)(columns, rows))


def as_input(values: np.ndarray) -> np.ndarray:
    """The values as trees see them, in training and after: float32, with infinity missing."""
    if values.dtype != np.float32:
        with np.errstate(over="ignore"):
            values = as_float(values).astype(np.float32)
    infinite = np.isinf(values)
    return np.where(infinite, np.float32("nan"), values) if infinite.any() else values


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


def is_exact(node: Node) -> bool:
    """Whether the node is a bit operation, a %, or arithmetic on one. These keep all 64 bits."""
    if node[0] in ("add", "sub", "mul", "neg", "mod"):
        return any(map(is_exact, node[1:]))
    return node[0] in ON_BITS or node[0] == "rem"


def matching_names(name: str, known: Iterable[str]) -> list[str]:
    """The name itself if it is known, else those that differ from it only in letter case."""
    alike = [other for other in known if other.lower() == name.lower()]
    return [other for other in alike if other == name] or alike


class Formula:
    """A tree as a list of steps, to run on many blocks. What the tree repeats is computed once."""

    def __init__(self, node: Node, exact: bool = False) -> None:
        self._slots: dict[tuple[str, tuple[int, ...]], int] = {}
        self._constants: list[Any] = [None]
        """For each slot, its value if no column bears on it."""
        self._steps: list[tuple[int, Callable[..., Any], tuple[int, ...], list[int]]] = []
        """The slot that each fills, how, from which slots, and those that it is the last to use."""
        with np.errstate(all="ignore"):
            self._result = self._add_exact(node) if exact else self._add(node)
        last_users = {slot: done for _, _, slots, done in self._steps for slot in slots}
        for slot, done in last_users.items():
            done.append(slot)

    def __call__(self, columns: Mapping[str, Column], rows: int) -> np.ndarray:
        """One value for each row. A bare column comes back as it is stored, not as a copy."""
        with np.errstate(all="ignore"):
            return self.values(columns, rows)

    def values(self, columns: Mapping[str, Column], rows: int) -> np.ndarray:
        """The same, for a caller that has silenced NumPy's warnings."""
        values = self._run(_Scope(columns, rows))
        return values if values.ndim else np.full(rows, values)

    def _run(self, scope: "_Scope") -> Any:
        values = self._constants.copy()
        values[0], value = scope, values.__getitem__
        for own, function, slots, done in self._steps:
            values[own] = function(*map(value, slots))
            for slot in done:
                values[slot] = None
        return values[self._result]

    def _add(self, node: Node) -> int:
        """The slot that will hold the node's value. Slot 0 holds the scope."""
        operation, *operands = node
        if operation in ("number", "text"):
            return self._step(repr(operands[0]), _literal(operands[0]).view)
        if operation == "iteration":
            return self._step(operation, lambda scope: scope.element_place, 0)
        if operation == "column":
            return self._step(repr(node), lambda scope: scope.column(operands[0]), 0)
        if operation == "index":
            name, place = operands[0][1], self._add(operands[1])
            return self._step(repr(node), lambda scope, at: scope.pick(name, at), 0, place)
        if operation in REDUCTIONS:
            element = Formula(operands[0])._run
            return self._step(repr(node), lambda scope: scope.reduce(node, element), 0)
        if is_exact(node):
            return self._step("value", lambda exact: exact.value, self._add_exact(node))
        if operation in EXACT_COMPARISONS and any(map(is_exact, operands)):
            sides = map(self._add_exact, operands)
            return self._step(operation, EXACT_COMPARISONS[operation], *sides)
        slots = list(map(self._add, operands))
        if operation in ON_STORED_VALUES:
            return self._step(operation, ON_STORED_VALUES[operation], *slots)
        slots = [
            slot if operand[0] in ON_FLOATS else self._step("float", as_float, slot)
            for operand, slot in zip(operands, slots, strict=True)
        ]
        return self._step(operation, ON_FLOATS[operation], *slots)

    def _add_exact(self, node: Node) -> int:
        """The slot that will hold the node's value as an `Exact`."""
        operation, *operands = node
        if operation == "index":
            name, place = operands[0][1], self._add(operands[1])
            return self._step(f"exact {node}", lambda scope, at: scope.exact(name, at), 0, place)
        if operation in ON_EXACT:
            return self._step(operation, ON_EXACT[operation], *map(self._add_exact, operands))
        return self._step("exact", as_exact, self._add(node))

    def _step(self, name: str, function: Callable[..., Any], *slots: int) -> int:
        if (name, slots) not in self._slots:
            self._slots[name, slots] = own = len(self._constants)
            operands = [self._constants[slot] for slot in slots]
            is_constant = all(each is not None for each in operands)
            self._constants.append(function(*operands) if is_constant else None)
            if not is_constant:
                self._steps.append((own, function, slots, []))
        return self._slots[name, slots]


class _Scope(NamedTuple):
    """Where a node is evaluated: once a row or, inside a reduction, once an element."""

    columns: Mapping[str, Column]
    rows: int
    element_row: np.ndarray | None = None
    element_place: np.ndarray | None = None

    def column(self, name: str) -> np.ndarray:
        column = self.columns[name]
        if isinstance(column, Jagged):
            return column.values[column.offsets[self.element_row] + self.element_place]
        return self._spread(np.asarray(column))

    def pick(self, name: str, place: np.ndarray) -> np.ndarray:
        picked, present = self._elements(name, place)
        return np.where(present, as_float(picked), np.nan)

    def exact(self, name: str, place: np.ndarray) -> Exact:
        picked, present = self._elements(name, place)
        return select(present, as_exact(picked), MISSING)

    def _elements(self, name: str, place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each list's element at that place, as it is stored, and whether there is one."""
        values, offsets = self.columns[name]
        starts, lengths = self._spread(offsets[:-1]), self._spread(np.diff(offsets))
        place = np.broadcast_to(as_float(place), starts.shape)
        present = (place >= 0) & (place < lengths)
        picked = np.zeros(starts.shape, values.dtype)
        picked[present] = values[starts[present] + place[present].astype(np.int64)]
        return picked, present

    def reduce(self, node: Node, element: Callable[["_Scope"], np.ndarray]) -> np.ndarray:
        # As in ROOT, lists of unequal length are followed as far as the shortest.
        lists = lists_of(node[1], lambda name: isinstance(self.columns[name], Jagged))
        lengths = np.minimum.reduce([np.diff(self.columns[name][1]) for name in lists])
        lengths = lengths.astype(np.int64)
        if node[0] == "length":
            return self._spread(lengths)
        starts = np.cumsum(lengths) - lengths
        row = np.repeat(np.arange(self.rows), lengths)
        inner = self._replace(element_row=row, element_place=np.arange(len(row)) - starts[row])
        combine = {"sum": np.add, "largest": np.maximum, "smallest": np.minimum}[node[0]]
        reduced = np.full(self.rows, 0.0 if node[0] == "sum" else np.nan)
        reduced[lengths > 0] = combine.reduceat(as_float(element(inner)), starts[lengths > 0])
        if len(node) > 2:  # MaxIf$ makes the elements that it skips -inf, and MinIf$ inf
            skipped = -np.inf if node[0] == "largest" else np.inf
            reduced[(lengths == 0) | (reduced == skipped)] = node[2][1]
        return self._spread(reduced)

    def _spread(self, by_row: np.ndarray) -> np.ndarray:
        return by_row if self.element_row is None else by_row[self.element_row]


def _literal(value: float | str) -> np.ndarray:
    """A whole number is an integer however it was typed, so that ids compare exactly."""
    if isinstance(value, str):
        return np.asarray(value)
    whole = -(2**63) <= value < 2**64 and value == int(value)
    return np.asarray(int(value) if whole else float(value))
