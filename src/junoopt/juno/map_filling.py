"""From hits to the pixels of maps."""

import numpy as np

from junoopt.juno.hits import Hits, checked
from junoopt.juno.kernels import kernel
from junoopt.juno.merging import merge_buffers, merge_event

EARLIEST, LATEST = -150.0, 100.0
"""In ns from the event's mean. A time further out is a dark hit's or a slow decay's."""


def fill_maps(hits: Hits, pixel_of_pmt: np.ndarray, window_ns: float, maps: np.ndarray) -> None:
    """Fill float32[events, 2, pixels] from the PMTs that the window keeps.

    Charge is the mean over all of a pixel's PMTs, so that their number does not show. Time is that
    of its earliest hit, or LATEST, less the event's mean first-hit time, so that no clock shows.
    """
    pmts, pixels = len(pixel_of_pmt), maps.shape[2]
    maps[:, 0], maps[:, 1] = 0, LATEST
    _add_up(checked(hits, pmts), pixel_of_pmt, window_ns, *merge_buffers(pmts), maps)
    maps[:, 0] /= np.bincount(pixel_of_pmt, minlength=pixels).clip(min=1).astype(np.float32)


@kernel
def _add_up(
    hits: Hits,
    pixel_of_pmt: np.ndarray,
    window_ns: float,
    summed: np.ndarray,
    first: np.ndarray,
    listed: np.ndarray,
    maps: np.ndarray,
) -> None:
    for event in range(len(maps)):
        pmts = listed[: merge_event(hits, event, summed, first, listed)].view(np.uint32)
        start, total, kept = np.inf, 0.0, 0
        for pmt in pmts:
            start = min(start, first[pmt])
        for pmt in pmts:
            if first[pmt] - start < window_ns:
                total, kept = total + (first[pmt] - start), kept + 1
        clock = start + total / kept
        for pmt in pmts:
            if first[pmt] - start < window_ns:
                pixel = pixel_of_pmt[pmt]
                maps[event, 0, pixel] += summed[pmt]
                time = max(np.float32(first[pmt] - clock), np.float32(EARLIEST))
                maps[event, 1, pixel] = min(maps[event, 1, pixel], time)
            summed[pmt], first[pmt] = 0, np.inf
