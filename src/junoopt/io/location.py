"""Where a table is: on disk, on a server or in memory. Its name tells its format."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

FORMATS = {
    "root": r"\.root",
    "hdf5": r"\.(?:h5|hdf5|hdf|hd5)",
    "parquet": r"\.(?:parquet|parq|pq)(?:\.(?:gzip|gz|snappy|zstd?|lz4|br|brotli))?",
    "feather": r"\.(?:feather|ftr|arrow|ipc)",
    "numpy": r"\.np[yz]",
}
NUMBERED = r"(?:\.\d+)?"
"""Grid tools number their files: `a.root.1`."""


@dataclass(frozen=True, repr=False)
class Address:
    """A file on a server. Its text leaves out the user and the query, which may be secret."""

    url: str

    @property
    def name(self) -> str:
        return urlsplit(self.url).path.rpartition("/")[2]

    def __repr__(self) -> str:
        scheme, host, path, _, _ = urlsplit(self.url)
        return f"{scheme}://{host.rpartition('@')[2]}{path}"


@dataclass(frozen=True, eq=False, repr=False)
class InMemory:
    """A caller's DataFrame, Arrow table, Awkward array or dict of arrays."""

    data: Any
    name: str

    def __repr__(self) -> str:
        return self.name


Container = Path | Address | InMemory
"""A path is a file, or a folder of Parquet files."""


class Location(NamedTuple):
    """A file, and perhaps the tree, group or dataset in it."""

    path: Container
    inner: str | None = None

    @property
    def local(self) -> Path | None:
        return self.path if isinstance(self.path, Path) else None

    def __str__(self) -> str:
        return f"{self.path}:{self.inner}" if self.inner else str(self.path)


def format_of(path: Container) -> str:
    """A key of FORMATS, "memory" or "text"."""
    if isinstance(path, InMemory):
        return "memory"
    if isinstance(path, Path) and path.is_dir():
        return "parquet"
    name = path.name.lower()
    found = (key for key, suffix in FORMATS.items() if re.search(f"{suffix}{NUMBERED}$", name))
    return next(found, "text")


def files_of(path: Path) -> list[Path]:
    """The file itself, or a folder's files but for those that Arrow takes as hidden."""
    if not path.is_dir():
        return [path]
    files = (file.relative_to(path) for file in path.rglob("*") if not file.is_dir())
    return [path / file for file in sorted(files) if all(p[0] not in "._" for p in file.parts)]
