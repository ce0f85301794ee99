"""From a file's rows to checked hits."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from junoopt.errors import InputError
from junoopt.io.columns import join
from junoopt.io.paths import Location
from junoopt.io.table import Chunk
from junoopt.juno.hitfiles.ids import SMALL, UNKNOWN, WATER_POOL, RowFinder, whole_numbers
from junoopt.juno.hitfiles.layouts import HitColumns
from junoopt.juno.hits import Hits
from junoopt.runtime.columns import cut, length
from junoopt.runtime.expressions import Jagged

PRECISE_TIME_NS = 2**14
"""Below it, float32 holds a time to a picosecond."""
LEAD_NS = 100.0


def whole_events(chunks: Iterator[Chunk], rows: np.ndarray) -> Iterator[tuple[int, int, Chunk]]:
    """Regroup a table's chunks, so that each holds the events from a start up to a stop."""
    start = 0
    held: Chunk = {}
    for chunk in chunks:
        held = (
            {name: join([held[name], column]) for name, column in chunk.items()} if held else chunk
        )
        count = length(next(iter(held.values())))
        stop = int(np.searchsorted(rows, rows[start] + count, "right")) - 1
        if stop > start:
            used = rows[stop] - rows[start]
            yield start, stop, {name: cut(column, 0, used) for name, column in held.items()}
            held = {name: cut(column, used, count) for name, column in held.items() if used < count}
            start = stop
    if start < len(rows) - 1:
        yield start, len(rows) - 1, {}


@dataclass(frozen=True)
class Converter:
    location: Location
    columns: HitColumns
    ns_per_unit: float
    find_rows: RowFinder

    def __call__(
        self, chunk: Chunk, rows: np.ndarray, events: np.ndarray
    ) -> tuple[Hits, np.ndarray]:
        """The large PMTs' hits, and for each event the rows left out: small, water pool, empty."""
        offsets, ids, time, charge = self._flatten(chunk, rows - rows[0], events)
        pmt = self.find_rows(whole_numbers(ids, f"{self.location}, '{self.columns.pmt}'"))
        left_out = np.zeros((3, len(events)), np.int64)
        if pmt.min(initial=0) < 0 or not charge.min(initial=1) > 0:
            self._refuse(pmt == UNKNOWN, offsets, events, ids, "PMT id {} is not in the geometry")
            causes = pmt == SMALL, pmt == WATER_POOL, (pmt >= 0) & (charge == 0)
            left_out[:] = [np.diff(np.searchsorted(np.flatnonzero(at), offsets)) for at in causes]
            keep = (pmt >= 0) & (charge != 0)
            pmt, time, charge = pmt[keep], time[keep], charge[keep]
            offsets = offsets - np.concatenate([[0], left_out.sum(axis=0).cumsum()])
        if self.ns_per_unit != 1:
            time = np.multiply(time, self.ns_per_unit, dtype=np.float64)
        if not _size(time) < PRECISE_TIME_NS:
            self._refuse(~(np.abs(time) < 1e30), offsets, events, time, "a hit has the time {}")
            time = _near_zero(time, offsets)
        if not _size(charge) < 1e30:
            self._refuse(
                ~(np.abs(charge) < 1e30), offsets, events, charge, "a hit has the charge {}"
            )
        charge, time = (np.ascontiguousarray(values, np.float32) for values in (charge, time))
        return Hits(offsets, np.ascontiguousarray(pmt), charge, time), left_out

    def _flatten(self, chunk: Chunk, offsets: np.ndarray, events: np.ndarray) -> list[np.ndarray]:
        """Offsets, ids, times and charges."""
        if not chunk:
            return [offsets, np.empty(0, np.int32), np.empty(0), np.empty(0)]
        names = [
            name for name in (self.columns.pmt, self.columns.time, self.columns.charge) if name
        ]
        columns = [chunk[name] for name in names]
        lists = [column for column in columns if isinstance(column, Jagged)]
        for name, column in zip(names, lists, strict=False):
            if (differs := column.offsets[offsets] != lists[0].offsets[offsets]).any():
                raise InputError(
                    f"{self.location}, event {events[differs.argmax() - 1]}: "
                    f"'{names[0]}' and '{name}' have different lengths."
                )
        values = [column.values if isinstance(column, Jagged) else column for column in columns]
        ones = [] if self.columns.charge else [np.ones(len(values[0]), np.float32)]
        return [(lists[0].offsets[offsets] if lists else offsets).astype(np.int64), *values, *ones]

    def _refuse(
        self,
        is_bad: np.ndarray,
        offsets: np.ndarray,
        events: np.ndarray,
        values: np.ndarray,
        cause: str,
    ) -> None:
        if is_bad.any():
            row = is_bad.argmax()
            event = events[np.searchsorted(offsets, row, "right") - 1]
            raise InputError(f"{self.location}, event {event}: {cause.format(values[row])}.")


def _size(values: np.ndarray) -> float:
    """The largest magnitude, or NaN if any value is."""
    return max(-float(values.min(initial=0)), float(values.max(initial=0)))


def _near_zero(time: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Move events that are timed from a far origin, where float32 would blur their hits."""
    counts = np.diff(offsets)
    earliest = np.minimum.reduceat(time, offsets[:-1][counts > 0])
    is_far = np.abs(earliest) >= PRECISE_TIME_NS
    origins, leads = (
        np.repeat(shift * is_far, counts[counts > 0]) for shift in (earliest, LEAD_NS)
    )
    return (time - origins).astype(np.float64) + leads
