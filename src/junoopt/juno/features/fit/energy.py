"""From the fitted light to MeV: a yield at each radius, and one curve of non-linearity."""

from dataclasses import replace

import numpy as np

from junoopt.juno.features.fit.response import Response, hat_weights

_FEWEST_EVENTS = 20
_DEGREE = 3


def with_energy_scale(response: Response, fits: np.ndarray, energies: np.ndarray) -> Response:
    """Light is fitted against true energy: the reverse would pull the range's ends inward."""
    is_known = (energies > 0) & np.isfinite(energies) & (fits["photons"] > 0)
    if is_known.sum() < _FEWEST_EVENTS:
        return response
    fits, logs = fits[is_known], np.log(energies[is_known])
    low, high, nodes = logs.min() - 0.01, logs.max() + 0.01, len(response.radii)

    def powers(logs: np.ndarray) -> np.ndarray:
        return (np.clip(logs, low, high)[:, None] - high) ** np.arange(1, _DEGREE + 1)

    at_radius = hat_weights(response.radii, np.linalg.norm(fits["vertex"], axis=1))
    terms, wanted = np.hstack([at_radius, powers(logs)]), np.log(fits["photons"]) - logs
    # Where events leave it open, the yield is flat and the light in proportion to the energy.
    units = np.eye(nodes + _DEGREE)
    priors = np.vstack([np.diff(units[:nodes], axis=0), 0.1 * units[nodes:]])
    weights = np.sqrt(fits["photons"] / fits["photons"].mean())
    is_usual = np.ones(len(logs), bool)
    for _ in range(3):
        used = weights * is_usual
        rows = np.vstack([terms * used[:, None], priors])
        found = np.linalg.lstsq(rows, np.append(wanted * used, np.zeros(len(priors))))[0]
        misses = abs(terms @ found - wanted) * weights
        is_usual = misses <= 6 * np.median(misses)
    grid = np.concatenate([[low - 20], np.linspace(low, high, 100), [high + 20]])
    light = np.maximum.accumulate(grid + powers(grid) @ found[nodes:])
    return replace(response, light_yield=found[:nodes], non_linearity=np.array([grid, light]))


def energies_of(response: Response, fits: np.ndarray) -> np.ndarray:
    radii = np.linalg.norm(fits["vertex"], axis=1)
    light = np.log(fits["photons"]) - np.interp(radii, response.radii, response.light_yield)
    logs, expected = response.non_linearity
    return np.exp(np.interp(light, expected, logs))
