"""What `junoopt simulate` stores beside the hits: the geometry, and how the events were made."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from junoopt.errors import InputError
from junoopt.io.formats import open_table, tables_in
from junoopt.io.location import Container, Location
from junoopt.juno.hitfiles.columns import read_numbers
from junoopt.juno.hitfiles.positions import read_geometry
from junoopt.juno.hits import Geometry

FORMAT = 1
ORIGIN_TREE, GEOMETRY_TREE = "junoopt", "geometry"


class Origin(NamedTuple):
    """One run of the simulation. A file that was merged from several has them all."""

    seed: int
    energy: float
    """Visible, in MeV; 0 if it is uniform."""
    tts: bool
    dn: bool


def stored_in(path: Container, with_geometry: bool) -> tuple[list[Origin], Geometry | None]:
    names = tables_in(Location(path))
    origins = []
    if ORIGIN_TREE in names:
        with open_table(Location(path, ORIGIN_TREE)) as table:
            if read_numbers(table, ["format"])["format"].max() > FORMAT:
                raise InputError(f"{path}: was written by a newer junoopt. Upgrade to read it.")
            columns = [values.tolist() for values in read_numbers(table, Origin._fields).values()]
        origins = [Origin(*row) for row in zip(*columns, strict=True)]
    if not (origins and with_geometry):
        return origins, None
    ids, positions = read_geometry(Location(path, GEOMETRY_TREE))
    return origins, _shared(ids.tobytes(), positions.tobytes())


@lru_cache(maxsize=4)
def _shared(ids: bytes, positions: bytes) -> Geometry:
    """One copy, however many files store it."""
    return Geometry(np.frombuffer(ids, np.int64), np.frombuffer(positions).reshape(-1, 3))


def trees_to_store(origin: Origin, geometry: Geometry) -> dict[str, dict[str, np.ndarray]]:
    """Positions are in metres, so that they come back to the last bit."""
    axes = {f"{axis}_m": values for axis, values in zip("xyz", geometry.positions.T, strict=True)}
    settings = {"format": FORMAT, **origin._asdict()}
    return {
        ORIGIN_TREE: {name: np.array([value]) for name, value in settings.items()},
        GEOMETRY_TREE: {"pmtID": geometry.ids.astype(np.int32), **axes},
    }
