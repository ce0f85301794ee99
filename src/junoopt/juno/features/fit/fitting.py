"""The fit of each event, by Fisher scoring: first on a few of its PMTs, then on all."""

import math
from typing import NamedTuple

import numpy as np
from numba import float32

from junoopt.errors import InputError
from junoopt.juno.features.fit.event import (
    CHARGE,
    DENSITY,
    FIRST_IS_SIGNAL,
    LIGHT,
    RESIDUAL,
    SIGNAL,
    Buffers,
    Event,
    buffers,
    centre_of_light,
    load_event,
    time_of_peak,
)
from junoopt.juno.features.fit.likelihood import (
    BLOCK,
    LOG_N,
    PARAMETERS,
    T0,
    Record,
    Scratch,
    add_block,
    evaluate_block,
    keep_block,
    prepare_maps,
    radius_of,
    scratch,
)
from junoopt.juno.features.fit.names import FAILED, FITTED, TOO_FEW_HITS, WINDOW_ENDS
from junoopt.juno.features.fit.tables import DARK_RATE, Tables, collected_at
from junoopt.juno.hits import Hits, checked
from junoopt.juno.kernels import helper, kernel, reduction

FEWEST_PMTS = 10
LEAST_SIGNIFICANCE = 4.0
"""Light that is fewer standard errors above nothing could be dark noise alone."""
_MOST_STEPS = 30
_TOLERANCES = (4.0, 4.0, 0.25)
"""A stage ends with a step whose square, in standard errors, is below this."""

RESULT = np.dtype(
    [(name, "f8") for name in ("status", "time", "photons", "steps")]
    + [(name, "f8") for name in ("error", "radial_error", "charge_chi2", "sharpness", "charge")]
    + [("vertex", "f8", 3), ("windows", "f8", len(WINDOW_ENDS))]
)


class _State(NamedTuple):
    point: np.ndarray
    gradient: np.ndarray
    step: np.ndarray
    curvature: np.ndarray
    """Its inverse, the covariance, once a step is taken."""


def fit_events(hits: Hits, tables: Tables) -> np.ndarray:
    """A RESULT for each event; vertices count from the PMTs' centre. All but `status` is NaN
    where there is no fit."""
    hits = checked_hits(hits, len(tables.pmts))
    results = np.full(hits.events, np.nan, RESULT)
    point, gradient, step = np.zeros((3, PARAMETERS))
    state = _State(point, gradient, step, np.zeros((PARAMETERS, PARAMETERS)))
    _fit_events(hits, tables, buffers(len(tables.pmts)), scratch(), state, results)
    return results


def checked_hits(hits: Hits, pmts: int) -> Hits:
    hits = checked(hits, pmts)
    if not (np.isfinite(hits.charge).all() and np.isfinite(hits.time).all()):
        raise InputError("a hit's charge or time is not a finite number")
    return hits


@kernel
def _fit_events(
    hits: Hits, tables: Tables, room: Buffers, blocks: Scratch, state: _State, results: np.ndarray
) -> None:
    point, start = state.point, tables.start
    for index in range(len(results)):
        event, result = load_event(hits, index, tables, room), results[index]
        if not event.fired:
            continue
        result.status = TOO_FEW_HITS
        x, y, z, light = centre_of_light(event, tables, room)
        if event.fired < FEWEST_PMTS or not light > 0:
            continue
        for axis in range(3):
            point[axis] = start[0, axis] * x + start[1, axis] * y + start[2, axis] * z
            point[axis] += start[3, axis]
        inward = min(1.0, tables.radii[-1] / radius_of(point))
        for axis in range(3):
            point[axis] *= inward
        point[T0], point[LOG_N] = time_of_peak(event, tables, room, point), math.log(light)

        steps = 0
        for stage in range(len(_TOLERANCES)):
            steps = _maximise(event, tables, room.columns, blocks, state, stage)
        if not state.curvature[LOG_N, LOG_N] < LEAST_SIGNIFICANCE**-2:
            continue
        result.status = FAILED
        if steps and radius_of(point) < tables.radius:
            result.status, result.steps = FITTED, steps
            _describe_point(event, state, result)
            expected = result.photons * collected_at(tables, point[0], point[1], point[2])
            _describe_charges(event, tables, room.columns, expected, result)


