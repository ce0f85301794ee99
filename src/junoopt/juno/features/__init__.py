"""Event features from PMT hits. Each module of `sets` adds a feature set."""

from collections.abc import Sequence

import numpy as np

from junoopt.juno.hits import Geometry, Hits
from junoopt.plugins import FEATURE_SETS


def compute_features(
    hits: Hits, geometry: Geometry, feature_set: str, windows: Sequence[float]
) -> np.ndarray:
    """float32 [window, feature, event], in the order of the set's names; NaN where undefined."""
    return FEATURE_SETS[feature_set].compute(hits, geometry, windows)
