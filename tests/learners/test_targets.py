"""Several targets in one model."""

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from other_runtimes import cpp_loop, run_cpp, run_onnx
from trained_models import train

import junoopt
from junoopt.data.cache import Cache
from junoopt.data.sources import load_dataset
from junoopt.errors import InputError
from junoopt.serving.exporting import export_model
from junoopt.spec.settings import resolve
from junoopt.trial.training import run_screen

TARGETS = ["x", "energy", "size"]


def events(rows, seed):
    """x is known to 0.001 of its 20 units, and the energy to 1%."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(-1, 1, (rows, 4)), columns=["a", "b", "idle", "unused"])
    table["x"], table["energy"] = random.uniform(-10, 10, rows), random.uniform(1, 9, rows)
    table["x_fit"] = 0.9 * table.x + 0.02 * table.a + random.normal(0, 0.0009, rows)
    table["charge"] = 1000 * table.energy * random.normal(1, 0.01, rows)
    return table.assign(size=1e-6 * (table.b + random.normal(0, 0.1, rows)))


def test_each_has_its_own_first_estimate_and_interval_in_every_runtime(tmp_path):
    model = {"relative_to": {"x": "x_fit", "energy": "charge"}, "quantiles": [0.16, 0.84]}
    folder, _ = train(
        tmp_path, events(3000, 0), ["a", "b", "charge"], data={"target": TARGETS}, model=model
    )
    fresh = events(500, 1)
    fresh.loc[0, "x_fit"] = np.nan
    found = (loaded := junoopt.load_model(folder)).predict(fresh)
    points = [f"prediction_{name}" for name in TARGETS]
    assert list(found) == [*points, *(f"{it}_{q}" for it in points for q in ("q16", "q84"))]
    assert list(found.columns[found.isna().any()]) == list(found.filter(like="_x"))
    assert (found.prediction_x - fresh.x).std() < 0.002
    assert (found.prediction_energy / fresh.energy).std() < 0.011
    assert (found.prediction_size - fresh["size"]).std() < 1.2e-7
    for name in TARGETS:
        low, high = (found[f"prediction_{name}_{q}"] for q in ("q16", "q84"))
        assert fresh[name].between(low, high).mean() == pytest.approx(0.68, abs=0.08)

    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model(str(folder)).predict(fresh), found)
    export_model(folder, "onnx", tmp_path / "all.onnx")
    export_model(folder, "cpp", tmp_path / "all.hpp")
    np.testing.assert_allclose(run_onnx(tmp_path / "all.onnx", fresh), found, 1e-4, 1e-11)
    in_cpp = run_cpp(tmp_path, ["all.hpp"], cpp_loop("all", fresh[loaded.columns][:50]))
    np.testing.assert_allclose(in_cpp, found[:50].to_numpy().ravel(), 1e-4, 1e-11)


def test_the_screen_finds_what_any_target_needs_whatever_its_unit(tmp_path):
    features = ["idle", "unused", "b", "a"]
    train(tmp_path, events(1000, 0), features, data={"target": TARGETS})
    data = {"source": "table", "train": "events.parquet", "target": TARGETS}
    study = resolve({"data": data, "features": features}, tmp_path / "study.yaml")
    dataset = load_dataset(study, Cache(tmp_path / "cache"))
    assert run_screen(dataset, 1, {}, study, ["a"], features[:3], 1) == ["b"]


def test_on_hits_the_energy_among_them_is_relative_to_the_charge(tmp_path):
    data = {"source": "simulation", "target": ["true_x", "true_energy"]}
    study = resolve({"data": data}, tmp_path / "study.yaml")
    assert study.model.relative_to == {"true_energy": "nHits"}
    with pytest.raises(InputError, match=r"relative_to: true_e is not in data\.target"):
        resolve({"data": data, "model": {"relative_to": {"true_e": "nHits"}}}, tmp_path / "s.yaml")


@pytest.mark.parametrize("target", ["energy", ["size", "energy"]])
def test_evaluate_scores_each_target_and_its_interval(target, tmp_path):
    model = {"quantiles": [0.16, 0.84], "relative_to": {"energy": "charge"}}
    folder, _ = train(
        tmp_path, events(1000, 0), ["b", "charge"], data={"target": target}, model=model
    )
    fresh = events(400, 1).eval("charge = 1.005 * charge")
    scores = junoopt.evaluate(folder, fresh)["scores"]
    suffix = "" if target == "energy" else "_energy"
    found = junoopt.load_model(folder).predict(fresh)
    is_inside = fresh.energy.between(*(found[f"prediction{suffix}_q{it}"] for it in (16, 84)))
    assert scores[f"coverage{suffix}"] == pytest.approx(100 * is_inside.mean())
    assert scores[f"bias{suffix}"] == pytest.approx(0.5, abs=0.2)
    with pytest.raises(InputError, match="--target: give"):
        junoopt.evaluate(folder, fresh, target=TARGETS)
