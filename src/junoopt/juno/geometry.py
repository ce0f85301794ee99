"""The simulated detector's large PMTs: rings of constant z, each PMT covering the same area."""

from functools import cache

import numpy as np

from junoopt.juno.constants import DYNODE_PMTS, PMT_RADIUS, PMT_RINGS, PMTS
from junoopt.juno.hits import Geometry


def rings() -> tuple[np.ndarray, np.ndarray]:
    """For each PMT, the first PMT of its ring and the ring's size. Ids rise from the top."""
    edges = np.round(PMTS * (1 - np.cos(np.linspace(0, np.pi, PMT_RINGS + 1))) / 2).astype(int)
    sizes = np.diff(edges)
    return np.repeat(edges[:-1], sizes), np.repeat(sizes, sizes)


@cache
def builtin_geometry() -> Geometry:
    ids = np.arange(PMTS, dtype=np.int64)
    first, size = rings()
    z = 1 - (2 * first + size) / PMTS
    azimuth = 2 * np.pi * (ids - first + 0.5) / size - np.pi
    rho = np.sqrt(1 - z**2)
    positions = PMT_RADIUS * np.column_stack([rho * np.cos(azimuth), rho * np.sin(azimuth), z])
    ids.flags.writeable = positions.flags.writeable = False  # every caller shares them
    return Geometry(ids, positions)


def is_dynode(pmts: int) -> np.ndarray:
    """Which PMTs have dynodes: JUNO's share of any count, spread evenly among the MCP ones."""
    return np.diff(np.arange(pmts + 1) * DYNODE_PMTS // PMTS) > 0
