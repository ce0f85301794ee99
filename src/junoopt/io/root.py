"""TTrees and RNTuples. Columns are read one by one, as uproot would run a name as Python code."""

import io
import json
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
from junoopt.io.columns import ANY_LENGTH, awkward_kind, from_awkward, from_numpy, kind_of
from junoopt.io.location import Address, Container, Location
from junoopt.io.streams import resolve
from junoopt.io.table import METADATA_NAME, Chunk, Table, choose, in_steps, side_by_side
from junoopt.runtime.columns import length
from junoopt.runtime.expressions import Column, Jagged

TABLE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")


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


def open_file(path: Container, resources: ExitStack) -> Any:
    # An open file or a dict, because uproot reads URLs and colons into a name.
    uncached = {"array_cache": None, "object_cache": None}
    if isinstance(source := resolve(path), Address):
        from junoopt.io.remote import describe, storage_options

        file = uproot.open({source.url: None}, **uncached, **storage_options(source))
        size, _ = describe(source)
    else:
        stream = resources.enter_context(_SharedFile(source))
        file, size = uproot.open(stream, **uncached, use_threads=False), source.stat().st_size
    if size < file.file.fEND:
        raise InputError(f"{path}: is truncated: it has {size:,} of its {file.file.fEND:,} bytes.")
    if not file.fSeekKeys:
        raise InputError(f"{path}: was never closed, so the job that wrote it may have failed.")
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
    return reader(Location(location.path, name), file, tree, resources)


class RootTable(Table):
    def __init__(self, location: Location, file: Any, tree: Any, resources: ExitStack) -> None:
        super().__init__(location, resources.pop_all())
        self._file, self._tree = file, tree
        self.rows = int(tree.num_entries)  # Geant4 stores it as a double

    def _metadata(self) -> dict[str, Any]:
        return json.loads(self._file.get(METADATA_NAME, "{}"))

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
    def __init__(self, location: Location, file: Any, tree: Any, resources: ExitStack) -> None:
        super().__init__(location, file, tree, resources)
        self.names = self._leaves = _leaves(tree)

    def _kind(self, name: str) -> str:
        branch, leaf = self._leaves[name]
        form = branch.interpretation
        if isinstance(form, uproot.AsStrings):
            return "text"
        is_list = isinstance(form, uproot.AsJagged)
        form = form.content if is_list else form
        if not isinstance(form, uproot.interpretation.numerical.Numerical):
            return "unsupported"
        return kind_of(form.to_dtype[leaf] if leaf else form.to_dtype, [ANY_LENGTH] * is_list)

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        return side_by_side(self._streams(columns, steps), steps, self.ordered_map)

    def block_edges(self, name: str) -> list[int]:
        return self._leaves[name][0].entry_offsets

    def _rows(self, name: str, start: int, stop: int) -> Column:
        branch, leaf = self._leaves[name]
        is_list = isinstance(branch.interpretation, uproot.AsJagged)
        array = branch.array(entry_start=start, entry_stop=stop, library="ak" if is_list else "np")
        return from_awkward(array) if is_list else from_numpy(array[leaf] if leaf else array)


def _leaves(tree: Any) -> dict[str, tuple[Any, str | None]]:
    """Each branch, or leaf of a leaf list, under the shortest name that is its alone."""
    places, spellings = [], []
    for path, branch in tree.iteritems():
        if branch.branches:
            continue
        full = [branch.name, path.replace("/", "."), path]
        short = [name.partition("[")[0] if name.endswith("]") else name for name in full[:2]]
        form = branch.interpretation if len(branch.member("fLeaves")) > 1 else None
        for leaf in form.to_dtype.names if isinstance(form, uproot.AsDtype) else [None]:
            places.append((branch, leaf))
            names = [f"{name}.{leaf}" if leaf else name for name in (*short, *full)]
            spellings.append([*names, f"{path}/{leaf}" if leaf else path])
    for _ in range(5):
        uses = Counter(names[0] for names in spellings)
        spellings = [names[1:] if uses[names[0]] > 1 else names for names in spellings]
    leaves: dict[str, tuple[Any, str | None]] = {}
    for names, place in zip(spellings, places, strict=True):
        leaves.setdefault(names[0], place)  # of branches with the very same name, ROOT's choice
    return leaves


class NtupleTable(RootTable):
    def __init__(self, location: Location, file: Any, tree: Any, resources: ExitStack) -> None:
        super().__init__(location, file, tree, resources)
        self.names = dict.fromkeys(tree.keys())

    def _kind(self, name: str) -> str:
        return awkward_kind(self._tree[name].to_akform()[0])

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        return side_by_side(self._streams(columns, steps), steps)

    def block_edges(self, name: str) -> list[int]:
        return list(accumulate(cluster.num_entries for cluster in self._tree.cluster_summaries))

    def _rows(self, name: str, start: int, stop: int) -> Column:
        array = self._tree[name].array(entry_start=start, entry_stop=stop)
        while array.fields:
            array = array[array.fields[0]]
        return from_awkward(array)


def write_tree(path: Path, chunks: Iterator[Chunk], name: str, metadata: str | None) -> int:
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
        if metadata:
            file[METADATA_NAME] = metadata
    return total


def _to_branch(column: Column) -> Any:
    if isinstance(column, Jagged):
        return ak.unflatten(column.values, np.diff(column.offsets))
    return ak.Array(column.tolist()) if column.dtype.kind in "OUT" else column
