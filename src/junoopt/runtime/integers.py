"""Operations that are exact on 64 bits, for flags and ids, whose last digits float64 would lose."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .operations import COMPARISONS, LARGEST_EXACT, as_float, remainder


class Exact(NamedTuple):
    """Numbers, which keep every digit where they are integers from -2^63 to 2^64 - 1."""

    value: np.ndarray
    """The nearest float64. NaN is missing."""
    bits: np.ndarray
    """The integer part, as uint64 in two's complement."""
    whole: np.ndarray
    """Whether `bits` is the whole number."""

    @property
    def has_bits(self) -> np.ndarray:
        return self.whole | (np.abs(self.value) < LARGEST_EXACT)


def as_exact(values: Any) -> Exact:
    values = np.asarray(values)
    value = as_float(values)
    if values.dtype.kind in "biu":
        return Exact(value, values.astype(np.uint64), np.asarray(True))
    part = np.where(np.abs(value) < LARGEST_EXACT, value, 0).astype(np.int64)
    return Exact(value, part.astype(np.uint64), part == value)


MISSING = as_exact(np.nan)


def select(test: np.ndarray, a: Exact, b: Exact) -> Exact:
    if not test.ndim:
        return a if test else b
    return Exact(*(np.where(test, *pair) for pair in zip(a, b, strict=True)))


def _from_bits(bits: np.ndarray, is_signed: Any) -> Exact:
    value = np.where(is_signed, as_float(bits.astype(np.int64)), as_float(bits))
    return Exact(value, bits, np.asarray(True))


def _bitwise(operation: np.ufunc, a: Exact, b: Exact) -> Exact:
    """As in ROOT, fractions are dropped and the result is unsigned."""
    return select(a.has_bits & b.has_bits, as_exact(operation(a.bits, b.bits)), MISSING)


def _shift(operation: np.ufunc, a: Exact, b: Exact) -> Exact:
    return select(b.bits < 64, _bitwise(operation, a, b), MISSING)


def _arithmetic(operation: np.ufunc, a: Exact, b: Exact) -> Exact:
    # The bits wrap round; the rounded result tells the sign, and whether 64 bits were enough.
    rounded = operation(a.value, b.value)
    result = _from_bits(operation(a.bits, b.bits), rounded < 2.0**62)
    fits = a.whole & b.whole & (np.abs(result.value - rounded) < 2.0**62)
    return select(fits, result, as_exact(rounded))


def _integer_remainder(a: Exact, b: Exact) -> Exact:
    """ROOT's %, which drops the fractions first."""
    size = np.fmod(*(np.where(x.value < 0, np.negative(x.bits), x.bits) for x in (a, b)))
    result = _from_bits(np.where(a.value < 0, np.negative(size), size), a.value < 0)
    return select(a.has_bits & b.has_bits & (b.bits != 0), result, MISSING)


def _remainder(a: Exact, b: Exact) -> Exact:
    of_floats = as_exact(remainder(a.value, b.value))
    return select(a.whole & b.whole, _integer_remainder(a, b), of_floats)


def _compare(test: np.ufunc, a: Exact, b: Exact) -> np.ndarray:
    is_tie = (a.value == b.value) & a.whole & b.whole
    result = np.where(is_tie, test(a.bits, b.bits), test(a.value, b.value))
    return np.where(np.isnan(a.value) | np.isnan(b.value), np.nan, result)


ON_BITS: dict[str, Callable[..., Exact]] = {
    "bit_and": partial(_bitwise, np.bitwise_and),
    "bit_or": partial(_bitwise, np.bitwise_or),
    "shift_left": partial(_shift, np.left_shift),
    "shift_right": partial(_shift, np.right_shift),
    "bit_not": lambda a: select(a.has_bits, _from_bits(~a.bits, True), MISSING),
}

ON_EXACT: dict[str, Callable[..., Exact]] = {
    **ON_BITS,
    "add": partial(_arithmetic, np.add),
    "sub": partial(_arithmetic, np.subtract),
    "mul": partial(_arithmetic, np.multiply),
    "neg": partial(_arithmetic, np.subtract, as_exact(0)),
    "rem": _integer_remainder,
    "mod": _remainder,
    "alt": lambda a, b: select(np.isnan(a.value), b, a),
    "where": lambda test, a, b: select(
        np.isnan(test.value), MISSING, select(test.value != 0, a, b)
    ),
}
"""Every operation that can keep the digits. Only keys and `is_exact` nodes have them do so."""

EXACT_COMPARISONS = {name: partial(_compare, test) for name, test in COMPARISONS.items()}
