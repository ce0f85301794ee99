"""Opening a hit file of any layout, and reading it in parts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from junoopt.errors import InputError
from junoopt.io.errors import reading
from junoopt.io.fingerprint import signature
from junoopt.io.formats import open_table
from junoopt.io.location import Location, format_of
from junoopt.io.table import Chunk
from junoopt.juno.hitfiles.events import EventList, list_events
from junoopt.juno.hitfiles.ids import RowFinder
from junoopt.juno.hitfiles.layouts import NANOSECONDS, HitColumns, Layout, open_hits
from junoopt.juno.hitfiles.rows import Converter, whole_events
from junoopt.juno.hitfiles.stored import Origin, stored_in
from junoopt.juno.hits import Geometry, Hits

CHUNK_HITS = 2**18
CHUNKS_IN_A_PART = 32
MOST_EVENTS_IN_A_CHUNK = 2048
TYPICAL_BYTES_A_HIT = 6

CENTRAL_RADIUS_M = 2.5
"""Positions in cm, or in m, that are read as mm all fall within it."""
MILLIMETRE_RADIUS_M = 0.025


class Event(NamedTuple):
    id: int
    hits: Hits
    truth: dict[str, float]
    geometry: Geometry


@dataclass(frozen=True)
class HitFile:
    """A file's events, or a part of them. It holds no hits and no open file."""

    location: Location
    columns: HitColumns
    ns_per_unit: float
    geometry: Geometry
    events: EventList
    chunk_rows: int
    origins: list[Origin]
    """Empty, unless `junoopt simulate` wrote the file."""

    def part(self, start: int, stop: int) -> "HitFile":
        return replace(self, events=self.events.part(start, stop))

    def spans(self) -> list[tuple[int, int]]:
        """Parts of a good size for a task, cut so that nothing is unpacked twice."""
        rows, step = self.events.rows, self.chunk_rows * CHUNKS_IN_A_PART
        cuts = np.arange(step, rows[-1], step)
        if format_of(self.location.path) not in ("root", "hdf5"):
            cuts = cuts[:0]
        elif len(cuts) and format_of(self.location.path) == "root":
            table: Any = open_table(self.location)
            with table, reading(self.location.path):
                edges = np.array(min(map(table.block_edges, self._branches), key=len))
            cuts = edges[np.searchsorted(edges, cuts)]
        return list(pairwise(sorted({0, *np.searchsorted(rows, cuts).tolist(), len(self.events)})))

    def chunks(self) -> Iterator[tuple[int, Hits, np.ndarray]]:
        """The first event's index, the hits, and what `Converter` left out."""
        rows, ids = self.events.rows, self.events.ids
        convert = Converter(self.location, self.columns, self.ns_per_unit, RowFinder(self.geometry))
        for start, stop, chunk in whole_events(self._table_chunks(), rows):
            if not chunk and rows[stop] > rows[start]:
                raise InputError(f"{self.location}: became shorter while it was being read.")
            yield start, *convert(chunk, rows[start : stop + 1], ids[start:stop])

    def event(self, index: int) -> Event:
        """One event, by its place in the file, counted from 0."""
        if not 0 <= index < len(self.events):
            raise InputError(
                f"{self.location}: has {len(self.events):,} events, counted from 0, "
                f"so there is no event {index}."
            )
        [(_, hits, _)] = self.part(index, index + 1).chunks()
        truth = {name: float(values[index]) for name, values in self.events.truth.items()}
        return Event(int(self.events.ids[index]), hits, truth, self.geometry)

    def _table_chunks(self) -> Iterator[Chunk]:
        start, stop = self.events.rows[[0, -1]].tolist()
        with open_table(self.location) as table:
            yield from table.chunks(self._branches, self.chunk_rows, start, stop)

    @property
    def _branches(self) -> list[str]:
        return [name for name in (self.columns.pmt, self.columns.time, self.columns.charge) if name]


def open_hit_file(
    location: Location,
    geometry: Geometry | None = None,
    truth: Location | None = None,
    layout: Layout | None = None,
    default_geometry: Geometry | None = None,
) -> HitFile:
    """The geometry is the one given, else the one stored in the file, else the default."""
    layout = layout or {}
    table, columns = open_hits(location, layout)
    with table:
        events = list_events(table, columns, truth, layout)
        chunk_rows = CHUNK_HITS
        if table.kind(columns.pmt) == "jagged":
            hits = max(signature(location).size, 1) / TYPICAL_BYTES_A_HIT
            chunk_rows = min(int(CHUNK_HITS * events.rows[-1] / hits) + 1, MOST_EVENTS_IN_A_CHUNK)
    origins, stored_geometry = stored_in(location.path, with_geometry=geometry is None)
    geometry = geometry or stored_geometry or default_geometry
    if geometry is None:
        raise InputError(
            f"{location.path}: stores no PMT positions. Name a position file, "
            "with `data.geometry` in a study or --geometry in a command."
        )
    ns_per_unit = NANOSECONDS[layout.get("time_unit", "ns")]
    location = location if location.inner else table.location  # a given name may have a cycle
    file = HitFile(location, columns, ns_per_unit, geometry, events, chunk_rows, origins)
    _check_length_unit(file, layout.get("length_unit"))
    return file


def _check_length_unit(file: HitFile, unit: str | None) -> None:
    radii = file.events.truth.get("true_r", np.empty(0))
    radii = radii[np.isfinite(radii)]
    if not radii.any():
        return
    detector = np.linalg.norm(file.geometry.positions, axis=1).max()
    if np.median(radii) > detector:
        fault = f"most events are outside the PMTs, at about {np.median(radii):.3g} m"
    elif unit is None and radii.max() < MILLIMETRE_RADIUS_M:
        fault = f"all events are within {radii.max() * 1000:.3g} mm of the centre"
    elif radii.max() < CENTRAL_RADIUS_M and unit is None and _is_off_centre(file):
        fault = f"all events are within {radii.max():.3g} m of the centre, but their light is not"
    else:
        return
    raise InputError(
        f"{file.events.truth_source}: with true positions read as {unit or 'mm'}, {fault}. "
        "Give their unit in the layout, as in `length_unit: m` (mm, cm or m)."
    )


def _is_off_centre(file: HitFile) -> bool:
    """Whether the first events' centres of charge are further out than central events' can be."""
    _, hits, _ = next(file.chunks())
    radii = [
        np.linalg.norm(charge @ file.geometry.positions[hits.pmt[start:stop]]) / charge.sum()
        for start, stop in pairwise(hits.offsets)
        if len(charge := hits.charge[start:stop]) >= 100
    ]
    return bool(radii) and bool(np.median(radii) > 1.5 * CENTRAL_RADIUS_M)
