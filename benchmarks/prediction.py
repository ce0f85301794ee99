"""A loaded model against XGBoost, ONNX Runtime and TL2cgen; and the memory of `predict`.

TL2cgen needs `gcc`.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd
import xgboost

import junoopt
from benchmarks.harness import compare, peak_megabytes, report, row
from junoopt.data.dataset import Sample
from junoopt.export.native import SQUARED_ERROR, as_booster
from junoopt.export.onnx_expressions import Graph
from junoopt.export.onnx_graph import tree_ensemble
from junoopt.io.writers import write_table
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.learning import fit
from junoopt.learners.onnx_models import INPUT, OUTPUT, as_model
from junoopt.machine import usable_cores
from junoopt.runtime.expressions import evaluate
from junoopt.runtime.forest import Forest
from junoopt.runtime.parts import Part
from junoopt.runtime.predictor import Predictor
from junoopt.tracking.model_folder import write_model_folder

ROWS, CALLS = 1_000_000, 500
SHAPES = (78, 300, 5), (78, 300, 8), (7, 100, 5), (78, 300, 5, "f0")
"""Features, trees, depth and `relative_to`."""
PREDICT = "import sys, junoopt.serving as s; s.predict_files(sys.argv[1], sys.argv[2], sys.argv[3])"


def make_columns(features: int, rows: int, seed: int) -> dict[str, np.ndarray]:
    values = np.random.default_rng(seed).random((features, rows), np.float32)
    return {f"f{number}": column for number, column in enumerate(values)}


def predictor_of(parts: list[Part], names: list[str]) -> Predictor:
    expressions = {name: ["column", name] for name in names}
    return Predictor("regression", names, expressions, dict.fromkeys(names, "number"), parts)


def save_model(
    folder: Path, features: int, trees: int, depth: int = 5, relative_to: str | None = None
) -> Predictor:
    columns = make_columns(features, 10_000, seed=0)
    target = (1 + columns["f0"].astype(float)) * (2 + np.sin(sum(columns.values())))
    sample = Sample(columns, target, np.ones(len(target)))
    settings = XGBoost(
        n_estimators=trees, max_depth=depth, early_stopping_rounds=None, relative_to=relative_to
    )
    parts = fit(settings, Job("regression", list(columns), sample, sample)).parts
    predictor = predictor_of(parts, list(columns))
    write_model_folder(folder, predictor.to_files(), run_id="0" * 32)
    return predictor


def in_onnx_runtime(forest: Forest, matrix: np.ndarray) -> Callable[[], np.ndarray]:
    import onnxruntime

    graph = Graph([INPUT])
    tree_ensemble(graph, forest, INPUT)
    trees = graph.nodes[-1]
    trees.output[0] = OUTPUT
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    model = as_model("trees", [trees], [], matrix.shape[1], 1)
    session = onnxruntime.InferenceSession(model.content, options)
    return lambda: session.run(None, {INPUT: matrix})[0]


def in_tl2cgen(
    booster: xgboost.Booster, matrix: np.ndarray, folder: Path
) -> Callable[[], np.ndarray]:
    """With the two options that its guide to speed gives: cuts as integers, and likely branches."""
    import tl2cgen
    import treelite

    model, library = treelite.frontend.from_xgboost(booster), folder / "trees.so"
    tl2cgen.annotate_branch(model, tl2cgen.DMatrix(matrix[:10_000]), folder / "branches.json")
    options = {"quantize": 1, "annotate_in": str(folder / "branches.json"), "parallel_comp": 16}
    tl2cgen.export_lib(model, "gcc", library, options, nthread=usable_cores())
    return partial(
        tl2cgen.Predictor(library, nthread=usable_cores()).predict, tl2cgen.DMatrix(matrix)
    )


def speed(
    folder: Path, features: int, trees: int, depth: int, relative_to: str | None = None
) -> None:
    """Peers get their quickest input, made outside the timing, and give only the trees' sum."""
    import mlflow.pyfunc

    [part] = save_model(folder, features, trees, depth, relative_to).parts
    forest, columns = part.model, make_columns(features, ROWS, seed=1)
    table, matrix = pd.DataFrame(columns), np.column_stack(list(columns.values()))
    booster = as_booster(forest, list(columns), SQUARED_ERROR, forest.start[0])
    booster.set_param({"nthread": usable_cores()})
    bare = partial(booster.inplace_predict, validate_features=False)
    margins = bare(matrix)
    [output] = part.outputs_of_columns().values()
    expected = evaluate(output, columns | {part.margin_names[0]: margins}, ROWS)

    shape = f"{features} features, {trees} trees of depth {depth}"
    shape += ", and a first estimate" if relative_to else ""
    model, pyfunc = junoopt.load_model(folder), mlflow.pyfunc.load_model(str(folder))
    for name, loaded, target in (("", model, 2.5), (" through MLflow", pyfunc, 2)):
        np.testing.assert_array_equal(loaded.predict(table), expected)
        sides = partial(loaded.predict, table), partial(bare, matrix)
        compare(f"a million rows{name}: {shape}", "`inplace_predict`", *sides, target)

    booster.set_param({"nthread": 1})
    event, first = table.iloc[0].to_dict(), table[:1]
    for name, ours, theirs in (("a dict", event, matrix[:1]), ("a DataFrame", first, first)):
        assert model.predict(ours) == expected[0]
        sides = partial(model.predict, ours), partial(bare, theirs)
        times = [[timeit(side, number=CALLS) / CALLS for side in sides] for _ in range(3)]
        report(
            f"one row as {name}: {shape}",
            "`inplace_predict`",
            *map(list, zip(*times, strict=True)),
            2,
        )

    if not relative_to:
        peers = {
            "ONNX Runtime": in_onnx_runtime(forest, matrix),
            "TL2cgen": in_tl2cgen(booster, matrix, folder),
        }
        for name, peer in peers.items():
            # With its cuts as integers, TL2cgen takes another branch in a few rows of a million.
            assert (abs(peer().ravel() - margins) > 1e-4).mean() < 1e-4
            compare(f"a million rows: {shape}", name, partial(model.predict, table), peer, 1, 1)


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
        for number, shape in enumerate(SHAPES):
            speed(Path(scratch, str(number)), *shape)
        for suffix in (".parquet", ".root"):
            memory(Path(scratch), suffix)


if __name__ == "__main__":
    main()
