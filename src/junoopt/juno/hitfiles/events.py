"""A hit file's events: their ids, their rows, and their truth."""

from dataclasses import dataclass, replace

import numpy as np

from junoopt.errors import InputError
from junoopt.io.formats import Table, open_table, tables_in
from junoopt.io.paths import Location
from junoopt.io.table import choose
from junoopt.juno.hitfiles.columns import first_repeat, read_numbers
from junoopt.juno.hitfiles.ids import whole_numbers
from junoopt.juno.hitfiles.layouts import (
    EVENT_IDS,
    METRES,
    MEV,
    HitColumns,
    Layout,
    column_for,
    spelling,
)

TRUTH_TABLES = ("true_info", "ParticleTruth")
ENERGIES = ("edep", "Evis", "E", "Ek", "p")
POSITIONS = (("edepX", "edepY", "edepZ"), ("x", "y", "z"), ("initX", "initY", "initZ"))
PHOTO_ELECTRONS = ("truePE",)


@dataclass(frozen=True)
class EventList:
    ids: np.ndarray
    rows: np.ndarray
    """Event i has the table's rows from rows[i] up to rows[i + 1]."""
    truth: dict[str, np.ndarray]
    """What is known of true_energy (MeV), true_x, true_y, true_z, true_r (m) and true_npe."""
    truth_source: Location | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def part(self, start: int, stop: int) -> "EventList":
        truth = {name: values[start:stop] for name, values in self.truth.items()}
        return replace(
            self, ids=self.ids[start:stop], rows=self.rows[start : stop + 1], truth=truth
        )


def list_events(
    hits: Table, columns: HitColumns, truth: Location | None, layout: Layout
) -> EventList:
    """With the truth of another file, of another table in this file, or of the hits' own rows."""
    is_flat = hits.kind(columns.pmt) == "number"
    events = _runs(hits, str(columns.event)) if is_flat else _entries(hits, columns.event)
    if truth is None and "truth_table" not in layout:
        names = {} if is_flat else _truth_columns(hits, layout, own_rows=True)
        if names:
            return replace(
                events, truth=_read_truth(hits, names, layout), truth_source=hits.location
            )
    table = _truth_table(truth, hits.location, layout)
    if table is None:
        if named := [key for key in ("energy", "x", "y", "z") if key in layout]:
            column_for(named[0], hits, layout, [])
        return events
    with table:
        if not (names := _truth_columns(table, layout)):
            raise InputError(
                f"{table.location}: has no energy or position under known names. "
                "Name the columns with the layout's keys energy, x, y and z."
            )
        values = _read_truth(table, names, layout)
        id_column = column_for("truth_event", table, layout, [layout.get("event"), *EVENT_IDS])
        ids = _read_ids(table, id_column) if id_column else None
    if ids is None and is_flat:
        raise InputError(
            f"{table.location}: has no column of event ids, by which to join it to the hits. "
            "Name it in the layout, as in `truth_event: eventNumber`."
        )
    if ids is not None and columns.event:
        return _join_by_id(events, hits.location, ids, values, table.location)
    return _join_by_order(events, hits.location, ids, values, table.location)


def _entries(hits: Table, id_column: str | None) -> EventList:
    rows = np.arange((hits.rows or 0) + 1)
    return EventList(_read_ids(hits, id_column) if id_column else rows[:-1], rows, {})


def _runs(hits: Table, id_column: str) -> EventList:
    """Where each row is a hit, an event is a run of rows with one id."""
    ids, starts, done = [np.empty(0, np.int64)], [np.empty(0, np.int64)], 0
    last = None
    for chunk in hits.chunks([id_column], rows=2**20):
        column = np.asarray(chunk[id_column])
        changes = np.flatnonzero(np.concatenate([[column[0] != last], column[1:] != column[:-1]]))
        run_ids = whole_numbers(column[changes], f"{hits.location}, '{id_column}'")
        ids.append(run_ids.astype(np.int64))
        starts.append(done + changes)
        done, last = done + len(column), column[-1]
        _check_runs(ids[-1], hits)  # early, or a shuffled file would fill the memory
    events = EventList(np.concatenate(ids), np.concatenate([*starts, [done]]), {})
    _check_runs(events.ids, hits)
    return events


def _check_runs(ids: np.ndarray, hits: Table) -> None:
    if (repeat := first_repeat(ids)) is not None:
        raise InputError(
            f"{hits.location}: the rows of event {repeat} are not together, so they may be two "
            "events with one id. Sort the rows by event, or give each event an id of its own."
        )


