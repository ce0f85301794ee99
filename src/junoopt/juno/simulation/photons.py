"""Hits drawn from the light table.

Each step is its own short loop over a block of photons. Loops of plain arithmetic then run in
vector registers, and those that look things up do nothing else.
"""

import math
from functools import cache

import numpy as np
from numba import float32, int32, uint32

from junoopt.juno import constants as c
from junoopt.juno.geometry import rings
from junoopt.juno.hits import Hits
from junoopt.juno.kernels import gather, helper, kernel
from junoopt.juno.simulation.directions import frame
from junoopt.juno.simulation.optics import COSINE_STEP, PATH_BITS, TIME_STEP, light_table
from junoopt.juno.streams import fill_bits, poisson

_BLOCK = 512
_VECTOR = 32
_DECAY_BITS = 12


def draw_hits(
    spot_offsets: np.ndarray,
    sources: np.ndarray,
    light: np.ndarray,
    count_keys: np.ndarray,
    light_keys: np.ndarray,
) -> Hits:
    """One row for each photo-electron. `sources` has the x, y, z and time of each spot of light."""
    table = light_table()
    radius = np.sqrt(np.einsum("ij,ij->i", sources[:, :3], sources[:, :3]))
    rungs = np.interp(radius, table.radii, np.arange(len(table.radii)))
    expected = c.PHOTOELECTRONS_PER_MEV * light * np.interp(radius, table.radii, table.collected)
    counts = np.empty(len(light), np.int64)
    _count(spot_offsets, expected, count_keys, counts)
    axes = np.where(radius[:, None] > 0, sources[:, :3], (0, 0, 1))
    axes /= np.where(radius > 0, radius, 1)[:, None]
    spots = np.column_stack([axes, sources[:, 3], np.minimum(rungs, len(table.radii) - 1.0001)])

    offsets, rows = np.zeros_like(spot_offsets), counts.sum() + _VECTOR
    pmt, time = np.empty(rows, np.int32), np.empty(rows, np.float32)
    tables = table.paths.reshape(-1), _decay_quantiles(), _ring_table()
    scratch = (
        np.empty(_BLOCK, np.uint64),
        np.empty((4, _BLOCK), np.int32),
        np.empty((2, _BLOCK), np.float32),
    )
    _draw(spot_offsets, spots, counts, light_keys, *tables, *scratch, offsets, pmt, time)
    return Hits(offsets, pmt[: offsets[-1]], np.ones(offsets[-1], np.float32), time[: offsets[-1]])


@cache
def _decay_quantiles() -> np.ndarray:
    times = np.append(0, np.geomspace(1e-3, 3000, 4000))
    decayed = 1 - np.exp(-times[:, None] / c.DECAY_TIMES) @ c.DECAY_WEIGHTS
    shares = (np.arange(1 << _DECAY_BITS) + 0.5) / (1 << _DECAY_BITS)
    return np.interp(shares, decayed, times).astype(np.float32)


@cache
def _ring_table() -> np.ndarray:
    first, size = rings()
    return (size << 16 | first).astype(np.int32)


@kernel
def _count(offsets: np.ndarray, expected: np.ndarray, keys: np.ndarray, counts: np.ndarray) -> None:
    for event in range(len(keys)):
        for spot in range(offsets[event], offsets[event + 1]):
            counts[spot] = poisson(keys[event : event + 1], expected[spot])