@helper
def _maximise(
    event: Event, tables: Tables, columns: np.ndarray, blocks: Scratch, state: _State, stage: int
) -> int:
    """Move the point to the top. Returns the number of steps, or 0 if it did not get there."""
    point, gradient, step, curvature = state
    is_last, shapes = stage == 2, tables.shapes if stage else tables.blurred_shapes
    count, share = (event.fired, 1.0) if is_last else (event.few, event.share)
    work, rows, damping, promised = blocks.work[0], blocks.rows[0], 1.0, 0.0
    for steps in range(1, _MOST_STEPS + 1):
        _start_with_all_pmts(tables, state, share)
        prepare_maps(tables, point, rows, is_last)
        for first in range(0, count, BLOCK):
            size = min(BLOCK, count - first)
            evaluate_block(event, tables, shapes, columns, first, point, work, rows)
            add_block(work, size, gradient, curvature)
            if is_last:
                keep_block(work, first, size, columns)
        # The tables have kinks, across which full steps could swing for ever.
        if steps > 1:
            left = _dot(gradient, step) / promised
            damping = (
                damping / 2 if left < -0.5 else min(damping * 1.5, 4) if left > 0.4 else damping
            )
        if not _invert(curvature):
            return 0
        for j in range(PARAMETERS):
            step[j] = _dot(curvature[j], gradient)
        longest = max(10 * radius_of(step) / tables.radius, abs(step[LOG_N]))
        scale = damping / max(1.0, longest)
        for j in range(PARAMETERS):
            step[j] *= scale
            point[j] += step[j]
        promised = _dot(gradient, step)
        if damping * promised < _TOLERANCES[stage] and longest <= 1:
            return steps
    return 0


@helper
def _start_with_all_pmts(tables: Tables, state: _State, share: float) -> None:
    """The gradient of the term -N * collected(vertex)."""
    x, y, z, gradient = state.point[0], state.point[1], state.point[2], state.gradient
    photons, nudge = share * math.exp(state.point[LOG_N]), 1e-5 * tables.radius
    here = collected_at(tables, x, y, z)
    for axis in range(3):
        dx, dy, dz = nudge * (axis == 0), nudge * (axis == 1), nudge * (axis == 2)
        gradient[axis] = -photons * (collected_at(tables, x + dx, y + dy, z + dz) - here) / nudge
    gradient[T0], gradient[LOG_N] = 0.0, -photons * here
    for j in range(PARAMETERS):
        for k in range(PARAMETERS):
            state.curvature[j, k] = 0.0


@helper
def _dot(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for j in range(PARAMETERS):
        total += left[j] * right[j]
    return total


@helper
def _invert(matrix: np.ndarray) -> bool:
    """In place, by Gauss-Jordan elimination. False unless it is positive definite."""
    for pivot in range(PARAMETERS):
        if not matrix[pivot, pivot] > 0:
            return False
        inverse, matrix[pivot, pivot] = 1 / matrix[pivot, pivot], 1.0
        for k in range(PARAMETERS):
            matrix[pivot, k] *= inverse
        for j in range(PARAMETERS):
            if j != pivot:
                factor, matrix[j, pivot] = matrix[j, pivot], 0.0
                for k in range(PARAMETERS):
                    matrix[j, k] -= factor * matrix[pivot, k]
    return True


@helper
def _describe_point(event: Event, state: _State, result: Record) -> None:
    point, covariance = state.point, state.curvature
    total = radial = 0.0
    for j in range(3):
        result.vertex[j] = point[j]
        total += covariance[j, j]
        for k in range(3):
            radial += point[j] * covariance[j, k] * point[k]
    result.error, result.radial_error = math.sqrt(total / 3), math.sqrt(radial) / radius_of(point)
    result.time, result.photons = event.origin + point[T0], math.exp(point[LOG_N])


@reduction
def _describe_charges(
    event: Event, tables: Tables, columns: np.ndarray, expected: float, result: Record
) -> None:
    """Each PMT's charge counts by the chance that it is not dark noise."""
    one, per_charge = float32(1), float32(1 / tables.unit_charge)
    span = float32(event.closing - event.opening)
    signal = led_by_signal = density = firsts = pearson = float32(0)
    for row in range(event.fired):
        charge, first = columns[CHARGE, row] * per_charge, columns[FIRST_IS_SIGNAL, row]
        photons = max(np.rint(charge), one)
        own = charge / photons * (first + columns[SIGNAL, row])
        led = charge / photons * first * (one + columns[SIGNAL, row])
        columns[SIGNAL, row] = led
        signal, led_by_signal = signal + own, led_by_signal + led
        density, firsts = density + first * columns[DENSITY, row], firsts + first
        mean = columns[LIGHT, row] + columns[DARK_RATE, row] * span
        pearson += photons * (photons / mean - float32(2))
    all_expected = expected + tables.dark_moments[3] * span
    result.charge_chi2 = (pearson + all_expected) / len(tables.pmts)
    result.charge, result.sharpness = signal, density / firsts
    # Light behind an earlier dark hit has no time, so it is shared out. Otherwise the windows
    # would hold less the earlier the readout opens.
    for window in range(len(WINDOW_ENDS)):
        end, held = float32(WINDOW_ENDS[window]), float32(0)
        for row in range(event.fired):
            held += columns[SIGNAL, row] * float32(columns[RESIDUAL, row] < end)
        result.windows[window] = held * signal / led_by_signal
