"""Positrons in a JUNO-like detector, hit by hit. This is not JUNO's official simulation."""

import numpy as np

from junoopt.errors import InputError
from junoopt.juno import constants as c
from junoopt.juno import streams
from junoopt.juno.hits import Hits
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import cascade
from junoopt.juno.simulation.photons import draw_hits
from junoopt.juno.simulation.stopping import MAX_ENERGY


def simulate(sample: EventSample, start: int, stop: int) -> tuple[Hits, dict[str, np.ndarray]]:
    """Events start to stop of a sample: their hits before electronics, and their truth.

    Times count from the interaction, at which the readout opens. The true position is the centre
    of the energy deposited.
    """

    def keys(purpose: int) -> np.ndarray:
        return streams.stream_keys(sample.key, start, stop - start, purpose)

    energies = _energies(sample, keys(streams.ENERGY))
    places = vertices(keys(streams.POSITION))
    offsets, spots = cascade.deposit(energies, places, keys(streams.CASCADE))
    light = spots[:, cascade.LIGHT]
    hits = draw_hits(offsets, spots[:, :4], light, keys(streams.PHOTON_COUNT), keys(streams.LIGHT))

    weights = spots[:, cascade.DEPOSIT]
    centres = np.add.reduceat(spots[:, :3].T * weights, offsets[:-1], axis=1)
    x, y, z = centres / np.add.reduceat(weights, offsets[:-1])
    return hits, {
        "true_energy": energies,
        "true_x": x,
        "true_y": y,
        "true_z": z,
        "true_r": np.sqrt(x * x + y * y + z * z),
        "true_npe": np.diff(hits.offsets).astype(np.float64),
    }


def _energies(sample: EventSample, keys: np.ndarray) -> np.ndarray:
    if sample.energy is None:
        return c.ANNIHILATION_ENERGY + c.MAX_KINETIC_ENERGY * streams.uniforms(keys, 1)[0]
    if not c.ANNIHILATION_ENERGY <= sample.energy <= MAX_ENERGY:
        raise InputError(
            f"a positron's visible energy must be from {c.ANNIHILATION_ENERGY} MeV (at rest) "
            f"to {MAX_ENERGY:g} MeV, not {sample.energy:g}"
        )
    return np.full(len(keys), float(sample.energy))


def vertices(keys: np.ndarray) -> np.ndarray:
    volume, height, turns = streams.uniforms(keys, 3)
    radius, z, azimuth = c.SCINTILLATOR_RADIUS * np.cbrt(volume), 2 * height - 1, 2 * np.pi * turns
    rho = radius * np.sqrt(1 - z * z)
    return np.column_stack([rho * np.cos(azimuth), rho * np.sin(azimuth), radius * z])
