"""Open a table in any format. Each format's library is imported only for its own files."""

from contextlib import ExitStack

from junoopt.errors import InputError
from junoopt.io.errors import reading
from junoopt.io.location import Location, format_of
from junoopt.io.table import Table

__all__ = ["Table", "open_table", "tables_in"]


def open_table(location: Location, names: list[str] | None = None) -> Table:
    """`names` are the columns of a text file without a header; other formats have their own."""
    file_format = format_of(location.path)
    with reading(location.path), ExitStack() as resources:
        _refuse_empty(location)
        if file_format == "root":
            from junoopt.io.root import open_root

            return open_root(location, resources)
        if file_format == "hdf5":
            from junoopt.io.hdf5 import Hdf5Table

            return Hdf5Table(location, resources)
        if location.inner:
            raise InputError(f"{location}: only ROOT and HDF5 files take a name after a colon.")
        if file_format in ("parquet", "feather"):
            from junoopt.io.arrow import open_arrow

            return open_arrow(location, resources)
        if file_format == "numpy":
            from junoopt.io.numpy_files import open_numpy

            return open_numpy(location, resources)
        if file_format == "memory":
            from junoopt.io.memory import MemoryTable

            return MemoryTable(location)
        from junoopt.io.delimited import TextTable

        return TextTable(location, names)


def tables_in(location: Location) -> list[str]:
    """The names that may follow this file's colon: none, unless it is ROOT or HDF5."""
    file_format = format_of(location.path)
    with reading(location.path), ExitStack() as resources:
        _refuse_empty(location)
        if file_format == "root":
            from junoopt.io import root

            return root.table_names(root.open_file(location.path, resources))
        if file_format == "hdf5":
            from junoopt.io import hdf5

            return hdf5.table_names(hdf5.open_file(location.path, resources))
    return []


def _refuse_empty(location: Location) -> None:
    if (path := location.local) and path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path}: is empty.")
