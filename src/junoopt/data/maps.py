"""Maps of a sphere of sensors: their pixels, and how the cache holds them."""

import os
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from junoopt.data.cached_table import CachedTable
from junoopt.runtime.maps import PLACES, places_in

CHANNELS = ("charge", "time")
VALUE = np.dtype("<f2")


class FlatPixels(NamedTuple):
    """Rows of equal height in cos θ, from the top, each cut into twice as many steps of φ."""

    rows: int

    @property
    def name(self) -> str:
        return f"flat_map_{self.rows}"

    @property
    def size(self) -> int:
        return 2 * self.rows**2

    def of(self, directions: np.ndarray) -> np.ndarray:
        """The pixel of each unit vector of [3, vectors]."""
        (x, y, z), columns = directions, 2 * self.rows
        row = np.clip((1 - z) / 2 * self.rows, 0, self.rows - 1).astype(int)
        return row * columns + ((np.arctan2(y, x) / np.pi + 1) * self.rows).astype(int) % columns

    def centres(self) -> np.ndarray:
        """Unit vectors, as [3, pixels]."""
        row, column = np.add(np.divmod(np.arange(self.size), 2 * self.rows), 0.5)
        z, phi = 1 - 2 * row / self.rows, (column / self.rows - 1) * np.pi
        return np.array([*np.sqrt(1 - z**2) * [np.cos(phi), np.sin(phi)], z])


class HealpixPixels(NamedTuple):
    """In nested order, so each four in a row are one pixel of the next coarser map."""

    nside: int

    @property
    def name(self) -> str:
        return f"healpix_map_{self.nside}"

    @property
    def size(self) -> int:
        return 12 * self.nside**2

    def of(self, directions: np.ndarray) -> np.ndarray:
        from astropy_healpix import xyz_to_healpix

        return xyz_to_healpix(*directions, self.nside, order="nested")

    def centres(self) -> np.ndarray:
        from astropy_healpix import healpix_to_xyz

        return np.array(healpix_to_xyz(np.arange(self.size), self.nside, order="nested"))


Pixels = FlatPixels | HealpixPixels


def pixels_named(name: str) -> Pixels:
    kind, _, number = name.split("_")
    return (FlatPixels if kind == "flat" else HealpixPixels)(int(number))


def packed_type(pixels: Pixels) -> str:
    """One value of this type is a whole map, so a table of them keeps each map in one piece."""
    return f"V{len(CHANNELS) * pixels.size * VALUE.itemsize}"


def unpacked(maps: np.ndarray) -> np.ndarray:
    """[events, channels, pixels]."""
    return maps.view((VALUE, (len(CHANNELS), maps.itemsize // VALUE.itemsize // len(CHANNELS))))


@dataclass(frozen=True)
class MapFile:
    """It is read map by map: a memory map would count as the process's memory."""

    path: str
    map_bytes: int

    def __getitem__(self, row: int) -> np.ndarray:
        file = os.open(self.path, os.O_RDONLY)
        try:
            content = os.pread(file, self.map_bytes, row * self.map_bytes)
        finally:
            os.close(file)
        return np.frombuffer(content, VALUE).reshape(len(CHANNELS), -1)


def cached_maps(table: CachedTable, events: int) -> np.ndarray:
    """The places of the table's first maps."""
    places = np.empty(events, PLACES)
    for path, (start, stop) in table.files(events):
        file, own = MapFile(str(path), np.dtype(table.dtype).itemsize), places[start:stop]
        own[:] = places_in(file, 0, len(own))
    return places
