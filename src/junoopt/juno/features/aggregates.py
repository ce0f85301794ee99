"""Event features from hits: the paper's 78 (arXiv 2106.02907) and its follow-up's 91 (2206.09040).

One kernel merges each event's rows into fired PMTs and takes the sums of every window. NumPy's
vectorised sort, which neither ties nor outliers slow down, then orders the times once. A window
is a prefix of that order, so its percentiles are simply read off.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numba import float32, float64, int32, uint32, uint64

from junoopt.errors import InputError
from junoopt.juno import feature_names as names
from junoopt.juno.hits import Geometry, Hits, checked
from junoopt.juno.kernels import as_ordered, helper, kernel, least, reduction
from junoopt.juno.merging import merge_buffers, merge_event

_TIME_OFFSET = {"paper": 20.0, "extended": 50.0}
"""The c of the weights 1 / (t + c), in ns."""
_BLOCK_ROWS = 50_000
"""Events are taken in blocks of about this many rows, which stay in the processor's cache."""
_SUMS = ("nHits", "nPMTs", "npe_max", "npe_mean", "entries1", "entries2", "earliest")
_CENTRE = names.CENTRE + names.CENTRE_TRIGONOMETRY
_POINTS = ("cc", "cht", "max")
_FIRED, _EARLIEST, _FIRST_POINT = _SUMS.index("nPMTs"), _SUMS.index("earliest"), len(_SUMS)
_POINT_WIDTH = len(_CENTRE)


def compute_aggregates(
    hits: Hits, geometry: Geometry, feature_set: str, windows: Sequence[float]
) -> np.ndarray:
    """float32 [window, feature, event], in the order of FEATURE_NAMES; NaN where undefined.

    The extended set has no window, so it is the same for each.
    """
    hits, paper = checked(hits, len(geometry.ids)), feature_set == "paper"
    bounds = np.array(windows if paper else [np.finfo(float).max], np.float64)
    shares = np.array(names.PERCENTILES[feature_set]) / 100
    columns, picked = _layout(feature_set)
    table = np.full((hits.events, len(bounds), len(columns)), np.nan)

    pmts = len(geometry.ids)
    positions = geometry.positions.astype(np.float32, order="C")
    summed, first, fired = merge_buffers(pmts)
    places = np.empty((3, pmts), np.float32)
    charges, times = np.empty((2, _BLOCK_ROWS + pmts), np.float32)
    ends = np.zeros(hits.events + 1, np.int64)
    done = 0
    while done < hits.events:
        block = table[done:]
        events = _sum_events(
            hits._replace(offsets=hits.offsets[done:]), positions, paper, bounds,
            _TIME_OFFSET[feature_set], summed, first, fired, places, charges, times, ends, block,
        )  # fmt: skip
        if not events:
            raise InputError("a hit's charge or time is not a finite number")
        edges = ends[: events + 1]
        for values, prefix in [(times, "ht")] if paper else [(times, "ht"), (charges, "pe")]:
            for low, high in pairwise(edges.tolist()):
                values[low:high].sort()
            _describe(values, edges, shares, columns[f"{prefix}_mean"], block)
        done += events

    with np.errstate(over="ignore"):
        features = table.transpose(1, 2, 0)[:, picked].astype(np.float32, order="C")
    features[np.isinf(features)] = np.nan
    return features if paper else features.repeat(len(windows), axis=0)


@cache
def _layout(feature_set: str) -> tuple[dict[str, int], np.ndarray]:
    """The kernels' columns, which cover both sets, and those that this set takes."""
    order = [*_SUMS, *(f"{name}_{point}" for point in _POINTS for name in _CENTRE)]
    for prefix in ("ht",) if feature_set == "paper" else ("ht", "pe"):
        order += [f"{prefix}_{moment}" for moment in names.MOMENTS]
        order += names.percentile_names(prefix, feature_set)
        order += names.percentile_gap_names(prefix, feature_set)
    columns = {name: column for column, name in enumerate(order)}
    known = columns | {"AccumCharge": columns["nHits"]}
    return columns, np.array([known[name] for name in names.FEATURE_NAMES[feature_set]])


@kernel
def _sum_events(
    hits: Hits,
    positions: np.ndarray,
    from_earliest: bool,
    bounds: np.ndarray,
    time_offset: float,
    summed: np.ndarray,
    first: np.ndarray,
    fired: np.ndarray,
    places: np.ndarray,
    charges: np.ndarray,
    times: np.ndarray,
    ends: np.ndarray,
    table: np.ndarray,
) -> int:
    """Fill the sums of a block of events, leaving their PMTs' charges and times for sorting.

    Returns the number of events done, or 0 at a hit that is not finite.
    """
    x, y, z = places[0], places[1], places[2]
    for event in range(len(table)):
        if ends[event] > _BLOCK_ROWS:
            return event
        low, high = hits.offsets[event], hits.offsets[event + 1]
        if not _all_finite(hits.charge[low:high], hits.time[low:high]):
            return 0
        count = merge_event(hits, event, summed, first, fired)
        q, t = charges[ends[event] :], times[ends[event] :]
        kept = uint64(0)
        for index in range(count):
            pmt = uint32(fired[index])
            first_time = first[pmt]
            fired[kept], q[kept], t[kept] = pmt, summed[pmt], first_time
            x[kept], y[kept], z[kept] = positions[pmt, 0], positions[pmt, 1], positions[pmt, 2]
            summed[pmt], first[pmt] = 0, np.inf
            if from_earliest or first_time > 0:
                kept += uint64(1)
        ends[event + 1] = ends[event] + np.int64(kept)
        if kept:
            q, t = q[:kept], t[:kept]
            origin = float64(least(t)) if from_earliest else 0.0
            overall = _brightest(q, t, fired, origin, np.inf)
            for window in range(len(bounds)):
                bound, out = bounds[window], table[event, window]
                inside = t[overall] - origin < bound
                best = overall if inside else _brightest(q, t, fired, origin, bound)
                _sum_window(x, y, z, q, t, best, origin, bound, time_offset, out)
    return len(table)


