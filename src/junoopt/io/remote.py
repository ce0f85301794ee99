"""Files on HTTP and XRootD servers, through fsspec."""

import glob
import shutil
import tempfile
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from junoopt.errors import InputError
from junoopt.io.errors import reading
from junoopt.io.location import Address

PACKAGES = {"https": "aiohttp", "http": "aiohttp", "root": "fsspec_xrootd"}
SILENCE_SECONDS = 20
"""How long a server may take to answer."""


def matching_addresses(name: str, query: str) -> list[Address]:
    try:
        pattern, parts = Address(name + query), urlsplit(name)
    except ValueError:
        raise InputError("an address has no valid host name.") from None
    if parts.scheme not in PACKAGES:
        known = ", ".join(f"{scheme}://" for scheme in PACKAGES)
        raise InputError(f"{pattern}: only addresses that start with {known} are read.")
    if not find_spec(package := PACKAGES[parts.scheme]):
        raise InputError(
            f"{pattern}: {parts.scheme}:// needs one more package: "
            f"pip install {package.replace('_', '-')}"
        )
    if not glob.has_magic(parts.path):
        return [pattern]
    with reading(pattern):
        system, path = _connect(Address(name))
        files = [
            each for each, it in system.glob(path, detail=True).items() if it["type"] == "file"
        ]
    if not files:
        raise InputError(f"{pattern}: no file matches this pattern.")
    host = "" if parts.scheme != "root" else f"root://{parts.netloc}/"
    return [Address(f"{host}{file}{query}") for file in sorted(files)]


def storage_options(address: Address) -> dict[str, Any]:
    if urlsplit(address.url).scheme == "root":
        return {
            "timeout": SILENCE_SECONDS,
            "locate_all_sources": False,
            "use_listings_cache": False,
        }
    from aiohttp import ClientTimeout

    limit = ClientTimeout(sock_connect=SILENCE_SECONDS, sock_read=SILENCE_SECONDS)
    return {"client_kwargs": {"timeout": limit}}


def describe(address: Address) -> tuple[int, str]:
    """The size, 0 if the server does not say, and what it tells of the file's version."""
    system, path = _connect(address)
    facts = system.info(path)
    return facts["size"] or 0, repr([facts.get(key) for key in ("ETag", "Last-Modified", "mtime")])


def open_address(address: Address, ahead_bytes: int) -> IO[bytes]:
    """A read fetches its own bytes, and so many more for the reads that follow."""
    system, path = _connect(address)
    cache = "readahead" if ahead_bytes else "none"
    return system.open(path, block_size=ahead_bytes or None, cache_type=cache)


def reachable(address: Address) -> Address | Path:
    """The address or, if its server cannot send a part of a file, a temporary copy."""
    copy = _copy_if_needed(address, describe(address))
    return address if copy is None else Path(copy.name)


@lru_cache(maxsize=64)
def _copy_if_needed(address: Address, version: tuple[int, str]) -> Any:
    """The copy is deleted once it drops out of this cache, or the process ends."""
    with open_address(address, 0) as file:
        try:
            file.seek(1)
            file.read(1)
        except ValueError:
            pass
        else:
            return None
    system, path = _connect(address)
    copy = tempfile.NamedTemporaryFile(prefix="junoopt-")  # noqa: SIM115
    with system.open(path, block_size=0) as stream:
        shutil.copyfileobj(stream, copy, 2**20)
    copy.flush()
    return copy


def _connect(address: Address) -> tuple[Any, str]:
    import fsspec

    return fsspec.url_to_fs(address.url, **storage_options(address))
