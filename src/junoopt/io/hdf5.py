"""HDF5: groups of datasets, compound datasets and pandas' two layouts. Nothing is unpickled."""

import pickletools
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from junoopt.errors import InputError
from junoopt.io.columns import from_numpy, jagged, kind_of
from junoopt.io.paths import Location
from junoopt.io.table import Chunk, Table, choose, in_steps, side_by_side
from junoopt.runtime.expressions import Column


class Place(NamedTuple):
    """Where a column is: a dataset, perhaps one field of it, perhaps one column of that."""

    dataset: Any
    field: str | None = None
    position: int | None = None
    is_encoded: bool = False
    """Whether pandas stored it as a pickle or as the codes of categories."""


def open_file(path: Path, resources: ExitStack) -> Any:
    return resources.enter_context(h5py.File(path, "r", locking=False))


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
        lengths = Counter(len(place.dataset) for place in places.values() if not place.is_encoded)
        self.rows = max(lengths, key=lambda rows: (lengths[rows], rows), default=0)
        super().__init__(Location(location.path, name), resources.pop_all())

    def _kind(self, name: str) -> str:
        dataset, field, position, is_encoded = self._places[name]
        dtype = dataset.dtype[field] if field else dataset.dtype
        if is_encoded:
            return "unsupported"
        if position is not None:
            return kind_of(dtype.base)
        if dataset.ndim == 1 and h5py.check_string_dtype(dtype):
            return "text"
        if dataset.ndim == 1 and (inner := h5py.check_vlen_dtype(dtype)) is not None:
            return kind_of(np.dtype(inner), 1)
        return kind_of(dtype, dataset.ndim - 1)

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        places = {name: self._places[name] for name in columns}
        by_dataset = defaultdict(list)
        for name, place in places.items():
            if len(place.dataset) != self.rows:
                raise InputError(
                    f"{self.location}: column '{name}' has {len(place.dataset):,} rows, "
                    f"but others have {self.rows:,}."
                )
            by_dataset[place.dataset.name].append(place)
        streams = {key: _stream(shared, steps) for key, shared in by_dataset.items()}
        for arrays in side_by_side(streams, steps):
            yield {name: _column(arrays[at.dataset.name], at) for name, at in places.items()}


def _stream(places: list[Place], steps: range) -> Iterator[Column]:
    """Step through one dataset for all the columns that it holds."""
    dataset = places[0].dataset
    fields = list(dict.fromkeys(place.field for place in places if place.field))
    block = dataset.chunks[0] if dataset.chunks else 1
    return in_steps(partial(_rows, dataset, fields), range(0, len(dataset) + block, block), steps)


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
    if array.dtype != object:
        return from_numpy(array)
    if isinstance(array[0], bytes):
        return np.array([text.decode(errors="replace") for text in array], dtype=object)
    return jagged(np.concatenate(list(array)), np.fromiter(map(len, array), np.int64))


def _has_rows(node: Any) -> bool:
    return isinstance(node, h5py.Dataset) and bool(node.shape)


def _places(node: Any) -> dict[str, Place]:
    if isinstance(node, h5py.Dataset):
        return {field: Place(node, field) for field in node.dtype.names or () if _has_rows(node)}
    if "pandas_type" in node.attrs:
        return _pandas_table(node["table"]) if "table" in node else _pandas_fixed(node)
    members = ((name, member) for name, member in node.items() if _has_rows(member))
    return {name: Place(member) for name, member in members if not member.dtype.names}


def _pandas_fixed(group: Any) -> dict[str, Place]:
    """Blocks of columns of one type, each beside a dataset of their names."""
    places = {}
    for block in range(group.attrs.get("nblocks", 0)):
        values = group[f"block{block}_values"]
        is_encoded = values.ndim != 2 or "value_type" in values.attrs
        for position, name in enumerate(np.asarray(from_numpy(group[f"block{block}_items"][:]))):
            places[str(name)] = Place(values, None, position, is_encoded)
    return places


def _pandas_table(table: Any) -> dict[str, Place]:
    """Each field is a block. Its names are in a pickle, from which we only pick out the texts."""
    places = {}
    for field in table.dtype.names[1:]:
        steps = pickletools.genops(bytes(table.attrs[f"{field}_kind"]))
        names = [text for step, text, _ in steps if "UNICODE" in step.name]
        is_encoded = table.attrs.get(f"{field}_meta") == b"category"
        if len(names) == np.prod(table.dtype[field].shape):
            for position, name in enumerate(names):
                places[str(name)] = Place(table, field, position, is_encoded)
    return places
