"""Screened greedy selection, as a whole command, beside scikit-learn's with the same model."""

import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.harness import report
from benchmarks.running import run_from_nothing, simulated_table, write_splits
from benchmarks.selection_peer import select
from benchmarks.tune_peer import as_arrays

EPSILON = 0.0002
MODEL = {"max_depth": 5, "learning_rate": 0.15, "n_estimators": 3000, "early_stopping_rounds": 20}


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        study = simulated_table(folder, 100_000) | {"model": MODEL}
        write_splits(folder, study)
        search = {"method": "greedy", "epsilon": EPSILON}
        runs = [run_from_nothing(folder, study | {"search": search}) for _ in range(3)]
        ours, (result,) = [taken for taken, _ in runs], runs[0][1]
        samples = {
            role: as_arrays(pd.read_parquet(folder / f"{role}.parquet"), study["features"])
            for role in ("train", "validation")
        }
        start = time.perf_counter()
        columns, peers = select(samples, MODEL, EPSILON)
        theirs = time.perf_counter() - start
    own, chosen = result["best"]["validation"]["rmse"], [study["features"][i] for i in columns]
    print(f"<!-- RMSE {own:.5f} {result['best']['features']}; peer {peers:.5f} {chosen} -->")
    work = "greedy selection, 100,000 events, 78 features"
    work += "" if own <= peers + EPSILON else f" (**RMSE {own - peers:.5f} worse**)"
    report(work, "scikit-learn's forward selection", ours, [theirs], target=4)


if __name__ == "__main__":
    main()
