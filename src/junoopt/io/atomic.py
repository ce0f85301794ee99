"""Writes that leave the whole result or nothing."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from junoopt.errors import InputError

DRAFT_PREFIX = ".junoopt-draft-"


def refuse_overwriting(output: Path, sources: Iterable[str | Path | None]) -> None:
    for source in filter(None, sources):
        if output.exists() and Path(source).exists() and output.samefile(source):
            raise InputError(f"{output}: is also an input. Give the output another name.")


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Yield where to write a file or a folder; it moves to `path` only if the block ends well."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: cannot be written, as there is no folder {path.parent}.")
    if path.is_dir() and any(path.iterdir()):
        raise InputError(f"{path}: is a folder that is not empty. Give another name.")
    drafts = Path(tempfile.mkdtemp(prefix=DRAFT_PREFIX, dir=path.parent))
    try:
        yield drafts / path.name
        (drafts / path.name).replace(path)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
