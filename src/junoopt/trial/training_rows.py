"""Which rows of which files a model has learnt from: a bit for each row."""

import io
import json
from functools import cache
from typing import NamedTuple

import numpy as np

from junoopt.data.dataset import Dataset
from junoopt.io.fingerprint import content_digest, signature
from junoopt.io.paths import Location


class SeenFile(NamedTuple):
    size: int
    digest: str
    tree: str | None
    rows: int
    bits: np.ndarray
    """Packed, [2, rows / 8]: the training rows and the validation rows."""

    def marks(self, start: int, stop: int) -> np.ndarray:
        """bool[2, stop - start]."""
        bits = np.unpackbits(self.bits[:, start // 8 :], axis=1, count=start % 8 + stop - start)
        return bits[:, start % 8 :].astype(bool)


def pack_training_rows(dataset: Dataset) -> bytes | None:
    """None if no row came from a file."""
    train, validation = dataset.train.identity, dataset.validation.identity
    if train is None or validation is None or not any(file.digest for file in dataset.files):
        return None
    # Several samples may read one file.
    keys = [(file.size, file.digest, file.tree, file.rows) for file in dataset.files]
    sizes = {key: -(-key[-1] // 8) for key in keys if key[1]}
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    first_bit = np.array([8 * starts.get(key, -1) for key in keys])
    seen = np.zeros((2, 8 * sum(sizes.values())), bool)
    for marks, identity in zip(seen, (train, validation), strict=True):
        first = first_bit[identity.file]
        marks[(first + identity.row)[first >= 0]] = True
    buffer = io.BytesIO()
    np.savez_compressed(buffer, files=json.dumps(list(sizes)), bits=np.packbits(seen, axis=1))
    return buffer.getvalue()


def find_seen(content: bytes | None, locations: list[Location]) -> dict[Location, list[SeenFile]]:
    """Those of these files that it has learnt from, under whatever name, each with its trees."""
    files = _unpacked(content) if content else []
    sizes, digest = {file.size for file in files}, cache(content_digest)
    found = {}
    for location in locations if files else []:
        if signature(location).size in sizes:
            own = digest(location.path)
            found[location] = [file for file in files if file.digest == own]
    return {location: trees for location, trees in found.items() if trees}


def _unpacked(content: bytes) -> list[SeenFile]:
    with np.load(io.BytesIO(content), allow_pickle=False) as stored:
        files, bits = json.loads(stored["files"].item()), stored["bits"]
    ends = np.cumsum([-(-rows // 8) for *_, rows in files])
    pairs = zip(files, np.split(bits, ends[:-1], axis=1), strict=True)
    return [SeenFile._make([*file, own]) for file, own in pairs]
