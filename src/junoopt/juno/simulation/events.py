"""Positrons in a JUNO-like detector, hit by hit. This is not JUNO's official simulation."""

from functools import cache

import numpy as np

from junoopt.errors import InputError
from junoopt.juno import constants as c
from junoopt.juno import streams
from junoopt.juno.hits import Hits
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import cascade
from junoopt.juno.simulation.photons import draw_hits
from junoopt.juno.simulation.stopping import MAX_ENERGY


def simulate(
    sample: EventSample, start: int, stop: int, further: float = 0
) -> tuple[Hits, dict[str, np.ndarray]]:
    """Events start to stop of a sample: their hits before electronics, and their truth.

    Times count from the interaction, at which the readout opens. The true position is the centre
    of the energy deposited. With `further`, the hits are others of the same events: that
    share of the usual number.
    """

    def keys(purpose: int) -> np.ndarray:
        is_further = further and purpose in (streams.PHOTON_COUNT, streams.LIGHT)
        own = sample._replace(name=f"{sample.name} further") if is_further else sample
        return streams.stream_keys(own.key, start, stop - start, purpose)

    energies = _energies(sample, keys(streams.ENERGY))
    places = vertices(keys(streams.POSITION))
    offsets, spots = cascade.deposit(energies, places, keys(streams.CASCADE))
    light = spots[:, cascade.LIGHT] * (further or 1)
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


def further_light(sample: EventSample, start: int, stop: int, share: float) -> Hits:
    return simulate(sample, start, stop, share)[0]


def _energies(sample: EventSample, keys: np.ndarray) -> np.ndarray:
    quantiles = streams.uniforms(keys, 1)[0]
    lines = sample.spectrum if sample.energy is None else (sample.energy,)
    if lines == "uniform":
        return c.ANNIHILATION_ENERGY + c.MAX_KINETIC_ENERGY * quantiles
    if isinstance(lines, str):
        return np.interp(quantiles, *_reactor_quantiles())
    for energy in lines:
        if not c.ANNIHILATION_ENERGY <= energy <= MAX_ENERGY:
            raise InputError(
                f"a positron's visible energy must be from {c.ANNIHILATION_ENERGY} MeV (at rest) "
                f"to {MAX_ENERGY:g} MeV, not {energy:g}"
            )
    return np.array(lines, float)[np.minimum(quantiles * len(lines), len(lines) - 1).astype(int)]


@cache
def _reactor_quantiles() -> tuple[np.ndarray, np.ndarray]:
    """Shares and visible energies: the flux times the cross-section of inverse beta decay."""
    kinetic = np.linspace(0, c.MAX_KINETIC_ENERGY, 2001)
    energy, neutrino = kinetic + c.ELECTRON_MASS, kinetic + c.INVERSE_BETA_THRESHOLD
    flux = np.exp(np.polynomial.polynomial.polyval(neutrino, c.REACTOR_FLUX))
    density = flux * energy * np.sqrt(energy**2 - c.ELECTRON_MASS**2)
    summed = np.append(0, np.cumsum(density[1:] + density[:-1]))
    return summed / summed[-1], kinetic + c.ANNIHILATION_ENERGY


def vertices(keys: np.ndarray) -> np.ndarray:
    volume, height, turns = streams.uniforms(keys, 3)
    radius, z, azimuth = c.SCINTILLATOR_RADIUS * np.cbrt(volume), 2 * height - 1, 2 * np.pi * turns
    rho = radius * np.sqrt(1 - z * z)
    return np.column_stack([rho * np.cos(azimuth), rho * np.sin(azimuth), radius * z])
