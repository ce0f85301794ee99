"""Each event's charge and first-hit time in the pixels of a map, for networks to learn from."""

from collections.abc import Sequence

import numpy as np

from junoopt.data.maps import CHANNELS, VALUE, packed_type, pixels_named
from junoopt.juno.features.base import FeatureSet
from junoopt.juno.hits import Geometry, Hits


class Maps(FeatureSet):
    """To the cache, a map is one wide feature."""

    version = "1"

    def __init__(self, name: str) -> None:
        self.name, self.names, self.pixels = name, [name], pixels_named(name)
        self.dtype = packed_type(self.pixels)
        self._assigned: tuple[Geometry, np.ndarray] | None = None

    def compute(self, hits: Hits, geometry: Geometry, windows: Sequence[float]) -> np.ndarray:
        from junoopt.juno.map_filling import fill_maps

        maps = np.empty((len(windows), hits.events, len(CHANNELS), self.pixels.size), np.float32)
        for window, own in zip(windows, maps, strict=True):
            fill_maps(hits, self._pixel_of_each_pmt(geometry), window, own)
        halves = maps.clip(max=np.finfo(VALUE).max).astype(VALUE)
        return halves.reshape(len(windows), 1, -1).view(self.dtype)

    def _pixel_of_each_pmt(self, geometry: Geometry) -> np.ndarray:
        assigned = self._assigned
        if assigned is None or assigned[0] is not geometry:
            distances = np.linalg.norm(geometry.positions, axis=1)
            pixels = self.pixels.of(geometry.positions.T / np.where(distances, distances, 1))
            assigned = self._assigned = geometry, pixels.astype(np.uint32)
        return assigned[1]
