"""From the tables that callers hold to the columns that expressions read."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .expressions import Column, Jagged, matching_names
from .maps import MAP, PLACES, places_in
from .operations import as_float

KIND_WORDS = {
    "number": "one number",
    "text": "text",
    "jagged": "a list of numbers",
    MAP: "a map of hits",
    "unsupported": "something else",
}
FEW_ROWS = 256
_PLAIN_CELLS = {float, int, bool, list, np.ndarray, np.float32, np.float64, np.int32, np.int64}


class ArrayKind(str):
    """The kind "jagged", of a column with several dimensions in a row, which are read flattened."""

    inner: tuple[int, ...]
    """The sizes of all dimensions but the first, which may vary."""

    @classmethod
    def of(cls, inner: Iterable[int]) -> str:
        kind = cls("jagged")
        kind.inner = tuple(map(int, inner))
        return kind if kind.inner else "jagged"


class ModelError(ValueError):
    """A model cannot be read, or cannot use the table that it was given."""


def match_columns(needed: Iterable[str], present: Iterable[Any]) -> dict[str, str]:
    """For each needed name, the table's own spelling of it."""
    alike: dict[str, list[str]] = defaultdict(list)
    for name in present:
        if isinstance(name, str):
            alike[name.lower()].append(name)
    matches = {name: matching_names(name, alike[name.lower()]) for name in needed}
    if missing := [name for name, found in matches.items() if not found]:
        raise ModelError(f"the table lacks columns that the model needs: {', '.join(missing)}.")
    for name, found in matches.items():
        if len(found) > 1:
            raise ModelError(
                f"the table has several columns that could be {name}: {', '.join(found)}."
            )
    return {name: found[0] for name, found in matches.items()}


def read_columns(table: Any, kinds: Mapping[str, str]) -> tuple[dict[str, Column], int]:
    """The named columns of a DataFrame, a mapping or a record array, and the number of rows."""
    columns: dict[str, Column] = {}
    for name, spelling in match_columns(kinds, column_names(table)).items():
        try:
            columns[name] = _READERS[kinds[name]](table[spelling])
        except (TypeError, ValueError) as error:
            need = f"{KIND_WORDS[kinds[name]]} in each row of column {spelling}"
            raise ModelError(f"the table needs {need} ({error}).") from error
    lengths = {length(column) for column in columns.values()} or {_rows(table)}
    if len(lengths) > 1:
        raise ModelError(f"the table has columns of different lengths: {sorted(lengths)}.")
    return columns, lengths.pop()


def read_few_rows(table: Any, names: list[str]) -> np.ndarray | None:
    """[names, rows] of a small table that plainly has these numbers; else it needs `read_columns`.

    Taking the columns one by one would take longer than the prediction.
    """
    try:
        if type(table) is dict:
            cells = [table[name] for name in names]
            if not _PLAIN_CELLS.issuperset(map(type, cells)) or np.size(cells[0]) > FEW_ROWS:
                return None
            values = np.array(cells)
        elif hasattr(table, "iloc") and table.ndim == 2 and len(table) <= FEW_ROWS:
            places = {name: place for place, name in enumerate(table.columns.tolist())}
            if len(places) < table.shape[1]:
                return None
            values = table.to_numpy().T[[places[name] for name in names]]
        else:
            return None
    except (KeyError, ValueError):
        return None
    is_plain = values.ndim <= 2 and values.size and values.dtype.kind in "biuf"
    return values.reshape(len(names), -1) if is_plain else None


def length(column: Column) -> int:
    return len(column.offsets) - 1 if isinstance(column, Jagged) else len(column)


def cut(column: Column, start: int, stop: int) -> Column:
    """Rows `start` to `stop`, sharing the column's values."""
    if not isinstance(column, Jagged):
        return column[start:stop]
    offsets = column.offsets[start : stop + 1]
    return Jagged(column.values[offsets[0] : offsets[-1]], offsets - offsets[0])


def column_names(table: Any) -> Iterable[Any]:
    if hasattr(table, "keys"):
        return table.keys()
    names = table.dtype.names if isinstance(table, np.ndarray) else getattr(table, "fields", None)
    if names:
        return names
    raise ModelError("the table has no column names. Give a DataFrame, or a dict of arrays.")


def _rows(table: Any) -> int:
    """For a model that reads no column."""
    return max(map(length, table.values()), default=0) if isinstance(table, Mapping) else len(table)


def _numbers(cells: Any) -> np.ndarray:
    # Awkward arrays tell their missing values only through to_numpy, as a mask.
    values = np.asanyarray(cells.to_numpy() if hasattr(cells, "to_numpy") else cells)
    if not values.ndim:  # one event, as a dict of its numbers
        values = values.reshape(1)
    if values.ndim != 1 or values.dtype.kind in "cmMV":
        raise ValueError(f"found {values.dtype} of shape {values.shape}")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.nan, as_float(values.data))
    if values.dtype.kind in "biuf":
        return values
    import pandas as pd

    return np.where(pd.isna(values), np.nan, values.astype(object)).astype(np.float64)


def _text(cells: Any) -> np.ndarray:
    import pandas as pd

    values = np.array([cells] if isinstance(cells, str) else _listed(cells), dtype=object)
    values[pd.isna(values)] = ""  # as the file readers give it in training
    words = [cell.decode() if isinstance(cell, bytes) else cell for cell in values]
    if others := [cell for cell in words if not isinstance(cell, str)]:
        raise TypeError(f"found {others[0]!r}")
    return np.array(words, dtype=object)


def _lists(cells: Any) -> Jagged:
    if isinstance(cells, Jagged):
        return cells
    if type(cells).__module__.startswith("awkward"):
        import awkward as ak

        while cells.ndim > 2:
            cells = ak.flatten(cells, axis=2)
        counts = ak.to_numpy(ak.fill_none(ak.num(cells), 0))
        return Jagged(_numbers(ak.flatten(cells)), np.append(0, np.cumsum(counts)))
    rows: list[Any] = [() if cell is None else cell for cell in _listed(cells)]
    offsets = np.cumsum([0, *map(len, rows)])
    filled = [row for row in rows if len(row)]  # an empty one would turn integers into floats
    if filled and np.ndim(filled[0][0]):
        return _lists([np.ravel(list(row)) for row in rows])
    return Jagged(_numbers(np.concatenate(filled or [np.empty(0)])), offsets)


def _maps(cells: Any) -> np.ndarray:
    if getattr(cells, "dtype", None) == PLACES:
        return cells
    maps = cells if getattr(cells, "ndim", 1) > 1 else np.array(_listed(cells), np.float32)
    return places_in(maps, 0, len(maps))


def _listed(cells: Any) -> list[Any]:
    return cells.tolist() if hasattr(cells, "tolist") else list(cells)


_READERS: dict[str, Callable[[Any], Column]] = {
    "number": _numbers,
    "text": _text,
    "jagged": _lists,
    MAP: _maps,
}
