"""A response laid out for the kernels, and its light summed over all PMTs, fired or not."""

import math
from typing import NamedTuple

import numpy as np
from numba import float32, int32, uint32

from junoopt.juno.features.fit.response import (
    LATE,
    PROMPT,
    TIME_NODES,
    Response,
    delayed,
    densities,
)
from junoopt.juno.kernels import helper, kernel

X, Y, Z, INVERSE_RADIUS, EFFICIENCY, DARK_RATE, FIRST_SHAPE_ROW = range(7)
_LATITUDES = 64


class Tables(NamedTuple):
    pmts: np.ndarray
    """float32 [PMT, X ... FIRST_SHAPE_ROW]."""
    shapes: np.ndarray
    """float32 [class and time node, 8]. The f of prompt and of late light, each with its rise
    to the next node; then the same of the shares still to come."""
    blurred_shapes: np.ndarray
    """The same, as they look from where a fit starts."""
    radii: np.ndarray
    maps: np.ndarray
    collected: np.ndarray
    """[latitude, longitude, radius]: the light on all PMTs, for an event with N = 1."""
    start: np.ndarray
    dark_moments: np.ndarray
    """The sums over the PMTs of the dark rate times x, y, z and 1."""
    radius: float
    unit_charge: float
    slowness: float
    readout: float
    width: float


def tables_of(response: Response, with_collected: bool = True) -> Tables:
    blur = response.slowness * response.start_error / 3
    blurred = delayed(
        response.shapes, response.width, lambda late: (1 + np.tanh(late / blur / 2)) / 2
    )
    positions, dark_rate = response.positions, response.dark_rate
    pmts = [*positions.T, 1 / np.linalg.norm(positions, axis=1), response.efficiency, dark_rate]
    return Tables(
        np.column_stack([*pmts, response.pmt_class.astype(int) * TIME_NODES]).astype(np.float32),
        _shape_rows(response.shapes, response.width),
        _shape_rows(blurred, response.width),
        response.radii,
        np.ascontiguousarray(response.maps),
        _collected(response) if with_collected else np.empty((0, 0, 0)),
        np.ascontiguousarray(response.start),
        np.append(dark_rate @ positions, dark_rate.sum()).astype(float),
        response.radius,
        *map(float, (response.unit_charge, response.slowness, response.readout, response.width)),
    )


def _shape_rows(shapes: np.ndarray, width: float) -> np.ndarray:
    columns = [
        column
        for both in densities(shapes, width)
        for values in (both[:, PROMPT], both[:, LATE])
        for column in (values, np.diff(values, append=values[:, -1:]))
    ]
    return np.stack(columns, axis=-1).reshape(-1, len(columns)).astype(np.float32)


def efficiency_by_chord(response: Response, directions: np.ndarray) -> np.ndarray:
    """[direction, chord]: the PMTs' efficiencies, each shared between its two nearest nodes."""
    sums = np.zeros((len(directions), response.maps.shape[-1]))
    _sum_by_chord(*_chord_arguments(response, directions), response.efficiency.astype(float), sums)
    return sums


def light_by_pmt(response: Response, directions: np.ndarray, light: np.ndarray) -> np.ndarray:
    """What each PMT would see at an efficiency of 1, of events with this light at each chord."""
    sums = np.zeros(len(response.positions))
    _sum_by_pmt(*_chord_arguments(response, directions), np.ascontiguousarray(light), sums)
    return sums


def _chord_arguments(response: Response, directions: np.ndarray) -> list[np.ndarray]:
    def unit(vectors: np.ndarray) -> np.ndarray:
        lengths = np.maximum(np.linalg.norm(vectors, axis=1), 1e-30)
        return np.ascontiguousarray(vectors.T / lengths, np.float32)

    return [unit(response.positions), unit(directions), np.empty(len(response.positions), "f4")]


def _collected(response: Response) -> np.ndarray:
    theta, phi = np.mgrid[: _LATITUDES + 1, : 2 * _LATITUDES + 1] * (np.pi / _LATITUDES)
    phi -= np.pi
    axes = np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)
    sums = efficiency_by_chord(response, np.stack(axes, axis=-1).reshape(-1, 3))
    return (sums @ (response.maps[PROMPT] + response.maps[LATE]).T).reshape(*theta.shape, -1)


@helper
def radial_cell(radii: np.ndarray, radius: float) -> tuple[int, float, float]:
    """The node below, the way to the next, and that share's slope. Beyond the last, all is flat."""
    node = 0
    while node < len(radii) - 2 and radii[node + 1] < radius:
        node += 1
    slope = 1 / (radii[node + 1] - radii[node])
    share = (radius - radii[node]) * slope
    return (node, share, slope) if share < 1 else (node, 1.0, 0.0)


@helper
def collected_at(tables: Tables, x: float, y: float, z: float) -> float:
    node, outward, _ = radial_cell(tables.radii, math.sqrt(x * x + y * y + z * z))
    steps = _LATITUDES / math.pi * (1 - 1e-12)
    south, east = math.atan2(math.hypot(x, y), z) * steps, (math.atan2(y, x) + math.pi) * steps
    total = 0.0
    for row in range(int(south), int(south) + 2):
        for column in range(int(east), int(east) + 2):
            low, high = tables.collected[row, column, node], tables.collected[row, column, node + 1]
            weight = (1 - abs(south - row)) * (1 - abs(east - column))
            total += weight * (low + outward * (high - low))
    return total


@helper
def _chord_places(
    pmts: np.ndarray, directions: np.ndarray, event: int, nodes: int, places: np.ndarray
) -> None:
    x, y, z = directions[0, event], directions[1, event], directions[2, event]
    scale = float32((nodes - 1) / 2 * 0.9999)
    for i in range(len(places)):
        dx, dy, dz = pmts[0, i] - x, pmts[1, i] - y, pmts[2, i] - z
        places[i] = math.sqrt(dx * dx + dy * dy + dz * dz) * scale


@kernel
def _sum_by_chord(
    pmts: np.ndarray,
    directions: np.ndarray,
    places: np.ndarray,
    efficiency: np.ndarray,
    sums: np.ndarray,
) -> None:
    for event in range(len(sums)):
        _chord_places(pmts, directions, event, sums.shape[1], places)
        for i in range(len(places)):
            node = uint32(int32(places[i]))
            above = efficiency[i] * (places[i] - float32(node))
            sums[event, node] += efficiency[i] - above
            sums[event, node + uint32(1)] += above


@kernel
def _sum_by_pmt(
    pmts: np.ndarray,
    directions: np.ndarray,
    places: np.ndarray,
    light: np.ndarray,
    sums: np.ndarray,
) -> None:
    for event in range(len(light)):
        _chord_places(pmts, directions, event, light.shape[1], places)
        for i in range(len(places)):
            node = uint32(int32(places[i]))
            low, high = light[event, node], light[event, node + uint32(1)]
            sums[i] += low + (places[i] - float32(node)) * (high - low)
