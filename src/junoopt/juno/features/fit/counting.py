"""Calibration's passes over its events: each hit is shared among prompt light, late light and dark
noise by the chance that it is each, and counted at the nodes of every table."""

from typing import NamedTuple

import numpy as np
from numba import float32, uint32

from junoopt.juno.features.fit.event import (
    Buffers,
    buffers,
    centre_of_light,
    load_event,
    time_of_peak,
)
from junoopt.juno.features.fit.likelihood import (
    BLOCK,
    LOG_N,
    PARAMETERS,
    RATE,
    T0,
    TO_COME,
    Record,
    Scratch,
    evaluate_block,
    prepare_maps,
    scratch,
)
from junoopt.juno.features.fit.response import LATE, PROMPT, TIME_NODES, Response
from junoopt.juno.features.fit.tables import Tables, tables_of
from junoopt.juno.hits import Hits
from junoopt.juno.kernels import helper, kernel


class Counts(NamedTuple):
    by_chord: np.ndarray
    """[event, chord, 4]: prompt and late light, each over its map's value; the gradient of log L
    in the time t0, and its curvature."""
    by_time: np.ndarray
    """[class and time node, 4]: first hits of prompt and late light, each over its f; and later
    hits of each, over the share of the light that was still to come."""
    by_pmt: np.ndarray
    """[PMT, 2 + band]: light, dark hits, and the first hits of light in each band of time."""


def survey(hits: Hits, response: Response, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each event's centre of charge, and a point at its true vertex."""
    points, centres = np.zeros((hits.events, PARAMETERS)), np.zeros((hits.events, 3))
    points[:, :3] = vertices
    _survey(hits, tables_of(response, False), buffers(len(response.positions)), points, centres)
    return centres, points


def count(hits: Hits, response: Response, points: np.ndarray, bands: np.ndarray) -> Counts:
    """`bands` has the band of each time node."""
    pmts, classes = len(response.positions), len(response.shapes)
    counts = Counts(
        np.zeros((len(points), response.maps.shape[-1], 4)),
        np.zeros((classes * TIME_NODES + 1, 4)),
        np.zeros((pmts, 3 + bands.max()), np.float32),
    )
    tables, blocks = tables_of(response, False), scratch()
    _count(hits, tables, buffers(pmts), blocks, points, np.tile(2 + bands, classes), counts)
    return counts._replace(by_time=counts.by_time[:-1].reshape(classes, TIME_NODES, 4))


@kernel
def _survey(
    hits: Hits, tables: Tables, room: Buffers, points: np.ndarray, centres: np.ndarray
) -> None:
    for index in range(len(points)):
        event = load_event(hits, index, tables, room)
        x, y, z, light = centre_of_light(event, tables, room)
        centres[index, 0], centres[index, 1], centres[index, 2] = x, y, z
        points[index, T0] = event.origin + time_of_peak(event, tables, room, points[index])
        points[index, LOG_N] = np.log(max(light, 1.0))


@kernel
def _count(
    hits: Hits,
    tables: Tables,
    room: Buffers,
    blocks: Scratch,
    points: np.ndarray,
    bands: np.ndarray,
    counts: Counts,
) -> None:
    work, rows = blocks.work[0], blocks.rows[0]
    for index in range(len(points)):
        event, point = load_event(hits, index, tables, room), points[index]
        point[T0] -= event.origin
        prepare_maps(tables, point, rows, False)
        for first in range(0, event.fired, BLOCK):
            size = min(BLOCK, event.fired - first)
            evaluate_block(event, tables, tables.shapes, room.columns, first, point, work, rows)
            _count_block(work, room.ids[first : first + size], bands, counts, index)
        point[T0] += event.origin


@helper
def _count_block(
    work: Record, pmts: np.ndarray, bands: np.ndarray, counts: Counts, event: int
) -> None:
    by_chord, by_time, by_pmt = counts.by_chord[event], counts.by_time, counts.by_pmt
    for i in range(len(pmts)):
        light, later = work.light[i], work.later[i]
        prompt, late = light * work.map[PROMPT, i], light * work.map[LATE, i]
        per_first, per_later = work.inverse[RATE, i], later * work.inverse[TO_COME, i]
        prompt_now, late_now = work.prompt_shape[RATE, i], work.late_shape[RATE, i]
        prompt_after, late_after = work.prompt_shape[TO_COME, i], work.late_shape[TO_COME, i]
        prompt_now, late_now = prompt_now * per_first, late_now * per_first
        of_prompt = prompt_now + prompt_after * per_later
        of_late = late_now + late_after * per_later
        u, v = work.log_gradient[RATE, T0, i], work.log_gradient[TO_COME, T0, i]

        values = light * of_prompt, light * of_late, u + later * v, u * u + later * v * v
        _share(by_chord, uint32(work.chord_node[i]), work.chord_share[i], values)
        values = prompt * per_first, late * per_first, prompt * per_later, late * per_later
        _share(by_time, uint32(work.shape_row[i]), work.time_share[i], values)
        pmt = uint32(pmts[i])
        by_pmt[pmt, 0] += prompt * of_prompt + late * of_late
        by_pmt[pmt, 1] += work.dark[RATE, i] * per_first + work.dark[TO_COME, i] * per_later
        by_pmt[pmt, uint32(bands[uint32(work.shape_row[i])])] += work.log_gradient[RATE, LOG_N, i]


@helper
def _share(table: np.ndarray, node: int, above: np.float32, values: tuple[float, ...]) -> None:
    below, following = float32(1) - above, node + uint32(1)
    table[node, 0] += below * values[0]
    table[node, 1] += below * values[1]
    table[node, 2] += below * values[2]
    table[node, 3] += below * values[3]
    table[following, 0] += above * values[0]
    table[following, 1] += above * values[1]
    table[following, 2] += above * values[2]
    table[following, 3] += above * values[3]
