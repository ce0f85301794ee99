"""What the PMTs add to the light: a spread of transit times (TTS), and dark noise."""

from functools import cache
from statistics import NormalDist

import numpy as np
from numba import float32, uint32, uint64

from junoopt.juno import constants as c
from junoopt.juno import streams
from junoopt.juno.geometry import is_dynode
from junoopt.juno.hits import Hits, checked
from junoopt.juno.kernels import helper, kernel, least
from junoopt.juno.samples import EventSample
from junoopt.juno.streams import fill_bits, poisson
from junoopt.spec.data import Electronics

_NORMAL_BITS = 12
_FIRST_SAMPLE = 0.01
"""A pulse that the spread moves to before the readout opens is seen at this time."""
_LONGEST_LEAD = 150.0
"""Light from anywhere in the detector reaches some PMT well within this time."""


def add_electronics(
    hits: Hits, pmts: int, setting: Electronics, sample: EventSample, start: int
) -> Hits:
    """The hits as recorded; the first event is number `start` of its sample.

    Each event keeps its rows, in order, and its dark hits follow them. Both effects have their
    own random streams, so all settings see the same smearing and the same dark hits.
    """
    if setting == "none":
        return hits
    hits = checked(hits, pmts)
    spread, dark_share = _pmt_tables(pmts)
    dark_keys = streams.stream_keys(sample.key, start, hits.events, streams.DARK_NOISE)
    transit_keys = streams.stream_keys(sample.key, start, hits.events, streams.TRANSIT)
    # Dark hits are drawn at the higher rate on every PMT, then thinned on the quieter type.
    candidates = np.zeros(hits.events, np.int64)
    if "dn" in setting:
        _count(dark_keys, pmts * c.MCP_DARK_RATE * c.READOUT_LENGTH, candidates)
    rows = hits.offsets[-1] - hits.offsets[0] + candidates.sum()
    offsets, pmt = np.zeros_like(hits.offsets), np.empty(rows, np.int32)
    charge, time = np.empty(rows, np.float32), np.empty(rows, np.float32)
    bits = np.empty(np.maximum(np.diff(hits.offsets), candidates).max(initial=0), np.uint64)
    _record(
        hits, "tts" in setting, transit_keys, spread, _normal_quantiles(),
        candidates, dark_keys, dark_share, bits, Hits(offsets, pmt, charge, time),
    )  # fmt: skip
    return Hits(offsets, pmt[: offsets[-1]], charge[: offsets[-1]], time[: offsets[-1]])


@cache
def _pmt_tables(pmts: int) -> tuple[np.ndarray, np.ndarray]:
    """Each PMT's σ, and its dark rate in 4096ths of the higher one."""
    dynode = is_dynode(pmts)
    share = np.where(dynode, round(4096 * c.DYNODE_DARK_RATE / c.MCP_DARK_RATE), 4096)
    return np.where(dynode, c.DYNODE_TTS, c.MCP_TTS).astype(np.float32), share.astype(np.uint16)


@cache
def _normal_quantiles() -> np.ndarray:
    size = 1 << _NORMAL_BITS
    return np.array([NormalDist().inv_cdf((step + 0.5) / size) for step in range(size)], np.float32)


@kernel
def _count(keys: np.ndarray, mean: float, counts: np.ndarray) -> None:
    for event in range(len(keys)):
        counts[event] = poisson(keys[event : event + 1], mean)


@kernel
def _record(
    hits: Hits,
    smear: bool,
    transit_keys: np.ndarray,
    spread: np.ndarray,
    normal: np.ndarray,
    candidates: np.ndarray,
    dark_keys: np.ndarray,
    dark_share: np.ndarray,
    bits: np.ndarray,
    out: Hits,
) -> None:
    for event in range(len(candidates)):
        low, high, first = hits.offsets[event], hits.offsets[event + 1], out.offsets[event]
        pmt, charge, time = hits.pmt[low:high], hits.charge[low:high], hits.time[low:high]
        new_pmt, new_charge, new_time = out.pmt[first:], out.charge[first:], out.time[first:]
        for row in range(len(pmt)):
            new_pmt[row], new_charge[row], new_time[row] = pmt[row], charge[row], time[row]
        if smear:
            fill_bits(transit_keys[event], np.int64(0), bits[: len(pmt)])
            for row in range(len(pmt)):
                quantile = bits[row] >> uint64(64 - _NORMAL_BITS)
                if charge[row] >= float32(1.5):  # the earliest of several photo-electrons counts
                    later = (bits[row] * 2.0**-64) ** (1 / np.rint(charge[row]))
                    quantile = uint64(min((1 - later) * len(normal), len(normal) - 1.0))
                new_time[row] = normal[quantile] * spread[uint32(pmt[row])]
            for row in range(len(pmt)):
                moved = time[row] + new_time[row]
                new_time[row] = max(moved, float32(_FIRST_SAMPLE)) if time[row] > 0 else moved

        end, opening = uint64(len(pmt)), _opening(time)
        fill_bits(dark_keys[event], np.int64(0), bits[: candidates[event]])
        for draw in bits[: candidates[event]]:
            # 28 bits choose the PMT, 24 the time, and 12 whether this PMT is noisy enough.
            dark_pmt = (draw >> uint64(36)) * uint64(len(spread)) >> uint64(28)
            tick = np.int64(draw >> uint64(12) & uint64(0xFFFFFF)) + 0.5
            new_pmt[end], new_charge[end] = dark_pmt, 1
            new_time[end] = opening + tick * (c.READOUT_LENGTH / 2**24)
            end += uint64(draw & uint64(4095) < dark_share[dark_pmt])
        out.offsets[event + 1] = first + np.int64(end)


@helper
def _opening(time: np.ndarray) -> float:
    """Zero, unless the file's clock is such that the light would not come soon after zero."""
    earliest = np.float64(least(time)) if len(time) else 0.0
    return min(max(0.0, earliest - _LONGEST_LEAD), earliest)
