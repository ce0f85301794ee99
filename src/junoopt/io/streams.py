"""The bytes of a file, wherever it is."""

import lzma
import zipfile
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from junoopt.errors import InputError
from junoopt.io.location import Address, Container

CODECS = {".gz": "gzip", ".gzip": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}


def resolve(path: Container) -> Path | Address:
    """From where to read the bytes."""
    if isinstance(path, Address):
        from junoopt.io.remote import reachable

        return reachable(path)
    assert isinstance(path, Path)
    return path


def path_or_file(path: Container, resources: ExitStack, ahead_bytes: int = 0) -> str | IO[bytes]:
    """What to hand a library, which reads faster by a path where there is one.

    A server is asked for `ahead_bytes` more than is read, to save the next requests.
    """
    if isinstance(source := resolve(path), Path):
        return str(source)
    from junoopt.io.remote import open_address

    return resources.enter_context(open_address(source, ahead_bytes))


def open_bytes(path: Container, resources: ExitStack, ahead_bytes: int = 0) -> IO[bytes]:
    file = path_or_file(path, resources, ahead_bytes)
    return resources.enter_context(Path(file).open("rb")) if isinstance(file, str) else file


def open_unpacked(path: Container, resources: ExitStack) -> Any:
    """A stream to read from its start, decompressed as the suffix says."""
    file = open_bytes(path, resources, 2**20)
    suffix = Path(path.name).suffix.lower()
    if suffix == ".xz":
        return lzma.open(file)
    if suffix == ".zip":
        archive = zipfile.ZipFile(file)
        if len(members := archive.namelist()) != 1:
            raise InputError(f"{path}: holds {len(members)} files, not one table.")
        return archive.open(members[0])
    if suffix in CODECS:
        import pyarrow as pa

        return pa.CompressedInputStream(file, CODECS[suffix])
    return file
