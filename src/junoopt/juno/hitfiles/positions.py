"""PMT position files, in each form that is in use."""

import re

import numpy as np

from junoopt.errors import InputError
from junoopt.io.errors import reading
from junoopt.io.formats import open_table, tables_in
from junoopt.io.location import Location, format_of
from junoopt.io.table import choose
from junoopt.juno.hitfiles.columns import first_repeat, read_numbers
from junoopt.juno.hitfiles.ids import ID_LIMIT, is_large, unpacked, whole_numbers
from junoopt.juno.hitfiles.layouts import METRES
from junoopt.juno.hits import Geometry

ASSUMED_RADIUS_M = 19.5
"""Of the PMTs in files that give only their angles."""
PLAUSIBLE_RADII_M = (15.0, 25.0)
RING_WIDTH_DEGREES = 0.1
TABLES = ("geometry", "lpmt_pos")
HEADER = re.compile(
    r"(?P<id>(?:l?pmt|channel)?id|pmt|channel|copyno|index)"
    r"|(?:l?pmt|pos)?(?:(?P<axis>[xyz])(?P<unit>mm|cm|m)?|(?P<angle>theta|phi)(?:deg)?)"
)
"""Matches a column's name in lower case, with only its letters."""
WITHOUT_HEADER = {3: ("id", "theta", "phi"), **dict.fromkeys((4, 6, 7), ("id", "x", "y", "z"))}


def read_geometry(location: Location, unit: str | None = None) -> Geometry:
    """The large PMTs. Without a unit, lengths are mm and must suit JUNO."""
    columns, header_unit = _read_columns(location)
    for name, values in columns.items():
        if (is_bad := ~np.isfinite(values)).any():
            raise InputError(f"{location}: PMT number {is_bad.argmax() + 1} has no {name}.")
    if "x" in columns:
        ids = whole_numbers(columns["id"], str(location))
        positions = np.column_stack([columns[axis] for axis in "xyz"]).astype(np.float64)
        positions /= 1 / METRES[unit or header_unit or "mm"]
    else:
        ids = _ids_of_rings(whole_numbers(columns["id"], str(location)), columns["theta"])
        positions = _on_sphere(location, columns["theta"], columns["phi"])
    geometry = _large_pmts(location, unpacked(ids), positions)
    if not (unit or header_unit):
        _check_radii(location, geometry)
    return geometry


def _read_columns(location: Location) -> tuple[dict[str, np.ndarray], str | None]:
    """The columns by their meaning, and the unit that their names give."""
    if format_of(location.path) != "text":
        names = [] if location.inner else tables_in(location)
        if len(names) > 1:
            usual = [name for name in names if name.lower() in TABLES]
            location = Location(location.path, choose(location, usual or names, "table"))
        table = open_table(location)
    else:
        from junoopt.io.delimited import TextTable

        with reading(location.path):
            table = text = TextTable(location, None, needs_names=False)
        if not text.dialect.header:
            return _without_header(location, list(read_numbers(text, text.names).values())), None

    meanings: dict[str, str] = {}
    units = set()
    for name in table.names:
        if match := HEADER.fullmatch(re.sub("[^a-z]", "", name.lower())):
            meaning = match["axis"] or match["angle"] or "id"
            if meanings.get(meaning, "index").lower() == "index":  # a saved DataFrame's, perhaps
                meanings[meaning] = name
            elif name.lower() != "index":
                raise InputError(
                    f"{location}: '{meanings[meaning]}' and '{name}' both give {meaning}."
                )
            units.add(match["unit"])
    if len(units - {None}) > 1:
        raise InputError(f"{location}: x, y and z are in different units.")
    needed = WITHOUT_HEADER[4 if {"x", "y", "z"} & meanings.keys() else 3]
    if not meanings.keys() >= set(needed):
        raise InputError(
            f"{location}: a position file needs the columns id, x, y, z (in mm), or id, theta, "
            f"phi (in degrees). Its columns are read as: {list(table.names)[:10]}."
        )
    values = read_numbers(table, (meanings[key] for key in needed))
    return {key: values[meanings[key]] for key in needed}, next(filter(None, units), None)


def _without_header(location: Location, columns: list[np.ndarray]) -> dict[str, np.ndarray]:
    if len(columns) not in WITHOUT_HEADER:
        raise InputError(
            f"{location}: has {len(columns)} columns and no header. The known forms are "
            "id, x, y, z with no, two or three angles after them, and index, theta, phi."
        )
    return dict(zip(WITHOUT_HEADER[len(columns)], columns, strict=False))


def _ids_of_rings(index: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Where the index starts again with most rings, and never within one, ids are row numbers."""
    restarts = np.diff(index.astype(np.int64)) <= 0
    is_new_ring = np.abs(np.diff(theta)) > RING_WIDTH_DEGREES
    is_by_ring = is_new_ring[restarts].all() and 2 * restarts.sum() > is_new_ring.sum()
    return np.arange(len(index)) if is_by_ring and first_repeat(index) is not None else index


def _on_sphere(location: Location, theta: np.ndarray, phi: np.ndarray) -> np.ndarray:
    if len(theta) and not (theta.min() >= 0 and np.pi < theta.max() <= 180):
        raise InputError(
            f"{location}: theta runs from {theta.min():g} to {theta.max():g}, "
            "but should be the polar angle in degrees, from 0 to 180."
        )
    theta, phi = np.radians(theta, dtype=np.float64), np.radians(phi, dtype=np.float64)
    directions = [np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)]
    return ASSUMED_RADIUS_M * np.column_stack(directions)


def _large_pmts(location: Location, ids: np.ndarray, positions: np.ndarray) -> Geometry:
    if (is_bad := (ids < 0) | (ids >= ID_LIMIT)).any():
        raise InputError(f"{location}: {ids[is_bad][0]} is not a PMT id.")
    unique, first, place = np.unique(ids, return_index=True, return_inverse=True)
    if (differs := (positions != positions[first][place]).any(axis=1)).any():
        raise InputError(f"{location}: PMT {ids[differs][0]} is listed twice, at different places.")
    keep = is_large(unique)
    if not keep.any():
        raise InputError(f"{location}: lists no large PMTs.")
    return Geometry(unique[keep], positions[first[keep]])


def _check_radii(location: Location, geometry: Geometry) -> None:
    radii = np.linalg.norm(geometry.positions, axis=1)
    low, high = PLAUSIBLE_RADII_M
    if not low < np.median(radii) < high:
        raise InputError(
            f"{location}: read as mm, the PMTs are {np.median(radii):.3g} m from the centre, "
            "but JUNO's are at about 19.4 m. Give the file's unit in the layout, "
            "as in `geometry_unit: m` (mm, cm or m)."
        )
    if (is_bad := (radii < low) | (radii > high)).any():
        raise InputError(
            f"{location}: PMT {geometry.ids[is_bad][0]} is {radii[is_bad][0]:.3g} m from the "
            f"centre, but the others are at about {np.median(radii):.3g} m. If that is right, "
            "confirm it with `geometry_unit: mm` in the layout."
        )
