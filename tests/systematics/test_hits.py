import numpy as np
import pandas as pd
import pytest

import junoopt
from junoopt.cli.hits import features, simulate
from junoopt.juno import simulation
from junoopt.plugins import FEATURE_SETS
from junoopt.study.checking import Inspector
from junoopt.study.plans import FROM_PYTHON, StudyInput, load_plan

SIZES = {"train_events": 500, "validation_events": 100, "test_events": 100}


class Scaled(junoopt.FeatureSet):
    """The charge in MeV, by a calibrated scale. Below 2 MeV there is no `place`."""

    name, names, required = "scaled", ("energy", "place"), ("place",)
    calibration_events = 100

    def calibrate(self, chunks, geometry):
        sums = [
            (hits.charge[: hits.offsets[-1]].sum(), it["true_energy"].sum()) for hits, it in chunks
        ]
        charge, energy = np.sum(sums, axis=0)
        return float(energy / charge)

    def compute(self, hits, geometry, windows):
        energy = self.calibration * np.add.reduceat(hits.charge, hits.offsets[:-1])
        return np.array([[energy, np.where(energy < 2, np.nan, 1)]] * len(windows), np.float32)


@pytest.fixture(scope="module")
def scaled():
    junoopt.register(Scaled)
    yield
    del FEATURE_SETS._entries["scaled"]


def test_only_test_events_are_simulated_once_and_nothing_is_calibrated_again(
    tmp_path, scaled, monkeypatch
):
    study = {
        "name": "frozen",
        "data": SIZES
        | {"test_energies": [1.1, 4, 6], "electronics": "none", "feature_set": "scaled"},
        "features": ["energy"],
    }
    junoopt.run(study, workspace=tmp_path, workers=1)
    simulated, real = [], simulation.simulate

    def counted(sample, start, stop, *rest):
        simulated.extend([sample.name] * (stop - start))
        return real(sample, start, stop, *rest)

    monkeypatch.setattr(simulation, "simulate", counted)
    stress = {"data.detector.light_scale": [0.9, 0.8], "data.detector.dark_scale": [2]}
    result = junoopt.run(study | {"stress": stress}, workspace=tmp_path, workers=1)
    assert simulated == ["test"] * 300
    *dimmer, unchanged = result.summary["stress"]["conditions"]
    for each, expected in zip(dimmer, (-10, -20), strict=True):
        assert each["paired_events"] == each["events"] == result.best["events"]["test"]
        assert each["change"]["per_energy"][2]["bias"] == pytest.approx(expected, abs=1.5)
    assert unchanged["change"]["scores"]["bias"] == 0  # these electronics have no dark noise


@pytest.mark.parametrize("folds", [None, 2])
def test_an_event_without_a_required_feature_gets_no_prediction(tmp_path, scaled, folds):
    data = SIZES | {"test_sample": "uniform", "target": "true_z", "folds": folds}
    data |= {"electronics": "none", "spectators": ["2 * energy"]}
    study = {"data": data, "features": "scaled", "model": {"n_estimators": 5}}
    result = junoopt.run(study, workspace=tmp_path, workers=1)
    for role in ("validation", "test"):
        table = result.predictions(role)
        assert table.prediction.isna().any()
        assert table.prediction.isna().equals(table["2 * energy"] < 4)


def test_hit_files_are_stressed_and_evaluated_on_the_same_test_events(tmp_path):
    simulate(output=tmp_path / "hits.root", events=400)
    study = {
        "name": "recorded",
        "data": {"source": "hits", "train": str(tmp_path / "hits.root")},
        "features": ["nHits", "R_cc"],
        "stress": {"data.detector.dead_share": [0.1]},
    }
    result = junoopt.run(study, workspace=tmp_path, workers=1)
    stress = result.summary["stress"]
    assert stress["conditions"][0]["change"]["scores"]["bias"] == pytest.approx(-10, abs=2.5)
    found = junoopt.evaluate(result.model, tmp_path / "hits.root")
    assert found["events"] == stress["events"] == result.best["events"]["test"]
    assert found["scores"]["rmse"] == pytest.approx(result.best["test"]["rmse"])
    assert junoopt.evaluate(result.model, tmp_path / "hits.root", select="1")["events"] > 80


def test_a_spread_of_charges_reaches_the_file(tmp_path):
    totals = []
    for name, assignments in (("whole", None), ("spread", ["charge_spread=0.3"])):
        simulate(output=tmp_path / f"{name}.root", events=5, assignments=assignments)
        features([str(tmp_path / f"{name}.root")], tmp_path / f"{name}.csv")
        totals.append(pd.read_csv(tmp_path / f"{name}.csv").nHits)
    assert totals[1].to_numpy() == pytest.approx(totals[0], rel=0.02)
    assert (totals[1] % 1).all()


@pytest.mark.parametrize(
    ("stress", "message"),
    [
        ({"data.window_ns": [250]}, "no condition.*data.electronics, data.detector"),
        ({"data.detector.dark_scal": [2]}, "Did you mean.*dark_scale"),
        ({"data.detector.dark_scale": [-1]}, "stress: data.detector.dark_scale: -1: "),
        ({"data.detector.efficiency": ["gone.csv"]}, "gone.csv"),
        ({"data.test": ["hits.root"]}, "no condition"),
    ],
)
def test_check_refuses_bad_stress_of_the_simulation(stress, message):
    with pytest.raises(junoopt.InputError, match=message):
        plan = load_plan(StudyInput(FROM_PYTHON, {"name": "bad", "stress": stress}), {}, {}.get)
        Inspector().describe(plan)
