import json
import pickle
import shutil
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest

from junoopt import load_model
from junoopt.data.dataset import Sample
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.runtime import parts
from junoopt.runtime.predictor import Predictor
from junoopt.serving import export_model, predict_files

EXPORTS_1 = Path(__file__).parent / "format-1-exports"


@pytest.mark.parametrize("name", ["plain", "classifier", "classes", "relative", "ranges", "lists"])
def test_a_stored_model_gives_its_formula_in_any_blocks(models, table, name, monkeypatch):
    monkeypatch.setattr(parts, "BLOCK_ROWS", 77)
    monkeypatch.setattr(parts, "FEWEST_ROWS_FOR_A_THREAD", 10)
    predictor = Predictor.load(models[name].folder)
    np.testing.assert_allclose(
        predictor.predict(table, threads=3), models[name].expected, rtol=1e-14
    )
    assert predictor.predict(table.head(0)).shape == models[name].expected[:0].shape


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table,
        lambda table: table.assign(words="text"),
        lambda table: table.convert_dtypes(),
        lambda table: table.rename(columns=str.upper),
        lambda table: table.fillna(np.inf).to_dict("list"),
        lambda table: {
            name: np.ma.array(it.fillna(0), mask=it.isna()) for name, it in table.items()
        },
    ],
)
def test_a_few_rows_and_one_event_give_what_they_give_among_many(convert):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.random(400), "n": random.integers(9, size=400)})
    table.loc[::3, "x"] = np.nan
    sample = Sample(
        dict(zip(table, np.float32(table).T, strict=True)),
        table.x.fillna(2).to_numpy() + table.n.to_numpy(),
        np.ones(400),
    )
    fitted = XGBoost(n_estimators=5).fit(Job("regression", ["n", "x"], sample, sample))
    bare = {name: ["column", name] for name in table}
    model = Predictor("regression", list(table), bare, dict.fromkeys(table, "number"), fitted.parts)
    expected = model.predict(table)
    np.testing.assert_array_equal(model.predict(convert(table[:9])), expected[:9])
    for event in table[:2].to_dict("records"):
        assert model.predict(event) == model.predict({it.upper(): event[it] for it in event})
    assert model.predict(event) == expected[1]
    with pytest.raises(ValueError, match="several columns"):
        model.predict(pd.concat([table, table.x], axis=1)[:1])


def test_only_the_columns_in_use_are_needed(models):
    assert models["lists"].predictor.columns == ["jets", "kind", "x"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda table: table.iloc[:, ::-1].rename(columns=str.upper).set_axis(table.index[::-1]),
        lambda table: table.convert_dtypes(),
        lambda table: table.to_dict("list"),
        lambda table: table.to_records(),
        lambda table: ak.Array(table.convert_dtypes().to_dict("list")),
        lambda table: table.assign(kind=table.kind.str.encode("ascii")),
        lambda table: table.assign(kind=table.kind.where(table.kind == "e")),
        lambda table: table.assign(x=table.x.fillna(-np.inf)),
    ],
)
def test_any_ordinary_table_gives_the_same(models, table, convert):
    model = models["lists"]
    np.testing.assert_array_equal(model.predictor.predict(convert(table)), model.expected)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table[["y"]], "lacks columns that the model needs: jets, kind, x"),
        (lambda table: table.to_numpy(), "no column names"),
        (lambda table: pd.concat([table, table.x], axis=1), "several columns"),
        (lambda table: table.assign(x=table.kind), "one number in each row of column x"),
        (lambda table: table.assign(x=table.jets), "one number in each row of column x"),
        (lambda table: table.assign(jets=table.x), "a list of numbers in each row of column jets"),
        (lambda table: table.assign(kind=table.n), "text in each row of column kind"),
        (lambda table: dict(table) | {"x": [1.0]}, "different lengths"),
    ],
)
def test_an_unfit_table_is_explained(models, table, spoil, message):
    with pytest.raises(ValueError, match=message):
        models["lists"].predictor.predict(spoil(table))


def test_a_later_format_is_refused(models, tmp_path):
    folder = shutil.copytree(models["plain"].folder, tmp_path / "model")
    (folder / "predictor.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(ValueError, match="later release"):
        Predictor.load(folder)


def test_a_model_stored_in_format_1_still_loads():
    """Never write these files again: they stand for the models that users have kept."""
    predictor = Predictor.load(Path(__file__).parent / "format-1")
    table = {"x": [10, 1000, 0, 10], "jets": [[1, 1], [3], [4], []]}
    np.testing.assert_array_equal(predictor.predict(table), [2 * 1, 3 * 5, 4 * 5, np.nan])


@pytest.mark.parametrize("name", ["boosted.json", "boosted.onnx", "tree", "dtree"])
def test_an_export_of_format_1_predicts_the_same(name):
    table = pd.read_csv(EXPORTS_1 / "predictions.csv", engine="pyarrow")
    np.testing.assert_allclose(load_model(EXPORTS_1 / name).predict(table), table[name], rtol=1e-14)


def test_purity_trees_of_format_1_keep_their_purities_and_weights(tmp_path):
    export_model(EXPORTS_1 / "tree", "dtree", tmp_path / "new")
    assert (tmp_path / "new/dtree.txt").read_text() == (EXPORTS_1 / "dtree/dtree.txt").read_text()


def test_a_model_that_has_predicted_can_go_to_another_process(models, table):
    model = load_model(models["relative"].folder)
    expected = model.predict(table)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(table), expected)


@pytest.mark.parametrize("name", ["classes", "folds"])
def test_a_model_stored_in_format_2_predicts_and_marks_the_same(name, tmp_path):
    """Never write these files again either."""
    folder = Path(__file__).parent / "format-2"
    predict_files(folder / name, folder / "events.csv", tmp_path / "out.csv")
    found, expected = map(pd.read_csv, (tmp_path / "out.csv", folder / f"{name}.csv"))
    pd.testing.assert_frame_equal(found, expected, rtol=1e-12)
