"""Each photon traced step by step: the check on the light tables, and the speed peer.

It shares only the constants and the PMT rings with the product. As a careful author would, it
applies the PMTs' efficiency before tracing, so it follows about two photons for each hit.
"""

import math

import numpy as np
from numba import njit

from junoopt.juno import constants as c
from junoopt.juno.geometry import rings


def trace(sources, photons, seed):
    """PMT and time of the photons that arrive; a source is x, y, z and time."""
    random = np.random.default_rng(seed)
    pmt, time = np.empty(photons.sum(), np.int32), np.empty(photons.sum(), np.float32)
    arrived = _trace(np.ascontiguousarray(sources), photons, random, *rings(), pmt, time)
    return pmt[:arrived], time[:arrived]


def share_arriving_from_centre(photons=400_000):
    return len(trace(np.zeros((1, 4)), np.array([photons]), 0)[0]) / photons


@njit(inline="always")
def _any_direction(random):
    z, azimuth = 2 * random.random() - 1, 2 * math.pi * random.random()
    return math.sqrt(1 - z * z) * math.cos(azimuth), math.sqrt(1 - z * z) * math.sin(azimuth), z


@njit(inline="always")
def _dot(a, b):
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(inline="always")
def _mix(m, a, n, b):
    return m * a[0] + n * b[0], m * a[1] + n * b[1], m * a[2] + n * b[2]


@njit(inline="always")
def _to_sphere(place, heading, radius):
    along = _dot(place, heading)
    return math.sqrt(max(0.0, along * along + radius * radius - _dot(place, place))) - along


@njit(fastmath=True)
def _trace(sources, photons, random, ring_first, ring_size, pmt, times):
    edge, ratio = c.SCINTILLATOR_RADIUS, c.SCINTILLATOR_INDEX / c.WATER_INDEX
    length, arrived = 1 / (1 / c.ABSORPTION_LENGTH + 1 / c.RAYLEIGH_LENGTH), 0
    for source in range(len(photons)):
        for _ in range(photons[source]):
            place = sources[source, 0], sources[source, 1], sources[source, 2]
            heading, pick = _any_direction(random), random.random()
            part = (pick > c.DECAY_WEIGHTS[0]) + (pick > 1 - c.DECAY_WEIGHTS[2])
            time = sources[source, 3] + c.DECAY_TIMES[part] * random.standard_exponential()
            while True:
                free = length * random.standard_exponential()
                step = min(free, _to_sphere(place, heading, edge))
                place, time = _mix(1.0, place, step, heading), time + step / c.SCINTILLATOR_SPEED
                if step == free:
                    if random.random() < length / c.RAYLEIGH_LENGTH:
                        turned = _any_direction(random)
                        while 2 * random.random() > 1 + _dot(turned, heading) ** 2:
                            turned = _any_direction(random)
                        heading = turned
                    elif random.random() < c.REEMISSION_PROBABILITY:
                        heading = _any_direction(random)
                        time += c.REEMISSION_TIME * random.standard_exponential()
                    else:
                        break
                    continue
                cos_in = _dot(place, heading) / edge
                sin2_out = ratio * ratio * (1 - cos_in * cos_in)
                if sin2_out >= 1:
                    heading = _mix(1.0, heading, -2 * cos_in / edge, place)
                    continue
                bend = (math.sqrt(1 - sin2_out) - ratio * cos_in) / edge
                heading = _mix(ratio, heading, bend, place)
                step = _to_sphere(place, heading, c.PMT_RADIUS)
                time += step / c.WATER_SPEED
                survives = c.WATER_ABSORPTION_LENGTH * random.standard_exponential() > step
                if survives and time < c.READOUT_LENGTH:
                    x, y, z = _mix(1.0, place, step, heading)
                    depth = min(int((1 - z / c.PMT_RADIUS) / 2 * c.PMTS), c.PMTS - 1)
                    turn = (math.atan2(y, x) / (2 * math.pi) + 0.5) % 1
                    pmt[arrived] = ring_first[depth] + int(turn * ring_size[depth])
                    times[arrived] = time
                    arrived += 1
                break
    return arrived
