"""The Numba settings that all the physics kernels share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numba import int32, njit, uint32

from junoopt.startup import cached_njit

# Numba's cache watches only a kernel's own file, yet it freezes what the kernel imports.
# So it is filed under a hash of the physics code. No result is keyed by this.
_SHARED = (
    "constants.py",
    "feature_names.py",
    "features/fit/*.py",
    "kernels.py",
    "merging.py",
    "streams.py",
    "simulation/*.py",
)
_FILES = sorted(file for pattern in _SHARED for file in Path(__file__).parent.glob(pattern))
_VERSION = crc32(b"".join(file.read_bytes() for file in _FILES))
# Kernels allocate nothing, so they can do without Numba's atomic counting of references.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

# glibc hands freed memory back unless a larger block has been freed before. Without this one,
# which is never touched, every chunk of hits would fault its pages in anew.
np.empty(30 << 20, np.uint8)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls: cached, free of the GIL, and NaN for 0/0."""
    function.__qualname__ += f"_{_VERSION:08x}"  # the cache is filed under this name
    return cached_njit(function, nogil=True, **_OPTIONS)


def helper(function: Callable[..., Any], fastmath: bool | set[str] = False) -> Any:
    """Compile a function that only kernels call. Leaving out its wrappers halves compile time."""
    options: dict[str, Any] = {"fastmath": fastmath, "no_cpython_wrapper": True}
    return njit(function, **options, **_OPTIONS)


reduction = partial(helper, fastmath={"reassoc", "contract", "nsz"})
"""A helper whose sums may be reordered, and so run in vector registers."""


@helper
def as_ordered(bits: np.int32) -> np.int32:
    """A float32's bits as an int32 that sorts as the floats do; also the way back."""
    return int32(bits ^ ((bits >> 31) & 0x7FFFFFFF))


@helper
def least(values: np.ndarray) -> np.float32:
    """The minimum of some float32 values, through integers, whose minimum vectorises."""
    bits, lowest = values.view(np.int32), int32(2**31 - 1)
    for index in range(len(bits)):
        lowest = min(lowest, as_ordered(bits[index]))
    return np.int32(as_ordered(lowest)).view(np.float32)


@helper
def gather(table: np.ndarray, indices: np.ndarray, out: np.ndarray) -> None:
    """Look-ups kept in a loop of their own, so that the arithmetic around them vectorises."""
    for index in range(len(indices)):
        out[index] = table[uint32(indices[index])]


@kernel
def _nothing() -> None:
    pass


# Numba fills some tables on first use without a lock, so threads must not be the first to use it.
# They all wait for this import.
_nothing()
