"""One event's fired PMTs as columns, and a first guess of its vertex and time."""

import math
from typing import NamedTuple

import numpy as np
from numba import float32, int32, uint32, uint64

from junoopt.juno.features.fit.tables import (
    DARK_RATE,
    EFFICIENCY,
    FIRST_SHAPE_ROW,
    INVERSE_RADIUS,
    Tables,
    X,
    Y,
    Z,
)
from junoopt.juno.hits import Hits
from junoopt.juno.kernels import helper, reduction
from junoopt.juno.merging import merge_buffers, merge_event

CHARGE, TIME, RESIDUAL, SIGNAL, FIRST_IS_SIGNAL, LIGHT, DENSITY = range(7, 14)
"""The columns after the PMT's own. The likelihood fills those from RESIDUAL on."""
BLOCK = 256
_FEW = 600
"""About this many PMTs with light bring a fit near its end, before it takes all."""
_BINS = 256


class Buffers(NamedTuple):
    summed: np.ndarray
    first: np.ndarray
    fired: np.ndarray
    columns: np.ndarray
    ids: np.ndarray
    histogram: np.ndarray


class Event(NamedTuple):
    fired: int
    few: int
    """The first so many PMTs stand for all. They are chosen by id, not by the order of the rows."""
    share: float
    """Of all PMTs, that the few are chosen from."""
    origin: float
    """The middle of the light. Times count from it, so that no result depends on the clock."""
    opening: float
    closing: float
    """The readout's edges, as the event's own first and last hits show them."""


def buffers(pmts: int) -> Buffers:
    columns = np.zeros((DENSITY + 1, pmts + BLOCK), np.float32)
    return Buffers(*merge_buffers(pmts), columns, np.zeros(pmts, np.int32), np.zeros(_BINS + 1))


@helper
def load_event(hits: Hits, index: int, tables: Tables, room: Buffers) -> Event:
    count = np.int64(merge_event(hits, index, room.summed, room.first, room.fired))
    share = min(1.0, _FEW / max(count - tables.dark_moments[3] * tables.readout, 1))
    chosen_below, front, back = uint64(int(share * 2**32)), uint64(0), uint64(count)
    columns, pmts = room.columns, tables.pmts
    for row in range(count):
        pmt = uint32(room.fired[row])
        is_chosen = uint64(uint32(pmt * uint32(2654435769)) < chosen_below)
        back -= uint64(1) - is_chosen
        room.ids[front if is_chosen else back] = pmt
        front += is_chosen
    for row in range(count):
        pmt = uint32(room.ids[row])
        for column in (X, Y, Z, INVERSE_RADIUS, EFFICIENCY, DARK_RATE, FIRST_SHAPE_ROW):
            columns[column, row] = pmts[pmt, column]
        columns[CHARGE, row], columns[TIME, row] = room.summed[pmt], room.first[pmt]
        room.summed[pmt], room.first[pmt] = 0, np.inf

    few, times, readout = np.int64(front), columns[TIME, :count], float32(tables.readout)
    origin, crossing = _median(times[:few], readout / 64), _crossing_time(tables)
    _shift(times, origin)
    middle = float32(_densest(times[:few], readout + crossing, crossing, room.histogram))
    _shift(times, middle)
    opening = closing = int32(0)
    for row in range(count):  # as integers, whose extremes vectorise
        time = times[row] if abs(times[row]) < readout else np.float32(0)
        ticks = np.int32(time * np.float32(16))
        opening, closing = min(opening, ticks), max(closing, ticks)
    since = np.float64(origin) + middle
    return Event(int(count), int(few), share, since, opening / 16, closing / 16)


@reduction
def centre_of_light(event: Event, tables: Tables, room: Buffers) -> tuple[float, ...]:
    """The centre of the charge that came with the light, and that charge, less the dark noise."""
    columns, reach = room.columns, float32(_crossing_time(tables))
    x = y = z = total = float32(0)
    for row in range(event.fired):
        charge = columns[CHARGE, row] * float32(abs(columns[TIME, row]) < reach)
        x, y = x + charge * columns[X, row], y + charge * columns[Y, row]
        z, total = z + charge * columns[Z, row], total + charge
    dark, unit = tables.dark_moments, tables.unit_charge
    span = unit * (min(reach, event.closing) - max(-reach, event.opening))
    light = total - span * dark[3]
    return (
        (x - span * dark[0]) / light,
        (y - span * dark[1]) / light,
        (z - span * dark[2]) / light,
        light / unit,
    )


@helper
def time_of_peak(event: Event, tables: Tables, room: Buffers, point: np.ndarray) -> float:
    """When most light would have left the vertex of `point`."""
    columns, crossing = room.columns, _crossing_time(tables)
    x, y, z = float32(point[0]), float32(point[1]), float32(point[2])
    slowness, half = float32(tables.slowness), float32(crossing / 2)
    for row in range(event.few):
        dx, dy, dz = columns[X, row] - x, columns[Y, row] - y, columns[Z, row] - z
        flight = slowness * math.sqrt(dx * dx + dy * dy + dz * dz)
        columns[RESIDUAL, row] = columns[TIME, row] - flight + half
    residuals = columns[RESIDUAL, : event.few]
    return _densest(residuals, crossing, tables.width / 4, room.histogram) - half


@helper
def _crossing_time(tables: Tables) -> float:
    """About how long an event's direct light lasts."""
    return tables.radius * tables.slowness + tables.width


@helper
def _shift(times: np.ndarray, origin: np.float32) -> None:
    for row in range(len(times)):
        times[row] -= origin


@helper
def _median(times: np.ndarray, precision: float) -> np.float32:
    """One of the times near it, so that subtracting it leaves no trace of the clock."""
    low, high = np.inf, -np.inf
    for time in times:
        low, high = min(low, time), max(high, time)
    for _ in range(200):
        if not high - low > precision:
            break
        middle, below = float32((low + high) / 2), int32(0)
        for row in range(len(times)):
            below = int32(below + int32(times[row] < middle))
        at = np.float64(middle)
        low, high = (at, high) if 2 * below < len(times) else (low, at)
    nearest = float32(high)
    for time in times:
        nearest = time if low <= time < nearest else nearest
    return nearest


@helper
def _densest(times: np.ndarray, reach: float, length: float, histogram: np.ndarray) -> float:
    """The middle of the interval of this length, within `reach` of 0, that holds the most times."""
    step = 2 * reach / _BINS
    for index in range(len(histogram)):
        histogram[index] = 0
    for time in times:
        histogram[uint32((time + reach) / step if abs(time) < reach else _BINS)] += 1
    bins, held, most, end = max(int(length / step), 1), 0.0, -1.0, 0
    for index in range(_BINS):
        held += histogram[index] - (histogram[index - bins] if index >= bins else 0.0)
        if held > most:
            most, end = held, index + 1
    return (end - bins / 2) * step - reach