@helper
def _all_finite(charge: np.ndarray, time: np.ndarray) -> bool:
    finite = True
    for row in range(len(time)):
        finite &= (abs(charge[row]) < float32(np.inf)) & (abs(time[row]) < float32(np.inf))
    return finite


@helper
def _brightest(q: np.ndarray, t: np.ndarray, pmt: np.ndarray, origin: float, bound: float) -> int:
    """Where the window's largest charge is; a tie goes to the lowest id. Both loops vectorise."""
    bits, lowest = q.view(np.int32), np.int64(-(2**63))
    best = lowest
    for i in range(len(t)):
        key = (np.int64(as_ordered(bits[i])) << 32) - pmt[i]
        best = max(best, key if t[i] - origin < bound else lowest)
    place, wanted = int32(0), int32(-best & 0x7FFFFFFF)
    for i in range(len(t)):
        place = int32(place + (int32(i) if pmt[i] == wanted else int32(0)))
    return int(place)


@reduction
def _sum_window(
    x: np.ndarray,
    y: np.ndarray,
    z: np.ndarray,
    q: np.ndarray,
    t: np.ndarray,
    brightest: int,
    origin: float,
    bound: float,
    time_offset: float,
    out: np.ndarray,
) -> None:
    total = qx = qy = qz = weights = wx = wy = wz = 0.0
    kept = singles = doubles = 0
    for i in range(len(t)):
        inside = t[i] - origin < bound
        charge = float64(q[i]) if inside else 0.0
        weight = (1.0 if inside else 0.0) / (t[i] - origin + time_offset)
        kept, singles, doubles = kept + inside, singles + (charge == 1), doubles + (charge == 2)
        total, weights = total + charge, weights + weight
        qx, qy, qz = qx + charge * x[i], qy + charge * y[i], qz + charge * z[i]
        wx, wy, wz = wx + weight * x[i], wy + weight * y[i], wz + weight * z[i]
    if not kept:
        return
    out[0], out[1], out[2], out[3] = total, kept, q[brightest], total / kept
    out[4], out[5], out[_EARLIEST] = singles / kept, doubles / kept, origin
    points = out[_FIRST_POINT:]
    _describe_point(qx, qy, qz, total, points)
    _describe_point(wx, wy, wz, weights, points[_POINT_WIDTH:])
    at = float64(x[brightest]), float64(y[brightest]), float64(z[brightest])
    _describe_point(at[0], at[1], at[2], 1.0, points[2 * _POINT_WIDTH :])


@helper
def _describe_point(x: float, y: float, z: float, weight: float, out: np.ndarray) -> None:
    """The columns of _CENTRE, for the point x, y, z over weight."""
    x, y, z = x / weight, y / weight, z / weight
    radius, rho = math.sqrt(x * x + y * y + z * z), math.sqrt(x * x + y * y)
    theta, phi = math.atan2(rho, z), math.atan2(y, x)
    out[0], out[1], out[2], out[3], out[4] = x, y, z, radius, rho
    out[5], out[6], out[7] = x / math.sqrt(y * y + z * z), y / math.sqrt(x * x + z * z), z / rho
    out[8], out[9], out[10] = theta, phi, radius * rho
    out[11], out[12] = math.sin(theta), math.cos(theta)
    out[13], out[14] = math.sin(phi), math.cos(phi)


@kernel
def _describe(
    ordered: np.ndarray, ends: np.ndarray, shares: np.ndarray, column: int, table: np.ndarray
) -> None:
    """From `column` on: each window's four moments, its percentiles, and the gaps between them."""
    for event in range(len(ends) - 1):
        for window in range(table.shape[1]):
            kept, origin = table[event, window, _FIRED], table[event, window, _EARLIEST]
            if math.isnan(kept):
                continue
            values = ordered[ends[event] : ends[event] + int(kept)]
            out = table[event, window, column:]
            mean, second, third, fourth = _central_moments(values)
            out[0], out[1] = mean - origin, math.sqrt(second)
            out[2], out[3] = third / (second * out[1]), fourth / (second * second) - 3
            for index in range(len(shares)):
                place = shares[index] * (kept - 1)
                below = int(place)
                lower, upper = float64(values[below]), values[min(below + 1, len(values) - 1)]
                out[4 + index] = lower - origin + (place - below) * (upper - lower)
                if index:
                    out[3 + len(shares) + index] = out[4 + index] - out[3 + index]


@reduction
def _central_moments(values: np.ndarray) -> tuple[float, float, float, float]:
    # Summing distances from the median keeps the digits, and gives equal values exactly no spread.
    median = float64(values[len(values) // 2])
    first = second = third = fourth = 0.0
    for index in range(len(values)):
        d = values[index] - median
        first, second = first + d, second + d * d
        third, fourth = third + d * d * d, fourth + d * d * d * d
    m, second = first / len(values), second / len(values)
    third, fourth = third / len(values), fourth / len(values)
    return (
        median + m,
        second - m * m,
        third - m * (3 * second - 2 * m * m),
        fourth - m * (4 * third - m * (6 * second - 3 * m * m)),
    )
