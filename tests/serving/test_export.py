from itertools import product

import numpy as np
import pandas as pd
import pytest
import xgboost
from other_runtimes import cpp_loop, run_cpp, run_onnx

from junoopt import InputError, load_model
from junoopt.data.dataset import Sample
from junoopt.export.cpp import write_cpp
from junoopt.export.onnx_graph import write_onnx
from junoopt.expressions.parsing import parse
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.tree import GlastTree
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.learning import fit
from junoopt.runtime.operations import FUNCTIONS, ON_FLOATS, ON_STORED_VALUES
from junoopt.runtime.parts import Part
from junoopt.runtime.predictor import Predictor
from junoopt.serving import export_model
from junoopt.tracking.model_folder import write_model_folder

CLOSE = {"rtol": 2e-6, "atol": 2e-6}
ARITY = {name: function.nin for name, function in FUNCTIONS.items()}
ARITY |= {"neg": 1, "not": 1, "logistic": 1, "where": 3}
OPERATIONS = [*ON_FLOATS, *ON_STORED_VALUES]
NOT_IN_ONNX = {"asin", "acos", "atan", "atan2", "asinh", "acosh", "atanh"}
AWKWARD_VALUES = [np.nan, 0, 1, -1, 0.5, -2.5, 3, 8, 1000, 2.0**60]
ODD_NAME = 'x"); system("*/ ??/ \\\n{{ µ }}'


@pytest.fixture(scope="module")
def trained(table, tmp_path_factory):
    """Folders of models from the real learners."""
    inputs = {name: table[name].to_numpy(np.float32) for name in ("x", "y", "n")}
    energy = 1 + table.x.fillna(2).to_numpy() * (table.n.to_numpy() + 3) + table.y.isna().to_numpy()
    expressions = {name: ["column", name] for name in inputs}
    few = {"n_estimators": 15}
    cases = {
        "regression": ("regression", XGBoost(**few, objective="reg:absoluteerror")),
        "relative_to": ("regression", XGBoost(**few, relative_to="x")),
        "logistic": ("classification", XGBoost(**few)),
        "adaboost": ("classification", GlastTree(min_events=20, boost=3)),
        "tree_ranges": (
            "classification",
            GlastTree(min_events=10, ranges={"y": [0.5, 2]}),
        ),
    }
    folders = {}
    for name, (task, settings) in cases.items():
        sample = Sample(inputs, energy if task == "regression" else 1.0 * (energy > 15), energy**0)
        job = Job(task, list(inputs), sample.take(slice(400)), sample.take(slice(400, None)))
        kinds = dict.fromkeys(inputs, "number")
        predictor = Predictor(task, list(inputs), expressions, kinds, fit(settings, job).parts)
        folders[name] = tmp_path_factory.mktemp(name)
        write_model_folder(folders[name], predictor.to_files(), "0" * 32)
    return folders


@pytest.fixture
def folders(models, trained):
    return {name: model.folder for name, model in models.items()} | trained


@pytest.mark.parametrize("file", ["model.json", "model.ubj"])
@pytest.mark.parametrize(
    "name", ["plain", "classifier", "classes", "regression", "logistic", "adaboost"]
)
def test_plain_xgboost_gives_the_final_prediction(folders, table, tmp_path, name, file):
    export_model(folders[name], "xgboost", tmp_path / file)
    expected = load_model(folders[name]).predict(table)
    booster = xgboost.Booster(model_file=tmp_path / file)
    np.testing.assert_allclose(
        booster.predict(xgboost.DMatrix(table[booster.feature_names])), expected, **CLOSE
    )
    np.testing.assert_allclose(load_model(tmp_path / file).predict(table), expected, **CLOSE)


def test_onnxruntime_gives_the_final_prediction(folders, table, tmp_path):
    table = table.assign(y=table.y.mask(table.y > 3.9, np.inf))
    for name in folders.keys() - {"lists"}:
        path = tmp_path / f"{name}.onnx"
        export_model(folders[name], "onnx", path)
        expected = load_model(folders[name]).predict(table)
        np.testing.assert_allclose(run_onnx(path, table), expected, **CLOSE, err_msg=name)
        np.testing.assert_allclose(load_model(path).predict(table), expected, **CLOSE)


