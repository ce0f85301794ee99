"""From rows of photons or pulses to one row for each fired PMT."""

import numpy as np
from numba import uint32, uint64

from junoopt.errors import InputError
from junoopt.juno.hits import Hits, checked
from junoopt.juno.kernels import helper, kernel


def merge_by_pmt(hits: Hits, pmts: int) -> Hits:
    """Each fired PMT's summed charge and earliest time, in the geometry's order within an event."""
    hits = checked(hits, pmts)
    if not np.isfinite(hits.time).all():
        raise InputError("a hit's time is not a finite number")
    merged = Hits(*(np.zeros_like(column) for column in hits))
    _merge_events(hits, *merge_buffers(pmts), merged)
    return Hits(merged.offsets, *(column[: merged.offsets[-1]] for column in merged[1:]))


def merge_buffers(pmts: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The `summed`, `first` and `fired` of `merge_event`, as it wants them at its start."""
    summed, first = np.zeros(pmts, np.float32), np.full(pmts, np.inf, np.float32)
    return summed, first, np.empty(pmts + 1, np.int32)


@helper
def merge_event(
    hits: Hits, event: int, summed: np.ndarray, first: np.ndarray, fired: np.ndarray
) -> np.uint64:
    """Add up each PMT's charge in `summed`, and find its earliest time in `first`.

    Returns how many PMTs it listed in `fired`. The caller puts those back to 0 and infinity.
    """
    count = uint64(0)
    for row in range(uint64(hits.offsets[event]), uint64(hits.offsets[event + 1])):
        pmt = uint32(hits.pmt[row])
        before = first[pmt]
        fired[count] = pmt  # writing always is quicker than asking first
        count += uint64(before == np.inf)
        summed[pmt] += hits.charge[row]
        first[pmt] = min(before, hits.time[row])
    return count


@kernel
def _merge_events(
    hits: Hits, summed: np.ndarray, first: np.ndarray, fired: np.ndarray, merged: Hits
) -> None:
    end = uint64(0)
    for event in range(len(hits.offsets) - 1):
        stop, pmt = end + merge_event(hits, event, summed, first, fired), uint64(0)
        while end < stop and pmt < uint64(len(first)):
            merged.pmt[end], merged.charge[end], merged.time[end] = pmt, summed[pmt], first[pmt]
            end += uint64(first[pmt] < np.inf)
            summed[pmt], first[pmt] = 0, np.inf
            pmt += uint64(1)
        merged.offsets[event + 1] = end
