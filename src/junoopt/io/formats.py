"""Open a table in any format. Each format's library is imported only for its own files."""

from contextlib import ExitStack

from junoopt.errors import InputError
from junoopt.io.errors import reading
from junoopt.io.paths import Location, format_of
from junoopt.io.table import Table

__all__ = ["Table", "open_table", "tables_in"]


def open_table(location: Location, names: list[str] | None = None) -> Table:
    """`names` are the columns of a text file without a header; other formats have their own."""
    file_format = format_of(location.path)
    with reading(location.path), ExitStack() as resources:
        if location.path.stat().st_size == 0:
            raise InputError(f"{location.path}: is empty.")
        if file_format == "root":
            from junoopt.io.root import open_root

            return open_root(location, resources)
        if file_format == "hdf5":
            from junoopt.io.hdf5 import Hdf5Table

            return Hdf5Table(location, resources)
        if location.inner:
            raise InputError(f"{location}: only ROOT and HDF5 files take a name after a colon.")
        if file_format == "parquet":
            from junoopt.io.parquet import ParquetTable

            return ParquetTable(location, resources)
        from junoopt.io.delimited import TextTable

        return TextTable(location, names)


def tables_in(location: Location) -> list[str]:
    """The names that may follow this file's colon: none, unless it is ROOT or HDF5."""
    file_format = format_of(location.path)
    with reading(location.path), ExitStack() as resources:
        if file_format == "root":
            from junoopt.io import root

            return root.table_names(root.open_file(location.path, resources))
        if file_format == "hdf5":
            from junoopt.io import hdf5

            return hdf5.table_names(hdf5.open_file(location.path, resources))
    return []