def test_cpp_gives_the_final_prediction(folders, table, tmp_path):
    table, body, expected = table.head(120), "", []
    for name, folder in folders.items():
        body += cpp_loop(name, table[export_model(folder, "cpp", tmp_path / f"{name}.hpp")])
        expected += load_model(folder).predictor.predict(table).ravel().tolist()
    found = run_cpp(tmp_path, [f"{name}.hpp" for name in folders], body)
    np.testing.assert_allclose(found, expected, rtol=1e-14)
    with pytest.raises(InputError, match=r"does not run C\+\+"):
        load_model(tmp_path / "plain.hpp")


def test_a_dtree_export_loads_again(folders, table, tmp_path):
    export_model(folders["adaboost"], "dtree", tmp_path / "trees")
    expected = load_model(folders["adaboost"]).predict(table)
    np.testing.assert_allclose(load_model(tmp_path / "trees").predict(table), expected, **CLOSE)


@pytest.mark.parametrize(
    ("name", "file_format", "reason"),
    [
        ("relative_to", "xgboost", "relative_to"),
        ("ranges", "xgboost", "each range"),
        ("lists", "xgboost", "the expression"),
        ("lists", "onnx", "jagged column 'jets'"),
        ("plain", "dtree", "kind: tree"),
    ],
)
def test_a_format_refuses_what_it_cannot_hold(folders, tmp_path, name, file_format, reason):
    with pytest.raises(InputError, match=reason):
        export_model(folders[name], file_format, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def every_operation(forest, operations):
    """A model whose column k picks an operation, and a table of awkward operands for each."""
    a, b, k = (["column", name] for name in "abk")
    no_score = ["mul", ["score"], ["number", 0]]
    parts = [
        Part(
            forest,
            [a, b, k],
            {"prediction": ["add", [name, a, b, k][: 1 + ARITY.get(name, 2)], no_score]},
            ["eq", k, ["number", number]],
        )
        for number, name in enumerate(operations)
    ]
    expressions = {"a": a, "b": b, "k": k}
    predictor = Predictor("regression", [], expressions, dict.fromkeys("abk", "number"), parts)
    rows = product(AWKWARD_VALUES, AWKWARD_VALUES, range(len(operations)))
    return predictor, pd.DataFrame(rows, columns=[*"abk"])


def test_each_operation_means_the_same_in_cpp(models, tmp_path):
    predictor, table = every_operation(models["plain"].predictor.parts[0].model, OPERATIONS)
    write_cpp(predictor, tmp_path / "all.h")
    found = run_cpp(tmp_path, ["all.h"], cpp_loop("all", table))
    np.testing.assert_allclose(found, predictor.predict(table), rtol=1e-14)


def test_each_operation_means_the_same_in_onnx_or_is_refused(models, tmp_path):
    forest = models["plain"].predictor.parts[0].model
    predictor, table = every_operation(forest, [op for op in OPERATIONS if op not in NOT_IN_ONNX])
    table = table[table.a != 2.0**60]  # runtimes differ on the sine of such an angle
    write_onnx(predictor, tmp_path / "all.onnx")
    found = run_onnx(tmp_path / "all.onnx", table)
    np.testing.assert_allclose(found, predictor.predict(table), rtol=1e-13)
    for operation in NOT_IN_ONNX:
        with pytest.raises(InputError, match=operation):
            write_onnx(every_operation(forest, [operation])[0], tmp_path / "none.onnx")


def test_cpp_keeps_users_words_as_text_and_reduces_lists(models, tmp_path):
    kinds = {ODD_NAME: "text", "j": "jagged", "m": "jagged"}
    text = f"(`{ODD_NAME}` != '\"*/') + 2 * Sum$(j * m - Min$(j)) + Max$(j[m]) * Length$(j)"
    outputs = {"prediction": ["alt", ["column", "e"], ["score"]]}
    part = Part(models["plain"].predictor.parts[0].model, [["column", "e"]] * 3, outputs)
    write_cpp(
        Predictor("regression", [], {"e": parse(text, kinds)}, kinds, [part]), tmp_path / "1 a.h"
    )
    body = r"""
        std::map<std::string, junoopt_1_a::Value> event = {
            {"j", std::vector<float>{2, 5, 7}}, {"m", std::vector<int>{1, 0}},
            {"x\"); system(\"*/ ?\?/ \\\n{{ µ }}", "\"*/"}};
        show(junoopt_1_a::predict_by_name(event));
        event.erase("m");
        try { junoopt_1_a::predict_by_name(event); } catch (const std::out_of_range&) { show(-1.); }
    """
    assert run_cpp(tmp_path, ["1 a.h"], body).tolist() == [0 + 2 * (0 - 2) + 5 * 3, -1]
