"""What the PMTs add to the light: a spread of transit times (TTS), and dark noise."""

from functools import cache
from statistics import NormalDist

import numpy as np
from numba import float32, uint64

from junoopt.juno import constants as c
from junoopt.juno import streams
from junoopt.juno.geometry import is_dynode
from junoopt.juno.hits import Hits, checked
from junoopt.juno.kernels import gather, helper, kernel, least
from junoopt.juno.samples import EventSample
from junoopt.juno.settings import Electronics
from junoopt.juno.streams import fill_bits, poisson

_NORMAL_BITS = 12
_FIRST_SAMPLE = 0.01
"""A pulse that the spread moves to before the readout opens is seen at this time."""
_LONGEST_LEAD = 150.0
"""Light from anywhere in the detector reaches some PMT well within this time."""


def add_electronics(
    hits: Hits,
    pmts: int,
    setting: Electronics,
    sample: EventSample,
    start: int,
    tts_scale: float = 1,
    dark_scale: float = 1,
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
        _count(dark_keys, pmts * c.MCP_DARK_RATE * c.READOUT_LENGTH * dark_scale, candidates)
    rows = hits.offsets[-1] - hits.offsets[0] + candidates.sum()
    offsets, pmt = np.zeros_like(hits.offsets), np.empty(rows, np.int32)
    charge, time = np.empty(rows, np.float32), np.empty(rows, np.float32)
    bits = np.empty(np.maximum(np.diff(hits.offsets), candidates).max(initial=0) + 1, np.uint64)
    _record(
        *hits, "tts" in setting, transit_keys, spread * np.float32(tts_scale), _normal_quantiles(),
        candidates, dark_keys, dark_share, bits, offsets, pmt, charge, time,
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
    offsets: np.ndarray,
    pmts: np.ndarray,
    charges: np.ndarray,
    times: np.ndarray,
    smear: bool,
    transit_keys: np.ndarray,
    spread: np.ndarray,
    normal: np.ndarray,
    candidates: np.ndarray,
    dark_keys: np.ndarray,
    dark_share: np.ndarray,
    bits: np.ndarray,
    new_offsets: np.ndarray,
    new_pmts: np.ndarray,
    new_charges: np.ndarray,
    new_times: np.ndarray,
) -> None:
    for event in range(len(candidates)):
        low, high, first = offsets[event], offsets[event + 1], new_offsets[event]
        pmt, charge, time = pmts[low:high], charges[low:high], times[low:high]
        new_pmt, new_charge, new_time = new_pmts[first:], new_charges[first:], new_times[first:]
        if smear:
            # Until they are filled, the new PMT and charge columns serve as scratch space.
            quantile, sigma = new_pmt[: len(pmt)], new_charge
            fill_bits(transit_keys[event], np.int64(0), bits[: len(pmt) // 4 + 1])
            _choose_quantiles(bits.view(np.uint16), charge, quantile)
            gather(normal, quantile, new_time)
            gather(spread, pmt, sigma)
            for row in range(len(pmt)):
                moved = time[row] + new_time[row] * sigma[row]
                new_time[row] = max(moved, float32(_FIRST_SAMPLE)) if time[row] > 0 else moved
        else:
            _copy(time, new_time)
        _copy(charge, new_charge)
        _copy(pmt.view(np.float32), new_pmt.view(np.float32))

        end, opening = uint64(len(pmt)), _opening(time)
        fill_bits(dark_keys[event], np.int64(0), bits[: candidates[event]])
        for draw in bits[: candidates[event]]:
            # 28 bits choose the PMT, 24 the time, and 12 whether this PMT is noisy enough.
            dark_pmt = (draw >> uint64(36)) * uint64(len(spread)) >> uint64(28)
            tick = np.int64(draw >> uint64(12) & uint64(0xFFFFFF)) + 0.5
            new_pmt[end], new_charge[end] = dark_pmt, 1
            new_time[end] = opening + tick * (c.READOUT_LENGTH / 2**24)
            end += uint64(draw & uint64(4095) < dark_share[dark_pmt])
        new_offsets[event + 1] = first + np.int64(end)


@helper
def _opening(time: np.ndarray) -> float:
    """Zero, unless the file's clock is such that the light would not come soon after zero."""
    earliest = np.float64(least(time)) if len(time) else 0.0
    return min(max(0.0, earliest - _LONGEST_LEAD), earliest)


@helper
def _choose_quantiles(draws: np.ndarray, charge: np.ndarray, quantile: np.ndarray) -> None:
    """For each row, that of the earliest of its photo-electrons."""
    several = False
    for row in range(len(charge)):
        quantile[row] = draws[row] >> (16 - _NORMAL_BITS)
        several |= charge[row] >= float32(1.5)
    for row in range(len(charge) * several):
        if charge[row] >= 1.5:
            later = ((draws[row] + 0.5) / 65536) ** (1 / np.rint(charge[row]))
            quantile[row] = (1 - later) * (1 << _NORMAL_BITS)


@helper
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(source)):
        target[row] = source[row]
