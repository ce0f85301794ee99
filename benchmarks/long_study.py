"""Time for each trial and the driver's memory, over a study of 2,000 trials."""

import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil

from benchmarks.running import simulated_table, write_study
from benchmarks.trials import FEW_FEATURES, tpe

TRIALS, MARKS = 2000, (100, 500, 1000, 1500, 1950)


def recorded(folder: Path) -> int:
    file = folder / ".junoopt" / "search.db"
    if not file.exists():
        return 0
    with closing(sqlite3.connect(file, timeout=60)) as database:
        return database.execute("SELECT count(*) FROM trials").fetchone()[0]


def watch(folder: Path, study: dict) -> None:
    command = [sys.executable, "-m", "junoopt", "run", write_study(folder, study)]
    driver = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    seen = []
    while driver.poll() is None:
        seen.append((recorded(folder), time.perf_counter(), driver.memory_info().rss / 1e6))
        time.sleep(0.5)
    assert driver.returncode == 0
    trials, clock, memory = np.array(seen).T
    each = np.diff(np.interp(MARKS, trials, clock)) / np.diff(MARKS) * 1000
    print(
        f"<!-- {study['search']['method']}: between trials {MARKS}, ms a trial {each.round(1)}; "
        f"driver MB {np.interp(MARKS, trials, memory).round()}, and {memory.max():.0f} at most -->",
        flush=True,
    )


def main() -> None:
    for method in ("random", "tpe"):
        with tempfile.TemporaryDirectory() as name:
            study = simulated_table(Path(name), 1000, FEW_FEATURES) | {"model": {"n_estimators": 5}}
            watch(Path(name), study | {"search": tpe(TRIALS, method=method)})


if __name__ == "__main__":
    main()
