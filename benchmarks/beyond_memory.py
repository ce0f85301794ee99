"""A table of 4 GB with less memory than that, beside XGBoost's own external memory.

    python -m benchmarks.beyond_memory [ROWS]

Both sides split one Parquet file alike, train the same trees, watch the validation events and score
the test events. `ulimit -d` caps their memory, which leaves the system's file cache free for both.
"""

import json
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import report

FEATURES, BLOCK = 50, 500_000
NAMES = [f"x{number}" for number in range(FEATURES)]
MEMORY_SHARE = 0.75
MODEL = {"max_depth": 5, "learning_rate": 0.3}
ROUNDS = 30


def write_events(path: Path, rows: int) -> None:
    import pyarrow
    from pyarrow import parquet

    random = np.random.default_rng(0)
    schema = pyarrow.schema(dict.fromkeys([*NAMES, "y"], pyarrow.float32()))
    with parquet.ParquetWriter(path, schema, compression="none", use_dictionary=False) as file:
        for _ in range(rows // BLOCK):
            x = random.random((FEATURES + 1, BLOCK), np.float32)
            x[-1] += 4 * x[0] * x[1] + np.sin(5 * x[2]) + x[3:10].sum(axis=0)
            file.write(pyarrow.table(list(x), schema=schema))


def peer(folder: Path) -> None:
    import xgboost
    from pyarrow import parquet

    file = parquet.ParquetFile(folder / "events.parquet")
    groups = np.split(np.arange(count := file.num_row_groups), [count * 64 // 100, count * 4 // 5])

    def read(group: int) -> tuple[np.ndarray, np.ndarray]:
        *columns, target = (it.to_numpy() for it in file.read_row_group(group).columns)
        return np.array(columns).T, target

    class Batches(xgboost.DataIter):
        def __init__(self, role: int) -> None:
            super().__init__(cache_prefix=str(folder / f"pages-{role}"))
            self.own, self.place = groups[role], 0

        def reset(self) -> None:
            self.place = 0

        def next(self, input_data) -> bool:
            if self.place == len(self.own):
                return False
            data, label = read(self.own[self.place])
            input_data(data=data, label=label)
            self.place += 1
            return True

    train = xgboost.ExtMemQuantileDMatrix(Batches(0))
    evals = [(xgboost.ExtMemQuantileDMatrix(Batches(1), ref=train), "validation")]
    booster = xgboost.train(MODEL, train, ROUNDS, evals=evals, verbose_eval=False)
    booster.save_model(folder / "model.ubj")
    squares = [np.mean((booster.inplace_predict(x) - y) ** 2) for x, y in map(read, groups[2])]
    print(json.dumps(float(np.mean(squares) ** 0.5)))


def main(rows: int = 20_000_000) -> None:
    from benchmarks.running import run_from_nothing, timed

    study = {
        "data": {"source": "table", "train": "events.parquet", "target": "y"},
        "features": NAMES,
        "model": MODEL | {"n_estimators": ROUNDS},
    }
    with tempfile.TemporaryDirectory() as name:
        folder, cap = Path(name), int(MEMORY_SHARE * 4 * FEATURES * rows)
        write_events(folder / "events.parquet", rows)
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
        ours, (result,) = run_from_nothing(folder, study)
        theirs, printed = timed("benchmarks.beyond_memory", "--peer", folder, cwd=folder)
    print(f"<!-- test RMSE {result['best']['test']['rmse']:.4f}; the peer {float(printed):.4f} -->")
    work = f"{rows:,} rows of {FEATURES} features in {cap / 1e9:.2g} GB"
    report(work, "XGBoost's external memory", [ours], [theirs], 1)


if __name__ == "__main__":
    peer(Path(sys.argv[2])) if "--peer" in sys.argv else main(*map(int, sys.argv[1:]))
