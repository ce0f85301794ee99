"""A caller's own table. Only the columns that are used are converted, a chunk at a time."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Any

import numpy as np
import pyarrow as pa

from junoopt.errors import InputError
from junoopt.io.columns import (
    arrow_index,
    arrow_kind,
    awkward_kind,
    from_arrow,
    from_awkward,
    from_numpy,
    kind_of,
)
from junoopt.io.location import InMemory, Location
from junoopt.io.table import Chunk, Table
from junoopt.runtime.expressions import Column, Jagged

SAMPLE_ROWS = 1000
"""Of a column of Python objects, so many tell its kind."""


def locate(data: Any, name: str = "data") -> Location:
    """For a pandas DataFrame, an Arrow table, an Awkward or NumPy record array, or a dict."""
    location = Location(InMemory(data, name))
    MemoryTable(location)  # refuses what is no table
    return location


class MemoryTable(Table):
    def __init__(self, location: Location) -> None:
        super().__init__(location, ExitStack())
        assert isinstance(location.path, InMemory)
        columns, self._index = _columns(location.path.data, location)
        self._columns: dict[str, Any] = {}
        self.names = self._columns
        for name, values in columns:
            if name in self._columns:
                raise InputError(f"{location}: more than one column is named '{name}'.")
            if not _is_sequence(values):
                raise InputError(f"{location}: column '{name}' is not an array or a list.")
            self._columns[name] = values
            self.rows = len(values) if self.rows is None else self.rows
            self._require_length(name, len(values))
        if not self.names:
            raise InputError(f"{location}: has no named columns.")

    def content(self) -> Iterator[Any]:
        """Buffers that hold all that can be read, for a hash."""
        for name, kind in self.kinds.items():
            yield ascii([name, kind, name in self._index, getattr(kind, "inner", ())]).encode()
            try:
                for chunk in self.chunks([name]):
                    column = chunk[name]
                    for part in column if isinstance(column, Jagged) else [column]:
                        yield part.dtype.str.encode()
                        yield ascii(part.tolist()).encode() if kind == "text" else part.ravel()
            except InputError:  # it matters only if the column is used
                continue

    def _kind(self, name: str) -> str:
        values = _unwrapped(self._columns[name])
        if _is(values, "awkward", "Array"):
            return awkward_kind(values.layout.form)
        if isinstance(values, np.ndarray) and values.dtype.kind not in "OT":
            return kind_of(values.dtype, values.shape[1:])
        try:
            for start in range(0, len(values) or 1, SAMPLE_ROWS):
                found = _as_arrow(values[start : start + SAMPLE_ROWS]).type
                if not pa.types.is_null(getattr(found, "value_type", found)):
                    break
        except (pa.ArrowException, OverflowError, TypeError):
            return "unsupported"
        return arrow_kind(found)

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        kinds = {name: self._kind(name) for name in columns}
        for start in steps:
            rows = slice(start, min(start + steps.step, steps.stop))
            yield {name: self._rows(name, kind, rows) for name, kind in kinds.items()}

    def _rows(self, name: str, kind: str, rows: slice) -> Column:
        values = _unwrapped(self._columns[name])[rows]
        if _is(values, "awkward", "Array"):
            return from_awkward(values)
        if isinstance(values, np.ndarray) and values.dtype.kind not in "OT":
            return from_numpy(values.copy())  # so that nothing can change the caller's own
        try:
            array = _as_arrow(values)
            if array.null_count == len(array) and kind != "number":
                array = pa.nulls(len(array), pa.string() if kind == "text" else pa.list_(pa.int8()))
            if arrow_kind(array.type) == kind:
                return from_arrow(array)
        except (pa.ArrowException, OverflowError):
            pass
        raise InputError(f"{self.location}: column '{name}' holds values of different kinds.")


def _columns(data: Any, location: Location) -> tuple[list[tuple[str, Any]], frozenset[str]]:
    """Each column with its name, not copied, and the names of those that are an index."""
    if _is(data, "pandas", "DataFrame"):
        levels = {
            str(name): data.index.get_level_values(level)
            for level, name in enumerate(data.index.names)
            if name is not None and name not in data.columns
        }
        own = [(str(name), values) for name, values in data.items()]
        return [*own, *levels.items()], frozenset(levels)
    if _is(data, "awkward", "Array"):
        return list(_fields(data)), frozenset()
    if isinstance(data, Mapping):
        return [(str(name), values) for name, values in data.items()], frozenset()
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names], frozenset()
    if isinstance(data, pa.Table | pa.RecordBatch):
        return list(zip(data.schema.names, data.columns, strict=True)), arrow_index(data.schema)
    raise InputError(
        f"{location}: is of the type {type(data).__name__}, which has no named columns. "
        "Give a pandas DataFrame, an Arrow table, an Awkward array of records or a dict of arrays."
    )


def _fields(array: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Records within records give names such as muons.pt."""
    for field in array.fields:
        if (values := array[field]).fields:
            yield from _fields(values, f"{prefix}{field}.")
        else:
            yield prefix + field, values


def _is(value: Any, module: str, name: str) -> bool:
    """Without importing a library that the caller has not."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_sequence(values: Any) -> bool:
    return isinstance(values, list | tuple | range | pa.Array | pa.ChunkedArray) or bool(
        getattr(values, "ndim", 0) and not _is(values, "pandas", "DataFrame")
    )


def _unwrapped(values: Any) -> Any:
    """Rows are counted by place, whatever pandas' index says."""
    if not (_is(values, "pandas", "Series") or _is(values, "pandas", "Index")):
        return values
    return values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array


def _as_arrow(values: Any) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    return pa.array(values.tolist() if isinstance(values, np.ndarray) else values, from_pandas=True)
