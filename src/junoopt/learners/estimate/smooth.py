"""A sum of ramps and products of two ramps, chosen by forward selection.

This is a small form of Friedman's MARS (Ann. Statist. 19, 1). Every ramp is flat beyond the
training events, so the sum is bounded for any input.
"""

from collections.abc import Mapping
from math import prod
from typing import NamedTuple

import numpy as np

from junoopt.runtime.expressions import Node

KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
MOST_TERMS = 64
LEADING_RAMPS = 8
"""Products pair one of the first ramps chosen with any other."""
LEAST_GAIN = 4
"""The fall in χ² that admits a term. It is low, as `shortened` has the last word."""
MOST_AT_ONCE = 600
BLOCK_ROWS = 8192

Columns = Mapping[str, np.ndarray]


class Ramp(NamedTuple):
    """A variable clipped to a range, less `zero`, over the range's length; 0 where missing."""

    variable: str
    low: float
    high: float
    zero: float

    def values(self, columns: Columns) -> np.ndarray:
        clipped = np.minimum(np.maximum(columns[self.variable], self.low), self.high)
        clipped[np.isnan(clipped)] = self.zero
        return (clipped - self.zero) / (self.high - self.low)

    def unscaled_node(self, variable: Node) -> Node:
        clipped = ["min", ["max", variable, ["number", self.low]], ["number", self.high]]
        return ["sub", clipped, ["number", self.zero]]


Term = tuple[Ramp, ...]


class Sum(NamedTuple):
    terms: list[Term]
    constant: float
    coefficients: np.ndarray

    def values(self, columns: Columns) -> np.ndarray:
        total = np.full(len(next(iter(columns.values()))), self.constant)
        for term, coefficient in zip(self.terms, self.coefficients.tolist(), strict=True):
            total += prod((ramp.values(columns) for ramp in term), start=coefficient)
        return total

    def node(self, variables: Mapping[str, Node]) -> Node:
        parts: list[Node] = [["number", self.constant]]
        for term, coefficient in zip(self.terms, self.coefficients.tolist(), strict=True):
            part: Node = ["number", coefficient / prod(ramp.high - ramp.low for ramp in term)]
            for ramp in term:
                part = ["mul", part, ramp.unscaled_node(variables[ramp.variable])]
            parts.append(["alt", part, ["number", 0]])
        while len(parts) > 1:  # added in pairs, which keeps the tree shallow
            parts = [*parts[2:], ["add", *parts[:2]]]
        return parts[0]


def ramps_of(variable: str, values: np.ndarray) -> list[Ramp]:
    """One across the whole range, then one from each knot outwards; all are 0 at the median."""
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return []
    end = min(max(0.001, 3 / len(ordered)), KNOTS[0])
    places = (np.array([end, 0.5, 1 - end, *KNOTS]) * (len(ordered) - 1)).round().astype(int)
    low, median, high, *knots = ordered[places].tolist()
    if not 1e-30 < high - low < 1e30:
        return []
    return [Ramp(variable, low, high, median)] + [
        Ramp(variable, low, knot, knot) if knot < median else Ramp(variable, knot, high, knot)
        for knot in dict.fromkeys(knots)
        if low < knot < high
    ]


def products(chosen: list[Term], partner: list[Ramp]) -> list[Term]:
    """Products among the ramps in use, and of each with the partners."""
    used = list(dict.fromkeys(ramp for term in chosen for ramp in term))
    pairs = [(one, other) for i, one in enumerate(used[:LEADING_RAMPS]) for other in used[i:]]
    return [*pairs, *((ramp, other) for ramp in used for other in partner)]


