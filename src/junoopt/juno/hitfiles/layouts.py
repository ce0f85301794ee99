"""The known layouts of hit files, and which of them a file has."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from junoopt.errors import InputError, did_you_mean
from junoopt.io.formats import Table, open_table, tables_in
from junoopt.io.paths import Location
from junoopt.io.table import choose

Layout = Mapping[str, str]
"""A user's own names and units: the keys of `layout_settings.HitLayout` that are given."""

METRES = {"mm": 1e-3, "cm": 1e-2, "m": 1.0}
NANOSECONDS = {"ps": 1e-3, "ns": 1.0, "us": 1e3, "s": 1e9}
MEV = {"keV": 1e-3, "MeV": 1.0, "GeV": 1e3}


class HitColumns(NamedTuple):
    table: str | None
    pmt: str
    time: str
    charge: str | None
    """Without it, each row is one photo-electron."""
    event: str | None


KNOWN_LAYOUTS = (
    HitColumns("data", "pmtID", "hittime", "npe", "evtID"),  # arXiv 2106.02907
    HitColumns("evt", "pmtID", "hitTime", "nPE", "evtID"),  # detector simulation
    HitColumns("calibevt", "PMTID", "Time", "Charge", "EvtID"),  # calibration
    HitColumns("lpmt_hits", "pmtID", "hitTime", None, "evtID"),  # HSE, an array for each event
    HitColumns("df", "pmtID", "hitTime", None, "event"),  # HSE, pandas
    HitColumns("PETruth", "ChannelID", "PETime", None, "EventID"),  # Ghost Hunter
    HitColumns("PETruth", "ChannelID", "HitTime", None, "EventID"),
)
EVENT_IDS = ("evtID", "EventID", "event", "event_id")
LIKE_CHARGE = ("npe", "pe", "q", "nq", "hitq", "npes")


class NoLayoutFits(InputError):
    pass


def spelling(table: Table, names: Iterable[str | None]) -> str | None:
    """The table's own spelling of the first of these columns that it has, in any letter case."""
    by_lower_case = {name.lower(): name for name in table.names}
    found = (
        name if name in table.names else by_lower_case.get(name.lower()) for name in names if name
    )
    return next(filter(None, found), None)


def column_for(key: str, table: Table, layout: Layout, known: Iterable[str | None]) -> str | None:
    """The column that the user names under this key, which must exist, or else a known one."""
    if key not in layout:
        return spelling(table, known)
    if (name := spelling(table, [layout[key]])) is None:
        hint = did_you_mean(layout[key], table.names)
        raise NoLayoutFits(f"{table.location}: has no column '{layout[key]}' (layout.{key}).{hint}")
    return name


def open_hits(location: Location, layout: Layout) -> tuple[Table, HitColumns]:
    """The file's table of hits, and its columns."""
    if location.path.name.lower().endswith((".npz", ".npy", ".pkl", ".pickle")):
        raise InputError(
            f"{location.path}: hit dumps of this kind are pickles, and loading a pickle can run "
            "any code, so it is not read. If you trust it, load it yourself and save the ids, "
            "charges and times as a ROOT tree with the branches pmtID, npe and hittime."
        )
    names = [] if location.inner else tables_in(location)
    if len(names) > 1:
        location = Location(location.path, _hit_table(location, names, layout))
    table = open_table(location)
    return table, _hit_columns(table, layout)


def _hit_table(location: Location, names: list[str], layout: Layout) -> str:
    known_names = {known.table for known in KNOWN_LAYOUTS}
    usual = [name for name in names if name.rpartition("/")[2] in known_names]
    if len(usual) == 1 and "pmt" not in layout:
        return usual[0]
    fitting = [name for name in names if _fits(open_table(Location(location.path, name)), layout)]
    if not fitting:
        raise NoLayoutFits(f"{location.path}: none of {', '.join(names[:20])} {_unknown(layout)}")
    return choose(location, [name for name in usual if name in fitting] or fitting, "table of hits")


def _fits(table: Table, layout: Layout) -> list[HitColumns]:
    """The known layouts whose ids and times the table has, the user's names replacing theirs."""
    return [
        known
        for known in KNOWN_LAYOUTS
        if spelling(table, [layout.get("pmt", known.pmt)])
        and spelling(table, [layout.get("time", known.time)])
    ]


def _hit_columns(table: Table, layout: Layout) -> HitColumns:
    fits = _fits(table, layout)
    pmt = column_for("pmt", table, layout, [known.pmt for known in fits])
    time = column_for("time", table, layout, [known.time for known in fits])
    if pmt is None or time is None:
        listed = ", ".join(list(table.names)[:30])
        raise NoLayoutFits(f"{table.location}: none of its columns ({listed}) {_unknown(layout)}")
    kind = table.kind(pmt)
    charge = None if layout.get("charge", "").lower() == "none" else _charge(table, layout, kind)
    event = column_for("event", table, layout, EVENT_IDS)
    if event and table.kind(event) != "number" and "event" not in layout:
        event = None
    for name in filter(None, (pmt, time, charge)):
        if table.kind(name) != kind or kind not in ("number", "jagged"):
            raise InputError(
                f"{table.location}: '{name}' does not hold a number for each hit. Ids, times and "
                "charges must be lists in each row, or all be single numbers."
            )
    if event and table.kind(event) != "number":
        raise InputError(f"{table.location}: '{event}' does not hold one event id in each row.")
    if kind == "number" and event is None:
        raise InputError(
            f"{table.location}: each row is a hit, but no column says of which event. "
            "Name it in the layout, as in `event: eventNumber`."
        )
    return HitColumns(table.location.inner, pmt, time, charge, event)


def _charge(table: Table, layout: Layout, kind: str) -> str | None:
    known = {spelling(table, [known.charge]) for known in KNOWN_LAYOUTS} - {None}
    alike = [
        name
        for name in table.names
        if (name.lower() in LIKE_CHARGE or "charge" in name.lower()) and table.kind(name) == kind
    ]
    if "charge" in layout or not alike:
        return column_for("charge", table, layout, [])
    if len(usual := [name for name in alike if name in known]) == 1:
        return usual[0]
    raise InputError(
        f"{table.location}: '{alike[0]}' may be the hits' charge. Say so in the layout with "
        f"`charge: {alike[0]}`, or give `charge: none` if each row is one photo-electron."
    )


def _unknown(layout: Layout) -> str:
    given = [f"'{layout[key]}'" for key in ("pmt", "time") if key in layout]
    return (
        f"holds PMT ids and hit times under {' and '.join(given) or 'known names'}. "
        "Name the branches with the layout's keys pmt, time and charge "
        "(`data.layout` in a study, --layout in a command)."
    )
