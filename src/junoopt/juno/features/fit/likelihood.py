"""The likelihood of an event's charges and first-hit times: its gradient and its curvature.

A PMT sees photo-electrons at a rate λ(t), and S(t) more are expected after t. The chance that it
has n of them, the first at t, is exp(-S(opening)) λ(t) S(t)^(n-1) / (n-1)!. So

    log L = sum over the fired PMTs of (log λ + (n - 1) log S) - N * collected(vertex) + constant.

A point is x, y, z, t0 and log N. Fired PMTs are taken a block at a time, in short loops that
either look things up or do arithmetic, which then runs in vector registers.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int32, njit, uint32

from junoopt.juno.features.fit.event import (
    BLOCK,
    CHARGE,
    DENSITY,
    FIRST_IS_SIGNAL,
    LIGHT,
    RESIDUAL,
    SIGNAL,
    TIME,
    Event,
)
from junoopt.juno.features.fit.response import DELAY, LATE, PROMPT, TIME_NODES
from junoopt.juno.features.fit.tables import (
    DARK_RATE,
    EFFICIENCY,
    FIRST_SHAPE_ROW,
    INVERSE_RADIUS,
    Tables,
    X,
    Y,
    Z,
    radial_cell,
)
from junoopt.juno.kernels import helper, reduction

MOST_CHORDS = 64
PARAMETERS = 5
T0, LOG_N = 3, 4
RATE, TO_COME = range(2)
"""λ and S."""
_VALUES = (
    *("flight_x", "flight_y", "flight_z", "chord_x", "chord_y", "chord_z", "chord_share"),
    *("residual", "time_share", "warp", "later", "light"),
)
_WORK = np.dtype(
    [(name, "f4", BLOCK) for name in _VALUES]
    + [(name, "i4", BLOCK) for name in ("chord_node", "shape_row")]
    + [(name, "f4", (2, BLOCK)) for name in ("dark", "inverse", "prompt_shape", "late_shape")]
    + [(name, "f4", (3, BLOCK)) for name in ("map", "by_chord", "by_radius")]
    + [("log_gradient", "f4", (2, PARAMETERS, BLOCK))],
    align=True,
)
"""A block's arrays, in one record so that the compiler knows that they do not overlap. Those that
come in twos are of RATE and TO_COME, and those in threes of PROMPT, LATE and DELAY."""
_ROWS = np.dtype(
    [
        ("maps", "f4", (3, BLOCK, 4)),
        ("shapes", "f4", (2, BLOCK, 4)),
        ("by_chord", "f4", (3 * MOST_CHORDS, 4)),
    ],
    align=True,
)
"""The rows looked up for a block."""
Record = Any


class Scratch(NamedTuple):
    work: np.ndarray
    rows: np.ndarray


def scratch() -> Scratch:
    return Scratch(_aligned(_WORK), _aligned(_ROWS))


def _aligned(record: np.dtype) -> np.ndarray:
    """One record at the start of a cache line, which no vector then straddles."""
    memory = np.zeros(record.itemsize + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][: record.itemsize].view(record)


@helper
def prepare_maps(tables: Tables, point: np.ndarray, rows: Record, with_slopes: bool) -> None:
    """For each chord's node at this radius: a map, its rise, and the slopes of both in radius."""
    node, share, slope = radial_cell(tables.radii, radius_of(point))
    maps, slope = tables.maps, slope * with_slopes
    for which in range(3):
        for chord in range(maps.shape[2] - 1):
            value, outer = maps[which, node, chord], maps[which, node + 1, chord]
            rise = maps[which, node, chord + 1] - value
            outward, twist = outer - value, maps[which, node + 1, chord + 1] - outer - rise
            row = 3 * chord + which
            rows.by_chord[row, 0] = value + share * outward
            rows.by_chord[row, 1] = rise + share * twist
            rows.by_chord[row, 2], rows.by_chord[row, 3] = slope * outward, slope * twist


@helper
def radius_of(point: np.ndarray) -> float:
    return max(math.sqrt(point[0] ** 2 + point[1] ** 2 + point[2] ** 2), 1e-9)


