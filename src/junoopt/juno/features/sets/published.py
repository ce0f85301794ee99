"""The 78 features of arXiv 2106.02907, and the 91 of its follow-up, arXiv 2206.09040."""

from collections.abc import Sequence

import numpy as np

from junoopt.juno.feature_names import FEATURE_NAMES
from junoopt.juno.features.base import FeatureSet
from junoopt.juno.hits import Geometry, Hits
from junoopt.plugins import FEATURE_SETS


class Published(FeatureSet):
    version = "1"

    def __init__(self, name: str, has_window: bool) -> None:
        self.name, self.names, self.has_window = name, FEATURE_NAMES[name], has_window
        self.total_charge = self.names[0]

    def compute(self, hits: Hits, geometry: Geometry, windows: Sequence[float]) -> np.ndarray:
        from junoopt.juno.features.aggregates import compute_aggregates

        return compute_aggregates(hits, geometry, self.name, windows)


FEATURE_SETS.add(Published("paper", has_window=True))
FEATURE_SETS.add(Published("extended", has_window=False))
