"""One table of the feature cache, filled block by block.

A block is a file `START-STOP` that holds those events, column after column, and then a checksum.
Any two blocks agree where they overlap, so processes may fill a table at once, and a kill loses
only unwritten blocks. A damaged block counts as missing.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import xxhash

from junoopt.errors import StudyError
from junoopt.io.atomic import DRAFT_PREFIX, atomic_write

DESCRIPTION = "table.json"
BLOCK_NAME = re.compile(r"(\d+)-(\d+)")
BLOCKS_OPEN_AT_ONCE = 32
CHECKSUM_BYTES = 8

Span = tuple[int, int]
"""The events from a start up to a stop."""


@dataclass(frozen=True)
class CachedTable:
    folder: Path
    description: str
    columns: tuple[str, ...]
    dtype: str

    @classmethod
    def open(cls, folder: Path) -> "CachedTable":
        description, columns, dtype = json.loads((folder / DESCRIPTION).read_text())
        return cls(folder, description, tuple(columns), dtype)

    def events(self) -> int:
        """How many events are stored."""
        blocks = self._blocks()
        end = max((stop for _, stop in blocks), default=0)
        return end - sum(stop - start for start, stop in _gaps(blocks, end))

    def gaps(self, events: int) -> list[Span]:
        """Which of the first `events` events are missing."""
        if not self.folder.exists():
            return _gaps([], events)
        with self._locked():
            return _gaps(self._sound_blocks(), events)

    def add(self, start: int, block: np.ndarray) -> None:
        """Store a block, with a row for each column."""
        with self._locked():
            self._write((start, start + block.shape[1]), [block.astype(self.dtype, copy=False)])

    def read(self, events: int) -> np.ndarray:
        """The first events, memory-mapped, a row for each column. It merges their blocks."""
        if events == 0:
            return np.empty((len(self.columns), 0), self.dtype)
        with self._locked():
            blocks = self._blocks_up_to(events)
            end = _gaps(blocks, max(stop for _, stop in blocks) + 1)[0][0]
            if (0, end) not in blocks:
                self._write((0, end), self._in_order(blocks, end))
            for span in blocks:
                if span[1] <= end and span != (0, end):
                    self._path(span).unlink()
            for draft in self.folder.glob(f"{DRAFT_PREFIX}*"):  # its writer would hold the lock
                shutil.rmtree(draft)
            return self._map((0, end))[:, :events]

    def files(self, events: int) -> list[tuple[Path, Span]]:
        """The blocks as they are, in order, for a table too large to merge. They may overlap."""
        with self._locked():
            return [(self._path(span), span) for span in self._blocks_up_to(events)]

    def _blocks_up_to(self, events: int) -> list[Span]:
        """All sound ones, which must hold these first events."""
        if _gaps(blocks := self._sound_blocks(), events):
            raise StudyError("The feature cache was cleared or damaged. Run this again.")
        return blocks

    @contextmanager
    def _locked(self) -> Iterator[None]:
        from filelock import FileLock

        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / "lock"):
            yield

    def _blocks(self) -> list[Span]:
        event_bytes = len(self.columns) * np.dtype(self.dtype).itemsize
        blocks = []
        for file in self.folder.iterdir():
            if match := BLOCK_NAME.fullmatch(file.name):
                start, stop = int(match[1]), int(match[2])
                if file.stat().st_size == (stop - start) * event_bytes + CHECKSUM_BYTES:
                    blocks.append((start, stop))
        return sorted(blocks)

    def _sound_blocks(self) -> list[Span]:
        def is_sound(file: Path) -> bool:
            status = file.stat()
            return _is_sound(file, (status.st_ino, status.st_mtime_ns, status.st_ctime_ns))

        return [span for span in self._blocks() if is_sound(self._path(span))]

    def _in_order(self, blocks: list[Span], end: int) -> Iterator[np.ndarray]:
        done = 0
        for start, stop in blocks:
            if done < stop <= end:
                yield self._map((start, stop))[:, done - start :]
                done = stop

    def _write(self, span: Span, blocks: Iterable[np.ndarray]) -> None:
        """Plain writes, since a full disk would kill a process that wrote through a memory map."""
        if not (self.folder / DESCRIPTION).exists():
            with atomic_write(self.folder / DESCRIPTION) as draft:
                draft.write_text(json.dumps([self.description, self.columns, self.dtype]))
        events, done, blocks = span[1] - span[0], 0, iter(blocks)
        with atomic_write(self._path(span)) as draft, draft.open("w+b", buffering=2**17) as file:
            while batch := list(islice(blocks, BLOCKS_OPEN_AT_ONCE)):
                for column in range(len(self.columns)):
                    place = (column * events + done) * batch[0].itemsize
                    if place != file.tell():
                        file.seek(place)
                    file.writelines(np.ascontiguousarray(block[column]).data for block in batch)
                done += sum(block.shape[1] for block in batch)
            file.flush()
            size = file.seek(0, os.SEEK_END)
            file.write(_checksum(draft, size))

    def _map(self, span: Span) -> np.ndarray:
        shape = len(self.columns), span[1] - span[0]
        return np.asarray(np.memmap(self._path(span), self.dtype, "r", shape=shape))

    def _path(self, span: Span) -> Path:
        return self.folder / f"{span[0]}-{span[1]}"


@lru_cache(maxsize=2**14)
def _is_sound(file: Path, version: tuple[int, ...]) -> bool:
    """A process reads each version of a file through just once."""
    with file.open("rb") as stream:
        size = stream.seek(-CHECKSUM_BYTES, os.SEEK_END)
        return stream.read() == _checksum(file, size)


def _checksum(file: Path, size: int) -> bytes:
    return xxhash.xxh3_64_digest(np.memmap(file, np.uint8, "r", shape=size).data if size else b"")


def _gaps(blocks: list[Span], events: int) -> list[Span]:
    gaps, done = [], 0
    for start, stop in [*blocks, (events, events)]:
        if done < min(start, events):
            gaps.append((done, min(start, events)))
        done = max(done, stop)
    return gaps
