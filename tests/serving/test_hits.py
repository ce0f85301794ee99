import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
import xgboost

from junoopt import InputError, load_model
from junoopt.juno.hit_settings import HitSettings
from junoopt.juno.hits import Geometry
from junoopt.runtime.parts import Part
from junoopt.runtime.predictor import Predictor
from junoopt.runtime.xgboost_trees import forest_of
from junoopt.serving import export_model, predict_files
from junoopt.tracking.model_folder import write_model_folder

WINDOW_NS = 100


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    """A hit file with no truth or geometry, a model, and its output for hits counted in NumPy."""
    folder, random = tmp_path_factory.mktemp("hits"), np.random.default_rng(0)
    directions = random.normal(size=(200, 3))
    geometry = Geometry(
        np.arange(200), 19.4 * directions / np.linalg.norm(directions, axis=1)[:, None]
    )
    sizes = [*random.integers(5, 150, 39), 0]
    times = [random.uniform(0, 300, size).astype(np.float32) for size in sizes]
    branches = {
        "evtID": np.arange(40) + 700,
        "pmtID": ak.Array([random.permutation(200)[:size] for size in sizes]),
        "npe": ak.Array([np.ones(size) for size in sizes]),
        "hittime": ak.Array(times),
    }
    with uproot.recreate(folder / "hits.root") as file:
        file["data"] = branches
    with uproot.recreate(folder / "own.root") as file:
        file["t"] = {"channel": branches["pmtID"], "when": branches["hittime"]}
    counts = np.array([(t <= t.min() + WINDOW_NS).sum() if len(t) else np.nan for t in times])
    booster = xgboost.train({"nthread": 1}, xgboost.DMatrix(counts[:, None], np.nan_to_num(counts)))
    node = ["column", "nHits"]
    settings = HitSettings(WINDOW_NS, "paper", geometry).to_json()
    parts = [Part(forest_of(booster), [node], {"prediction": ["score"]})]
    model = Predictor(
        "regression", ["nHits"], {"nHits": node}, {"nHits": "number"}, parts, settings
    )
    write_model_folder(folder / "model", model.to_files(), "0" * 32)
    pd.DataFrame({"event_id": branches["evtID"], "nHits": counts}).to_parquet(folder / "t.parquet")
    return folder, booster.inplace_predict(counts[:, None])


@pytest.mark.parametrize("file_format", [None, "xgboost", "onnx"])
def test_a_model_and_its_exports_carry_what_raw_hits_need(case, tmp_path, file_format):
    folder, expected = case
    model = folder / "model"
    if file_format:
        export_model(model, file_format, model := tmp_path / "export")
    np.testing.assert_allclose(load_model(model).predict_hits(folder / "hits.root"), expected, 2e-6)


def test_hits_and_tables_are_told_apart(case, tmp_path):
    folder, expected = case
    inputs = [folder / "hits.root", folder / "t.parquet"]
    predict_files(folder / "model", inputs, tmp_path / "out.parquet", keep=["event_id"])
    found = pd.read_parquet(tmp_path / "out.parquet")
    assert found.event_id.tolist() == [*range(700, 740)] * 2
    np.testing.assert_array_equal(found.prediction, np.tile(expected, 2))


def test_other_branch_names_are_given_as_a_layout(case):
    folder, expected = case
    with pytest.raises(InputError, match="--layout"):
        predict_files(folder / "model", folder / "own.root", folder / "out.csv")
    layout = {"pmt": "channel", "time": "when"}
    found = load_model(folder / "model").predict_hits(folder / "own.root", layout=layout)
    np.testing.assert_array_equal(found, expected)


def test_a_model_of_a_table_refuses_hits(case, models):
    with pytest.raises(InputError, match="trained on a table"):
        load_model(models["plain"].folder).predict_hits(case[0] / "hits.root")
