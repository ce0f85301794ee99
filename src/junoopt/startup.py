"""Quicker imports, for the processes that are junoopt's alone: commands and workers."""

import atexit
import gc
import sys


def hasten_imports() -> None:
    # The libraries make a million lasting objects. By default the collector walks them again and
    # again, and once more at exit, which takes a third of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # XGBoost imports scikit-learn if it can, which triples its start-up; nothing here needs it.
    sys.modules.setdefault("sklearn", None)  # type: ignore[arg-type]
