"""Parquet files."""

from collections.abc import Iterator
from contextlib import ExitStack

import numpy as np
import pyarrow.parquet as pq

from junoopt.io.columns import arrow_kind, from_arrow
from junoopt.io.paths import Location
from junoopt.io.table import Chunk, Table, within


class ParquetTable(Table):
    def __init__(self, location: Location, resources: ExitStack) -> None:
        file = pq.ParquetFile(location.path, pre_buffer=False, page_checksum_verification=True)
        self._file = resources.enter_context(file)
        self.names = self._types = {field.name: field.type for field in file.schema_arrow}
        self.rows = file.metadata.num_rows
        super().__init__(location, resources.pop_all())

    def _kind(self, name: str) -> str:
        return arrow_kind(self._types[name])

    def _read(self, columns: list[str], steps: range) -> Iterator[Chunk]:
        metadata = self._file.metadata
        sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        edges = np.cumsum([0, *sizes])
        groups = np.flatnonzero((edges[1:] > steps.start) & (edges[:-1] < steps.stop)).tolist()
        batches = self._file.iter_batches(steps.step, groups, columns, use_threads=False)
        blocks = ({name: from_arrow(batch[name]) for name in columns} for batch in batches)
        return within(blocks, steps, int(edges[groups[0]]))