@reduction
def evaluate_block(
    event: Event,
    tables: Tables,
    shapes: np.ndarray,
    columns: np.ndarray,
    first: int,
    point: np.ndarray,
    work: Record,
    rows: Record,
) -> None:
    """Fill `work` for the fired PMTs from `first` on, after `prepare_maps`. It takes a whole block
    even past the event's last PMT, since only loops of a known length vectorise here."""
    one, radius, chords = float32(1), radius_of(point), tables.maps.shape[2]
    x, y, z, t0 = float32(point[0]), float32(point[1]), float32(point[2]), float32(point[T0])
    ex, ey, ez = float32(point[0] / radius), float32(point[1] / radius), float32(point[2] / radius)
    slowness, photons = float32(tables.slowness), float32(math.exp(point[LOG_N]))
    per_chord, per_charge = float32((chords - 1) / 2 * 0.9999), float32(1 / tables.unit_charge)
    turning, closing = float32(per_chord / radius), float32(event.closing)
    for i in range(BLOCK):
        row = np.uint64(first + i)
        px, py, pz, inverse = (
            columns[X, row], columns[Y, row], columns[Z, row], columns[INVERSE_RADIUS, row]
        )  # fmt: skip
        dx, dy, dz = px - x, py - y, pz - z
        distance = math.sqrt(dx * dx + dy * dy + dz * dz + float32(1e-12))
        cx, cy, cz = px * inverse - ex, py * inverse - ey, pz * inverse - ez
        chord = math.sqrt(cx * cx + cy * cy + cz * cz + float32(1e-12))
        both = one / (distance * chord)
        along, across, bend = slowness * chord * both, -turning * distance * both, chord * chord
        work.flight_x[i], work.flight_y[i], work.flight_z[i] = along * dx, along * dy, along * dz
        work.chord_x[i] = across * (cx + float32(0.5) * bend * ex)
        work.chord_y[i] = across * (cy + float32(0.5) * bend * ey)
        work.chord_z[i] = across * (cz + float32(0.5) * bend * ez)
        place = chord * per_chord
        work.chord_node[i], work.chord_share[i] = int32(place), place - np.floor(place)
        work.residual[i] = columns[TIME, row] - t0 - slowness * distance
    for i in range(BLOCK):
        row = np.uint64(first + i)
        work.later[i] = max(np.rint(columns[CHARGE, row] * per_charge) - one, float32(0))
        work.light[i] = photons * columns[EFFICIENCY, row]
        work.dark[RATE, i] = dark_rate = columns[DARK_RATE, row]
        work.dark[TO_COME, i] = dark_rate * max(closing - columns[TIME, row], one)
        work.shape_row[i] = int32(columns[FIRST_SHAPE_ROW, row])
    for i in range(BLOCK):
        node = np.uint64(3) * uint32(work.chord_node[i])
        for which in range(3):
            _copy_four(rows.by_chord, node + uint32(which), 0, rows.maps[which], i)
    for which in range(3):
        for i in range(BLOCK):
            share, rise = work.chord_share[i], rows.maps[which, i, 1]
            work.map[which, i], work.by_chord[which, i] = (
                rows.maps[which, i, 0] + share * rise,
                rise,
            )
            work.by_radius[which, i] = rows.maps[which, i, 2] + share * rows.maps[which, i, 3]

    width, half = float32(tables.width), float32((TIME_NODES - 1) / 2)
    for i in range(BLOCK):
        work.residual[i] = residual = work.residual[i] - work.map[DELAY, i]
        inverse = one / (width + abs(residual))
        place = half + half * residual * inverse
        work.time_share[i], work.warp[i] = place - np.floor(place), half * width * inverse * inverse
        work.shape_row[i] += min(max(int32(place), int32(0)), int32(TIME_NODES - 1))
    for i in range(BLOCK):
        _copy_four(shapes, uint32(work.shape_row[i]), 0, rows.shapes[RATE], i)
        _copy_four(shapes, uint32(work.shape_row[i]), 4, rows.shapes[TO_COME], i)

    _differentiate(work, rows, RATE, ex, ey, ez)
    _differentiate(work, rows, TO_COME, ex, ey, ez)


