"""The peer for `method: auto`: FLAML with XGBoost and LightGBM, on every core.

It keeps its own choices: hold-out or cross-validation, growing samples, and a last fit on all rows.

python -m benchmarks.flaml_peer FOLDER TASK SECONDS SEED
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from flaml import AutoML

from benchmarks.problems import score
from junoopt.machine import usable_cores


def read(file: Path) -> tuple[np.ndarray, np.ndarray]:
    table = pd.read_parquet(file)
    return table.drop(columns="target").to_numpy(np.float32), table["target"].to_numpy()


def main(folder: Path, task: str, seconds: float, seed: int) -> None:
    search = AutoML()
    search.fit(
        *read(folder / "train.parquet"),
        task=task,
        metric="rmse" if task == "regression" else "roc_auc",
        estimator_list=["lgbm", "xgboost"],
        time_budget=seconds,
        n_jobs=usable_cores(),
        seed=seed,
        mlflow_logging=False,
        verbose=0,
    )
    inputs, target = read(folder / "test.parquet")
    is_regression = task == "regression"
    prediction = search.predict(inputs) if is_regression else search.predict_proba(inputs)[:, 1]
    best = {"kind": search.best_estimator} | search.best_config
    print(json.dumps({"score": score(task, target, prediction), "best": best}, default=float))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]), int(sys.argv[4]))
