"""The operations that an expression may use, each acting element by element. NaN is missing."""

from collections.abc import Callable
from functools import partial

import numpy as np

LARGEST_EXACT = 2.0**53
"""Beyond this, float64 no longer holds every integer."""


def as_float(values: np.ndarray) -> np.ndarray:
    return np.asarray(values, dtype=np.float64)


def _both_integer(a: np.ndarray, b: np.ndarray) -> bool:
    return a.dtype.kind in "iu" and b.dtype.kind in "iu"


def _compare(test: np.ufunc, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.dtype.kind in "OUT" or b.dtype.kind in "OUT":
        return np.asarray(test(a.astype(object), b.astype(object)))
    if _both_integer(a, b):
        return test(a, b)
    a, b = as_float(a), as_float(b)
    return np.where(np.isnan(a) | np.isnan(b), np.nan, test(a, b))


def remainder(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """C's remainder. It is exact for 64-bit ids, and missing once their last digits are lost."""
    if _both_integer(a, b):
        sizes = [np.where(x < 0, -x.astype(np.uint64), x.astype(np.uint64)) for x in (a, b)]
        return np.where(b == 0, np.nan, np.copysign(as_float(np.fmod(*sizes)), as_float(a)))
    a = as_float(a)
    return np.where(np.abs(a) < LARGEST_EXACT, np.fmod(a, as_float(b)), np.nan)


def _and(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """False wins over missing, so that `n > 0 && x[0] > 5` is false for an empty list."""
    return np.where((a == 0) | (b == 0), 0.0, np.where(np.isnan(a) | np.isnan(b), np.nan, 1.0))


def _not(a: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(a), np.nan, a == 0)


def _alternative(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    missing = np.isnan(a)
    return np.where(missing, b, a) if missing.any() or b.ndim else a


COMPARISONS: dict[str, np.ufunc] = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}

ON_STORED_VALUES: dict[str, Callable[..., np.ndarray]] = {
    **{name: partial(_compare, test) for name, test in COMPARISONS.items()},
    "mod": remainder,
}
"""These see text as text and integers as integers."""

FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "isnan": np.isnan,
    "atan2": np.arctan2,
    "hypot": np.hypot,
    "pow": np.power,
    "min": np.minimum,
    "max": np.maximum,
}
"""What users may call by name."""

ON_FLOATS: dict[str, Callable[..., np.ndarray]] = {
    **FUNCTIONS,
    "isnan": lambda a: as_float(np.isnan(a)),
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "neg": np.negative,
    "and": _and,
    "or": lambda a, b: _not(_and(_not(a), _not(b))),
    "not": _not,
    "where": lambda test, a, b: np.where(np.isnan(test), np.nan, np.where(test != 0, a, b)),
    "alt": _alternative,
    "within": lambda place, size: np.where((place >= 0) & (place < size), np.trunc(place), np.nan),
    "logistic": lambda a: 1 / (1 + np.exp(-a)),
}
"""These take float64 and give float64."""
