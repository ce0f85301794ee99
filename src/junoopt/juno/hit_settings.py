"""How hits become features, in the form that a stored model carries."""

import base64
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from junoopt.juno.hits import Geometry
from junoopt.spec.data import FeatureSet


@dataclass(frozen=True)
class HitSettings:
    window_ns: float = 500.0
    feature_set: FeatureSet = "paper"
    geometry: Geometry | None = None
    """For files that store none."""
    layout: dict[str, str] = field(default_factory=dict)
    """The keys of `data.layout` that the training files needed."""

    def to_json(self) -> dict[str, Any]:
        """The geometry is base64 of zlib of little-endian float64: all ids, then all x, y and z."""
        assert self.geometry is not None
        columns = np.vstack([self.geometry.ids, self.geometry.positions.T]).astype("<f8")
        packed = base64.b64encode(zlib.compress(columns.tobytes(), 1)).decode()
        return vars(self) | {"geometry": packed}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "HitSettings":
        unpacked = zlib.decompress(base64.b64decode(stored["geometry"]))
        ids, *axes = np.frombuffer(unpacked, "<f8").reshape(4, -1)
        geometry = Geometry(ids.astype(np.int64), np.column_stack(axes))
        return cls(stored["window_ns"], stored["feature_set"], geometry, stored["layout"])
