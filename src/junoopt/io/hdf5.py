"""HDF5: groups of datasets, compound datasets and pandas' DataFrames."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from typing import Any

import h5py
import numpy as np

from junoopt.errors import InputError
from junoopt.io.columns import ANY_LENGTH, from_numpy, jagged, kind_of
from junoopt.io.hdf5_pandas import Pickled, Place, pandas_places
from junoopt.io.location import Container, Location
from junoopt.io.streams import path_or_file
from junoopt.io.table import Chunk, Table, choose, in_steps, side_by_side, usual_length
from junoopt.runtime.expressions import Column

AHEAD_BYTES = 2**14
"""HDF5 finds its way by many tiny reads."""


def open_file(path: Container, resources: ExitStack) -> Any:
    source = path_or_file(path, resources, AHEAD_BYTES)
    return resources.enter_context(h5py.File(source, "r", locking=False))


def table_names(group: Any, seen: frozenset[Any] = frozenset()) -> list[str]:
    """The tables at and below a group. The top group is called "."."""
    own = group.name.strip("/") or "."
    if "pandas_type" in group.attrs:
        return [own]
    names, seen = [], seen | {group.id}
    for member in group.values():
        if isinstance(member, h5py.Group) and member.id not in seen:
            names += table_names(member, seen)
        elif _has_rows(member):
            names.append(member.name.strip("/") if member.dtype.names else own)
    return list(dict.fromkeys(names))


class Hdf5Table(Table):
    def __init__(self, location: Location, resources: ExitStack) -> None:
        file = open_file(location.path, resources)
        name = location.inner
        if name is None or name not in file or not (places := _places(file[name])):
            name = choose(location, table_names(file), "table")
            places = _places(file[name])
        if not places:
            raise InputError(f"{location.path}: '{name}' is not a table with named columns.")
        self.names = self._places = places
        self.rows = usual_length(place.rows for place in places.values())
        self._index = frozenset(name for name, place in places.items() if place.is_index)
        super().__init__(Location(location.path, name), resources.pop_all())

    def _kind(self, name: str) -> str:
        return self._places[name].kind

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        places = {name: self._places[name] for name in columns}
        by_dataset = defaultdict(list)
        for name, place in places.items():
            self._require_length(name, place.rows)
            by_dataset[place.dataset].append(place)
        streams = {key: self._stream(shared, steps) for key, shared in by_dataset.items()}
        for arrays in side_by_side(streams, steps):
            yield {name: _column(arrays[place.dataset], place) for name, place in places.items()}

    def _stream(self, places: list[Place], steps: range) -> Iterator[Column]:
        """Step through one dataset for all the columns that it holds."""
        dataset, rows = places[0].dataset, places[0].rows
        if isinstance(dataset, Pickled):
            return in_steps(lambda start, stop: dataset.load()[start:stop], [0, rows], steps)
        self._find_filters(dataset.id.get_create_plist())
        fields = list(dict.fromkeys(place.field for place in places if place.field))
        block = dataset.chunks[0] if dataset.chunks else 1
        return in_steps(partial(_rows, dataset, fields), range(0, rows + block, block), steps)

    def _find_filters(self, settings: Any) -> None:
        for code, _, _, name in map(settings.get_filter, range(settings.get_nfilters())):
            if not h5py.h5z.filter_avail(code):
                import_module("hdf5plugin")  # gives h5py Blosc, Zstandard, LZ4 and others
            if not h5py.h5z.filter_avail(code):
                raise InputError(
                    f"{self.location}: is compressed with {name.decode(errors='replace')}, "
                    "for which there is no HDF5 plug-in. Save it with zlib or Blosc."
                )


def _rows(dataset: Any, fields: list[str], start: int, stop: int) -> np.ndarray:
    stored = dataset.id.get_type()
    if not stored.detect_class(h5py.h5t.BITFIELD) or dataset.dtype.hasobject:
        return (dataset.fields(fields) if fields else dataset)[start:stop]
    # PyTables stores booleans as bit fields, which HDF5 can copy but not convert.
    shape = (stop - start, *dataset.shape[1:])
    array = np.empty(shape, dataset.dtype)
    space = dataset.id.get_space()
    space.select_hyperslab((start,) + (0,) * (dataset.ndim - 1), shape)
    dataset.id.read(h5py.h5s.create_simple(shape), space, array, stored)
    return array


def _column(array: Any, place: Place) -> Column:
    array = array[place.field] if place.field else array
    if place.position is not None:
        array = array.reshape(len(array), -1)[:, place.position]
    if place.decode:
        return place.decode(array)
    if array.dtype != object or isinstance(array[0], str):
        return from_numpy(array)
    if isinstance(array[0], bytes):
        return np.array([text.decode(errors="replace") for text in array], dtype=object)
    return jagged(np.concatenate(list(array)), np.fromiter(map(len, array), np.int64))


def _has_rows(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and bool(node.shape)


def _places(node: Any) -> dict[str, Place]:
    if isinstance(node, h5py.Dataset):
        return {field: _place(node, field) for field in node.dtype.names or () if _has_rows(node)}
    if "pandas_type" in node.attrs:
        return pandas_places(node)
    members = ((name, member) for name, member in node.items() if _has_rows(member))
    return {name: _place(member) for name, member in members if not member.dtype.names}


def _place(dataset: Any, field: str | None = None) -> Place:
    dtype = dataset.dtype[field] if field else dataset.dtype
    kind = kind_of(dtype, dataset.shape[1:])
    if dataset.ndim == 1 and h5py.check_string_dtype(dtype):
        kind = "text"
    elif dataset.ndim == 1 and (inner := h5py.check_vlen_dtype(dtype)) is not None:
        kind = kind_of(np.dtype(inner), [ANY_LENGTH])
    return Place(dataset, kind, len(dataset), field)
