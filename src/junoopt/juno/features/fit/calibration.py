"""A detector's response, by expectation-maximisation on events with true vertices."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from junoopt.errors import InputError
from junoopt.juno.features.base import Truth
from junoopt.juno.features.fit.classes import classify, time_bands
from junoopt.juno.features.fit.counting import Counts, count, survey
from junoopt.juno.features.fit.energy import with_energy_scale
from junoopt.juno.features.fit.first_guess import first_guess, sphere_centre
from junoopt.juno.features.fit.fitting import FEWEST_PMTS, checked_hits, fit_events
from junoopt.juno.features.fit.likelihood import LOG_N, T0
from junoopt.juno.features.fit.response import (
    DELAY,
    PROMPT,
    TIME_NODES,
    Response,
    densities,
    hat_weights,
)
from junoopt.juno.features.fit.tables import efficiency_by_chord, light_by_pmt, tables_of
from junoopt.juno.hits import Geometry, Hits
from junoopt.juno.merging import merge_by_pmt

FEWEST_EVENTS = 50
_MOST_ROWS = 40_000_000
"""Bright events fill this much memory sooner, and need fewer of them."""
_ROUNDS, _ROUND_OF_CLASSES = 14, 2
_SMOOTHING = 0.08
"""A share of a time shape's width, when it has a million hits."""
_AXES = ("true_x", "true_y", "true_z")


def calibrate(chunks: Iterable[tuple[Hits, Truth]], geometry: Geometry) -> Response:
    centre = sphere_centre(geometry.positions)
    positions = geometry.positions - centre
    hits, vertices, energies = _usable_events(chunks, len(positions))
    vertices = vertices - centre
    reach, radius = (np.linalg.norm(each, axis=1) for each in (vertices, positions))
    if reach.max() >= radius.max():
        raise InputError(
            f"the fit cannot be calibrated: a true position is {reach.max():.4g} m from the "
            f"centre, and no PMT is beyond {radius.max():.4g} m. Check the units of both."
        )
    response = _with_floors(replace(first_guess(hits, vertices, positions), centre=centre))
    centres, points = survey(hits, response, vertices)
    for turn in range(_ROUNDS):
        counts = count(hits, response, points, time_bands(response.shapes[:, PROMPT].sum(axis=0)))
        response = _improved(response, counts, points)
        if turn == _ROUND_OF_CLASSES:
            classes = classify(counts.by_pmt[:, 2:])
            shapes = response.shapes.repeat(classes.max() + 1, axis=0)
            response = replace(response, pmt_class=classes, shapes=shapes)

    is_inside = np.linalg.norm(centres, axis=1) < radius.max()
    terms = np.column_stack([centres, np.ones(len(centres))])[is_inside]
    start = np.linalg.lstsq(terms, vertices[is_inside])[0]
    start_error = np.median(np.linalg.norm(terms @ start - vertices[is_inside], axis=1)) + 1e-3
    response = replace(response, start=start, start_error=start_error)
    fits = fit_events(hits, tables_of(response))
    misses = np.linalg.norm(fits["vertex"] - vertices, axis=1)
    if not np.mean(misses < response.radius / 4) > 0.5:
        raise InputError(
            "the fit cannot be calibrated: it does not find the true positions of most training "
            "events. Check that the truth and the PMT positions belong to these hits."
        )
    return with_energy_scale(response, fits, energies)


def _usable_events(
    chunks: Iterable[tuple[Hits, Truth]], pmts: int
) -> tuple[Hits, np.ndarray, np.ndarray]:
    """Those with a true position and enough hits: merged by PMT, with vertices and energies."""
    parts, rows, has_truth = [], 0, False
    for hits, truth in chunks:
        hits, unknown = merge_by_pmt(checked_hits(hits, pmts), pmts), np.full(hits.events, np.nan)
        facts = np.column_stack([truth.get(name, unknown) for name in (*_AXES, "true_energy")])
        sizes, is_placed = np.diff(hits.offsets), np.isfinite(facts[:, :3]).all(axis=1)
        has_truth |= is_placed.any()
        is_kept = is_placed & (sizes >= FEWEST_PMTS)
        kept_rows = is_kept.repeat(sizes)
        parts.append([sizes[is_kept], facts[is_kept], *(column[kept_rows] for column in hits[1:])])
        if (rows := rows + kept_rows.sum()) > _MOST_ROWS:
            break
    if not has_truth:
        raise InputError(
            "the fit is calibrated on the training events' true positions, but they have no "
            "true_x, true_y and true_z. Name a file of truth under `data.truth`, or its columns "
            "under `data.layout`."
        )
    sizes, facts, *columns = map(np.concatenate, zip(*parts, strict=True))
    if len(sizes) < FEWEST_EVENTS:
        raise InputError(
            f"the fit is calibrated on up to half of the training events, and needs "
            f"{FEWEST_EVENTS} with a true position and {FEWEST_PMTS} fired PMTs, "
            f"but has {len(sizes)}."
        )
    return Hits(np.append(0, sizes.cumsum()), *columns), facts[:, :3].astype(float), facts[:, 3]


