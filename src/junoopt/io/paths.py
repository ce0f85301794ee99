"""From what users type, such as `runs/*.root:events`, to locations."""

import glob
import os
import re
from fnmatch import fnmatchcase
from pathlib import Path

from junoopt.errors import InputError, did_you_mean
from junoopt.io.location import FORMATS, NUMBERED, Location, files_of, format_of

__all__ = ["Location", "expand", "format_of", "is_address"]

_WITH_INNER = re.compile(rf"(.*(?:{'|'.join(FORMATS.values())}){NUMBERED}):(.*)", re.IGNORECASE)


def is_address(pattern: str) -> bool:
    return re.match(r"[a-zA-Z][a-zA-Z\d+]+://", pattern) is not None


def expand(
    patterns: list[str], folder: Path, skipped: list[Location] | None = None
) -> list[Location]:
    """The tables in the order given, each glob sorted. Relative paths start at `folder`.

    A job that selects no events may write no tree. Given a list, such files of a glob are put
    in `skipped` and left out; otherwise they are refused, here or when they are opened.
    """
    found: dict[Location, Location] = {}
    for pattern in patterns:
        name, mark, query = pattern.partition("?") if is_address(pattern) else (pattern, "", "")
        match = _WITH_INNER.fullmatch(name)
        name, inner = (match[1], match[2].strip("/") or None) if match else (name, None)
        if is_address(name):
            from junoopt.io.remote import matching_addresses

            files = [Location(path, inner) for path in matching_addresses(name, mark + query)]
        else:
            name = os.path.expanduser(name)  # noqa: PTH111 (never raises)
            files = [Location(path, inner) for path in _matches(name, folder)]
        for location in _tables(files, skipped):
            local = location.local
            key = location._replace(path=local.resolve()) if local else location
            if key in found:
                raise InputError(f"{found[key]}: is named twice, so its events would count twice.")
            found[key] = location
    return list(found.values())


def _matches(name: str, folder: Path) -> list[Path]:
    path = folder / name
    if path.is_file() or _is_parquet_folder(path):
        return [path]
    if path.is_dir():
        raise InputError(
            f"{path}: is a folder, and not one of only Parquet files. "
            f"Name its files, as in {Path(name) / '*.root'}."
        )
    names = sorted(glob.glob(name, root_dir=folder, recursive=True))  # noqa: PTH207 (absolute too)
    paths = [folder / match for match in names]
    parents = {parent for match in paths for parent in match.parents}
    folders = {match for match in paths if match not in parents and _is_parquet_folder(match)}
    if files := [match for match in paths if match in folders or not match.is_dir()]:
        return files
    if glob.escape(name) != name:
        raise InputError(f"{path}: no file matches this pattern.")
    beside = (file.name for file in path.parent.glob("*"))
    raise InputError(f"{path}: no such file.{did_you_mean(path.name, beside)}")


def _is_parquet_folder(path: Path) -> bool:
    return path.is_dir() and set(map(format_of, files_of(path))) == {"parquet"}


def _tables(files: list[Location], skipped: list[Location] | None) -> list[Location]:
    """One pattern's files, with a pattern after the colon turned into the names that it matches."""
    from junoopt.io.formats import tables_in
    from junoopt.io.table import choose

    inner = files[0].inner or ""
    is_pattern = bool({"*", "?"} & set(inner))
    may_skip = skipped is not None and len(files) > 1
    if not (is_pattern or (may_skip and all(format_of(file.path) == "root" for file in files))):
        return files
    held = {file: tables_in(file) for file in files}
    wanted = inner.partition(";")[0] or "*"
    matches = {
        file: sorted(name for name in names if name == wanted or fnmatchcase(name, wanted))
        for file, names in held.items()
    }
    # A tree that the complete files lack might hold the events under another name.
    usual = {_last_part(name) for file in files if matches[file] for name in held[file]}
    tables = []
    for file in files:
        if matches[file]:
            tables += (
                [file._replace(inner=name) for name in matches[file]] if is_pattern else [file]
            )
        elif skipped is not None and usual and usual.issuperset(map(_last_part, held[file])):
            skipped.append(file)
        else:
            choose(file, held[file], "tree")  # raises, with what the file does hold
    return tables


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]