@kernel
def _draw(
    spot_offsets: np.ndarray,
    spots: np.ndarray,
    counts: np.ndarray,
    keys: np.ndarray,
    paths: np.ndarray,
    decays: np.ndarray,
    ring_table: np.ndarray,
    bits: np.ndarray,
    integers: np.ndarray,
    reals: np.ndarray,
    offsets: np.ndarray,
    pmt: np.ndarray,
    time: np.ndarray,
) -> None:
    """A spot is a direction from the centre, a time, and a fractional rung of the light table."""
    index, other_index, path, ring = integers[0], integers[1], integers[2], integers[3]
    decay, turns, row = reals[0], reals[1], np.int64(0)
    for event in range(len(keys)):
        drawn = np.int64(0)
        for spot in range(spot_offsets[event], spot_offsets[event + 1]):
            left, axis = counts[spot], (spots[spot, 0], spots[spot, 1], spots[spot, 2])
            born, rung = float32(spots[spot, 3]), uint32(spots[spot, 4] * 2**20)
            while left:
                wanted = min(_BLOCK, left)
                # Whole vectors only: the few photons too many cost less than a scalar remainder.
                size = (wanted + _VECTOR - 1) & -_VECTOR
                new_pmt, new_time = pmt[row:], time[row:]
                fill_bits(keys[event], drawn, bits[:size])
                drawn, left = drawn + size, left - wanted
                # A photon has two words. Their low 20 bits choose one of the two nearest rungs
                # and a spin; their high bits a path and a decay time.
                one, other = bits.view(np.uint32)[:size], bits.view(np.uint32)[size : 2 * size]
                for i in range(size):
                    chosen = uint32(rung + (one[i] & 0xFFFFF)) >> 20
                    index[i] = chosen << PATH_BITS | one[i] >> (32 - PATH_BITS)
                    other_index[i] = other[i] >> (32 - _DECAY_BITS)
                gather(paths, index[:size], path)
                gather(decays, other_index[:size], decay)
                _aim(other, path, axis, index, turns)
                gather(ring_table, index[:size], ring)
                late = False
                for i in range(size):
                    new_pmt[i] = (ring[i] & 65535) + int32(turns[i] * float32(int32(ring[i] >> 16)))
                    flight = float32(int32(path[i] & 65535)) * float32(TIME_STEP)
                    new_time[i] = born + flight + decay[i]
                    late |= new_time[i] >= float32(c.READOUT_LENGTH)
                row += _drop_late(new_pmt, new_time, wanted) if late else wanted
        offsets[event + 1] = row


@helper
def _drop_late(pmt: np.ndarray, time: np.ndarray, count: int) -> int:
    """Remove the hits that come after the readout has closed; return how many are left."""
    for i in range(count - 1, -1, -1):
        if time[i] >= c.READOUT_LENGTH:
            count -= 1
            pmt[i], time[i] = pmt[count], time[count]
    return count


@helper
def _aim(
    bits: np.ndarray,
    paths: np.ndarray,
    axis: tuple[float, float, float],
    depths: np.ndarray,
    turns: np.ndarray,
) -> None:
    """Spin each path about the source's axis. Give its end's depth, in PMTs, and its azimuth."""
    x, y, z = axis
    u_x, u_y, u_z, v_x, v_y, v_z = frame(x, y, z)
    ux, uy, uz = float32(u_x), float32(u_y), float32(u_z)
    vx, vy, vz = float32(v_x), float32(v_y), float32(v_z)
    wx, wy, wz = float32(x), float32(y), float32(z)
    one = float32(1)
    for photon in range(len(bits)):
        spin = float32(int32(bits[photon] & 0xFFFFF)) * float32(2.0**-19)
        u, v = _on_circle(spin - one)
        w = float32(int32(paths[photon] >> 16)) * float32(COSINE_STEP)
        sine = math.sqrt(abs(one - w * w))
        u, v = u * sine, v * sine
        depth = (one - (u * uz + v * vz + w * wz)) * float32(c.PMTS / 2)
        depths[photon] = np.int32(min(abs(depth), float32(c.PMTS - 1)))
        turns[photon] = _share_of_turn(u * ux + v * vx + w * wx, u * uy + v * vy + w * wy)


@helper
def _on_circle(half_turns: np.float32) -> tuple[np.float32, np.float32]:
    """Cosine and sine of an angle within ±π, to 2e-5. The C library's would not vectorise."""
    a = half_turns * float32(math.pi / 2)
    b, one = a * a, float32(1)
    cos = float32(-0.4999356) + b * (float32(0.04150706) + b * float32(-0.00127575))
    sin = float32(-0.1666568) + b * (float32(0.00831238) + b * float32(-0.00018492))
    cos, sin = one + b * cos, a + a * b * sin
    return cos * cos - sin * sin, float32(2) * sin * cos


@helper
def _share_of_turn(x: np.float32, y: np.float32) -> np.float32:
    """atan2(y, x) / 2π + 1/2, below 1, to 2e-6 (Abramowitz and Stegun, 4.4.47)."""
    a = (abs(y) - abs(x)) / (abs(y) + abs(x) + float32(1e-30))
    b = a * a
    series = float32(0.180141) + b * (float32(-0.085133) + b * float32(0.0208351))
    arctangent = a * (float32(0.999866) + b * (float32(-0.3302995) + b * series))
    from_y_axis = float32(0.125) - arctangent * float32(0.5 / math.pi)
    from_x_axis = float32(0.25) - math.copysign(from_y_axis, x)
    return min(abs(float32(0.5) + math.copysign(from_x_axis, y)), float32(0.999999))