def _read_ids(table: Table, name: str) -> np.ndarray:
    ids = read_numbers(table, [name])[name]
    return whole_numbers(ids, f"{table.location}, '{name}'").astype(np.int64)


def _truth_table(given: Location | None, hits: Location, layout: Layout) -> Table | None:
    location = given or Location(hits.path)
    if location.inner is None and "truth_table" in layout:
        return open_table(Location(location.path, layout["truth_table"]))
    names = [] if location.inner else tables_in(location)
    folder = (hits.inner or "").rpartition("/")[0]
    usual = [name for name in names if name.rpartition("/")[2] in TRUTH_TABLES]
    usual = [name for name in usual if given or name.rpartition("/")[0] == folder]
    if usual:
        return open_table(Location(location.path, choose(location, usual, "table of truth")))
    return open_table(given) if given else None


def _truth_columns(table: Table, layout: Layout, own_rows: bool = False) -> dict[str, str]:
    """The columns by their meaning. Among the hits' own, a user's names may well be absent."""
    named = [layout[key] for key in ("energy", "x", "y", "z") if key in layout]
    if own_rows and named and not spelling(table, named):
        return {}

    def scalar(name: str) -> str | None:
        own = spelling(table, [name])
        return own if own and (not own_rows or table.kind(own) == "number") else None

    axes = next((axes for axes in POSITIONS if all(map(scalar, axes))), (None,) * 3)
    found = {
        "true_energy": column_for("energy", table, layout, map(scalar, ENERGIES)),
        **{
            f"true_{key}": column_for(key, table, layout, [name])
            for key, name in zip("xyz", axes, strict=True)
        },
        "true_npe": spelling(table, PHOTO_ELECTRONS),
    }
    if len({found[f"true_{key}"] is None for key in "xyz"}) > 1:
        raise InputError(f"{table.location}: the layout's x, y and z must be given together.")
    return {meaning: name for meaning, name in found.items() if name}


def _read_truth(table: Table, names: dict[str, str], layout: Layout) -> dict[str, np.ndarray]:
    values = read_numbers(table, names.values())
    truth = {meaning: values[name].astype(np.float64) for meaning, name in names.items()}
    if "true_energy" in truth:
        truth["true_energy"] *= MEV[layout.get("energy_unit", "MeV")]
    if "true_x" in truth:
        for axis in "xyz":
            truth[f"true_{axis}"] /= 1 / METRES[layout.get("length_unit", "mm")]
        truth["true_r"] = np.sqrt(sum(truth[f"true_{axis}"] ** 2 for axis in "xyz"))
    return truth


def _join_by_id(
    events: EventList,
    hits: Location,
    ids: np.ndarray,
    truth: dict[str, np.ndarray],
    source: Location,
) -> EventList:
    """Events with truth but no rows stay: in order of id if the hits are, else at the end."""
    for location, own_ids in ((hits, events.ids), (source, ids)):
        if (repeat := first_repeat(own_ids)) is not None:
            raise InputError(
                f"{location}: has event {repeat} twice, so hits and truth cannot be joined."
            )
    if len(orphans := np.setdiff1d(events.ids, ids, assume_unique=True)):
        raise InputError(
            f"{source}: lacks {len(orphans):,} of the {len(events):,} events of {hits}, "
            f"first event {orphans[0]}. Is it the truth of another file?"
        )
    all_ids = np.concatenate([events.ids, np.setdiff1d(ids, events.ids, assume_unique=True)])
    lengths = np.pad(np.diff(events.rows), (0, len(all_ids) - len(events)))
    if (np.diff(events.ids) > 0).all():
        order = np.argsort(all_ids)
        all_ids, lengths = all_ids[order], lengths[order]
    by_id = np.argsort(ids)
    places = by_id[np.searchsorted(ids, all_ids, sorter=by_id)]
    joined = {name: values[places] for name, values in truth.items()}
    return EventList(all_ids, np.concatenate([[0], np.cumsum(lengths)]), joined, source)


def _join_by_order(
    events: EventList,
    hits: Location,
    ids: np.ndarray | None,
    truth: dict[str, np.ndarray],
    source: Location,
) -> EventList:
    """Where one side has no event ids."""
    advice = "One of them has no event ids, so they can only be matched row by row."
    if (rows := len(next(iter(truth.values())))) != len(events):
        raise InputError(f"{source}: has {rows:,} events, but {hits} has {len(events):,}. {advice}")
    ids = events.ids if ids is None else ids
    if source.path != hits.path and (np.diff(ids) <= 0).any():
        raise InputError(
            f"{source} and {hits}: the event ids do not rise from row to row. {advice}"
        )
    return EventList(ids, events.rows, truth, source)
