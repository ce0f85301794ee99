"""Random numbers that depend only on a sample, an event's index and what they are for.

The generator is SplitMix64. Its n-th number is a hash of n, so a loop over hits has no state to
carry and runs in vector registers. `state` is a one-element array for drawing one by one.
"""

import math

import numpy as np
from numba import uint64

from junoopt.juno.kernels import helper

ENERGY, POSITION, CASCADE, PHOTON_COUNT, LIGHT, TRANSIT, DARK_NOISE = range(7)
_STEP = np.uint64(0x9E3779B97F4A7C15)


def stream_keys(sample_key: int, start: int, events: int, purpose: int) -> np.ndarray:
    """Where each event's stream for this purpose begins."""
    indices = np.arange(start, start + events, dtype=np.uint64)
    return _scramble(np.uint64(sample_key) + (indices * np.uint64(8) + np.uint64(purpose)) * _STEP)


def uniforms(keys: np.ndarray, count: int) -> np.ndarray:
    """The first numbers of each stream, from 0 to 1, as [count, streams]."""
    return _scramble(keys + np.arange(1, count + 1, dtype=np.uint64)[:, None] * _STEP) * 2.0**-64


def _scramble(bits: np.ndarray) -> np.ndarray:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


_compiled_scramble = helper(_scramble)


@helper
def fill_bits(key: int, skip: int, bits: np.ndarray) -> None:
    """Fill `bits` with the stream's 64-bit numbers after the first `skip`."""
    first = key + uint64(skip + 1) * _STEP
    for index in range(len(bits)):
        bits[index] = _compiled_scramble(first + uint64(index) * _STEP)


@helper
def uniform(state: np.ndarray) -> float:
    """Strictly between 0 and 1."""
    state[0] += _STEP
    return (np.int64(_compiled_scramble(state[0]) >> uint64(12)) + 0.5) * 2.0**-52


@helper
def exponential(state: np.ndarray) -> float:
    return -math.log(uniform(state))


@helper
def poisson(state: np.ndarray, mean: float) -> int:
    """Exact: by inversion for small means, else by Hörmann's transformed rejection (PTRS)."""
    if mean < 10:
        count, term = 0, math.exp(-mean)
        left = uniform(state) - term
        while left > 0 and term > 0:
            count += 1
            term *= mean / count
            left -= term
        return count
    b = 0.931 + 2.53 * math.sqrt(mean)
    a = -0.059 + 0.02483 * b
    while True:
        u, v = uniform(state) - 0.5, uniform(state)
        margin = 0.5 - abs(u)
        count = math.floor((2 * a / margin + b) * u + mean + 0.43)
        if margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        if count >= 0 and (margin >= 0.013 or v <= margin):
            hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)
            if math.log(hat) <= count * math.log(mean) - mean - math.lgamma(count + 1.0):
                return count
