"""The arrays that simulation, files and features hand to one another."""

from typing import NamedTuple

import numpy as np

from junoopt.errors import InputError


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


def checked(hits: Hits, pmts: int) -> Hits:
    """The hits in the form that kernels take. Kernels do not check bounds, so this does."""
    kinds = np.int64, np.int32, np.float32, np.float32
    hits = Hits(*(np.ascontiguousarray(*pair) for pair in zip(hits, kinds, strict=True)))
    rows = min(len(hits.pmt), len(hits.charge), len(hits.time))
    if np.any(np.diff(hits.offsets, prepend=0, append=rows) < 0):
        raise InputError("the events' offsets do not fit their hits")
    if rows and hits.pmt.view(np.uint32).max() >= pmts:
        raise InputError(f"a hit is on none of the {pmts} PMTs")
    return hits