def _improved(response: Response, counts: Counts, points: np.ndarray) -> Response:
    """One step of every table, and of the points' times and light, in place."""
    vertices, photons = points[:, :3], np.exp(points[:, LOG_N])
    at_radius = hat_weights(response.radii, np.linalg.norm(vertices, axis=1))
    light = at_radius @ response.maps[:DELAY]
    seen = np.sum(light.transpose(1, 2, 0) * counts.by_chord[..., :DELAY], axis=(1, 2))
    by_node = np.tensordot(at_radius, counts.by_chord, (0, 0)).transpose(2, 0, 1)

    expected = light_by_pmt(response, vertices, photons[:, None] * light.sum(axis=0))
    efficiency = _shrunk(counts.by_pmt[:, 0], expected, response.pmt_class)
    dark_rate = _shrunk(counts.by_pmt[:, 1], np.ones(len(expected)), response.pmt_class)
    response = replace(
        response,
        efficiency=efficiency / efficiency.mean(),
        # The mean stays as it was seen before the light came, which needs no model of the tail.
        dark_rate=dark_rate * response.dark_rate.mean() / dark_rate.mean(),
        shapes=_shapes(response, counts.by_time),
    )
    by_chord = efficiency_by_chord(response, vertices)
    exposure = at_radius.T @ (photons[:, None] * by_chord) * efficiency.mean()
    light = _light_maps(response.maps[:DELAY], by_node[:DELAY], exposure)
    light /= len(expected)
    delay = _delay_map(response.maps[DELAY], by_node[DELAY], by_node[DELAY + 1], response.width)

    pull, stiffness = counts.by_chord[..., DELAY:].sum(axis=1).T
    steps = np.clip(pull / (stiffness + 1e-12), -response.width / 8, response.width / 8)
    points[:, T0] += steps - steps.mean()  # a shift of all is the shapes' to make
    collected = np.sum(at_radius @ light.sum(axis=0) * by_chord, axis=1)
    points[:, LOG_N] = np.log(np.maximum(seen / collected, 1))
    return _with_floors(replace(response, maps=np.concatenate([light, delay[None]])))


def _shrunk(counts: np.ndarray, exposure: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Each PMT's rate, drawn towards that of its class as far as chance explains their spread."""
    rates = np.empty(len(counts))
    for each in range(classes.max() + 1):
        own, time = counts[classes == each].astype(float), exposure[classes == each]
        rate = max(own.sum(), 1e-3) / time.sum()
        spread = np.sum((own - rate * time) ** 2 - own) / np.sum((rate * time) ** 2)
        prior = 1 / max(spread, 1e-6)
        rates[classes == each] = (own + prior) / (time + prior / rate)
    return rates


def _shapes(response: Response, by_time: np.ndarray) -> np.ndarray:
    """Later hits have no time, so they are spread over the light that was still to come."""
    first, later = np.split(by_time.transpose(0, 2, 1), 2, axis=1)
    hits = densities(response.shapes, response.width)[0] * first
    hits += response.shapes * (later.cumsum(axis=-1) - later / 2)
    roots = np.sqrt(hits + 1e-3)
    for row in roots.reshape(-1, TIME_NODES):
        blur = _SMOOTHING * np.sum(row > row.max() / np.sqrt(2)) * (row @ row / 1e6) ** -0.15
        smooth = gaussian_filter1d(row, blur)
        row[:] = 2 * smooth - gaussian_filter1d(smooth, blur)  # keeps the width
    return roots**2 / np.sum(roots**2, axis=-1, keepdims=True)


def _light_maps(before: np.ndarray, counts: np.ndarray, exposure: np.ndarray) -> np.ndarray:
    """With a mean over the sphere of 1. A node that expects under a few hits hardly moves."""
    counts, exposure = _same_at_centre(counts), _same_at_centre(exposure)
    light = before * (before * counts + 3) / (before * exposure + 3)
    chords = np.linspace(0, 2, light.shape[-1])
    even = hat_weights(chords, 2 * np.sqrt((np.arange(10_000) + 0.5) / 10_000)).mean(axis=0)
    return light / (light.sum(axis=0) @ even)[:, None]


def _delay_map(
    before: np.ndarray, pull: np.ndarray, stiffness: np.ndarray, width: float
) -> np.ndarray:
    """Newton's step, with each node tied loosely to its neighbours."""
    tie = (100 / width) ** 2
    pull = _same_at_centre(pull) + tie * (gaussian_filter1d(before, 1) - before)
    stiffness = _same_at_centre(stiffness) + tie
    # A delay of all light from one radius is the events' times' to make.
    common = pull.sum(axis=1, keepdims=True) / stiffness.sum(axis=1, keepdims=True)
    return before + np.clip(pull / stiffness - common, -width / 20, width / 20)


def _same_at_centre(sums: np.ndarray) -> np.ndarray:
    """An event at the centre has no direction, so all chords share their counts there."""
    sums = sums.copy()
    sums[..., 0, :] = sums[..., 0, :].sum(axis=-1, keepdims=True)
    return sums


def _with_floors(response: Response) -> Response:
    """Allow for one stray hit in each event, so that none is impossible."""
    least = 1 / (len(response.positions) * max(response.readout, response.width))
    return replace(response, dark_rate=np.maximum(response.dark_rate, least))
