"""The arrays that simulation, files and features hand to one another."""

from typing import NamedTuple

import numpy as np


class Geometry(NamedTuple):
    """The large PMTs, in order of rising id."""

    ids: np.ndarray
    """int64, as files number them."""
    positions: np.ndarray
    """float64, one row of x, y, z for each PMT, in metres."""


class Hits(NamedTuple):
    """A chunk of events. A row is a photon, a pulse or a whole PMT, in any order."""

    offsets: np.ndarray
    """int64; event i has the rows from offsets[i] up to offsets[i + 1]."""
    pmt: np.ndarray
    """int32 row number in the geometry."""
    charge: np.ndarray
    """float32, in photo-electrons."""
    time: np.ndarray
    """float32, in ns."""

    @property
    def events(self) -> int:
        return len(self.offsets) - 1