def select(
    candidates: list[Term], columns: Columns, wanted: np.ndarray, weight: np.ndarray
) -> dict[Term, float]:
    """The terms that best explain `wanted`, each with its fall in weighted mean square."""
    candidates = list(dict.fromkeys(candidates))
    events = weight.sum() ** 2 / (weight**2).sum()
    chosen: dict[Term, float] = {}
    for start in range(0, len(candidates), MOST_AT_ONCE):
        terms = [*chosen, *candidates[start : start + MOST_AT_ONCE]]
        gains = _forward(_covariance(terms, columns, wanted, weight)[1], events)
        chosen = {terms[place]: gain for place, gain in gains.items()}
    return chosen


def solve(terms: list[Term], columns: Columns, wanted: np.ndarray, weight: np.ndarray) -> list[Sum]:
    """Weighted least-squares fits of no term, of the first, of the first two, and so on."""
    means, covariance = _covariance(terms, columns, wanted, weight, np.float64)
    steadied = covariance + 1e-10 * np.eye(len(covariance))
    sums = []
    for size in range(len(terms) + 1):
        coefficients = np.linalg.solve(steadied[:size, :size], steadied[:size, -1])
        constant = float(means[-1] - coefficients @ means[:size])
        sums.append(Sum(terms[:size], constant, coefficients))
    return sums


def shortened(sums: list[Sum], columns: Columns, wanted: np.ndarray, weight: np.ndarray) -> Sum:
    """The shortest sum within one standard error of the best, on events that were not fitted."""
    terms = sums[-1].terms
    coefficients = np.zeros((len(sums), len(terms) + 1))
    for row, each in zip(coefficients, sums, strict=True):
        row[: len(each.terms)], row[-1] = each.coefficients, each.constant
    fitted = coefficients @ _table(terms, columns, len(terms) + 1, np.float64)
    losses = weight * (fitted - wanted) ** 2
    excess = losses - losses[losses.sum(axis=1).argmin()]
    return sums[np.argmax(excess.mean(axis=1) <= excess.std(axis=1) / len(wanted) ** 0.5)]


def _table(terms: list[Term], columns: Columns, rows: int, precision: type) -> np.ndarray:
    """A row of values for each term, then rows of ones."""
    ramps = {ramp: ramp.values(columns) for ramp in {ramp for term in terms for ramp in term}}
    table: np.ndarray = np.ones((rows, len(next(iter(columns.values())))), precision)
    for row, term in zip(table, terms, strict=False):
        for ramp in term:
            row *= ramps[ramp]
    return table


def _covariance(
    terms: list[Term],
    columns: Columns,
    wanted: np.ndarray,
    weight: np.ndarray,
    precision: type = np.float32,
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted means and covariance of the terms and, last, of `wanted`."""
    root = np.sqrt(weight / weight.sum())
    moments = np.zeros((len(terms) + 2,) * 2)
    for start in range(0, len(wanted), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        some = {name: column[rows] for name, column in columns.items()}
        block = _table(terms, some, len(terms) + 2, precision)
        block[-2] = wanted[rows]
        block *= root[rows].astype(precision)
        moments += block @ block.T
    means = moments[-1, :-1]
    return means, moments[:-1, :-1] - np.outer(means, means)


def _forward(covariance: np.ndarray, events: float) -> dict[int, float]:
    """A Cholesky factorisation that pivots on whichever term explains most of the last column."""
    variance = np.diag(covariance)
    left, shared = variance.copy(), covariance[-1].copy()
    factor = np.zeros((MOST_TERMS, len(covariance)))
    gains: dict[int, float] = {}
    for step in range(min(MOST_TERMS, int(events) // 10)):
        # What little is left of a nearly repeated term is rounding error.
        gain = (shared**2 / np.where(left > 1e-4 * variance + 1e-6, left, np.inf))[:-1]
        best = int(gain.argmax())
        if gain[best] <= max(LEAST_GAIN * left[-1] / events, 1e-5 * variance[-1], 1e-14):
            break
        factor[step] = (covariance[best] - factor[:step, best] @ factor[:step]) / left[best] ** 0.5
        left -= factor[step] ** 2
        shared -= factor[step] * factor[step, -1]
        gains[best] = float(gain[best])
    return gains
