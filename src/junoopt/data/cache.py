"""The feature cache: a folder of tables, each named by a hash of all that went into it."""

import json
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from junoopt.data.cached_table import DESCRIPTION, CachedTable
from junoopt.errors import StudyError
from junoopt.io.atomic import atomic_write
from junoopt.io.fingerprint import Signature, content_digest, signature
from junoopt.io.paths import Location

SETTLED_NS = 2 * 10**9
"""File systems' clocks are coarse: a younger file can change again with no change of its times."""
SCRATCH = "scratch"
"""Holds tables beyond memory while their study runs."""


class Entry(NamedTuple):
    description: str
    events: int
    bytes: int


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder, self.checkpoints = folder, folder / "checkpoints"
        self._pinned: dict[Any, tuple[Signature, str]] = {}

    def digest(self, location: Location) -> str:
        """A hash of the file's content, remembered for as long as the file is left alone."""
        if location.local is None:
            return content_digest(location)
        now, found = time.time_ns(), signature(location)
        key = ["digest", str(location.local.resolve()), found]
        digest = self.recall(key)
        if digest is None:
            digest = content_digest(location)
            if now - found.changed_ns > SETTLED_NS:
                with suppress(OSError):  # a read-only workspace can do without
                    self.remember(key, digest)
        return digest

    def pinned_digest(self, location: Location) -> str:
        """The digest, which must stay as it was at the first call: a run sees one version."""
        found = signature(location)
        before, digest = self._pinned.get(location.path, (None, ""))
        if found != before:
            if (now := self.digest(location)) != digest and before is not None:
                raise StudyError(
                    f"{location._replace(inner=None)}: changed while the study ran, so its trials "
                    "could not be compared. Run it again once the file is whole."
                )
            self._pinned[location.path] = found, (digest := now)
        return digest

    def recall(self, key: Any) -> Any:
        """What was remembered under this key, or None. Keys and values are JSON."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self._note(key).read_text())
        return None

    def remember(self, key: Any, value: Any) -> None:
        note = self._note(key)
        note.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(note) as draft:
            draft.write_text(json.dumps(value))

    def table(
        self, key: Any, description: str, columns: tuple[str, ...], dtype: str
    ) -> CachedTable:
        folder = self.folder / "tables" / hash_json([key, columns, dtype])
        return CachedTable(folder, description, columns, dtype)

    def entries(self) -> list[Entry]:
        """The tables, whole or partly filled, in order of their descriptions."""
        entries = []
        for label in self.folder.glob(f"tables/*/{DESCRIPTION}"):
            with suppress(FileNotFoundError):  # another process is merging or clearing it
                table = CachedTable.open(label.parent)
                size = sum(file.stat().st_size for file in label.parent.rglob("*"))
                entries.append(Entry(table.description, table.events(), size))
        return sorted(entries)

    def clear(self) -> None:
        for part in ("notes", "tables", SCRATCH, self.checkpoints.name):
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder / part)

    def _note(self, key: Any) -> Path:
        return self.folder / "notes" / hash_json(key)


def hash_json(value: Any) -> str:
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())
