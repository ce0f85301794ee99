"""Photons traced once from a ladder of radii, so that hits can be drawn without tracing.

The detector is a sphere, so a source's light is described by its radius alone: the share that
reaches the PMTs, and a list of equally likely paths, each an angle from the source and a time.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from junoopt.juno import constants as c
from junoopt.juno.kernels import helper, kernel
from junoopt.juno.simulation.directions import turned

PATH_BITS = 12
COSINE_STEP, TIME_STEP = 1 / 32767, 1 / 64
_TRACED = 1 << 14
_TIME_BANDS = 150
_MAX_SCATTERS = 24
_REEMISSION_RATE = c.REEMISSION_PROBABILITY / c.ABSORPTION_LENGTH
_LOSS_RATE = 1 / c.ABSORPTION_LENGTH - _REEMISSION_RATE
_SCATTER_RATE = 1 / c.RAYLEIGH_LENGTH + _REEMISSION_RATE


class LightTable(NamedTuple):
    radii: np.ndarray
    collected: np.ndarray
    """Light that reaches the PMTs from each radius, over that from the centre."""
    paths: np.ndarray
    """int32 [radius, path], in steps: the cosine of the angle from source to PMT in the high half,
    and the flight time in the low half. So a radius takes only 16 kB of the processor's cache."""


@cache
def light_table() -> LightTable:
    # Total reflection sets in as a square root, so the rungs close up there.
    onset = c.SCINTILLATOR_RADIUS * c.WATER_INDEX / c.SCINTILLATOR_INDEX
    outer = onset + (c.SCINTILLATOR_RADIUS - onset) * np.linspace(0, 1, 15) ** 2
    radii = np.concatenate([np.linspace(0, 15.75, 64), [onset - 0.1], outer])
    draws = _even_draws()
    collected, paths = np.empty(len(radii)), np.empty((len(radii), 1 << PATH_BITS), np.int32)
    photons = np.empty((_TRACED, 3))
    picks = (np.arange(1 << PATH_BITS) + 0.5) / (1 << PATH_BITS)
    tie_break = np.arange(_TRACED) * math.e % 1  # from the centre, direct light all comes at once
    for rung, radius in enumerate(radii):
        _trace(min(radius, c.SCINTILLATOR_RADIUS - 1e-6), draws, photons)
        # Picks are spread evenly over bands of time, and over the angles within each band.
        order = np.argsort(photons[:, 1] + 1e-6 * tie_break)
        weights = np.cumsum(photons[order, 2])
        bands = np.floor(_TIME_BANDS * weights / weights[-1])
        order = order[np.argsort(4 * bands + photons[order, 0])]
        weights = np.cumsum(photons[order, 2])
        picked = photons[order[np.searchsorted(weights, picks * weights[-1])], :2]
        cosine, time = np.rint(picked / (COSINE_STEP, TIME_STEP)).astype(np.int32).T
        paths[rung] = cosine << 16 | np.minimum(time, 65535)
        collected[rung] = weights[-1]
    return LightTable(radii, collected / collected[0], paths)


def _even_draws() -> np.ndarray:
    """One irrational step for each choice that a photon makes at each scatter.

    Photon n draws frac(n × step). Such numbers are more even than random ones, and every radius
    uses the same, so the tables are smooth in radius.
    """
    primes = [n for n in range(2, 700) if all(n % d for d in range(2, math.isqrt(n) + 1))]
    return np.sqrt(primes[: 4 * _MAX_SCATTERS]).reshape(_MAX_SCATTERS, 4) % 1


@helper
def _draw(photon: int, step: float) -> float:
    place = (photon + 0.5) * step
    return place - math.floor(place)


@kernel
def _trace(radius: float, draws: np.ndarray, photons: np.ndarray) -> None:
    """Fill in each photon's cosine, time and weight: the chance that it was not absorbed."""
    edge, ratio = c.SCINTILLATOR_RADIUS, c.SCINTILLATOR_INDEX / c.WATER_INDEX
    for photon in range(len(photons)):
        x, y, z, dy, dz = 0.0, 0.0, radius, 0.0, 2 * (photon + 0.5) / len(photons) - 1
        dx, flown, delay = math.sqrt(1 - dz * dz), 0.0, 0.0
        photons[photon, 0] = photons[photon, 1] = photons[photon, 2] = 0.0
        for scatter in range(_MAX_SCATTERS):
            free = -math.log(1 - _draw(photon, draws[scatter, 0])) / _SCATTER_RATE
            along = x * dx + y * dy + z * dz
            # A line's least distance from the centre fixes its angle at every bounce.
            miss2 = max(0.0, x * x + y * y + z * z - along * along)
            half_chord = math.sqrt(max(1e-6, edge * edge - miss2))
            to_edge = half_chord - along
            if to_edge < free and miss2 * ratio * ratio < edge * edge:
                x, y, z = x + to_edge * dx, y + to_edge * dy, z + to_edge * dz
                outward = math.sqrt(edge * edge - miss2 * ratio * ratio)
                bend = (outward - ratio * half_chord) / (edge * edge)
                water = math.sqrt(outward * outward + c.PMT_RADIUS**2 - edge * edge) - outward
                flown += to_edge
                photons[photon, 0] = (z + water * (ratio * dz + bend * z)) / c.PMT_RADIUS
                photons[photon, 1] = delay + flown / c.SCINTILLATOR_SPEED + water / c.WATER_SPEED
                photons[photon, 2] = math.exp(
                    -flown * _LOSS_RATE - water / c.WATER_ABSORPTION_LENGTH
                )
                break
            flown += free
            while to_edge < free:  # total reflection
                x, y, z = x + to_edge * dx, y + to_edge * dy, z + to_edge * dz
                turn = 2 * half_chord / (edge * edge)
                dx, dy, dz = dx - turn * x, dy - turn * y, dz - turn * z
                free, to_edge = free - to_edge, 2 * half_chord
            x, y, z = x + free * dx, y + free * dy, z + free * dz
            cosine = 2 * _draw(photon, draws[scatter, 1]) - 1
            if _draw(photon, draws[scatter, 2]) * _SCATTER_RATE < _REEMISSION_RATE:
                delay += c.REEMISSION_TIME
            else:  # Rayleigh's 1 + cos², by Cardano's formula
                root = (2 * cosine + math.sqrt(4 * cosine * cosine + 1)) ** (1 / 3)
                cosine = root - 1 / root
            dx, dy, dz = turned(dx, dy, dz, cosine, _draw(photon, draws[scatter, 3]))
