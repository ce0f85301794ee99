"""Greedy selection, as a whole command, beside scikit-learn's with the same model."""

import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.harness import report
from benchmarks.running import run_from_nothing, simulated_table, write_splits
from benchmarks.selection_peer import select
from benchmarks.tune_peer import as_arrays

EPSILON = 0.0002
GREEDY = {"method": "greedy", "epsilon": EPSILON}
MODEL = {"max_depth": 5, "learning_rate": 0.15, "n_estimators": 3000, "early_stopping_rounds": 20}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = simulated_table(folder, 100_000) | {"model": MODEL}
        write_splits(folder, study)
        runs = {
            screen: [
                run_from_nothing(folder, study | {"search": GREEDY | {"screen": screen}})
                for _ in range(3 if screen else 1)
            ]
            for screen in (True, False)
        }
        samples = {
            role: as_arrays(pd.read_parquet(folder / f"{role}.parquet"), study["features"])
            for role in ("train", "validation")
        }
        start = time.perf_counter()
        columns, peers = select(samples, MODEL, EPSILON)
        theirs = time.perf_counter() - start
    for screen, own in runs.items():
        best = own[0][1][0]["best"]
        work = f"greedy selection, 100,000 events, 78 features, `screen: {str(screen).lower()}`"
        work += f": {len(best['features'])} features, RMSE {best['validation']['rmse']:.5f}"
        peer = f"scikit-learn's forward selection: {len(columns)} features, RMSE {peers:.5f}"
        report(work, peer, [taken for taken, _ in own], [theirs], target=4)


if __name__ == "__main__":
    main()