@njit(inline="always")  # so that `which` is a constant
def _differentiate(
    work: Record, rows: Record, which: int, ex: np.float32, ey: np.float32, ez: np.float32
) -> None:
    """The gradient of log λ or log S. The vertex lies in the direction ex, ey, ez."""
    for i in range(BLOCK):
        prompt_map, late_map, onward = work.map[PROMPT, i], work.map[LATE, i], work.time_share[i]
        prompt_rise, late_rise = rows.shapes[which, i, 1], rows.shapes[which, i, 3]
        work.prompt_shape[which, i] = prompt = rows.shapes[which, i, 0] + onward * prompt_rise
        work.late_shape[which, i] = late = rows.shapes[which, i, 2] + onward * late_rise
        signal = work.light[i] * (prompt_map * prompt + late_map * late)
        work.inverse[which, i] = inverse = float32(1) / (signal + work.dark[which, i])
        scale = work.light[i] * inverse
        in_time = scale * (prompt_map * prompt_rise + late_map * late_rise) * work.warp[i]
        in_chord = scale * (prompt * work.by_chord[PROMPT, i] + late * work.by_chord[LATE, i])
        in_chord -= in_time * work.by_chord[DELAY, i]
        in_radius = scale * (prompt * work.by_radius[PROMPT, i] + late * work.by_radius[LATE, i])
        in_radius -= in_time * work.by_radius[DELAY, i]
        out = work.log_gradient
        out[which, 0, i] = in_time * work.flight_x[i] + in_chord * work.chord_x[i] + in_radius * ex
        out[which, 1, i] = in_time * work.flight_y[i] + in_chord * work.chord_y[i] + in_radius * ey
        out[which, 2, i] = in_time * work.flight_z[i] + in_chord * work.chord_z[i] + in_radius * ez
        out[which, T0, i], out[which, LOG_N, i] = -in_time, signal * inverse


@helper
def _copy_four(table: np.ndarray, row: int, column: int, out: np.ndarray, i: int) -> None:
    a, b = table[row, column], table[row, column + 1]
    c, d = table[row, column + 2], table[row, column + 3]
    out[i, 0], out[i, 1], out[i, 2], out[i, 3] = a, b, c, d


@reduction
def add_block(work: Record, size: int, gradient: np.ndarray, curvature: np.ndarray) -> None:
    """Add to the gradient, and to the lower half of the curvature: products of gradients, whose
    expected sum is the Fisher information."""
    for j in range(PARAMETERS):
        total = c0 = c1 = c2 = c3 = c4 = float32(0)
        rate, to_come = work.log_gradient[RATE], work.log_gradient[TO_COME]
        for i in range(size):
            u, v = rate[j, i], work.later[i] * to_come[j, i]
            total += u + v
            c0 += u * rate[0, i] + v * to_come[0, i]
            c1 += u * rate[1, i] + v * to_come[1, i]
            c2 += u * rate[2, i] + v * to_come[2, i]
            c3 += u * rate[3, i] + v * to_come[3, i]
            c4 += u * rate[4, i] + v * to_come[4, i]
        gradient[j] += total
        for k, value in enumerate((c0, c1, c2, c3, c4)):
            curvature[j, k] += value


@reduction
def keep_block(work: Record, first: int, size: int, columns: np.ndarray) -> None:
    """Note what the features need of each PMT."""
    for i in range(size):
        row = np.uint64(first + i)
        columns[RESIDUAL, row] = work.residual[i]
        columns[FIRST_IS_SIGNAL, row] = work.log_gradient[RATE, LOG_N, i]
        columns[SIGNAL, row] = work.later[i] * work.log_gradient[TO_COME, LOG_N, i]
        columns[LIGHT, row] = light = work.light[i] * (work.map[PROMPT, i] + work.map[LATE, i])
        columns[DENSITY, row] = work.log_gradient[RATE, LOG_N, i] / (work.inverse[RATE, i] * light)
