"""What tells one version of a file from another."""

from pathlib import Path

import xxhash

from junoopt.io.errors import reading


def content_digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with reading(path), path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
