"""What every feature set says of itself."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from junoopt.juno.hits import Geometry, Hits

Truth = dict[str, np.ndarray]


class FeatureSet(ABC):
    """Add an instance to `FEATURE_SETS`, and `features: NAME` computes it from hits."""

    name: str
    names: Sequence[str]
    """Its features."""
    version: str = "1"
    """Cached features are reused while this stays, so raise it when their values change."""
    dtype: str = "<f4"
    """Of what `compute` gives."""
    has_window: bool = True
    """Whether `data.window_ns` changes the features."""
    total_charge: str | None = None
    """The feature that an energy is learnt relative to by default."""
    coordinates: Mapping[str, str] = MappingProxyType({})
    """The same for each of true_x, true_y, true_z and true_r that it estimates."""
    required: Sequence[str] = ()
    """A model that reads one of these features gives no prediction where it is missing."""
    calibration_events: int = 0
    """If above 0, `calibrate` is given up to this many events, which then only ever train."""
    calibration: Any = None
    """What `calibrate` returned. It is stored with each model."""

    def calibrate(self, chunks: Iterable[tuple[Hits, Truth]], geometry: Geometry) -> Any:
        """What `compute` must know of the detector, as JSON's types."""
        return None

    @abstractmethod
    def compute(self, hits: Hits, geometry: Geometry, windows: Sequence[float]) -> np.ndarray:
        """float32 [window, feature, event], with NaN where a feature is undefined."""

    def count_faults(self, features: Mapping[str, np.ndarray]) -> dict[str, int]:
        """What users should know of among these events, by cause."""
        return {"events with no hits": int(np.isnan(features[self.names[0]]).sum())}

    @property
    def key(self) -> list[Any]:
        """All that decides its values, as JSON."""
        return [self.name, self.version, self.calibration]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FeatureSet) and self.key == other.key

    def __hash__(self) -> int:
        return hash((self.name, self.version))

    def with_calibration(self, calibration: Any) -> Self:
        calibrated = copy(self)
        calibrated.calibration = calibration
        return calibrated
