"""Prediction against bare XGBoost on a million rows, and its memory at ten times the input."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import junoopt
from benchmarks.harness import compare, peak_megabytes, row
from junoopt.data.dataset import Sample
from junoopt.export.native import SQUARED_ERROR, as_booster
from junoopt.io.writers import write_table
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.learning import fit
from junoopt.machine import usable_cores
from junoopt.runtime.expressions import evaluate, evaluate_input
from junoopt.runtime.predictor import Predictor
from junoopt.tracking.model_folder import write_model_folder

ROWS = 1_000_000
PREDICT = "import sys, junoopt.serving as s; s.predict_files(sys.argv[1], sys.argv[2], sys.argv[3])"


def make_columns(features: int, rows: int, seed: int) -> dict[str, np.ndarray]:
    values = np.random.default_rng(seed).random((features, rows), np.float32)
    return {f"f{number}": column for number, column in enumerate(values)}


def save_model(folder: Path, features: int, trees: int) -> Predictor:
    """A model of the default kind for JUNO data: depth 5, relative to its first column."""
    columns = make_columns(features, 10_000, seed=0)
    target = (1 + columns["f0"].astype(float)) * (2 + np.sin(sum(columns.values())))
    sample = Sample(columns, target, np.ones(len(target)))
    job = Job("regression", list(columns), sample, sample)
    settings = XGBoost(n_estimators=trees, early_stopping_rounds=None, relative_to="f0")
    expressions = {name: ["column", name] for name in columns}
    kinds = dict.fromkeys(columns, "number")
    predictor = Predictor("regression", list(columns), expressions, kinds, fit(settings, job).parts)
    write_model_folder(folder, predictor.to_files(), run_id="0" * 32)
    return predictor


def speed(folder: Path, features: int, trees: int) -> None:
    import mlflow.pyfunc

    [part] = save_model(folder, features, trees).parts
    names = [f"f{number}" for number in range(len(part.inputs))]
    booster = as_booster(part.model, names, SQUARED_ERROR, part.model.start[0])
    booster.set_param({"nthread": usable_cores()})
    columns = make_columns(features, ROWS, seed=1)
    table = pd.DataFrame(columns)
    # XGBoost gets its quickest input, made outside the timing, and gives only the trees' sum.
    matrix = np.column_stack([evaluate_input(node, columns, ROWS) for node in part.inputs])

    def bare() -> np.ndarray:
        return booster.inplace_predict(matrix, predict_type="margin", validate_features=False)

    [output] = part.outputs_of_columns().values()
    expected = evaluate(output, columns | {part.margin_names[0]: bare()}, ROWS)
    loaded = {
        "`load_model`": junoopt.load_model(folder),
        "the pyfunc model": mlflow.pyfunc.load_model(str(folder)),
    }
    for name, model in loaded.items():
        np.testing.assert_array_equal(model.predict(table), expected)
        work = f"{name}: a million rows, {features} features, {trees} trees"
        compare(work, "bare `inplace_predict`", partial(model.predict, table), bare, 1 / 1.3)


def memory(folder: Path, suffix: str) -> None:
    columns = len(save_model(folder / "model", features=6, trees=20).columns)
    peaks = []
    for millions in (1, 10):
        source, output = folder / f"in{suffix}", folder / f"out{suffix}"
        write_table(source, (make_columns(columns, ROWS // 10, n) for n in range(10 * millions)))
        command = [sys.executable, "-c", PREDICT, folder / "model", source, output]
        peaks.append(peak_megabytes(command, stdout=subprocess.DEVNULL))
    small, large = peaks
    work = f"memory of `predict`: ten million rows in {suffix} files"
    figures = f"{large:.0f} MB", f"{small:.0f} MB", f"{large / small:.2f}x"
    row(work, "one million rows", *figures, "flat (1.2x)", large <= 1.2 * small)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch, "wide"), features=78, trees=300)
        speed(Path(scratch, "narrow"), features=7, trees=100)
        for suffix in (".parquet", ".root"):
            memory(Path(scratch), suffix)


if __name__ == "__main__":
    main()
