"""Write a table chunk by chunk, as a ROOT TTree, Parquet or CSV."""

import gzip
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from junoopt.errors import InputError
from junoopt.io.atomic import atomic_write
from junoopt.io.columns import join
from junoopt.io.location import format_of
from junoopt.io.table import METADATA_NAME, Chunk
from junoopt.runtime.columns import length
from junoopt.runtime.expressions import Column, Jagged

TREE_NAME = "events"
BLOCK_ROWS, BLOCK_VALUES = 10_000, 2**20
_FORMULA = re.compile(r"\s*[-=+@]|[\t\r]")


def write_table(
    path: Path,
    chunks: Iterable[Chunk],
    tree: str = TREE_NAME,
    metadata: dict[str, Any] | None = None,
) -> int:
    """Write all the chunks or, after an error, nothing. Returns the number of rows.

    `metadata` comes back as `Table.metadata`, but not from CSV, which has no place for it.
    """
    note = json.dumps(metadata) if metadata else None
    is_csv = path.name.lower().endswith((".csv", ".csv.gz"))
    if not is_csv and format_of(path) not in ("root", "parquet"):
        raise InputError(f"{path}: the name should end in .root, .parquet, .csv or .csv.gz.")
    with atomic_write(path) as draft:
        stream = iter(chunks)
        if (first := next(stream, None)) is None:
            raise InputError(f"{path}: not written, as the input has no rows.")
        stream = chain([first], stream)
        if is_csv:
            if lists := [name for name, column in first.items() if isinstance(column, Jagged)]:
                raise InputError(f"{path}: CSV cannot hold '{lists[0]}', a list in each row.")
            return sum(_write_csv(draft, stream))
        stream = _gathered(
            {name: _as_type_of(first[name], chunk[name], name, path) for name in first}
            for chunk in stream
        )
        if format_of(path) == "root":
            from junoopt.io.root import write_tree

            return write_tree(draft, stream, tree, note)
        return sum(_write_parquet(draft, stream, note))


def _gathered(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Tiny blocks are slow to write, and ever after slow to read."""
    held: list[Chunk] = []
    rows = values = 0
    for chunk in chunks:
        held.append(chunk)
        rows += length(next(iter(chunk.values())))
        values += sum(len(c.values if isinstance(c, Jagged) else c) for c in chunk.values())
        if rows >= BLOCK_ROWS or values >= BLOCK_VALUES:
            yield _joined(held)
            held, rows, values = [], 0, 0
    if held:
        yield _joined(held)


def _joined(chunks: list[Chunk]) -> Chunk:
    return {name: join([chunk[name] for chunk in chunks]) for name in chunks[0]}


def _as_type_of(first: Any, column: Any, name: str, path: Path) -> Column:
    """The first chunk fixes a column's type, and no later value may be changed to fit it."""
    if isinstance(first, Jagged) and isinstance(column, Jagged):
        values = np.asarray(_as_type_of(first.values, column.values, name, path))
        return Jagged(values, column.offsets)
    if not isinstance(first, Jagged) and not isinstance(column, Jagged):
        if column.dtype == first.dtype or (_is_text(first) and _is_text(column)):
            return column
        if not (_is_text(first) or _is_text(column)):
            with np.errstate(invalid="ignore", over="ignore"):
                converted = column.astype(first.dtype)
            if np.array_equal(converted, column, equal_nan=True):
                return converted
    raise InputError(
        f"{path}: later rows of column '{name}' do not fit the type of its first rows. "
        "Write CSV, or write one output for each input."
    )


def _is_text(column: Column) -> bool:
    return not isinstance(column, Jagged) and column.dtype.kind in "OUT"


def _write_parquet(path: Path, chunks: Iterator[Chunk], metadata: str | None) -> Iterator[int]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    tables = (pa.table({name: _arrow(chunk[name]) for name in chunk}) for chunk in chunks)
    first = next(tables)
    texts = [field.name for field in first.schema if field.type == pa.string()]
    schema = first.schema.with_metadata({METADATA_NAME: metadata} if metadata else {})
    with pq.ParquetWriter(path, schema, use_dictionary=texts, write_page_checksum=True) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            yield len(table)


def _write_csv(path: Path, chunks: Iterator[Chunk]) -> Iterator[int]:
    import pyarrow as pa
    import pyarrow.csv

    def cells(column: Any) -> Any:
        if _is_text(column):
            column = np.array([inert(text) for text in column], dtype=object)
        return _arrow(column)

    with gzip.open(path, "wb", 1) if path.suffix.lower() == ".gz" else path.open("wb") as file:
        names: list[str] = []
        for chunk in chunks:
            options = pyarrow.csv.WriteOptions(include_header=not names)
            names = names or list(chunk)
            table = pa.table([cells(chunk[name]) for name in names], list(map(inert, names)))
            pyarrow.csv.write_csv(table, file, options)
            yield len(table)


def inert(text: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if _FORMULA.match(text) else text


def _arrow(column: Column) -> Any:
    import pyarrow as pa

    if isinstance(column, Jagged):
        return pa.LargeListArray.from_arrays(column.offsets, column.values)
    return pa.array(column, pa.string() if _is_text(column) else None)
