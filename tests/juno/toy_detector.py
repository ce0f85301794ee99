"""A detector that shares nothing with junoopt's simulation, for the fit to calibrate itself on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from junoopt.juno.hits import Geometry, Hits


@dataclass(frozen=True)
class Toy:
    """Point sources of straight, attenuated light, seen by PMTs of two kinds in a sphere."""

    pmts: int = 1200
    radius: float = 8.0
    centre: tuple = (0.5, 0.0, -1.0)
    index: float = 1.38
    photons_per_mev: float = 400
    transit_spreads: tuple = (0.8, 4.0)
    dark_rate: float = 1e-4
    readout: tuple = (-150, 350)
    clock: tuple = (5000, 40)
    """The mean and spread of the time at which an event happens."""
    charge: tuple = (1.0, 0.25)

    @cached_property
    def geometry(self):
        height = 1 - (2 * np.arange(self.pmts) + 1) / self.pmts
        turn, rho = np.arange(self.pmts) * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - height**2)
        directions = np.column_stack([rho * np.cos(turn), rho * np.sin(turn), height])
        return Geometry(np.arange(self.pmts), self.radius * directions + self.centre)

    @cached_property
    def kinds(self):
        return np.random.default_rng(1).integers(len(self.transit_spreads), size=self.pmts)

    @cached_property
    def efficiency(self):
        """A gradient, and a dead cap."""
        x, _, z = (self.geometry.positions - self.centre).T / self.radius
        return (1 + 0.3 * x) * (z < 0.93)

    def events(self, count, seed, energy=None):
        """A row for each photo-electron, and the truth."""
        random = np.random.default_rng(seed)
        directions = random.normal(size=(count, 3))
        lengths = 0.85 * self.radius * np.cbrt(random.random(count))
        vertices = (
            directions * (lengths / np.linalg.norm(directions, axis=1))[:, None] + self.centre
        )
        energies = random.uniform(1, 6, count) if energy is None else np.full(count, energy)
        distances = np.linalg.norm(self.geometry.positions - vertices[:, None], axis=2)
        light = (self.radius / distances) ** 2 * np.exp(1 - distances / self.radius)
        light *= self.photons_per_mev / self.pmts * energies[:, None] * self.efficiency
        dark = self.dark_rate * np.ptp(self.readout) * (self.efficiency > 0)
        counts = random.poisson(np.stack([light, dark + 0 * light], axis=1))
        event, is_dark, pmt = (index.repeat(counts[counts > 0]) for index in counts.nonzero())
        rows = len(pmt)
        time = distances[event, pmt] * self.index / 0.2998
        time += random.exponential(random.choice([3.0, 25.0], rows, p=[0.8, 0.2]))
        time += random.normal(0, np.array(self.transit_spreads)[self.kinds[pmt]])
        time = np.where(is_dark, random.uniform(*self.readout, rows), time)
        time += random.normal(*self.clock, count)[event]
        charge = self.charge[0] * np.maximum(random.normal(1, self.charge[1], rows), 0.05)
        offsets = np.append(0, counts.sum(axis=(1, 2)).cumsum())
        hits = Hits(offsets, pmt.astype(np.int32), np.float32(charge), np.float32(time))
        truth = dict(zip(("true_x", "true_y", "true_z"), vertices.T, strict=True))
        return hits, truth | {"true_energy": energies, "true_npe": counts[:, 0].sum(axis=1)}
