"""NumPy's files: an .npz of one array for each column, or one array of records in either kind."""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np

from junoopt.errors import InputError
from junoopt.io.columns import from_numpy, kind_of
from junoopt.io.location import Location
from junoopt.io.streams import open_bytes
from junoopt.io.table import Chunk, Table, usual_length


class Array(NamedTuple):
    open: Callable[[], Any]
    shape: tuple[int, ...]
    is_by_column: bool
    dtype: np.dtype


def open_numpy(location: Location, resources: ExitStack) -> Table:
    file = open_bytes(location.path, resources, 2**12)

    def rewound() -> Any:
        file.seek(0)
        return nullcontext(file)

    openers: dict[str, Callable[[], Any]] = {"": rewound}
    if ".npz" in location.path.name.lower():
        archive = ZipFile(file)
        openers = {name[:-4]: partial(archive.open, name) for name in archive.namelist()}
    arrays = {}
    for name, opener in openers.items():
        with opener() as stream:
            arrays[name] = Array(opener, *_header(stream))
    return NumpyTable(location, arrays, resources)


def _header(stream: Any) -> tuple[tuple[int, ...], bool, np.dtype]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream, max_header_size=2**20)


class NumpyTable(Table):
    """Arrays of Python objects are pickles, and are never loaded."""

    def __init__(self, location: Location, arrays: dict[str, Array], resources: ExitStack) -> None:
        self._arrays = {name: array for name, array in arrays.items() if array.shape}
        self._places: dict[str, tuple[str, str | None]] = {}
        for name, array in self._arrays.items():
            prefix = f"{name}." * (len(self._arrays) > 1)
            for field in array.dtype.names or [None]:
                self._places[prefix + field if field else name] = name, field
        if not self._places.keys() - {""}:
            raise InputError(f"{location}: has no named columns. Save them with numpy.savez.")
        self.names = self._places
        self.rows = usual_length(array.shape[0] for array in self._arrays.values())
        super().__init__(location, resources.pop_all())

    def _kind(self, name: str) -> str:
        key, field = self._places[name]
        _, shape, _, dtype = self._arrays[key]
        if dtype.hasobject:
            return "unsupported"
        return kind_of(dtype[field] if field else dtype, shape[1:])

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        places = {name: self._places[name] for name in columns}
        for name, (key, _) in places.items():
            self._require_length(name, self._arrays[key].shape[0])
        streams = {key: _stream(self._arrays[key], steps) for key, _ in places.values()}
        for _ in steps:
            parts = {key: next(stream) for key, stream in streams.items()}
            yield {
                name: from_numpy(parts[key][field] if field else parts[key])
                for name, (key, field) in places.items()
            }


def _stream(array: Array, steps: range) -> Iterator[np.ndarray]:
    with array.open() as stream:
        if array.is_by_column:  # no row can be read alone
            whole = np.lib.format.read_array(stream)
            yield from (whole[start : min(start + steps.step, steps.stop)] for start in steps)
            return
        _header(stream)
        row_bytes = array.dtype.itemsize * math.prod(array.shape[1:])
        stream.seek(steps.start * row_bytes, 1)
        for start in steps:
            rows = min(steps.step, steps.stop - start)
            values = np.frombuffer(stream.read(rows * row_bytes), array.dtype)
            yield values.reshape(rows, *array.shape[1:])
