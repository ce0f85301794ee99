"""The fit's likelihood in plain NumPy, maximised by iminuit: the kernels' answer key."""

import numpy as np
from iminuit import Minuit

from junoopt.juno.features.fit.response import densities


class PlainEvent:
    """One event's fired PMTs, with their charges and first times."""

    def __init__(self, response, hits, event):
        rows = slice(*hits.offsets[event : event + 2])
        order = np.argsort(hits.time[rows])
        pmt, charge, time = (column[rows][order] for column in hits[1:])
        self.pmt, first, inverse = np.unique(pmt, return_index=True, return_inverse=True)
        charge, time = np.bincount(inverse, charge), time[first]
        self.response, self.time = response, time.astype(float)
        self.later = np.maximum(np.rint(charge / response.unit_charge) - 1, 0)
        self.positions = response.positions[self.pmt]
        self.directions = unit(self.positions)
        dark_rate = response.dark_rate[self.pmt]
        self.dark = np.array([dark_rate, dark_rate * np.maximum(self.time.max() - self.time, 1)])
        self.shapes = np.array(densities(response.shapes, response.width))

    def signal(self, x, y, z, time, photons):
        """The rate of light at each hit, and the light still to come after it."""
        response, vertex = self.response, np.array([x, y, z])
        prompt, late, delay = maps_at(response, vertex, self.directions)
        flight = response.slowness * np.linalg.norm(self.positions - vertex, axis=1)
        residual = self.time - time - flight - delay
        place = (1 + residual / (response.width + abs(residual))) * (self.shapes.shape[-1] - 1) / 2
        below, above = (
            self.shapes[:, response.pmt_class[self.pmt], :, place.astype(int) + step]
            for step in (0, 1)
        )
        shapes = (below + (place % 1)[:, None, None] * (above - below)).T
        return photons * response.efficiency[self.pmt] * (prompt * shapes[0] + late * shapes[1])

    def cost(self, collected, x, y, z, time, photons):
        """-log L, given the light that all PMTs collect of a vertex."""
        rate, to_come = self.signal(x, y, z, time, photons) + self.dark
        fired = np.log(rate).sum() + self.later @ np.log(to_come)
        return photons * collected(np.array([x, y, z])) - fired

    def fit(self, start, collected):
        """x, y, z, time and photo-electrons."""
        minuit = Minuit(lambda point: self.cost(collected, *point), start)
        minuit.errordef, minuit.strategy, minuit.tol = Minuit.LIKELIHOOD, 0, 20
        minuit.errors = [0.05, 0.05, 0.05, 0.2, np.sqrt(start[-1])]
        return np.array(minuit.migrad(iterate=1).values)


def maps_at(response, vertex, directions):
    place = np.interp(np.linalg.norm(vertex), response.radii, range(len(response.radii)))
    weights = np.maximum(1 - abs(np.arange(len(response.radii)) - place), 0)
    chords = np.linalg.norm(directions - unit(vertex), axis=1)
    nodes = np.linspace(0, 2, response.maps.shape[-1])
    return [np.interp(chords, nodes, values) for values in weights @ response.maps]


def collected_by_all_pmts(response):
    directions = unit(response.positions)
    return lambda vertex: response.efficiency @ sum(maps_at(response, vertex, directions)[:2])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
