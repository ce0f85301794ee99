"""Columns from other files: those of friends, row by row, or of the row that has the same key."""

from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import accumulate

import numpy as np

from junoopt.data.id_columns import event_key
from junoopt.data.keys import NO_KEY, hash_keys
from junoopt.data.source import Unmatched
from junoopt.errors import InputError
from junoopt.io.columns import join
from junoopt.io.formats import Table, open_table
from junoopt.io.paths import Location
from junoopt.runtime.columns import length
from junoopt.runtime.expressions import Column, Jagged
from junoopt.spec.samples import Join


class Joined:
    """One join. It holds the columns that have been asked of it, whole."""

    def __init__(
        self,
        settings: Join,
        files: list[Location],
        served: list[Location],
        open_served: Callable[[Location], Table] = open_table,
    ) -> None:
        """`files` are those of the settings, and `served` those that they add to, in order."""
        self.settings, self.files, self.served = settings, files, served
        self._open_served = open_served
        self._prefix = f"{settings.name}." if settings.name else ""
        self._held: dict[str, Column] = {}
        self._first = open_table(files[0])
        self.kinds = {self._prefix + name: kind for name, kind in self._first.kinds.items()}

    @property
    def index_columns(self) -> list[str]:
        keys = self.settings.on or ()
        return [*keys, *(self._prefix + name for name in (*self._first.index_columns, *keys))]

    def needs(self, table: Table) -> list[str]:
        """The columns of the served table by which its rows are matched."""
        return self.settings.on or self._shared_ids(table)

    def look_up(
        self,
        location: Location,
        table: Table,
        chunk: Mapping[str, Column],
        first: int,
        columns: list[str],
    ) -> tuple[dict[str, Column], Unmatched]:
        """Those of the columns that it has, for a chunk that starts at row `first` of the table."""
        rows = length(next(iter(chunk.values())))
        names = {name: name.removeprefix(self._prefix) for name in columns if name in self.kinds}
        ids = [] if self.settings.on else self._shared_ids(table)
        self._load([*names.values(), *ids])
        if self.settings.on:
            places = self._places_by_key(table, chunk, rows)
        else:
            places = self._offsets[location] + first + np.arange(rows)
        found = {name: _take(self._held[own], places.clip(0)) for name, own in names.items()}
        for name in dict.fromkeys([*ids, *(name for name in names if name in chunk)]):
            ours = _take(self._held[name], places.clip(0))
            if (differs := _differs(chunk[name], ours) & (places >= 0)).any():
                raise self._disagreement(table, name, first + int(differs.argmax()), name in ids)

        def cause(row: int) -> str:
            key = ", ".join(f"{name} {chunk[name][row]}" for name in self.settings.on or ())
            return f"row {first + row} of {table.location} has {key}, which {self._title} lacks."

        return found, Unmatched(places < 0, found.keys() - chunk.keys(), cause)

    @property
    def _title(self) -> str:
        return f"{self.files[0]}{' and the others' * (len(self.files) > 1)}"

    def _shared_ids(self, table: Table) -> list[str]:
        """Run and event numbers that a friend repeats, and that show whether the rows line up."""
        return [name for name in event_key(self._first.kinds) if table.find(name)]

    def _load(self, names: list[str]) -> None:
        if not (names := [name for name in dict.fromkeys(names) if name not in self._held]):
            return
        parts: list[dict[str, Column]] = []
        for file in self.files:
            with open_table(file) as table:
                parts += table.chunks(names)
        if not parts:
            raise InputError(f"{self._title}: has no rows.")
        self._held |= {name: join([part[name] for part in parts]) for name in names}

    @cached_property
    def _offsets(self) -> dict[Location, int]:
        """Where each served file's rows start among the friends'."""
        theirs = [_count_rows(self._open_served(file)) for file in self.served]
        ours = [_count_rows(open_table(file)) for file in self.files]
        pairs: list[tuple[object, int, object, int]] = [
            (
                self._title,
                sum(ours),
                f"{self.served[0]}{' and the others' * bool(theirs[1:])}",
                sum(theirs),
            )
        ]
        if len(ours) == len(theirs):
            pairs = list(zip(self.files, ours, self.served, theirs, strict=True))
        for friend, rows, served, wanted in pairs:
            if rows != wanted:
                raise InputError(
                    f"{friend} has {rows:,} rows, but {served} has {wanted:,}. A friend needs "
                    "a row for each; give `on` to join by key."
                )
        return dict(zip(self.served, accumulate([0, *theirs]), strict=False))

    @cached_property
    def _sorted_keys(self) -> tuple[np.ndarray, np.ndarray]:
        names = self.settings.on or []
        self._load(names)
        keys = _keys(names, self._held, length(self._held[names[0]]), self._title)
        order = np.argsort(keys)
        keys, order = keys[order][keys[order] != NO_KEY], order[keys[order] != NO_KEY]
        if len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
            key = ", ".join(f"{name} {self._held[name][order[repeats[0]]]}" for name in names)
            cause = f"{self._title} has {key} more than once"
            raise InputError(f"{cause}, so it is not clear which row is meant.")
        return np.append(keys, NO_KEY), np.append(order, -1)

    def _places_by_key(self, table: Table, chunk: Mapping[str, Column], rows: int) -> np.ndarray:
        """The row that has each key, or -1."""
        known, order = self._sorted_keys
        keys = _keys(self.settings.on or [], chunk, rows, table.location)
        places = np.searchsorted(known[:-1], keys)
        return np.where(known[places] == keys, order[places], -1)

    def _disagreement(self, table: Table, name: str, row: int, is_id: bool) -> InputError:
        cause = (
            f"{self._title} and {table.location} both have '{name}', and it differs at row {row}"
        )
        if is_id:
            return InputError(f"{cause}, so their rows do not line up. Give `on` to join by key.")
        return InputError(f"{cause}. Give the join a `name`: its column is then NAME.{name}.")


def _keys(names: list[str], columns: Mapping[str, Column], rows: int, file: object) -> np.ndarray:
    for name in names:
        column = columns[name]
        if isinstance(column, Jagged):
            raise InputError(f"{file}: the key '{name}' holds a list in each row.")
        if column.dtype.kind == "f" and (np.spacing(np.abs(column)) > 1).any():
            raise InputError(
                f"{file}: the key '{name}' has lost its last digits, as it is {column.dtype}."
            )
    return hash_keys([["column", name] for name in names], columns, rows)


def _count_rows(table: Table) -> int:
    if table.rows is not None:
        return table.rows
    name = next(iter(table.names))
    return sum(length(chunk[name]) for chunk in table.chunks([name]))


def _take(column: Column, places: np.ndarray) -> Column:
    if not isinstance(column, Jagged):
        return column[places]
    starts, counts = column.offsets[places], np.diff(column.offsets)[places]
    shift = np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return Jagged(column.values[shift + np.arange(len(shift))], np.append(0, np.cumsum(counts)))


def _differs(one: Column, other: Column) -> np.ndarray:
    if isinstance(one, Jagged) or isinstance(other, Jagged):
        return np.full(length(one), not all(map(np.array_equal, one[:2], other[:2])))
    if "f" not in (one.dtype.kind, other.dtype.kind) or "O" in (one.dtype.kind, other.dtype.kind):
        return one != other
    return ~np.isclose(one, other, rtol=1e-6, atol=0, equal_nan=True)
