"""Whether rows, and whole files, are like those that a model was trained on."""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from junoopt.runtime.expressions import Column, Formula, as_input, columns_of
from junoopt.runtime.inputs import ModelInputs
from junoopt.trial.domain import (
    FEWEST_VALUES,
    PROBE_ROWS,
    Extent,
    distinct_sizes,
    size_quantiles,
)

FEWEST_ROWS = 10
"""Fewer say nothing of a column; each is still marked."""
OFTEN_MISSING = 0.25
"""An input missing as often as this in training may be missing throughout a skim."""
FAR = 90
"""A factor in size that a class or a skim seldom brings, with no change in breadth."""
SHARP_EDGE = 3
"""Of the 99th percentile to the median: 2 for a flat distribution, and 3.8 for a Gaussian."""


class Survey:
    """Marks rows, and keeps an even sample of them by which to judge their columns."""

    def __init__(self, model: ModelInputs, defaulted: Collection[str] = ()) -> None:
        self._defaulted = set(defaulted)
        self._nodes = {name: model.expressions[name] for name in model.domain or {}}
        self._extents = {name: Extent(**extent) for name, extent in (model.domain or {}).items()}
        self._formulas = [Formula(node) for node in self._nodes.values()]
        self._sample = np.empty((len(self._nodes), 0), np.float32)
        self._every = 1

    def in_domain(self, columns: Mapping[str, Column], rows: int) -> np.ndarray:
        """False for a row with an input far outside, or missing though it never was in training."""
        outside, sample = np.zeros(rows, bool), []
        for extent, formula in zip(self._extents.values(), self._formulas, strict=True):
            values = as_input(formula(columns, rows))
            outside |= _far_outside(values, extent)
            if not extent.missing:
                outside |= np.isnan(values)
            sample.append(values[:: self._every])
        if sample:
            self._sample = np.hstack([self._sample, sample])
        while self._sample.shape[1] > 2 * PROBE_ROWS:
            self._sample, self._every = self._sample[:, ::2], 2 * self._every
        return ~outside

    def complaints(self, has_own_units: bool) -> Iterator[str]:
        """What is wrong with whole columns. Features that junoopt computed have its own units."""
        for label, extent, values in self._inputs():
            if cause := _cause(values, extent, has_own_units):
                yield f"{label} {cause}"

    def notes(self) -> Iterator[str]:
        """What a skim may bring about, but so may a broken column."""
        for label, extent, values in self._inputs():
            if (missing := np.isnan(values).mean()) > extent.missing + 0.5:
                usual = f"against {extent.missing:.0%} in training"
                yield f"{label} is missing in {missing:.0%} of rows, {usual}"

    def _inputs(self) -> Iterator[tuple[str, Extent, np.ndarray]]:
        for (name, extent), values in zip(self._extents.items(), self._sample, strict=True):
            columns = columns_of(self._nodes[name])
            if len(values) >= FEWEST_ROWS and self._defaulted.isdisjoint(columns):
                source = f" (from {', '.join(columns)})" * (columns != [name])
                yield f"'{name}'{source}", extent, values


def _far_outside(values: np.ndarray, extent: Extent) -> np.ndarray:
    if extent.low is None or extent.high is None:
        return ~np.isnan(values)
    with np.errstate(over="ignore"):
        return (values < extent.low) | (values > extent.high)


def _cause(values: np.ndarray, extent: Extent, has_own_units: bool) -> str | None:
    values = values[~np.isnan(values)]
    if not len(values) and extent.missing < OFTEN_MISSING:
        return f"is missing in every row, but was in {extent.missing:.0%} of the training rows"
    if len(values) < FEWEST_ROWS or extent.smallest is None or extent.largest is None:
        return None
    outside = _far_outside(values, extent)
    may_be_rescaled = extent.sizes and not has_own_units
    if outside.mean() > 0.5 or (may_be_rescaled and _are_many_outside(values, outside)):
        return (
            f"is far outside its training range of {extent.smallest:.4g} to {extent.largest:.4g} "
            f"in {outside.mean():.0%} of the rows, as if in other units"
        )
    if may_be_rescaled and (factor := _factor(values, extent, outside.mean())):
        return f"has {factor:.2g} times its usual size in training, as if in other units"
    sizes = np.abs(values[values != 0])
    if not has_own_units and len(sizes) >= FEWEST_ROWS:  # for counts and flags
        usual = extent.least_size / 8, 8 * max(-extent.smallest, extent.largest)
        if usual[0] and not usual[0] < np.median(sizes) < usual[1]:
            return "has sizes that it never had in training, as if in other units"
    return None


def _are_many_outside(values: np.ndarray, outside: np.ndarray) -> bool:
    """The commonest value is left out: a zero or a sentinel is the same in any units."""
    distinct, counts = np.unique(values, return_counts=True)
    others = outside[values != distinct[counts.argmax()]]
    return others.sum() >= FEWEST_ROWS and others.mean() > 1 / 3


def _factor(values: np.ndarray, extent: Extent, share_outside: float) -> float | None:
    """How much larger these values are, if they look rescaled and not merely selected.

    A range cannot show this where it reaches zero or spans many decades. A skim or a line also has
    another size, but is narrower than the whole.
    """
    sizes = distinct_sizes(values)
    if len(sizes) < 2 * FEWEST_ROWS:
        return None
    found, usual = np.array(size_quantiles(sizes)), np.array(extent.sizes)
    ratios = found[1] / np.array([usual[1], *extent.class_sizes])
    is_broad = math.log(found[2] / found[0]) > math.log(usual[2] / usual[0]) / 2
    if ratios.min() > FAR:
        # The upper part of a power law is as broad as the whole, but stays within its range.
        return ratios[0] if is_broad and share_outside > 0.02 else None
    if (sizes == sizes.round()).all():  # no division leaves whole numbers
        return None
    if found[3] < SHARP_EDGE * found[1]:  # as a cut leaves of any flat distribution
        return ratios[0] if ratios.max() < 1 / 500 and is_broad else None
    shape = (found / found[1]) / (usual / usual[1])
    is_same_shape = len(sizes) >= FEWEST_VALUES and bool((np.abs(np.log(shape)) < 0.25).all())
    is_far_smaller = ratios.max() < 1 / FAR and is_broad and found[1] < usual[0]
    return ratios[0] if is_far_smaller or (ratios.max() < 1 / 8 and is_same_shape) else None
