"""The fit of σ/E = √(a²/E + b² + c²/E²), and JUNO's effective resolution ã."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

FEWEST_POINTS = 4
EFFECTIVE = np.array([1, 1.6**2, 1.6**-2])
"""ã² is this combination of a², b² and c²."""


@dataclass(frozen=True)
class ResolutionCurve:
    a: float
    b: float
    c: float
    a_tilde: float
    a_error: float
    b_error: float
    c_error: float
    a_tilde_error: float
    abc_chi2: float
    abc_ndf: int

    def at(self, energy: np.ndarray) -> np.ndarray:
        return resolution_at(energy, self.a, self.b, self.c)


def resolution_at(energy: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
    return np.sqrt(a**2 / energy + b**2 + (c / energy) ** 2)


def fit_resolution(
    energy: np.ndarray, resolution: np.ndarray, error: np.ndarray
) -> ResolutionCurve | None:
    """Least squares, weighted by the errors. NaN points are skipped; None if too few are left."""
    is_known = np.isfinite(resolution)
    if is_known.sum() < FEWEST_POINTS:
        return None
    energy, resolution, error = energy[is_known], resolution[is_known], error[is_known]
    terms = energy[:, None] ** np.array([-1.0, 0.0, -2.0])
    # Gauss-Newton in a², b² and c², whose covariance stays finite when one of them is zero.
    curve = resolution
    for _ in range(50):
        slopes = terms / (2 * curve * error)[:, None]
        squares = _non_negative_fit(slopes, np.maximum(resolution - curve / 2, 0) / error)
        curve, previous = np.sqrt(terms @ squares), curve
        if np.abs(curve / previous - 1).max() < 1e-5:
            break
    combined, norms = np.vstack([np.eye(3), EFFECTIVE]), np.linalg.norm(slopes, axis=0)
    values = np.sqrt(combined @ squares)
    of_squares = np.linalg.norm((combined / norms) @ np.linalg.pinv(slopes / norms), axis=1)
    # Near zero, a term can be no more uncertain than the root of its square's error.
    errors = (of_squares / np.maximum(2 * values, np.sqrt(of_squares))).tolist()
    chi2 = float((((resolution - curve) / error) ** 2).sum())
    found: list[Any] = [*values.tolist(), *errors, chi2, len(energy) - 3]
    return ResolutionCurve(*found)


def _non_negative_fit(columns: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Three unknowns have few enough subsets to try, which spares a trial importing SciPy."""
    norms = np.linalg.norm(columns, axis=0)
    columns = columns / norms
    allowed = []
    for free in (list(subset) for size in (3, 2, 1) for subset in combinations(range(3), size)):
        found = np.zeros(3)
        found[free] = np.linalg.lstsq(columns[:, free], wanted)[0]
        if found.min() >= 0:
            allowed.append(found)
            if len(free) == 3:
                break
    return min(allowed, key=lambda found: np.sum((columns @ found - wanted) ** 2)) / norms
