"""`features: fit`: a likelihood fit of vertex, time and energy, as in arXiv 2211.16768."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType

import numpy as np

from junoopt.juno.features.base import FeatureSet, Truth
from junoopt.juno.features.fit.names import FAILED, NAMES, TOO_FEW_HITS
from junoopt.juno.hits import Geometry, Hits
from junoopt.plugins import FEATURE_SETS


class Fit(FeatureSet):
    name = "fit"
    names = NAMES
    version = "1"
    has_window = False
    total_charge = "npe_fit"
    coordinates = MappingProxyType(
        {"true_x": "x_fit", "true_y": "y_fit", "true_z": "z_fit", "true_r": "R_fit"}
    )
    required = NAMES[1:]
    calibration_events = 4000

    def calibrate(self, chunks: Iterable[tuple[Hits, Truth]], geometry: Geometry) -> str:
        from junoopt.juno.features.fit.calibration import calibrate

        return calibrate(chunks, geometry).to_text()

    def compute(self, hits: Hits, geometry: Geometry, windows: Sequence[float]) -> np.ndarray:
        from junoopt.juno.features.fit.outputs import fit_features

        return fit_features(hits, geometry, self.calibration)[None].repeat(len(windows), axis=0)

    def count_faults(self, features: Mapping[str, np.ndarray]) -> dict[str, int]:
        status = features["status_fit"]
        return super().count_faults(features) | {
            "events with too little light to fit": int(np.sum(status == TOO_FEW_HITS)),
            "events whose fit failed": int(np.sum(status == FAILED)),
        }


FEATURE_SETS.add(Fit())
