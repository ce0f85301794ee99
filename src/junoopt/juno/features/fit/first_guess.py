"""A first, rough response, from the time residuals of a few events at their true vertices."""

import numpy as np
from scipy.constants import speed_of_light
from scipy.ndimage import gaussian_filter1d

from junoopt.juno.features.fit.likelihood import MOST_CHORDS
from junoopt.juno.features.fit.response import TIME_NODES, Response, delayed, time_edges
from junoopt.juno.hits import Hits

_EVENTS = 400
_VACUUM_SLOWNESS = 1e9 / speed_of_light
_LATE_SHARE = 0.3


def sphere_centre(positions: np.ndarray) -> np.ndarray:
    """By least squares, so that a gap among the PMTs does not move it."""
    terms = np.column_stack([2 * positions, np.ones(len(positions))])
    return np.linalg.lstsq(terms, (positions**2).sum(axis=1))[0][:3]


def first_guess(hits: Hits, vertices: np.ndarray, positions: np.ndarray) -> Response:
    """From hits merged by PMT, with vertices and positions that count from the PMTs' centre."""
    radius = np.linalg.norm(positions, axis=1).mean()
    chosen = np.linspace(0, hits.events - 1, min(_EVENTS, hits.events)).astype(int)
    rows = [slice(*hits.offsets[event : event + 2]) for event in chosen]
    fired, times = [hits.pmt[row] for row in rows], [hits.time[row].astype(float) for row in rows]
    readout = float(np.median([np.ptp(time) for time in times]))
    distances = [np.linalg.norm(positions - vertex, axis=1) for vertex in vertices[chosen]]
    paths = [distance[pmts] for distance, pmts in zip(distances, fired, strict=True)]
    step = radius * _VACUUM_SLOWNESS / 50
    bins = _Bins(step, readout + 200 * step)
    times = [time - np.median(time) for time in times]
    slowness = _sharpest_slowness(times[::8], paths[::8], bins)

    residuals = [time - slowness * path for time, path in zip(times, paths, strict=True)]
    peaks = [bins.peak(residual) for residual in residuals]
    pooled = np.concatenate([each - peak for each, peak in zip(residuals, peaks, strict=True)])
    counts = bins.count(pooled)
    width = step * max(np.sum(counts > (counts.max() + 6 * np.median(counts[counts > 0])) / 7), 4)

    # The rate of first hits is their number over the time that PMTs spent waiting for one.
    edges, waited = time_edges(width), np.zeros(TIME_NODES)
    random = np.random.default_rng(0)
    for time, pmts, distance, peak in zip(times, fired, distances, peaks, strict=True):
        opening, closing = max(time.min(), -readout), min(time.max(), readout)
        moments = random.uniform(opening, closing, len(positions))
        moments[pmts[moments[pmts] > time]] = np.nan
        waiting = (moments - peak - slowness * distance)[~np.isnan(moments)]
        waited += (closing - opening) * np.bincount(edges.searchsorted(waiting), None, TIME_NODES)
    firsts = np.bincount(edges.searchsorted(pooled), None, TIME_NODES)
    # Dark noise is counted well before the light, or last of all if the readout opens with it.
    elapsed = waited.cumsum() / waited.sum()
    before_light = elapsed[edges.searchsorted(-width)]
    is_dark = elapsed <= before_light / 2 if before_light > 0.01 else elapsed > 0.8
    dark_rate = firsts[is_dark].sum() / max(waited[is_dark].sum(), 1)
    rate = gaussian_filter1d(1.0 * firsts, 2) / np.maximum(gaussian_filter1d(waited, 2), 1)

    charges = np.concatenate([hits.charge[row] for row in rows])
    radii, light = _inverse_squares(np.linalg.norm(vertices, axis=1), radius)
    ones = np.ones(len(positions))
    return Response(
        centre=np.zeros(3),
        positions=positions,
        efficiency=ones,
        dark_rate=dark_rate * ones,
        pmt_class=np.zeros(len(positions), np.int8),
        # The last PMTs to fire have had no time for a second photo-electron.
        unit_charge=float(np.median(charges[pooled.argsort()[-500:]])),
        slowness=slowness,
        readout=readout,
        width=width,
        radii=radii,
        maps=np.stack([(1 - _LATE_SHARE) * light, _LATE_SHARE * light, 0 * light]) / len(ones),
        shapes=_shapes(np.maximum(rate - dark_rate, 0.05 * dark_rate), width),
        start=np.zeros((4, 3)),
        start_error=radius,
        light_yield=np.full(len(radii), np.nan),
        non_linearity=np.zeros((2, 2)),
    )


class _Bins:
    def __init__(self, step: float, reach: float) -> None:
        self.step = max(step, reach / 2**15)
        self.half = int(reach / self.step) + 1

    def count(self, times: np.ndarray) -> np.ndarray:
        places = np.rint(times / self.step) + self.half
        return np.bincount(
            places[abs(places - self.half) < self.half].astype(int), None, 2 * self.half
        )

    def peak(self, times: np.ndarray) -> float:
        return float(gaussian_filter1d(1.0 * self.count(times), 2).argmax() - self.half) * self.step


def _sharpest_slowness(times: list[np.ndarray], paths: list[np.ndarray], bins: _Bins) -> float:
    """That with which the most pairs of an event's hits share a bin of the time residual."""

    def sharpness(index: float) -> float:
        pairs = zip(times, paths, strict=True)
        counts = (bins.count(time - index * _VACUUM_SLOWNESS * path) for time, path in pairs)
        return sum(count @ (count - 1) / max(count.sum(), 1) ** 2 for count in counts)

    rough = max(np.arange(1, 3, 0.1), key=sharpness)
    return float(max(rough + np.linspace(-0.1, 0.1, 21), key=sharpness)) * _VACUUM_SLOWNESS


def _inverse_squares(radii: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """Radial nodes, the more the more events there are, and a first light map on them."""
    cells = int(np.clip(np.sqrt(len(radii)) / 1.75, 4, 48))
    inner = np.quantile(radii, np.linspace(0, 1, cells + 1)[1:] ** 0.8)
    nodes = np.unique(np.append(0, np.ceil(np.maximum(inner / radius, 0.1) * 500) / 500))
    chords = np.linspace(0, 2, int(np.clip(2 * cells, 32, MOST_CHORDS)))
    squares = (1 - nodes[:, None]) ** 2 + nodes[:, None] * chords**2
    return radius * nodes, 1 / np.maximum(squares, 1e-3)


def _shapes(rate: np.ndarray, width: float) -> np.ndarray:
    """Prompt light starts as all light is, and late light as that with a delay."""
    prompt = rate * np.pad(np.diff(time_edges(width)), 1) + 1e-12
    late = delayed(prompt, width, lambda delay: -np.expm1(-np.maximum(delay, 0) / width))
    return np.array([[prompt, late]]) / prompt.sum()
