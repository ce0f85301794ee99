"""The formats that Arrow reads: Parquet files, folders of them, and Feather files."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from junoopt.errors import InputError
from junoopt.io.columns import arrow_index, arrow_kind, from_arrow
from junoopt.io.location import Location, files_of, format_of
from junoopt.io.streams import path_or_file
from junoopt.io.table import METADATA_NAME, Chunk, Table, within


def open_arrow(location: Location, resources: ExitStack) -> Table:
    if location.local and location.local.is_dir():
        return ParquetFolder(location, location.local)
    reader = ParquetTable if format_of(location.path) == "parquet" else FeatherTable
    return reader(location, path_or_file(location.path, resources), resources)


class ArrowTable(Table):
    def __init__(self, location: Location, schema: Any, resources: ExitStack) -> None:
        self._schema, self._index = schema, arrow_index(schema)
        self.names = self._types = {field.name: field.type for field in schema}
        super().__init__(location, resources.pop_all())

    def _metadata(self) -> dict[str, Any]:
        return json.loads((self._schema.metadata or {}).get(METADATA_NAME.encode(), "{}"))

    def _kind(self, name: str) -> str:
        if len(self._schema.get_all_field_indices(name)) > 1:
            raise InputError(f"{self.location}: more than one column is named '{name}'.")
        return arrow_kind(self._types[name])

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        first_row, batches = self._batches(columns, steps)
        blocks = ({name: from_arrow(batch[name]) for name in columns} for batch in batches)
        return within(blocks, steps, first_row)

    @abstractmethod
    def _batches(self, columns: list[str], steps: range) -> tuple[int, Iterable[Any]]:
        """Record batches that cover these rows, and the row at which they begin."""


class ParquetTable(ArrowTable):
    def __init__(self, location: Location, source: Any, resources: ExitStack) -> None:
        file = pq.ParquetFile(source, pre_buffer=False, page_checksum_verification=True)
        self._file = resources.enter_context(file)
        self.rows = file.metadata.num_rows
        super().__init__(location, file.schema_arrow, resources)

    def _batches(self, columns: list[str], steps: range) -> tuple[int, Iterable[Any]]:
        metadata = self._file.metadata
        sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        edges = np.cumsum([0, *sizes])
        groups = np.flatnonzero((edges[1:] > steps.start) & (edges[:-1] < steps.stop)).tolist()
        batches = self._file.iter_batches(steps.step, groups, columns, use_threads=False)
        return int(edges[groups[0]]), batches


class ParquetFolder(ArrowTable):
    """Its files in order of their names. A folder called `key=value` adds a column."""

    def __init__(self, location: Location, folder: Path) -> None:
        import pyarrow.dataset as ds

        scan = ds.ParquetFragmentScanOptions(pre_buffer=False, page_checksum_verification=True)
        dataset = ds.dataset(
            list(map(str, files_of(folder))),
            format=ds.ParquetFileFormat(default_fragment_scan_options=scan),
            partitioning="hive",
            partition_base_dir=str(folder),
        )
        self._files = list(dataset.get_fragments())
        self.rows = sum(file.metadata.num_rows for file in self._files)
        schemas = [dataset.schema, *(file.physical_schema for file in self._files)]
        super().__init__(
            location, pa.unify_schemas(schemas, promote_options="permissive"), ExitStack()
        )

    def _batches(self, columns: list[str], steps: range) -> tuple[int, Iterable[Any]]:
        stored = {name for file in self._files for name in file.physical_schema.names}
        for file in self._files:  # Arrow would fill the column with nulls
            if lacking := stored.intersection(columns).difference(file.physical_schema.names):
                raise InputError(f"{file.path}: has no column '{min(lacking)}', as others do.")
        options = {"batch_size": steps.step, "batch_readahead": 1, "use_threads": False}
        scans = (file.to_batches(self._schema, columns, **options) for file in self._files)
        return 0, (batch for scan in scans for batch in scan)


class FeatherTable(ArrowTable):
    def __init__(self, location: Location, source: Any, resources: ExitStack) -> None:
        self._file = (
            resources.enter_context(pa.OSFile(source)) if isinstance(source, str) else source
        )
        reader = pa.ipc.open_file(self._file)
        self.rows = sum(len(batch) for batch in self._stream([0]))
        super().__init__(location, reader.schema, resources)

    def _batches(self, columns: list[str], steps: range) -> tuple[int, Iterable[Any]]:
        return 0, self._stream(list(map(self._schema.get_field_index, columns)))

    def _stream(self, fields: list[int]) -> Iterator[Any]:
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        reader = pa.ipc.open_file(self._file, options=options)
        return map(reader.get_batch, range(reader.num_record_batches))
