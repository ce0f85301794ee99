"""A feature set from outside the package, which calibrates itself on training hits."""

import numpy as np

import junoopt


def charges(hits):
    return np.diff(np.append(0, np.cumsum(hits.charge, dtype=float))[hits.offsets])


class Light(junoopt.FeatureSet):
    name = "light"
    names = ("visible_energy",)
    has_window = False
    calibration_events = 30

    def calibrate(self, chunks, geometry):
        sums = [(charges(hits).sum(), truth["true_energy"].sum()) for hits, truth in chunks]
        charge, energy = np.sum(sums, axis=0)
        return charge / energy

    def compute(self, hits, geometry, windows):
        return np.tile(charges(hits) / self.calibration, (len(windows), 1, 1))


junoopt.register(Light())
