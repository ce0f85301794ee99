"""Hits as a detector with other efficiencies, charges and trigger would record them.

Every setting draws on the same random numbers, so the events of two settings are paired.
"""

import math
from collections.abc import Callable

import numpy as np
from numba import uint32, uint64

from junoopt.juno import constants as c
from junoopt.juno import streams
from junoopt.juno.detector import Response
from junoopt.juno.electronics import add_electronics
from junoopt.juno.hits import Hits, checked
from junoopt.juno.kernels import helper, kernel
from junoopt.juno.samples import EventSample
from junoopt.juno.settings import Electronics
from junoopt.juno.streams import uniform

SMALLEST_CHARGE = 0.05
_TRIGGER, _SURVIVAL, _CHARGE = range(3)


def record(
    hits: Hits,
    pmts: int,
    electronics: Electronics,
    response: Response | None,
    sample: EventSample,
    start: int,
    more_light: Callable[[float], Hits] | None = None,
) -> Hits:
    """The hits as recorded; the first event is number `start` of its sample.

    `more_light` gives further photo-electrons of simulated events, as a share of the usual ones.
    """
    if response is None:
        return add_electronics(hits, pmts, electronics, sample, start)
    hits, detector, efficiency = checked(hits, pmts), response.settings, response.efficiency
    usual_rows = np.diff(hits.offsets)
    # The usual light is thinned on the PMTs below 1, and further light added on those above.
    surplus = max(float(efficiency.max()) - 1, 0)
    survival = np.array([efficiency, (efficiency - 1) / (surplus or 1), efficiency > 0], np.float32)
    if surplus and more_light:
        hits = _joined(hits, more_light(surplus))
    ends = np.column_stack([usual_rows, np.diff(hits.offsets)])
    scales = detector.tts_scale, detector.dark_scale
    hits = add_electronics(hits, pmts, electronics, sample, start, *scales)

    key = sample._replace(name=f"{sample.name} response").key
    keys = [
        streams.stream_keys(key, start, hits.events, each)
        for each in (_TRIGGER, _SURVIVAL, _CHARGE)
    ]
    radius, turn = streams.uniforms(keys[_TRIGGER], 2)
    normal = np.sqrt(-2 * np.log1p(-radius)) * np.cos(2 * np.pi * turn)
    shifts = detector.trigger_offset_ns + detector.trigger_jitter_ns * normal
    # Only the simulation's readout is known, so recorded hits are never cut off.
    readout = (0.0, c.READOUT_LENGTH) if more_light and shifts.any() else (-math.inf, math.inf)
    recorded = Hits(*(np.zeros_like(column) for column in hits))
    _respond(
        hits, ends, survival, shifts, *readout, float(detector.charge_spread),
        keys[_SURVIVAL], keys[_CHARGE], recorded,
    )  # fmt: skip
    return Hits(recorded.offsets, *(column[: recorded.offsets[-1]] for column in recorded[1:]))


def _joined(first: Hits, second: Hits) -> Hits:
    """Each event's rows of the first, and then of the second."""
    places = np.repeat(first.offsets[1:], np.diff(second.offsets))
    columns = (
        np.insert(own, places, more) for own, more in zip(first[1:], second[1:], strict=True)
    )
    return Hits(first.offsets + second.offsets, *columns)


@kernel
def _respond(
    hits: Hits,
    ends: np.ndarray,
    survival: np.ndarray,
    shifts: np.ndarray,
    opens: float,
    closes: float,
    charge_spread: float,
    survival_keys: np.ndarray,
    charge_keys: np.ndarray,
    recorded: Hits,
) -> None:
    """An event's rows are its usual light, further light and dark hits, which `ends` divide."""
    end = uint64(0)
    for event in range(len(shifts)):
        first, state = hits.offsets[event], survival_keys[event : event + 1]
        for row in range(first, hits.offsets[event + 1]):
            kind = int(row - first >= ends[event, 0]) + int(row - first >= ends[event, 1])
            pmt, charge, time = uint32(hits.pmt[row]), np.float64(hits.charge[row]), hits.time[row]
            electrons = max(1, int(charge + 0.5))
            kept = 0
            for _ in range(electrons):
                kept += uniform(state) < survival[kind, pmt]
            charge *= kept / electrons
            if charge_spread:
                noise = charge_spread * math.sqrt(charge) * _normal(charge_keys[event : event + 1])
                charge = np.maximum(charge + noise, SMALLEST_CHARGE)
            time += shifts[event] * (kind < 2)
            recorded.pmt[end], recorded.charge[end], recorded.time[end] = pmt, charge, time
            end += uint64(kept > 0 and opens < time < closes)
        recorded.offsets[event + 1] = end


@helper
def _normal(state: np.ndarray) -> float:
    return math.sqrt(-2 * math.log(uniform(state))) * math.cos(2 * math.pi * uniform(state))
