"""What tells one version of a file, a folder or a caller's table from another."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from junoopt.io.errors import reading
from junoopt.io.location import Address, Container, InMemory, Location, files_of
from junoopt.io.streams import open_bytes, resolve

END_BYTES = 2**14
"""ROOT keeps a file's unique id at its start, and Parquet its statistics at the end."""


class Signature(NamedTuple):
    size: int
    """In bytes; estimated for a table in memory."""
    changed_ns: int
    """When it last changed, by this machine's clock; 0 if it is not on a disk."""
    mark: str
    """A hash of where it is, and of all else that a change would alter."""


def signature(location: Location | Container) -> Signature:
    """Cheap for a file, and equal for as long as it is left alone."""
    path = location.path if isinstance(location, Location) else location
    if isinstance(path, InMemory):  # nothing but its values shows a change
        from junoopt.io.memory import MemoryTable

        table = MemoryTable(Location(path))
        return Signature(8 * (table.rows or 0) * len(table.names), 0, content_digest(path))
    with reading(path):
        if isinstance(path, Address):
            from junoopt.io.remote import describe

            size, version = describe(path)
            query = path.url.partition("?")[2]  # it may say which file is meant
            return Signature(size, 0, _hash([str(path), query, version]))
        found = {str(file.resolve()): file.stat() for file in files_of(path)}
    return Signature(
        sum(status.st_size for status in found.values()),
        max((status.st_ctime_ns for status in found.values()), default=0),
        _hash([(name, it.st_size, it.st_mtime_ns, it.st_ctime_ns) for name, it in found.items()]),
    )


def content_digest(location: Location | Container) -> str:
    """A hash of the whole file, whichever tree is named.

    A server's file is not fetched for this: its size, its two ends and its version stand for it.
    """
    path = location.path if isinstance(location, Location) else location
    digest = xxhash.xxh3_128()
    with reading(path), ExitStack() as resources:
        for block in _content(path, resources):
            digest.update(block)
    return digest.hexdigest()


def _content(path: Container, resources: ExitStack) -> Iterator[Any]:
    if isinstance(path, InMemory):
        from junoopt.io.memory import MemoryTable

        yield from MemoryTable(Location(path)).content()
    elif isinstance(source := resolve(path), Path):
        for file in files_of(source):
            if file != source:  # a folder's name may hold a column's value
                yield f"{file.relative_to(source).as_posix()}\0".encode()
            with file.open("rb") as stream:
                while block := stream.read(2**20):
                    yield block
    else:
        from junoopt.io.remote import describe

        size, version = describe(source)
        remote = open_bytes(source, resources)
        yield f"{size} {version}".encode() + remote.read(END_BYTES)
        remote.seek(max(size - END_BYTES, 0))
        yield remote.read(END_BYTES)


def _hash(facts: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(facts).encode())
