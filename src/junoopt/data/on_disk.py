"""Columns in temporary files, for tables beyond memory. They read as any other arrays do.

The files have no names, so they go with their last array, also when the process is killed.
"""

import mmap
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from junoopt.machine import usable_memory

K = TypeVar("K")
SMALL_SHARE = 0.02
"""Of the memory. So few rows of a table on disk are brought into it."""


class _Mapped(mmap.mmap):
    folder: Path


def stored(folder: Path, columns: Iterable[tuple[K, np.ndarray]]) -> dict[K, np.ndarray]:
    """Read-only. `columns` should make one at a time. Those that hold objects stay in memory."""
    places: dict[K, Any] = {}
    folder.mkdir(parents=True, exist_ok=True)
    # Written and not mapped for writing, so that a full disk is an error and not a crash.
    with tempfile.TemporaryFile(dir=folder) as file:
        for name, column in columns:
            if column.dtype.hasobject:
                places[name] = column.copy()
                continue
            places[name] = column.shape, column.dtype, file.tell()
            file.write(np.ascontiguousarray(column).data)
            file.write(bytes(64 - file.tell() % 64))
        file.flush()
        mapped = _Mapped(file.fileno(), 0, access=mmap.ACCESS_READ)
    mapped.folder = folder
    return {
        name: it if isinstance(it, np.ndarray) else np.ndarray(it[0], it[1], mapped, it[2])
        for name, it in places.items()
    }


def folder_of(columns: Iterable[np.ndarray]) -> Path | None:
    """Where they are, if on disk."""
    for column in columns:
        owner: Any = column
        while isinstance(owner, np.ndarray):
            owner = owner.base
        if isinstance(owner, _Mapped):
            return owner.folder
    return None


def selected(columns: Mapping[K, np.ndarray], rows: np.ndarray | slice) -> dict[K, np.ndarray]:
    made = ((name, column[rows]) for name, column in columns.items())
    if isinstance(rows, slice):
        return dict(made)
    return _kept_like(columns, int(rows.sum()) if rows.dtype == bool else len(rows), made)


def joined(tables: Sequence[Mapping[K, np.ndarray]]) -> dict[K, np.ndarray]:
    made = ((name, np.concatenate([table[name] for table in tables])) for name in tables[0])
    rows = sum(len(next(iter(table.values()), ())) for table in tables)
    return _kept_like(tables[0], rows, made)


def _kept_like(
    columns: Mapping[K, np.ndarray], rows: int, made: Iterable[tuple[K, np.ndarray]]
) -> dict[K, np.ndarray]:
    folder = folder_of(columns.values())
    if (
        folder
        and rows * sum(it[:1].nbytes for it in columns.values()) > SMALL_SHARE * usable_memory()
    ):
        return stored(folder, made)
    return dict(made)
