"""Which code walks the trees in this process: NumPy, until the work repays loading Numba's."""

import sys
from collections.abc import Callable
from importlib.util import find_spec

import numpy as np

from .forest import Forest

STEPS_WORTH_COMPILING = 10**8
"""NumPy takes as long for this many steps down a tree as the compiled code takes to load."""
STEPS_OF_A_CALL = 10_000
"""And as long for this many as to start on any number of rows."""


class Walker:
    """Both ways give the same bits."""

    def __init__(self) -> None:
        self._steps_taken = 0
        self._margins: Callable[[Forest, np.ndarray], np.ndarray] = Forest.margins

    def expect(self, steps: int) -> None:
        if self._margins is not Forest.margins:
            return
        enough = STEPS_WORTH_COMPILING / (10 if sys.modules.get("numba") else 1)
        if self._steps_taken + steps > enough and find_spec("numba"):
            from .compiled import margins

            self._margins = margins

    def margins(self, forest: Forest, matrix: np.ndarray) -> np.ndarray:
        self._steps_taken += matrix.shape[1] * forest.steps + STEPS_OF_A_CALL
        return self._margins(forest, matrix)


WALKER = Walker()
