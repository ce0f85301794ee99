"""From what users type, such as `runs/*.root:events`, to files."""

import glob
import os
import re
from pathlib import Path
from typing import NamedTuple

from junoopt.errors import InputError, did_you_mean

FORMATS = {
    ".root": "root",
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".hd5"), "hdf5"),
}
_SUFFIX = "|".join(map(re.escape, FORMATS))
_WITH_INNER = re.compile(rf"(.*(?:{_SUFFIX})(?:\.\d+)?):(.*)", re.IGNORECASE)


class Location(NamedTuple):
    """A file, and perhaps the tree, group or dataset in it."""

    path: Path
    inner: str | None = None

    def __str__(self) -> str:
        return f"{self.path}:{self.inner}" if self.inner else str(self.path)


def format_of(path: Path) -> str:
    """One of "root", "parquet", "hdf5" and "text". Grid tools number their files: `a.root.1`."""
    suffix = Path(path.stem).suffix if path.suffix[1:].isdigit() else path.suffix
    return FORMATS.get(suffix.lower(), "text")


def expand(patterns: list[str], folder: Path) -> list[Location]:
    """The files in the order given, each glob sorted. Relative paths start at `folder`."""
    found: dict[tuple[Path, str | None], Location] = {}
    for pattern in patterns:
        match = _WITH_INNER.fullmatch(pattern)
        name, inner = (match[1], match[2].strip("/") or None) if match else (pattern, None)
        for path in _matches(os.path.expanduser(name), folder):  # noqa: PTH111 (never raises)
            if (key := (path.resolve(), inner)) in found:
                raise InputError(f"{found[key]}: is named twice, so its events would count twice.")
            found[key] = Location(path, inner)
    return list(found.values())


def _matches(name: str, folder: Path) -> list[Path]:
    path = folder / name
    if path.is_file():
        return [path]
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name its files, as in {Path(name) / '*.root'}.")
    names = sorted(glob.glob(name, root_dir=folder, recursive=True))  # noqa: PTH207 (absolute too)
    if files := [folder / match for match in names if not (folder / match).is_dir()]:
        return files
    if glob.escape(name) != name:
        raise InputError(f"{path}: no file matches this pattern.")
    beside = (file.name for file in path.parent.glob("*"))
    raise InputError(f"{path}: no such file.{did_you_mean(path.name, beside)}")
