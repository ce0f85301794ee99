"""TTrees and RNTuples. Columns are read one by one, as uproot would run a name as Python code."""

import io
import os
import threading
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from junoopt.errors import InputError
from junoopt.io.baskets import is_plain, read_plain
from junoopt.io.columns import from_numpy, jagged, kind_of
from junoopt.io.paths import Location
from junoopt.io.table import Chunk, Table, choose, in_steps, side_by_side
from junoopt.runtime.columns import length
from junoopt.runtime.expressions import Column, Jagged

TABLE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")

# libdeflate unpacks ROOT's usual compression almost twice as fast as zlib. The documented
# `uproot.ZLIB.library` reaches only writing; this base class serves reading too.
uproot.compression._DecompressZLIB.library = "deflate"


class _SharedFile(io.FileIO):
    """Each thread has a place of its own in it, as uproot seeks and then reads."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._own = threading.local()

    def seek(self, place: int, whence: int = os.SEEK_SET, /) -> int:
        self._own.place = super().seek(place, whence)
        return self._own.place

    def read(self, size: int | None = -1, /) -> bytes:
        assert size is not None
        return os.pread(self.fileno(), size, self._own.place)


def open_file(path: Path, resources: ExitStack) -> Any:
    # An open file, because uproot reads URLs and colons into a name.
    stream = resources.enter_context(_SharedFile(path))
    file = uproot.open(stream, array_cache=None, object_cache=None, use_threads=False)
    if (size := path.stat().st_size) < file.file.fEND:
        raise InputError(f"{path}: is truncated: it has {size:,} of its {file.file.fEND:,} bytes.")
    return file


def table_names(file: Any) -> list[str]:
    return [name for name, kind in file.classnames(cycle=False).items() if kind in TABLE_CLASSES]


def open_root(location: Location, resources: ExitStack) -> Table:
    file = open_file(location.path, resources)
    name, semicolon, cycle = (location.inner or "").partition(";")
    name = choose(Location(location.path, name or None), table_names(file), "tree")
    if (key := name + semicolon + cycle) not in file:
        raise InputError(f"{location.path}: tree '{name}' has no cycle {cycle}.")
    tree = file[key]
    reader = TreeTable if isinstance(tree, uproot.TTree) else NtupleTable
    return reader(Location(location.path, name), tree, resources)


class RootTable(Table):
    @abstractmethod
    def block_edges(self, name: str) -> list[int]:
        """The rows at which a column's compressed blocks meet."""

    @abstractmethod
    def _rows(self, name: str, start: int, stop: int) -> Column: ...

    def _streams(self, columns: list[str], steps: range) -> dict[str, Iterator[Column]]:
        return {
            name: in_steps(partial(self._rows, name), self.block_edges(name), steps)
            for name in columns
        }


class TreeTable(RootTable):
    def __init__(self, location: Location, tree: Any, resources: ExitStack) -> None:
        super().__init__(location, resources.pop_all())
        self.rows = tree.num_entries
        branches = {path: branch for path, branch in tree.iteritems() if not branch.branches}
        repeats = Counter(branch.name for branch in branches.values())
        self._leaves: dict[str, tuple[Any, str | None]] = {}
        for path, branch in branches.items():
            name = branch.name if repeats[branch.name] == 1 else path.replace("/", ".")
            name = name.partition("[")[0] if name.endswith("]") else name
            leaves = branch.member("fLeaves")
            if len(leaves) > 1 and isinstance(branch.interpretation, uproot.AsDtype):
                for leaf in branch.interpretation.to_dtype.names:
                    self._leaves[f"{name}.{leaf}"] = branch, leaf
            else:
                self._leaves[name] = branch, None
        self.names = self._leaves

    def _kind(self, name: str) -> str:
        branch, leaf = self._leaves[name]
        form = branch.interpretation
        if isinstance(form, uproot.AsStrings):
            return "text"
        is_list = isinstance(form, uproot.AsJagged)
        form = form.content if is_list else form
        if not isinstance(form, uproot.interpretation.numerical.Numerical):
            return "unsupported"
        return kind_of(form.to_dtype[leaf] if leaf else form.to_dtype, is_list)

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        return side_by_side(self._streams(columns, steps), steps, self.ordered_map)

    def block_edges(self, name: str) -> list[int]:
        return self._leaves[name][0].entry_offsets

    def _rows(self, name: str, start: int, stop: int) -> Column:
        branch, leaf = self._leaves[name]
        if is_plain(branch):
            return read_plain(branch, start, stop)
        is_list = isinstance(branch.interpretation, uproot.AsJagged)
        array = branch.array(entry_start=start, entry_stop=stop, library="ak" if is_list else "np")
        return _from_awkward(array) if is_list else from_numpy(array[leaf] if leaf else array)


class NtupleTable(RootTable):
    def __init__(self, location: Location, ntuple: Any, resources: ExitStack) -> None:
        super().__init__(location, resources.pop_all())
        self.rows = ntuple.num_entries
        self._ntuple = ntuple
        self.names = dict.fromkeys(ntuple.keys())

    def _kind(self, name: str) -> str:
        form, lists = self._ntuple[name].to_akform()[0], 0
        while not form.is_numpy:
            if form.parameter("__array__") == "string":
                return "unsupported" if lists else "text"
            if form.is_union or (form.is_record and len(form.contents) != 1):
                return "unsupported"
            lists += form.is_list
            form = form.contents[0] if form.is_record else form.content
        return kind_of(np.dtype(form.primitive), lists) if lists < 2 else "unsupported"

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        return side_by_side(self._streams(columns, steps), steps)

    def block_edges(self, name: str) -> list[int]:
        return list(accumulate(cluster.num_entries for cluster in self._ntuple.cluster_summaries))

    def _rows(self, name: str, start: int, stop: int) -> Column:
        array = self._ntuple[name].array(entry_start=start, entry_stop=stop)
        while array.fields:
            array = array[array.fields[0]]
        return _from_awkward(array)


def write_tree(path: Path, chunks: Iterator[Chunk], name: str) -> int:
    """Write a TTree, a basket for each chunk. Returns the number of rows."""
    with path.open("w+b") as stream, uproot.recreate(stream) as file:
        tree, total = None, 0
        for chunk in chunks:
            arrays = {key: _to_branch(column) for key, column in chunk.items()}
            if tree is None:
                types = {
                    key: array.dtype if isinstance(array, np.ndarray) else array.type.content
                    for key, array in arrays.items()
                }
                tree = file.mktree(name, types, counter_name=lambda key: f"{key}_length")
            if rows := length(next(iter(chunk.values()))):
                tree.extend(arrays)
            total += rows
    return total


def _to_branch(column: Column) -> Any:
    if isinstance(column, Jagged):
        return ak.unflatten(column.values, np.diff(column.offsets))
    return ak.Array(column.tolist()) if column.dtype.kind in "OUT" else column


def _from_awkward(array: Any) -> Column:
    if array.ndim == 1:
        values = ak.to_numpy(array)
        if np.ma.is_masked(values):
            is_text = values.dtype.kind == "U"
            values = values.filled("") if is_text else values.astype(float).filled(np.nan)
        return from_numpy(np.asarray(values))
    while array.ndim > 2:
        array = ak.flatten(array, axis=2)
    values = np.asarray(_from_awkward(ak.flatten(array)))
    return jagged(values, ak.to_numpy(ak.fill_none(ak.num(array), 0)))
