"""A quick start: of junoopt's own processes, and of its compiled functions."""

import atexit
import gc
import os
from collections.abc import Callable
from typing import Any


def tune_process() -> None:
    """For commands and workers, never for a Python caller's process."""
    # The libraries make a million lasting objects. By default the collector walks them again and
    # again, and once more at exit, which takes a third of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # OpenMP's threads spin for long by default, which on a busy machine slows a fit thirtyfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # Trials use one thread of BLAS, which would start one for each core of the machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    """Numba's `njit`, with its cache wherever the install or the user's home can be written."""
    from numba import njit

    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # Numba found no folder
        return njit(function, **options)
